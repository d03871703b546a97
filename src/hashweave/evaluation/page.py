"""The parts of a self-contained HTML page. Every function escapes the text that it is given."""

import base64
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from html import escape

_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; color: #1c2024; background: #fff;
  max-width: 72rem; margin: 2rem auto; padding: 0 1rem; }
h1 { font-size: 1.6rem; overflow-wrap: anywhere; }
h2 { font-size: 1.2rem; margin-top: 2.2rem; border-bottom: 1px solid #d9dde1; }
.scroll { overflow-x: auto; margin: 1rem 0; }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; }
caption, figcaption { font-weight: 600; text-align: left; padding-bottom: .3rem; }
th, td { padding: .25rem .7rem; text-align: right; border-bottom: 1px solid #eceef0; }
td { white-space: nowrap; }
thead th { border-bottom: 2px solid #b9c0c7; vertical-align: bottom; }
.text { text-align: left; }
.long { white-space: normal; width: 20rem; }
.wrap { white-space: normal; }
@media (max-width: 30rem) { table { font-size: .8rem; } th, td { padding-inline: .3rem; } }
.best { font-weight: 700; background: #e8f3fb; }
.muted { color: #646c74; }
.plots { display: grid; grid-template-columns: repeat(auto-fill, minmax(min(28rem, 100%), 1fr));
  gap: 1.5rem; }
figure { margin: 0; break-inside: avoid; }
svg { width: 100%; height: auto; }
dl { display: grid; grid-template-columns: fit-content(30%) 1fr; gap: .2rem 1.2rem; }
dt { font-weight: 600; overflow-wrap: break-word; }
dd { margin: 0; overflow-wrap: anywhere; }
.warning { border-left: 4px solid #d55e00; background: #fdf3ec; padding: .4rem .8rem; }
a { color: #00629a; margin-right: 1rem; }
"""
_POLICY = "default-src 'none'; style-src 'unsafe-inline'"


@dataclass(frozen=True)
class Cell:
    """Text with the classes that style it: `text` (flush left), `long`, `wrap`, `best`, `muted`."""

    text: str
    classes: str = ""


_HEAD = "\n".join(
    [
        '<!doctype html><html lang="en"><head><meta charset="utf-8">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">',
    ]
)
START = re.escape(_HEAD).replace("\\\n", r"\r?\n").encode()
"""How a report of any release starts."""


def page(title: str, parts: Iterable[str]) -> str:
    return "\n".join(
        [
            _HEAD,
            f"<title>{escape(title)}</title><style>{_STYLE}</style></head>",
            f"<body><main><h1>{escape(title)}</h1>",
            *parts,
            "</main></body></html>\n",
        ]
    )


def heading(text: str) -> str:
    return f"<h2>{escape(text)}</h2>"


def paragraph(text: str, classes: str = "") -> str:
    return f'<p class="{classes}">{escape(text)}</p>'


def facts(entries: Mapping[str, str]) -> str:
    items = (f"<dt>{escape(term)}</dt><dd>{escape(text)}</dd>" for term, text in entries.items())
    return f"<dl>{''.join(items)}</dl>"


def table(caption: str, header: Sequence[Cell], rows: Iterable[Sequence[Cell]]) -> str:
    def line(cells: Sequence[Cell], tag: str) -> str:
        inner = (f'<{tag} class="{cell.classes}">{escape(cell.text)}</{tag}>' for cell in cells)
        return f"<tr>{''.join(inner)}</tr>"

    body = "\n".join(line(row, "td") for row in rows)
    return (
        f'<div class="scroll"><table><caption>{escape(caption)}</caption>'
        f"<thead>{line(header, 'th')}</thead><tbody>{body}</tbody></table></div>"
    )


def plots(figures: Iterable[str]) -> str:
    return f'<div class="plots">{"".join(figures)}</div>'


def download(name: str, text: str, media_type: str) -> str:
    """A link that holds its own file."""
    content = base64.b64encode(text.encode("utf-8", "backslashreplace")).decode()
    name = escape(name)
    return f'<a download="{name}" href="data:{media_type};base64,{content}">{name}</a>'
