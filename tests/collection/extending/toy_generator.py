"""A whole generator in one file: it proposes the rows that have the query's very `ticket`."""

import numpy as np

from hashweave.collection.candidates.generator import Generator
from hashweave.collection.candidates.ragged import Candidates


def tickets(vectors):
    block = vectors.blocks.get("ticket")
    return [] if block is None else list(map(tuple, block.tolil().rows))


class SameTicket(Generator):
    @classmethod
    def serves(cls, model):
        return any(source.name == "ticket" for source in model.features.sources)

    @classmethod
    def index(cls, stretch):
        places, records = stretch.read()
        index = {}
        for place, ticket in zip(places, tickets(stretch.model.vectors(records)), strict=True):
            index.setdefault(ticket, []).append(place)
        return index

    def __init__(self, queries):
        self.wanted = tickets(queries.vectors)

    def propose(self, index, depths, mask):
        pairs = [
            (query, place)
            for query, ticket in enumerate(self.wanted)
            for place in index.get(ticket, [])
            if ticket and (mask is None or mask[place])
        ]
        queries, places = np.array(pairs, np.int64).reshape(-1, 2).T
        return Candidates(queries, places, np.zeros(len(pairs), np.int32)).best(depths)
