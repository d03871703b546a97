"""Write the generated parts of docs/reference/ from the code: python tools/make_reference.py

A part lies between `<!-- generated: NAME -->` and `<!-- end -->`, and the function NAME makes it.
"""

import inspect
import re
from enum import Enum
from functools import cached_property
from importlib import import_module
from pathlib import Path
from types import FunctionType

import typer

import hashweave as hw
from hashweave.cli.main import _make_app as make_commands
from hashweave.features.kinds import newest_kinds
from hashweave.hashers import hasher_class
from hashweave.hashers.base import Hasher
from hashweave.hashers.describe import describe, explain
from hashweave.server.app import make_app

FOLDER = Path(__file__).parents[1] / "docs" / "reference"
PART = re.compile(r"(<!-- generated: (\w+) -->\n).*?(<!-- end -->)", re.DOTALL)
MODULES = ["", ".collection", ".codes", ".evaluation", ".interop", ".cluster", ".errors"]
FAMILIES = {
    "single": "One view",
    "supervised": "With labels",
    "multiview": "Several views",
    "deep": "Deep",
}


def listed(section):
    items = re.sub(r"(?m)^    (\w[\w, ]*):", r"- `\1`:", section[2]).replace("\n        ", "\n  ")
    return f"{section[1].replace('Args', 'Arguments')}:\n\n{items}"


def prose(text):
    """A docstring as Markdown, in which a formula's signs stay signs."""
    text = re.sub(r"(?m)^(Args|Attributes):\n((?:    .*\n?)+)", listed, text or "")
    pieces = re.split(r"(`[^`]*`|^    .*$)", text, flags=re.MULTILINE)
    return "".join(
        piece if place % 2 else re.sub(r"([*<]|(?<!\w)_|_(?!\w))", r"\\\1", piece)
        for place, piece in enumerate(pieces)
    )


def table(header, rows):
    def line(cells):
        texts = (" ".join(str(cell or "").split()).replace("|", "\\|") for cell in cells)
        return f"| {' | '.join(texts)} |"

    return "\n".join([line(header), "|---" * len(header) + "|", *map(line, rows)])


def call(name, function):
    signature = inspect.signature(function)
    kept = [
        parameter.replace(annotation=parameter.empty)
        for parameter in signature.parameters.values()
        if parameter.name != "self"
    ]
    return f"{name}{inspect.Signature(kept)}"


def members(kind):
    """The class's own public methods and properties, and those of its bases in this package."""
    found = {}
    for base in kind.__mro__:
        for name, member in vars(base).items() if base.__module__.startswith("hashweave") else ():
            is_property = isinstance(member, property | cached_property)
            # scikit-learn puts descriptors of its own into a subclass.
            if name[0] == "_" or not (
                is_property or isinstance(member, FunctionType | classmethod)
            ):
                continue
            if text := inspect.getdoc(getattr(kind, name)):
                heading = name if is_property else call(name, getattr(kind, name))
                found.setdefault(name, f"**`.{heading}`**\n\n{prose(text)}")
    return list(found.values())


def entry(name, thing):
    parts = [f"### {name}"]
    is_made_for_you = name in ("Clusters", "Collection", "Comparison", "Encoder", "Hasher", "Links")
    if not (is_made_for_you or (inspect.isclass(thing) and issubclass(thing, Exception))):
        parts.append(f"`{call(name, thing)}`")
    parts.append(prose(inspect.getdoc(thing)))
    return "\n\n".join(parts + (members(thing) if inspect.isclass(thing) else []))


def python():
    sections, seen = [], {hasher_class(method) for method in hw.list_methods()}
    for suffix in MODULES:
        module = import_module(f"hashweave{suffix}")
        things = {name: getattr(module, name) for name in sorted(module.__all__, key=str.lower)}
        things |= {} if suffix else {"Hasher": Hasher}
        sections.append(f"## {module.__name__}")
        sections += [entry(name, thing) for name, thing in things.items() if thing not in seen]
        seen.update(things.values())
    return "\n\n".join(sections)


def commands():
    sections = []
    for name, command in typer.main.get_command(make_commands()).commands.items():
        usage, rows = f"hashweave {name}", []
        for given in command.params:
            if given.param_type_name == "argument":
                spelt = given.metavar or given.name.upper()
                usage += f" {spelt}" if given.required else f" [{spelt}]"
            else:
                choices = type(given.default) if isinstance(given.default, Enum) else ()
                value = "|".join(choice.value for choice in choices) or given.metavar
                value = "" if given.is_flag else f" {value or given.name.upper()}"
                spelt = ", ".join([*given.opts, *given.secondary_opts]) + value
            default = getattr(given.default, "value", given.default)
            facts = ["Repeatable."] * given.multiple
            facts += [f"Default: {default}."] * (default not in (None, False, ...))
            facts += ["Required."] * (given.required and given.param_type_name == "option")
            rows.append([f"`{spelt}`", " ".join([prose(given.help), *facts])])
        sections += [f"## {name}", f"`{usage}`", prose(inspect.cleandoc(command.help))]
        sections.append(table(["Argument", "Meaning"], rows))
    return "\n\n".join(sections)


def kinds():
    rows = [
        [f"`{name}`", one.inferred_for, one.alike_by]
        for name, one in newest_kinds().items()
        # Any module can register a kind, as some tests do.
        if one.__module__.startswith("hashweave.")
    ]
    return table(["Kind", "Inferred for", "Two values are alike by"], rows)


def methods():
    sections, described = [], list(map(describe, hw.list_methods()))
    for family, title in FAMILIES.items():
        rows = [row for row in described if row["family"] == family]
        summaries = [
            [f"[`{row['method']}`](#{row['method']})", row["labels"], prose(row["summary"])]
            for row in rows
        ]
        sections += [f"## {title}", table(["Method", "Labels", "Summary"], summaries)]
        for row in rows:
            name = hasher_class(row["method"]).__name__
            needs = f" It needs {row['needs']}." if row["needs"] else ""
            sections += [f"### {row['method']}", f"`{name}({row['parameters'] or ''})`{needs}"]
            sections.append(prose(explain(row["method"])))
    return "\n\n".join(sections)


def routes():
    described = make_app(hw.Collection.build(":memory:", []), "").openapi()
    schemas, sections = described["components"]["schemas"], []

    def fields(content):
        (body,) = content.values()
        found = schemas.get(body.get("schema", {}).get("$ref", "").rpartition("/")[2], {})
        return found.get("properties", {})

    shared = {
        name: schemas["Similar"]["properties"][name]
        for name in schemas["SearchBatch"]["properties"]
        if name != "queries"
    }
    for path, operations in described["paths"].items():
        for method, operation in operations.items():
            taken = {one["name"]: one for one in operation.get("parameters", [])}
            taken |= fields(operation.get("requestBody", {}).get("content", {"": {}}))
            told = shared if shared.keys() <= taken.keys() else {}
            rows = [[f"`{n}`", one["description"]] for n, one in taken.items() if n not in told]
            sections += [f"### {method.upper()} {path}", prose(operation["description"])]
            if told:
                sections[-1] += " It takes the [options of a search](#options-of-a-search)."
            sections += [table(["Field", "Meaning"], rows)] * bool(rows)
            if given := fields(operation["responses"]["200"]["content"]):
                sections.append(f"It gives {', '.join(f'`{name}`' for name in given)}.")
    rows = [[f"`{name}`", prose(one["description"])] for name, one in shared.items()]
    return "\n\n".join([*sections, "### Options of a search", table(["Field", "Meaning"], rows)])


def rewritten(text):
    return PART.sub(lambda part: f"{part[1]}\n{globals()[part[2]]()}\n\n{part[3]}", text)


if __name__ == "__main__":
    for page in FOLDER.glob("*.md"):
        page.write_text(rewritten(page.read_text("utf-8")), "utf-8", newline="\n")
