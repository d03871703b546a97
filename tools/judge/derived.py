"""Training tables that are cut from the public ones: fewer rows, duplicates or columns, or more."""

import random
from collections import defaultdict

import polars as pl

from benchmarks.linkage_sets import Task, read
from tools.judge.fields import spread
from tools.judge.generated import linked, numbered
from tools.judge.noise import mistyped, restyled

_MOST_ROWS = 2000


def derived(task: Task, seed: int) -> Task:
    rng = random.Random(f"{task.name} {seed}")
    if len(task.tables) == 2:
        cut = _from_links(task, rng)
        fewer, more = sorted((set(table.columns) for table in cut.tables), key=len)
        is_alike = len(fewer) > 2 and fewer <= more
        return _stacked(cut) if is_alike and rng.random() < 0.3 else cut
    table = read(task.tables[0])
    clusters = dict(task.truth.rows())
    members = defaultdict(list)
    for row in _some_columns(table, rng, stays_distinct=task.group == "clean").to_dicts():
        members[clusters[row.pop("id")]].append(row)
    things = _some_things(list(members.values()), rng)
    if task.group == "clean":
        return _with_copies(task.name, [rows[0] for rows in things], rng)
    if rng.random() < 0.25:
        return linked(task.name, rng, [rows for rows in things if len(rows) > 1] or things, _dealt)
    kept, most = rng.choice([1, 1, 1, 1, 0.3, 0.05, 0]), rng.choice([None, None, None, 2, 4])
    return _task(task.name, [rows[: most if rng.random() < kept else 1] for rows in things])


def _dealt(rows: list[dict], count: int, source: int) -> list[dict]:
    return rows[source : source + count]


def _task(name: str, things: list[list[dict]]) -> Task:
    table = numbered([row for rows in things for row in rows])
    clusters = pl.Series([str(number) for number, rows in enumerate(things) for _ in rows])
    return Task(name, "dedupe", (table,), table.select("id", cluster=clusters))


def _some_columns(table: pl.DataFrame, rng: random.Random, stays_distinct: bool) -> pl.DataFrame:
    """Now and then without a third of the columns, though never the most varied."""
    columns = sorted(table.columns[1:], key=lambda name: table[name].n_unique())[:-1]
    fewer = table.drop(rng.sample(columns, len(columns) // 3)) if rng.random() < 0.4 else table
    is_fit = not stays_distinct or fewer.drop("id").n_unique() == table.height
    return fewer if is_fit else table


def _some_things(things: list[list[dict]], rng: random.Random) -> list[list[dict]]:
    """Drawn at random, or as a run in some column's order, which keeps lookalikes together."""
    rng.shuffle(things)
    if rng.random() < 0.5:
        column = rng.choice(list(things[0][0]))
        things.sort(key=lambda rows: rows[0][column] or "")
    count = (
        int(
            spread(rng, 100, _MOST_ROWS * rng.choice([1, 1, 1, 8]))
            * len(things)
            / sum(map(len, things))
        )
        + 2
    )
    start = rng.randint(0, max(len(things) - count, 0))
    return things[start : start + count]


def _with_copies(name: str, originals: list[dict], rng: random.Random) -> Task:
    level = spread(rng, 0.03, 0.3)
    emptied, slipped, rewritten = (level * rng.choice([0.2, 1, 1]) for _ in range(3))

    def entered(text: str | None) -> str | None:
        if not text or rng.random() < emptied:
            return None
        if rng.random() < rewritten and not text[-1].isdigit():
            text = restyled(rng, text, "text", rng.randrange(1000))
        return mistyped(rng, text) if rng.random() < slipped else text

    def rows(row: dict, count: int, source: int) -> list[dict]:
        return [{n: entered(c) for n, c in row.items()} if source else row for _ in range(count)]

    if rng.random() < 0.2:
        return linked(name, rng, originals, rows)
    share = rng.choice([0, 0, 0.02, 0.1, 0.1, 0.4])
    counts = (rng.choice([1, 1, 2]) * (rng.random() < share) for _ in originals)
    return _task(name, [[row, *rows(row, n, 1)] for row, n in zip(originals, counts, strict=True)])


def _from_links(task: Task, rng: random.Random) -> Task:
    """Parts of both tables. Some left rows lose their partners."""
    (left, right), truth = map(read, task.tables), task.truth
    if (
        truth["left_id"].is_unique().all()
        and truth["right_id"].is_unique().all()
        and rng.random() < 0.3
    ):
        left, right, truth = right, left, truth.select(left_id="right_id", right_id="left_id")
    left = left.sample(
        min(left.height, int(spread(rng, 100, _MOST_ROWS * rng.choice([0.5, 0.5, 5])))),
        seed=rng.randrange(10**6),
    )
    partners = set(truth.filter(pl.col("left_id").is_in(left["id"].implode()))["right_id"])
    held = rng.choice([1, 1, 1, 0.7, 0.3])
    others = min(1, spread(rng, 0.5, 2) * _MOST_ROWS / right.height)
    right = right.filter(
        pl.Series([rng.random() < (held if id in partners else others) for id in right["id"]])
    )
    return Task(task.name, "link", (left, right), truth)


def _stacked(link: Task) -> Task:
    """Both tables in one, to deduplicate."""
    things, partners = defaultdict(list), dict(link.truth.rows())
    names = sorted({name for table in link.tables for name in table.columns} - {"id"})
    for is_right, table in enumerate(link.tables):
        for row in table.to_dicts():
            own = row["id"] if is_right else partners.get(row["id"], (row["id"],))
            things[own].append({name: row.get(name) for name in names})
    return _task(link.name, list(things.values()))
