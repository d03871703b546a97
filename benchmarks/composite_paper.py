"""Reruns section 5 of "Composite Hashing with Multiple Information Sources" (Zhang, Wang and Si).

    python benchmarks/composite_paper.py [--full] [--sets cora,webkb] [-o FOLDER]

Prints its Tables 3 and 4, and writes them with its Figures 1 to 5 to FOLDER/composite.html. The
data comes from $HASHWEAVE_DATA. By default only the tables' small sets get three seeds and a search
for C1 and C2, on a coarse grid. --full uses three seeds, the paper's grid and five folds
throughout, which takes days. Finished runs are kept in FOLDER: delete it after changing a method.
"""

import argparse
import os
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import polars as pl
from resumable import finish, print_table
from scipy import sparse
from sklearn.decomposition import NMF
from sklearn.feature_extraction import DictVectorizer
from sklearn.preprocessing import normalize

from hashweave.evaluation import Comparison, Dataset, page, read_dataset
from hashweave.evaluation.comparison import Experiment
from hashweave.evaluation.descriptions import describe
from hashweave.evaluation.methods import paper_grid
from hashweave.evaluation.plots import Plotter, Series
from hashweave.evaluation.protocol import Protocol
from hashweave.evaluation.report import against_bits, precision_recall
from hashweave.hashers.multiview.chmis_aw import CHMISAW
from hashweave.hashers.numerics.scaling import scaled_branch
from hashweave.views import spread_rows

SETS = ("cora", "webkb", "reuters21578", "diabetes130")
BASELINES = ["sh", "sth", "pcah", "lsh", "itq"]
BITS = [8, 16, 32, 64, 128]
METRICS = "precision@100,precision@r2,precision-found@r2"
TRADE_OFFS = paper_grid("chmis-aw")["c1"]
TUNED, OWN_CODES = "chmis-aw, tuned", "chmis-aw, database from Y"
PATIENTS = 14_199  # As many as the paper's own patient data has.
TOPICS = 50

TABLES = {
    "precision-found@r2": "Table 3: precision within distance 2, over queries that find a row",
    "empty@r2": "Share of the queries that find no row within distance 2",
    "precision@r2": "Precision within distance 2, counting those queries as 0",
    "precision@100": "Table 4: precision of the top 100",
}


class Scaled(Dataset):
    """Gives a lone source the TF-IDF weights or z-scores that it gets when sources are joined."""

    def _views_for(self, train):
        views = super()._views_for(train)
        known = views.take(train).with_evidence()
        scaled = {name: spread_rows(*scaled_branch(known, name)(views)) for name in views.names}
        return replace(views, matrices=scaled)


class OwnTrainingCodes(CHMISAW):
    """Stores the training rows under their codes from Y, as the paper does, not from `encode`."""

    def fit(self, X, y=None, *, present=None):
        self.training_views_ = X
        return super().fit(X, y, present=present)

    def encode(self, X, *, present=None):
        if all(is_same(X[name], view) for name, view in self.training_views_.items()):
            return self.training_codes_
        return super().encode(X, present=present)


def is_same(one, other) -> bool:
    return one.shape == other.shape and not (one != other).sum()


def reuters(folder: Path, cache: Path) -> Dataset:
    """Words, and PLSA topics of the binary words: NMF under the KL loss is the same model."""
    data = read_dataset(folder)
    words = data.views["words"]
    if not cache.exists():
        model = NMF(TOPICS, beta_loss="kullback-leibler", solver="mu", tol=1e-3, random_state=0)
        loadings = model.fit_transform((words > 0).astype(np.float32))
        np.save(cache, normalize(loadings * model.components_.sum(axis=1), norm="l1"))
    return Dataset({"words": words, "topics": np.load(cache)}, data.labels, name=data.name)


def diabetes(folder: Path) -> Dataset:
    """A sample of patients, each by their first stay, so no patient is on both sides of a split."""
    stays = pl.read_csv(folder / "diabetic_data.csv.gz", infer_schema=False, null_values="?")
    stays = stays.sort(pl.col("encounter_id").cast(int))
    stays = stays.unique("patient_nbr", keep="first", maintain_order=True)
    stays = stays[np.random.default_rng(0).permutation(len(stays))[:PATIENTS]]
    drugs = stays.columns[stays.columns.index("metformin") : stays.columns.index("change")]
    diagnoses = [
        {code.partition(".")[0]: 1 for code in row if code}
        for row in stays.select("diag_1", "diag_2", "diag_3").iter_rows()
    ]
    doses = [
        {token: 1 for drug, dose in row.items() if dose != "No" for token in (drug, drug + dose)}
        for row in stays.select(drugs).iter_rows(named=True)
    ]
    views = {
        "diagnoses": sparse.csr_array(DictVectorizer().fit_transform(diagnoses)),
        "drugs": sparse.csr_array(DictVectorizer().fit_transform(doses)),
        "care": np.log1p(stays.select("time_in_hospital", "^num.*$").cast(float).to_numpy()),
    }
    return Dataset(views, stays["readmitted"].to_numpy(), name=folder.name)


@dataclass
class Study:
    """The experiments on one data set."""

    data: Dataset
    folder: Path
    full: bool

    @property
    def thorough(self) -> bool:
        """Whether the tables get three seeds and a search for C1 and C2."""
        return self.full or self.data.n_rows < 5000

    def _run(self, name, methods, bits, data=None, references=False, repeat=False) -> Comparison:
        seeds = [0, 1, 2] if self.full or repeat else [0]
        protocol = Protocol(seeds=seeds, split="random", folds=5 if self.full else 1)
        data = data or self.data
        experiment = Experiment(data, methods, bits, METRICS, protocol, references=references)
        return finish(experiment, self.folder / f"{self.data.name}-{name}.json")

    def _tuned(self) -> str:
        grid = "/".join(map(str, TRADE_OFFS if self.full else [0.5, 4, 32]))
        return f"chmis-aw:c1={grid}:c2={grid}"

    def sweep(self) -> Comparison:
        # The exact solver would spend most of the whole run on the largest set's long codes.
        quick = "chmis-aw" if self.data.n_rows < 10_000 else "chmis-aw:solver=linear"
        first = {TUNED: self._tuned()} if self.full else {"chmis-aw": quick}
        methods = first | {name: name for name in BASELINES}
        return self._run("joined", methods, BITS, references=True)

    def columns(self) -> dict[str, pl.DataFrame]:
        """The tables' columns at 32 bits: all sources joined, then each on its own."""
        options = {"references": True, "repeat": self.thorough}
        methods = {TUNED: self._tuned()} if self.thorough else {}
        methods |= {"chmis-aw": "chmis-aw", OWN_CODES: OwnTrainingCodes()}
        methods |= {name: name for name in BASELINES}
        columns = {self.data.name: self._run("joined", methods, 32, **options)}
        if len(self.data.views) == 2:  # The paper scores its three patient sources only together.
            for name in sorted(self.data.views, key=lambda name: name != "words"):
                lone = Scaled({name: self.data.views[name]}, self.data.labels, name=self.data.name)
                columns[f"{self.data.name} {name}"] = self._run(
                    name, BASELINES, 32, lone, **options
                )
        return {title: result.summary() for title, result in columns.items()}

    def sensitivity(self, parameter: str) -> pl.DataFrame:
        default = CHMISAW().get_params()[parameter]
        methods = [
            "chmis-aw" + f":{parameter}={value}" * (value != default) for value in TRADE_OFFS
        ]
        return self._run("joined", methods, 32).summary()


def tables(columns: dict[str, pl.DataFrame]) -> list[str]:
    methods = dict.fromkeys(method for summary in columns.values() for method in summary["method"])
    parts = []
    for metric, title in TABLES.items():
        values = [
            dict(summary.select("method", metric).iter_rows()) for summary in columns.values()
        ]
        rows = [
            [method, *("" if v.get(method) is None else f"{v[method]:.3f}" for v in values)]
            for method in methods
            if any(v.get(method) is not None for v in values)
        ]
        parts.append(show(title, ["32 bits", *columns], rows))
    return parts


def show(title: str, header: list[str], rows: list[list[str]]) -> str:
    """Print a table, and return it for the page."""
    print_table(title, header, rows)
    cells = [[page.Cell(row[0], "text"), *map(page.Cell, row[1:])] for row in (header, *rows)]
    return page.table(title, cells[0], cells[1:])


def sweep_figures(plotter: Plotter, sweeps: dict[str, Comparison]) -> list[str]:
    parts = []
    for metric, title in (
        ("precision@100", "Figure 1: precision of the top 100"),
        (
            "precision-found@r2",
            "Figure 2: precision within distance 2, over queries that find a row",
        ),
        ("precision@r2", "Figure 2 again, counting the other queries as 0"),
    ):
        figures = [against_bits(plotter, r.summary(), metric, name) for name, r in sweeps.items()]
        parts += [page.heading(title), page.plots(figure for each in figures for figure in each)]
        for name, result in sweeps.items():
            wide = result.summary().drop_nulls("bits").pivot("bits", index="method", values=metric)
            rows = [
                [m, *("" if v is None else f"{v:.3f}" for v in rest)] for m, *rest in wide.rows()
            ]
            print_table(f"{title}, on {name}", wide.columns, rows)
    curves = [precision_recall(plotter, r.curves(), 32, "rank", name) for name, r in sweeps.items()]
    return [
        *parts,
        page.heading("Figure 3: precision and recall at 32 bits"),
        page.plots(figure for each in curves for figure in each),
    ]


def sensitivity_figures(study: Study) -> list[str]:
    metrics = ["precision@100", "precision-found@r2", "precision@r2"]
    plotter, figures, rows = Plotter(metrics), [], []
    for parameter in ("c1", "c2"):
        summary = study.sensitivity(parameter)
        series = {metric: Series(TRADE_OFFS, summary[metric].to_list()) for metric in metrics}
        title = f"{parameter} on {study.data.name}, with the other at its default"
        figures.append(plotter.lines(title, series, parameter, "score", ticks=TRADE_OFFS))
        rows += [[f"{parameter}: {m}", *(f"{v:.3f}" for v in summary[m])] for m in metrics]
    title = "Figures 4 and 5: sensitivity to C1 and C2"
    numbers = show(f"{title}, on {study.data.name}", ["value", *map(str, TRADE_OFFS)], rows)
    return [page.heading(title), page.plots(figures), numbers]


def load(name: str, root: Path, folder: Path) -> Dataset:
    if name == "reuters21578":
        return reuters(root / name, folder / "reuters21578-topics.npy")
    return diabetes(root / name) if name == "diabetes130" else read_dataset(root / name)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--data", type=Path, default=os.environ.get("HASHWEAVE_DATA"))
    parser.add_argument("--sets", default=",".join(SETS))
    parser.add_argument("--full", action="store_true", help="the paper's grid and five folds")
    parser.add_argument("-o", "--output", type=Path, default=Path("build/composite-paper"))
    arguments = parser.parse_args()
    if arguments.data is None:
        parser.error("set HASHWEAVE_DATA to the folder of data sets, or give --data")
    plotter = Plotter([TUNED if arguments.full else "chmis-aw", *BASELINES])
    arguments.output.mkdir(parents=True, exist_ok=True)

    studies = {}
    for name in arguments.sets.split(","):
        data = load(name, arguments.data, arguments.output)
        studies[name] = Study(data, arguments.output, arguments.full)
    sweeps = {name: study.sweep() for name, study in studies.items()}
    columns = {title: column for s in studies.values() for title, column in s.columns().items()}
    parts = [
        page.facts({name: describe(result.settings)["Data"] for name, result in sweeps.items()}),
        *(page.paragraph(text, "warning") for r in sweeps.values() for text in r.failures),
        *tables(columns),
        *sweep_figures(plotter, sweeps),
        *sensitivity_figures(studies.get("reuters21578") or next(iter(studies.values()))),
    ]
    target = arguments.output / "composite.html"
    target.write_text(page.page("Composite hashing, rerun", parts), encoding="utf-8")
    print(f"\nWrote {target}")


if __name__ == "__main__":
    main()
