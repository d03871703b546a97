"""The methods to compare: names with parameters, as in `chmis-aw:c1=8:c2=2/4/8`, or hashers."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from sklearn.base import clone

from hashweave.errors import InputError, MissingExtraError, task, unknown_name
from hashweave.hashers import list_methods, make_hasher

_TRADE_OFFS = [0.5, 2, 4, 8, 16, 32, 128]

_GRIDS: dict[str, dict[str, list[Any]]] = {
    # What the papers searched. Zhang, Wang and Si (2011), section 5.3.
    "chmis-aw": {"c1": _TRADE_OFFS, "c2": _TRADE_OFFS},
    # Zhang (2013), section 3.1. Its kernel widths are in the units of its own data, so each of
    # those grids starts with None, which takes the width from the data at hand.
    "agh": {"n_anchors": [200], "n_neighbors": [2, 5]},
    "bre": {"n_anchors": [50, 100], "n_samples": [200, 400]},
    "isohash": {"n_iter": [10, 30, 50]},
    "itq": {"n_iter": [10, 50, 100]},
    "klsh": {
        "n_anchors": [100, 200, 300],
        "subset_size": [10, 50, 100],
        "sigma": [None, 1, 5, 10, 50, 100],
    },
    "mdsh": {"sigma": [None, 0.1, 1, 10]},
    "sikh": {"sigma": [None, *(gamma**-0.5 for gamma in (0.01, 0.1, 1, 10, 100, 150, 200))]},
    "usplh": {"eta": [step / 8 for step in range(1, 9)], "region_share": [1 / 32, 1 / 16]},
}

RANDOM, FLOAT, PQ = "random", "float", "pq"

Grid = Mapping[str, Sequence[Any]]


@dataclass(frozen=True)
class Method:
    """A row of the comparison. `hasher` is None for a reference."""

    label: str
    hasher: Any = None
    grid: Grid = field(default_factory=dict)
    bits: int | None = None
    """Its own length, which holds where the comparison names none."""
    labels: bool | None = None
    """Whether it gets labels, where that was said for this method."""
    fault: MissingExtraError | None = None
    real_queries: bool = False
    """Whether queries keep the values whose signs their codes would be."""

    def build(self, n_bits: int, seed: int, parameters: Mapping[str, Any]) -> Any:
        hasher = clone(self.hasher).set_params(n_bits=n_bits, **parameters)
        if "random_state" in hasher.get_params(deep=False):
            hasher.set_params(random_state=seed)
        return hasher

    def is_supervised(self, by_default: bool) -> bool:
        supervision = getattr(self.hasher, "supervision", "none")
        wanted = by_default if self.labels is None else self.labels
        return supervision == "required" or (supervision == "optional" and wanted)


def _split(text: str, mark: str) -> list[str]:
    """Split at each mark that is outside brackets, for a value may be a JSON list or object."""
    parts, depth = [""], 0
    for character in text:
        depth += (character in "[{") - (character in "]}")
        if character == mark and depth == 0:
            parts.append("")
        else:
            parts[-1] += character
    return [part.strip() for part in parts]


def _value(text: str) -> Any:
    words = {"true": True, "false": False, "none": None}
    if text.lower() in words:
        return words[text.lower()]
    for parse in (json.loads, float):
        try:
            return parse(text)
        except ValueError:
            continue
    return text


def _from_text(label: str, text: str, use_presets: bool) -> Method:
    name, *settings = _split(text, ":")
    name = name.lower()
    if name in (RANDOM, FLOAT, PQ) and not settings:
        return Method(name)
    if name not in list_methods():
        raise unknown_name("method", name, list_methods())
    choices = {}
    for setting in settings:
        key, equals, values = setting.partition("=")
        if not equals or not values.strip():
            raise InputError(f"In {text!r}, write each parameter as key=value, not {setting!r}.")
        choices[key.strip()] = [_value(value) for value in _split(values, "/")]
    labels = choices.pop("labels", [None])
    if labels not in ([None], [True], [False]):
        raise InputError(f"In {text!r}, labels must be true or false.")
    query = choices.pop("query", ["code"])
    if query not in (["code"], ["real"]):
        raise InputError(f"In {text!r}, query must be code or real.")
    if reserved := {"n_bits", "random_state"} & choices.keys():
        raise InputError(f"In {text!r}, {min(reserved)} comes from the bits or seeds. Set those.")
    try:
        hasher = make_hasher(name, **{key: values[0] for key, values in choices.items()})
    except MissingExtraError as error:
        return Method(label, fault=error)
    if labels[0] and "supervised" in hasher.get_params():
        hasher.set_params(supervised=True)
    if labels[0] and hasher.supervision == "none":
        raise InputError(f"{name} cannot use labels.")
    grid = {key: values for key, values in choices.items() if len(values) > 1}
    if use_presets:
        grid |= {key: values for key, values in paper_grid(name).items() if key not in choices}
    return Method(label, hasher, grid, labels=labels[0], real_queries=query == ["real"])


def _name_of(hasher: Any) -> str:
    """Name a hasher as the command line would, by its class's method if it is a registered one."""
    kind = type(hasher)
    plain = {name.replace("-", ""): name for name in list_methods()}
    return plain.get(kind.__name__.lower(), kind.__name__)


def _from_hasher(label: str | None, hasher: Any, use_presets: bool) -> Method:
    needs = ("fit", "encode", "get_params", "n_bits")
    if isinstance(hasher, type) or not all(hasattr(hasher, need) for need in needs):
        raise InputError(
            f"A method must be a name, or an estimator with n_bits, fit and encode, not {hasher!r}."
        )
    name = _name_of(hasher)
    return Method(label or name, hasher, paper_grid(name) if use_presets else {}, hasher.n_bits)


def parse_methods(methods: Any, *, use_presets: bool = False) -> list[Method]:
    """Take names and hashers: one, a list of them, or a dict of them by the label to show."""
    entries: Iterable[tuple[str | None, Any]]
    if isinstance(methods, Mapping):
        entries = methods.items()
    elif isinstance(methods, str):
        entries = [(None, text) for text in dict.fromkeys(_split(methods, ",")) if text]
    else:
        entries = [(None, m) for m in (methods if isinstance(methods, Iterable) else [methods])]
    parsed = [
        _from_text(label or method, method, use_presets)
        if isinstance(method, str)
        else _from_hasher(label, method, use_presets)
        for label, method in entries
    ]
    labels = [method.label for method in parsed]
    if not labels:
        raise InputError(f"Name at least one method. {task('list methods')} lists them.")
    if repeated := [label for label in labels if labels.count(label) > 1]:
        raise InputError(f"Two methods are called {repeated[0]!r}. Pass a dict that names each.")
    return parsed


def paper_grid(method: str) -> dict[str, list[Any]]:
    """The values to try for each parameter: none, where the papers tuned nothing."""
    return dict(_GRIDS.get(method, {}))
