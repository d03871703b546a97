"""The rows that are worth comparing with a record."""

import numpy as np

from hashweave.collection.candidates import generators_for
from hashweave.collection.candidates.generator import Cut
from hashweave.collection.candidates.ragged import united
from hashweave.collection.candidates.words import SharedWords
from hashweave.collection.model.model import Queries
from hashweave.collection.search.searchable import Searchable
from hashweave.views import Array

DEPTH = 12
"""How many rows each generator gives."""
_MOST_SCANNED = 200_000
"""To scan the codes for every record takes quadratic time, so past this size words must do."""
_WORDED = 0.5


def neighbors(target: Searchable, queries: Queries) -> tuple[Array, Array]:
    """The query and the row of each pair, in that order."""
    parts, every = [], np.full(len(queries.codes), DEPTH)
    for kind in generators_for(target.model):
        is_spared = kind is not SharedWords and len(target) > _MOST_SCANNED
        generator, cut = (
            kind(queries),
            Cut(every * (queries.worded < _WORDED) if is_spared else every, None),
        )
        found = target.candidates(generator, generator.reach(cut, queries), None)
        parts.append(generator.shortlist(found, cut, queries, target.codes_at))
    return united(parts)
