"""Which views a hasher gets of a table's sources."""

import numpy as np

from hashweave.collection.model.coder import Inputs, Layout
from hashweave.errors import InputError
from hashweave.features.sources import Features, Vectors, add_all
from hashweave.views import Matrix


def grouped_views(features: Features) -> Layout:
    """A view for each source, except that categories and numbers share one."""
    alone = {source.name for source in features.sources if source.featuriser.stands_alone}
    layout: Layout = {}
    for index, view in enumerate(features.views):
        layout.setdefault(view.name if view.source in alone else "(fields)", []).append(index)
    return layout


def with_descriptors_joined(features: Features, layout: Layout) -> Layout:
    """Apart, a picture's five descriptors confirm each other and so outvote its words."""
    joined: Layout = {}
    for name, members in layout.items():
        view = features.views[members[0]]
        joined.setdefault(view.source if name == view.name else name, []).extend(members)
    return joined


def choose_layout(features: Features, vectors: Vectors) -> Layout:
    """The views for a hasher, less those that too few of these rows have."""
    layout = grouped_views(features)
    kept = {
        name: members
        for name, members in layout.items()
        if vectors.present[:, members].any(axis=1).sum() >= 2
    }
    if not kept:
        raise InputError("Too few rows: this method needs at least 2 with values in one source.")
    return kept


def laid_out(features: Features, vectors: Vectors, layout: Layout) -> Inputs:
    views, present = {}, {}
    for name, members in layout.items():
        blocks = {index: vectors.blocks.get(features.views[index].name) for index in members}
        held = {index: block for index, block in blocks.items() if block is not None}
        if held:
            views[name] = _joined(features, held) if len(members) > 1 else held[members[0]]
            present[name] = vectors.present[:, members].any(axis=1)
    return views, present


def _joined(features: Features, blocks: dict[int, Matrix]) -> Matrix:
    if all(isinstance(block, np.ndarray) for block in blocks.values()):
        return np.hstack(list(blocks.values()))
    return add_all([features.place(index, block) for index, block in blocks.items()])
