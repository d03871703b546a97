"""The public tables that `dedupe` and `link` are scored on, and the families that they fall into.

Tables of one family share a maker or a subject, so a judge that was trained on one of them is never
scored on another. HASHWEAVE_DATA names the folder that holds them.
"""

import gzip
import random
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import polars as pl

_FAMILIES = {
    "products": ("sigmod", "altosight"),
    "literature": ("digital_work", "haematology", "respiratory"),
    "febrl": ("febrl", "multilink"),
    "splink": ("splink",),
    "leipzig": ("musicbrainz", "geo_settlements"),
    "citations": ("cora_citations", "dblp_acm"),
    "shops": ("abt_buy", "walmart_amazon"),
    "households": ("census", "essnet"),
    "cohen": ("cohen",),
    "autofj": ("autofj",),
    "aviation": ("planes", "flights"),
    "us_places": ("counties", "zip_codes"),
}
FOLDS = [
    "products households foreigners autofj aviation billboard cars dc_characters legislators",
    "literature leipzig shops japanese_firms febrl us_places cannes_films cpus football_matches "
    "titanic forbes2000",
    "splink citations cohen fodors_zagat mexican_tariffs nyc_funding colleges fast_food "
    "nba_players nuclides paris_metro",
]
"""The families that are left out of training together."""
_TWO_FILES = {"abt_buy": ("Abt", "Buy"), "dblp_acm": ("DBLP", "ACM")}


@dataclass(frozen=True)
class Task:
    """One table to deduplicate or two to link, each with a column `id`, and the truth."""

    name: str
    group: str
    """clean, planted, dedupe, link, autofj or two files."""
    tables: tuple[Path | pl.DataFrame, ...]
    truth: pl.DataFrame
    """`id` and `cluster` for one table, and `left_id` and `right_id` for two."""

    @property
    def family(self) -> str:
        owners = (name for name, starts in _FAMILIES.items() if self.name.startswith(starts))
        return next(owners, self.name)


def fold_of(family: str) -> int:
    return next(number for number, families in enumerate(FOLDS) if family in families.split())


def tasks(data: Path) -> Iterator[Task]:
    """Every labelled set, every clean table, and every clean table with planted copies."""
    for folder in sorted((data / "entities/clean").iterdir()):
        table = read(path := _file(folder, "records"))
        yield Task(folder.name, "clean", (path,), table.select("id", cluster="id"))
        copied, truth = planted(table)
        yield Task(folder.name, "planted", (copied,), truth)
    for path in sorted(data.glob("**/truth*.csv"), key=lambda path: path.parts[-2:]):
        folder, truth = path.parent, read(path)
        if "cluster" in truth.columns:
            yield Task(folder.name, "dedupe", (_file(folder, "records"),), truth)
        elif folder.parent.name == "autofj":
            tables = _file(folder, "right"), _file(folder, "left")
            truth = truth.select(left_id="right_id", right_id="left_id")
            yield Task(f"autofj/{folder.name}", "autofj", tables, truth)
        else:
            sides = _TWO_FILES.get(folder.name, ("left", "right"))
            truth.columns = ["left_id", "right_id"]
            group = "two files" if folder.name in _TWO_FILES else "link"
            yield Task(folder.name, group, tuple(_file(folder, side) for side in sides), truth)


def read(table: Path | pl.DataFrame) -> pl.DataFrame:
    """The table with every cell as text."""
    if isinstance(table, pl.DataFrame):
        return table
    content = gzip.decompress(table.read_bytes()) if table.suffix == ".gz" else table.read_bytes()
    is_latin = table.parent.name in _TWO_FILES
    return pl.read_csv(
        content.decode("latin-1").encode() if is_latin else content, infer_schema=False
    )


def planted(table: pl.DataFrame, seed: int = 0) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The table with a tenth of its rows entered again, and the truth.

    A fifth of a copy's cells are emptied or mistyped, as many the one as the other.
    """
    rng, rows = random.Random(seed), table.to_dicts()

    def entered(text: str | None) -> str | None:
        if not text or rng.random() >= 0.2:
            return text
        return None if rng.random() < 0.5 else _mistyped(text, rng)

    rows += [
        {name: cell if name == "id" else entered(cell) for name, cell in row.items()}
        for row in rng.sample(rows, len(rows) // 10)
    ]
    rng.shuffle(rows)
    mixed = pl.DataFrame(rows, schema=table.schema)
    ids = pl.Series("id", [f"r{number}" for number in range(len(rows))])
    return mixed.with_columns(ids), pl.DataFrame([ids, mixed["id"].alias("cluster")])


def _mistyped(text: str, rng: random.Random) -> str:
    """With two neighbouring characters swapped, or one dropped, or one replaced."""
    at, slip = rng.randrange(len(text)), rng.choice(["swap", "drop", "replace"])
    if slip == "swap" and at + 1 < len(text):
        return text[:at] + text[at + 1] + text[at] + text[at + 2 :]
    keys = "0123456789" if text[at].isdigit() else "abcdefghijklmnopqrstuvwxyz"
    return text[:at] + ("" if slip == "drop" else rng.choice(keys)) + text[at + 1 :]


def _file(folder: Path, name: str) -> Path:
    return next(folder.glob(f"{name}*"))
