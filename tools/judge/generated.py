"""Generated tables of many sorts, with their truth.

A table's *things* come in families, whose members share some fields and differ in others: a
household, a product's variants, a standing order's payments. Its *rows* mention the things, some
of them several times, each time with the slips and the habits of some source.
"""

import random
from pathlib import Path

import polars as pl

from benchmarks.linkage_sets import Task
from tools.judge.fields import Fields, spread, vocabulary
from tools.judge.recipes import ANY, LISTED, NAMED, OF_ROWS, OFFERED, SERIAL
from tools.judge.writing import Part, Plan, Writer


def generated(data: Path, seed: int, *, link: bool, sort: str = "any") -> Task:
    """Besides tables of `any` sort, there are three that chance would make too seldom.

    `serial` ones are tidy lists. `short` ones have a few rows of one or two classes, and so words
    that all of them share. `apart` are two tables of several columns with next to no row in common.
    """
    is_short_list, is_serial, is_apart = sort == "short", sort == "serial", sort == "apart"
    link |= is_apart
    rng = random.Random(2 * seed + link)
    sizes = [
        spread(rng, 3, 60),
        spread(rng, 60, 600),
        spread(rng, 600, 4000),
        spread(rng, 4000, 30_000),
    ]
    size = int(rng.choices(sizes, [14, 79.6, 5, 1.4])[0])
    size = int(spread(rng, 3, 40)) if is_short_list else size
    size = int(spread(rng, 60, 1000)) if is_serial or is_apart else size
    fields = Fields(rng, vocabulary(data), size)
    is_named = is_serial or rng.random() < (0.8 if link else 0.66)
    is_offered = (
        is_named and not is_serial and size < 4000 and rng.random() < (0.05 if link else 0.11)
    )
    counts = [1] * size if link else _mentions(rng, size, is_named and not is_serial, is_offered)
    if is_short_list and not link:
        counts = [rng.choices([1, 2, 3], [8, seed % 5, seed % 5 / 3])[0] for _ in range(size)]
    plan = Plan(link, is_named, is_offered, is_serial, max(counts))
    parts = _parts(rng, fields, plan, 5 if is_apart else 1)
    if is_short_list and rng.random() < 0.6:
        parts = [part for part in parts if part.column == 0 or part.is_key]
    writer = Writer(rng, fields, parts, plan)
    n_classes = rng.randint(1, 2) if is_short_list else int(spread(rng, 3, 4 + len(counts) / 4))
    things = _things(rng, parts, len(counts), n_classes, plan)
    if link:
        return linked(f"generated/{seed}", rng, things, writer.rows, is_apart=is_apart)
    rows = [(n, row) for n, thing in enumerate(things) for row in writer.rows(thing, counts[n])]
    table = numbered([row for _, row in rows])
    truth = table.select("id", cluster=pl.Series([str(n) for n, _ in rows]))
    return Task(f"generated/{seed}", "dedupe", (table,), truth)


def numbered(rows: list[dict]) -> pl.DataFrame:
    table = pl.DataFrame(rows, schema=dict.fromkeys(rows[0], pl.String))
    return table.with_columns(id=pl.format("r{}", pl.int_range(pl.len())))


def linked(name: str, rng: random.Random, things: list, rows, *, is_apart: bool = False) -> Task:
    """Two tables that mention some of the things. `rows(thing, count, source)` writes them."""
    held = rng.choice([1, 1, 0.95, 0.8, 0.5, 0.2])
    sought = rng.choice([1, 1, 0.5, 0.2, 0.1, 0.05, spread(rng, 1, 6) / len(things)])
    repeats = rng.choice([0, 0, 0, 0.08, 0.3, 0.6, 0.9])
    in_common = float(rng.random() >= 0.05)
    if is_apart:
        held, sought = rng.choice([0.5, 0.5, 0.8, 0.3]), rng.choice([1, 1, 0.4])
        in_common, repeats = rng.choice([0, 0, 0.01, 0.04]), rng.choice([0, 0, 0, 0.1])
    left, right = [], []
    for number, thing in enumerate(things):
        if is_held := rng.random() < held or not right:
            right.append((number, rows(thing, 1, 0)[0]))
        if rng.random() < sought * (1 - repeats) * (in_common if is_held else 1):
            count = 1
            while rng.random() < repeats:
                count += 1
            left += [(number, row) for row in rows(thing, count, 1)]
    left = left or [(0, rows(things[0], 1, 1)[0])]
    partners = {number: f"r{place}" for place, (number, _) in enumerate(right)}
    truth = [(f"r{place}", partners[n]) for place, (n, _) in enumerate(left) if n in partners]
    schema = dict.fromkeys(["left_id", "right_id"], pl.String)
    tables = [numbered([row for _, row in side]) for side in (left, right)]
    if tables[0].width > 3 and rng.random() < 0.2:
        at, side = rng.randrange(tables[0].width - 2), rng.randrange(2)
        one, other = tables[side].columns[at : at + 2]
        whole = pl.concat_str(one, other, separator=" ", ignore_nulls=True)
        tables[side] = tables[side].with_columns(whole).drop(other)
    return Task(name, "link", tuple(tables), pl.DataFrame(truth, schema, orient="row"))


def _parts(rng: random.Random, fields: Fields, plan: Plan, fewest_columns: int) -> list[Part]:
    link, is_named, is_offered, is_serial, most = plan
    recipes = SERIAL if is_serial else OFFERED if is_offered else NAMED if is_named else LISTED
    recipes = [one for one in recipes if len(one[1].split()) >= fewest_columns]
    weights = [weight * (2 if link and " " not in recipe else 1) for weight, recipe in recipes]
    columns = rng.choices(recipes, weights)[0][1].split()
    if len(columns) > 2:
        n_more = rng.choices([0, 1, 2, 4, 12], [10, 3, 3, 2, 1])[0] * (fields.size < 4000)
        columns += [f"{name}@012" for name in rng.choices(ANY.split(), k=n_more)]
    # Many rows of one name, each with a date or an amount of its own, are taken to be events.
    if is_named and not is_serial and len(columns) > 1 and most < 9:
        n_more = rng.choice([0, 0, 0, 1, 1, 2])
        columns += [f"{name}@3" for name in sorted({*rng.sample(OF_ROWS.split(), n_more)})]
    is_one_text, parts = len(columns) < 8 and rng.random() < 0.06, []
    for number, column in enumerate(columns):
        for spec in column.split("+"):
            name, marks = spec.split("@")
            if "?" not in marks or rng.random() < 0.5:
                tier = int(rng.choice(marks.strip("?!")))
                field, is_key = getattr(fields, name)(), "!" in marks and tier == 2
                place = 0 if is_one_text and name not in ("vector", "alias") else number
                parts.append(Part(name, field, place, tier, is_key))
    if not any(part.is_key for part in parts):
        parts[0].tier, parts[0].is_key = 2, True
    return parts


def _mentions(rng: random.Random, n_rows: int, is_named: bool, is_offered: bool) -> list[int]:
    """How many rows each thing has."""
    odds = [14, 34, 28, 10, 14 * (n_rows < 8000)] if is_named else [35, 57, 8, 0, 0]
    odds = [3, 7, 25, 35, 30] if is_offered else odds
    sort = rng.choices(["none", "few", "many", "all", "large"], odds)[0]
    share, more = {
        "none": (0, 0),
        "few": (spread(rng, 0.01, 0.25), rng.uniform(0, 0.3)),
        "many": (rng.choice([1, rng.uniform(0.3, 1)]), rng.uniform(0.1, 0.7)),
        "all": (1, rng.uniform(0.7, 0.92)),
        "large": (rng.uniform(0.6, 1), 1 - spread(rng, 0.01, 0.2)),
    }[sort]
    counts: list[int] = []
    while n_rows > 0:
        count = 1 + (rng.random() < share)
        while count > 1 and rng.random() < more and count < n_rows:
            count += 1
        counts.append(count)
        n_rows -= count
    return counts


def _things(
    rng: random.Random, parts: list[Part], count: int, n_classes: int, plan: Plan
) -> list[list[str]]:
    """Each thing's value for each part. No two agree in all that belongs to them."""
    classes = [[p.field.draw() for p in parts] for _ in range(n_classes)]
    is_named = plan.is_named and not plan.is_serial
    in_families = rng.choice([0, 0, 0.03, 0.1, 0.3, 1] if is_named else [0, 0.1, 0.3, 1, 1, 1])
    more = rng.choice([0, 0.3, 0.6, 0.6, 0.85] if is_named else [0, 0.5, 0.8, 0.9, 0.95, 0.98])
    if plan.is_serial:
        in_families, more = rng.choice([0.1, 0.25, 1, 1]), rng.choice([0, 0.5, 0.75, 0.87])
    # Two sorts of family may stand side by side, as twins do among siblings.
    sorts, keys = [], [part for part in parts if part.is_key]
    for _ in range(2):
        key, others = rng.choice(keys), rng.choice([0, 0.5, 1, 1])
        varied = [p is key or (p.tier == 2 and rng.random() < others) for p in parts]
        sorts.append([(is_varied, rng.random() < 0.6) for is_varied in varied])
    things, seen = [], set()
    for _ in range(20 * count):
        wide = rng.choice(classes)
        thing = [own if p.tier == 0 else p.field.draw() for p, own in zip(parts, wide, strict=True)]
        sort, goes_on = sorts[rng.random() < 0.25], rng.random() < in_families
        while True:
            identity = tuple(v for p, v in zip(parts, thing, strict=True) if p.tier < 3)
            if identity not in seen:
                seen.add(identity)
                things.append(thing)
            if len(things) == count:
                return things
            if not goes_on:
                break
            goes_on = rng.random() < more
            thing = [
                old
                if not varied
                else p.field.step(old)
                if steps and p.field.step
                else p.field.draw()
                for p, old, (varied, steps) in zip(parts, thing, sort, strict=True)
            ]
    return things
