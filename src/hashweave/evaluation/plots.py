"""The papers' plots, as SVG to put in a page. Matplotlib comes with the `plot` extra."""

import html
import io
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import cycle, product
from typing import Any

import numpy as np

from hashweave.errors import import_extra
from hashweave.evaluation.methods import FLOAT, RANDOM

# Okabe and Ito's colours, which stay apart under colour blindness. Markers tell the rest.
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#5d3a9b")
_LUMA, _LIGHTEST = (0.3, 0.59, 0.11), 175
"""A lighter line is hard to see on white."""
_SENSITIVITY = (3, 4, 2)
"""Of the eye, to a difference in red, green and blue."""
_MARKERS = ("o", "s", "^", "D", "v", "P", "X", "<", ">")
_REFERENCES = {
    RANDOM: {"color": "#888888", "linestyle": ":"},
    FLOAT: {"color": "#000000", "linestyle": "--"},
}
_SETTINGS = {
    "svg.fonttype": "none",
    "svg.hashsalt": "hashweave",
    "font.size": 9,
    "text.parse_math": False,
    "text.usetex": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "lines.linewidth": 1.4,
    "lines.markersize": 4,
}


@dataclass(frozen=True)
class Series:
    """Points to join. With no `x`, the single `y` is a level across the whole plot."""

    x: Sequence[float] | None
    y: Sequence[float]
    spread: Sequence[float] | None = None


class Plotter:
    """Draws plots in which each label keeps one colour and marker."""

    def __init__(self, labels: Sequence[str]) -> None:
        self._matplotlib = import_extra("matplotlib", "plot")
        self._figure = import_extra("matplotlib.figure", "plot").Figure
        methods = [label for label in dict.fromkeys(labels) if label not in _REFERENCES]
        self._styles: dict[str, dict[str, Any]] = _REFERENCES | {
            label: {"color": colour, "marker": marker}
            for label, colour, marker in zip(methods, _colours(len(methods)), cycle(_MARKERS))
        }

    def lines(
        self,
        title: str,
        series: Mapping[str, Series],
        x_label: str,
        y_label: str,
        *,
        ticks: Sequence[float] | None = None,
        log_y: bool = False,
    ) -> str:
        """Draw a line for each label. With `ticks`, x is logarithmic; without, it runs to 1."""
        with self._matplotlib.rc_context(_SETTINGS):
            figure, axes = self._start(max(3.3, 0.21 * len(series)))
            handles = [self._draw(axes, label, line, bool(ticks)) for label, line in series.items()]
            if ticks:
                axes.set_xscale("log")
                axes.set_xticks(ticks, [f"{tick:g}" for tick in ticks])
                axes.set_xticks([], minor=True)
            else:
                axes.set_xlim(0, 1)
            if log_y:
                _logarithmic(axes.set_yscale, axes.yaxis)
            else:
                axes.set_ylim(bottom=0)
            axes.set(xlabel=x_label, ylabel=y_label)
            figure.legend(handles, map(_short, series), loc="outside right upper", frameon=False)
            return _as_figure(figure, title)

    def bars(self, title: str, series: Mapping[str, Series], label: str) -> str:
        """Draw the first value of each series as a bar."""
        with self._matplotlib.rc_context(_SETTINGS):
            figure, axes = self._start(0.9 + 0.26 * len(series))
            for place, (name, line) in enumerate(series.items()):
                spread = line.spread[0] if line.spread else None
                bar = axes.barh(place, line.y[0], xerr=spread, color=self._styles[name]["color"])
                axes.bar_label(bar, [f"{line.y[0]:.3g}"], padding=3)
            axes.set_yticks(range(len(series)), [_short(name) for name in series])
            axes.invert_yaxis()
            axes.margins(x=0.12)
            axes.grid(False, axis="y")
            axes.set(xlabel=label)
            return _as_figure(figure, title)

    def _start(self, height: float) -> tuple[Any, Any]:
        figure = self._figure(figsize=(5.6, height), layout="constrained")
        axes = figure.subplots()
        axes.grid(color="#e6e6e6")
        axes.set_axisbelow(True)
        return figure, axes

    def _draw(self, axes: Any, label: str, line: Series, mark_all: bool) -> Any:
        style = self._styles[label]
        if line.x is None:
            return axes.axhline(line.y[0], **style)
        if line.spread:
            axes.errorbar(line.x, line.y, line.spread, fmt="none", color=style["color"], lw=0.8)
        return axes.plot(line.x, line.y, markevery=None if mark_all else 0.15, **style)[0]


def _colours(count: int) -> list[str]:
    """The first few, and then each time the colour that is least like all that are in use."""
    grid = np.array(list(product(range(34, 222, 17), repeat=3)))
    grid = grid[grid @ _LUMA < _LIGHTEST]
    colours = list(_COLOURS)
    while len(colours) < count:
        used = [*colours, *(style["color"] for style in _REFERENCES.values())]
        channels = np.array([list(bytes.fromhex(colour[1:])) for colour in used])
        gaps = np.square(grid[:, None] - channels) @ _SENSITIVITY
        colours.append(f"#{bytes(grid[gaps.min(axis=1).argmax()].tolist()).hex()}")
    return colours[:count]


def _logarithmic(set_scale: Any, axis: Any) -> None:
    """Use plain numbers for the ticks, as Matplotlib's own need its maths parser."""
    set_scale("log")
    low, high = axis.get_view_interval()
    steps = (1, 2, 5) if high < 300 * low else (1,)
    axis.set_major_locator(import_extra("matplotlib.ticker", "plot").LogLocator(subs=steps))
    axis.set_major_formatter(lambda value, _: f"{value:g}")
    axis.set_minor_formatter(lambda value, _: f"{value:g}" if high < 3 * low else "")


def _short(label: str) -> str:
    label = "".join(character if character.isprintable() else "?" for character in label)
    return label if len(label) <= 28 else f"{label[:14]}…{label[-13:]}"


def _as_figure(figure: Any, title: str) -> str:
    drawing = io.StringIO()
    figure.savefig(
        drawing, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type"))
    )
    svg = drawing.getvalue()
    svg = svg[svg.index("<svg") :]
    # Matplotlib numbers its groups from 1 in each drawing, and ids must be unique in a page.
    svg = re.sub(r'<g id="[^"]*"', "<g", svg)
    caption = html.escape(title)
    svg = svg.replace("<svg", f'<svg role="img" aria-label="{caption}"', 1)
    return f"<figure><figcaption>{caption}</figcaption>{svg}</figure>"
