"""Finds the views, the labels and the split among the named variables of a MATLAB or .npz file.

No standard governs these files, so this follows the habits of published data sets, and reports
each variable that it leaves out.
"""

import re
from string import digits
from typing import Any

import numpy as np
from scipy import sparse

from hashweave.errors import InputError, unknown_name
from hashweave.tables.matrices.dataset import DATABASE, QUERY, TRAINING, Dataset

ROW_FACTS = ("split", "pairs", "groups")

# Most telling first: Y is the labels only where nothing else is, for it may be a second view.
_LABEL_NAMES = (
    *("labels", "label", "truelabel", "truelabels", "truelabs", "gnd", "gt", "groundtruth"),
    *("truth", "target", "targets", "lab", "l", "lall", "y"),
)
_ROLES = {
    "train": ("training", "train", "trn", "tr"),
    "database": ("database", "retrieval", "base", "db"),
    "test": ("testing", "test", "queries", "query", "tst", "te", "ts"),
}

Parts = dict[str, Any]  # A variable's matrix for each role, or under "" where it is whole.


def assemble(variables: dict[str, Any], labels: str | None, *, transposable: bool) -> Dataset:
    """Build a data set. A list is a cell array; `transposable` lets records lie along columns."""
    facts = {name: variables[name] for name in ROW_FACTS if name in variables}
    stems, left_out = _group({k: v for k, v in variables.items() if k not in facts})
    label_stem = _find_labels(stems, labels)
    label_parts = None
    if label_stem is not None:
        # Some files repeat the labels for each view, in a cell array.
        label_parts = {role: _cells(part)[0] for role, part in stems.pop(label_stem).items()}
    views, unusable = _spread_cells(stems, keep_vectors=not transposable)
    left_out += unusable
    if not views:
        raise InputError(f"There is no matrix to use as a view among {', '.join(variables)}.")

    counts = _count_rows(views, label_parts, transposable)
    if transposable:
        # A variable of another size is some by-product. Beside a cell that fits, it is a fault.
        owners = {name: name if name in stems else name.rstrip(digits) + "{}" for name in views}
        fitting = {owners[name] for name in views if _fits(views[name], counts)}
        strangers = [name for name in views if owners[name] not in fitting]
        if len(strangers) < len(views):
            left_out += strangers
            views = {name: parts for name, parts in views.items() if name not in strangers}
    if "" not in counts:
        training = TRAINING if "database" in counts else DATABASE
        codes = {"train": training, "database": DATABASE, "test": QUERY}
        facts["split"] = np.repeat([codes[role] for role in counts], list(counts.values()))
    return Dataset(
        {name: _join(name, parts, counts, transposable) for name, parts in views.items()},
        labels=None if label_parts is None else _join("labels", label_parts, counts, transposable),
        notes=(f"Left out, as neither views nor labels: {', '.join(left_out)}.",) * bool(left_out),
        **facts,
    )


def _split_name(name: str) -> tuple[str, str]:
    """Divide I_tr, Xtrain or testgnd into a stem and a role."""
    for role, words in _ROLES.items():
        for word in words:
            for pattern in (rf"(.*?)_?{word}", rf"{word}_?(.*)"):
                if match := re.fullmatch(pattern, name, re.IGNORECASE):
                    return match[1] or "data", role
    return name, ""


def _group(variables: dict[str, Any]) -> tuple[dict[str, Parts], list[str]]:
    """Pair training and test variables. Where there are any such pairs, only they count."""
    stems: dict[str, Parts] = {}
    for name, value in variables.items():
        stem, role = _split_name(name)
        if role:
            stems.setdefault(stem, {})[role] = value
    paired = {stem: parts for stem, parts in stems.items() if "test" in parts and len(parts) > 1}
    if not paired:
        return {name: {"": value} for name, value in variables.items()}, []
    roles = [role for role in _ROLES if all(role in parts for parts in paired.values())]
    if len(roles) < 2:
        raise InputError(f"The variables {', '.join(variables)} do not pair up as train and test.")
    used = {(stem, role) for stem in paired for role in roles}
    left_out = [name for name in variables if _split_name(name) not in used]
    return {stem: {role: parts[role] for role in roles} for stem, parts in paired.items()}, left_out


def _find_labels(stems: dict[str, Parts], wanted: str | None) -> str | None:
    if wanted is not None:
        for stem in (wanted, _split_name(wanted)[0]):
            if stem in stems:
                return stem
        raise unknown_name("variable of labels", wanted, stems)
    plain = {stem.lower().replace("_", ""): stem for stem in stems}
    for stem in (plain[name] for name in _LABEL_NAMES if name in plain):
        if all(_may_be_labels(_cells(part)[0]) for part in stems[stem].values()):
            return stem
    return None


def _cells(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _is_vector(value: Any) -> bool:
    return value.ndim == 1 or (value.ndim == 2 and 1 in value.shape)


def _may_be_labels(value: Any) -> bool:
    if value is None or value.ndim not in (1, 2):
        return False
    numbers = value.data if sparse.issparse(value) else value
    return _is_vector(value) or bool(np.isin(numbers, (-1, 0, 1)).all())


def _spread_cells(
    stems: dict[str, Parts], keep_vectors: bool
) -> tuple[dict[str, Parts], list[str]]:
    """Make X{1} and X{2} the views X1 and X2, and set aside whatever is not a numeric matrix."""
    views, left_out = {}, []
    for stem, parts in stems.items():
        cells = {role: _cells(part) for role, part in parts.items()}
        sizes = {len(part) for part in cells.values()}
        if len(sizes) > 1:
            raise InputError(f"The training and test parts of {stem} differ in number of views.")
        size = sizes.pop()
        for place in range(size):
            name = f"{stem}{place + 1}" if size > 1 else stem
            view = {role: part[place] for role, part in cells.items()}
            numeric = all(
                part is not None and part.ndim >= 2 and part.dtype.kind in "biuf"
                for part in view.values()
            ) and (keep_vectors or any(part.shape != (1, 1) for part in view.values()))
            if numeric and (keep_vectors or size > 1 or not all(map(_is_vector, view.values()))):
                views[name] = view
            else:
                left_out.append(name)
    return views, left_out


def _ends(matrix: Any) -> tuple[int, int]:
    return matrix.shape[0], matrix.shape[-1]


def _count_rows(views: dict[str, Parts], labels: Parts | None, turn: bool) -> dict[str, int]:
    """Count the records in each role: the length that the matrices share, rows before columns."""
    first = next(iter(views.values()))
    if not turn:
        return {role: part.shape[0] for role, part in first.items()}
    if labels is not None and all(map(_is_vector, labels.values())):
        return {role: max(part.shape) for role, part in labels.items()}
    everything = [*views.values(), *([] if labels is None else [labels])]
    for end in (0, 1):
        counts = {role: _ends(part)[end] for role, part in first.items()}
        widths = {np.prod(part.shape) // max(counts[role], 1) for role, part in first.items()}
        if len(widths) == 1 and all(_fits(parts, counts) for parts in everything):
            return counts
    shapes = ", ".join(f"{name} {p.shape}" for name, parts in views.items() for p in parts.values())
    raise InputError(f"The matrices share no number of records: {shapes}.")


def _fits(parts: Parts, counts: dict[str, int]) -> bool:
    return all(counts[role] in _ends(part) for role, part in parts.items())


def _join(name: str, parts: Parts, counts: dict[str, int], turn: bool) -> Any:
    """Stack the parts with one row a record. A square part follows its fellows."""
    turned = turn and any(part.shape[0] != counts[role] for role, part in parts.items())
    blocks = [part.T if turned else part for part in parts.values()]
    blocks = [block.reshape(len(block), -1) if block.ndim > 2 else block for block in blocks]
    if [block.shape[0] for block in blocks] != list(counts.values()):
        shapes = " and ".join(str(part.shape) for part in parts.values())
        expected = " and ".join(f"{count:,}" for count in counts.values())
        raise InputError(f"{name} has shape {shapes}, but there are {expected} records.")
    if len({block.shape[1:] for block in blocks}) > 1:
        raise InputError(f"The training and test parts of {name} differ in width.")
    if any(map(sparse.issparse, blocks)):
        return sparse.vstack([sparse.csr_array(block) for block in blocks], format="csr")
    return blocks[0] if len(blocks) == 1 else np.concatenate(blocks)
