"""Queries as a model reads them, and the sorts into which their sources divide them."""

from collections.abc import Collection, Sequence
from itertools import compress
from typing import NamedTuple

from hashweave.codes import Codes
from hashweave.features.featurised import Featurised
from hashweave.features.lexicon import Terms
from hashweave.features.sources import Features
from hashweave.views import Array

PLAIN, MEANING, BESIDE = range(3)
"""The parts of a query, each of which has a cosine of its own: the embeddings of free text, the
values or the picture that come beside words, and before both the rest."""

_PARTIAL_SHARE = 0.6
_BESIDE_WORDS, _BY_MEANING = 0.3, 0.8
"""How much of what BM25 leaves to 1 is filled by a cosine of the same words, or by an embedding."""


class FreeTexts(NamedTuple):
    """What a batch of queries was read from. All have the same columns beside, and operators."""

    texts: Sequence[str]
    given: frozenset[str] = frozenset()
    """The sources that have values of their own, and not the text."""
    phrases: tuple[tuple[str, bool], ...] = ()
    """Each with whether a hit must have it, or must lack it."""


class Sort(NamedTuple):
    """All that it matters to know of a query, to choose its candidates and to score them."""

    sources: tuple[str, ...]
    stands_alone: bool
    """Whether any of those says enough about a record by itself."""
    is_usable: bool
    """Whether it has a code."""
    is_free_text: bool
    is_partial: bool
    """Whether it says much less than a record does, so that its code is a weaker guide."""
    worded: float
    embedded: float
    """The shares of its weight that are in sources with words, and in `embeddings`."""
    embeddings: tuple[str, ...]
    """Those of its sources that have an index of vectors."""
    factors: tuple[float, float, float]
    """What the cosine of each part counts."""


class Queries(NamedTuple):
    """A batch of queries, with their features, codes and words."""

    features: Featurised
    sorts: list[Sort]
    parts: bytes
    """By group of views, the part that it belongs to."""
    codes: Codes
    projections: Array | None
    """The values whose signs the codes are, if the coder keeps angles."""
    terms: Terms | None
    free_texts: FreeTexts | None


def parts_of(features: Features, given: Collection[str] | None, *, parts_pictures: bool) -> bytes:
    """By group of views, its part. `given` is as in `FreeTexts`, and None for records."""
    parts = bytearray(len(features.views) + 1)
    for view in (view for view in features.views if view.group):
        kind = features.by_name[view.source].featuriser
        if given is None:
            parts[view.group] = BESIDE if parts_pictures and kind.medium == "image" else PLAIN
        else:
            own = MEANING if kind.is_embedding else PLAIN
            parts[view.group] = BESIDE if view.source in given else own
    return bytes(parts)


def sort_of(
    features: Features,
    present: Sequence[int],
    parts: bytes,
    worded: Collection[str],
    embedded: Collection[str],
    *,
    is_usable: bool,
    is_free_text: bool,
) -> Sort:
    """The sort of a query that has these views, where those sources have words or vectors."""
    held = list(compress(zip(features.views, features.weights.tolist(), strict=True), present))
    names, total = {view.source for view, _ in held}, sum(weight for _, weight in held)

    def share(sources: Collection[str]) -> float:
        return sum(weight for view, weight in held if view.source in sources) / (total or 1)

    plain, meaning, beside = (
        {view.source for view, _ in held if parts[view.group] == part} for part in range(3)
    )
    if not (is_free_text and worded):
        even = 1 / max(bool(plain) + bool(meaning) + bool(beside), 1)
        factors = (even * bool(plain), even * bool(meaning), even * bool(beside))
    elif meaning:
        factors = (1 - _BY_MEANING, _BY_MEANING, 0.5 * bool(beside))
    else:
        factors = (_BESIDE_WORDS if plain <= {*worded} else 1, 0, 0.5 * bool(beside))
    return Sort(
        tuple(source.name for source in features.sources if source.name in names),
        any(source.featuriser.stands_alone for source in features.sources if source.name in names),
        is_usable,
        is_free_text,
        is_free_text or total < _PARTIAL_SHARE * float(features.weights.sum()),
        share(worded) if held else 1,
        share(embedded),
        tuple(name for name in embedded if name in names),
        factors,
    )
