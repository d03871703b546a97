"""Removing all that deleted and replaced records leave behind in a file, besides their cells."""

from dataclasses import replace

from hashweave import _native
from hashweave._system.formats import parsing
from hashweave.collection.model.model import Model
from hashweave.collection.storage.store import Store

Words = set[bytes]


def erase(store: Store, model: Model, since: int) -> Words:
    """Blank the codes, vectors and postings of the rows that were removed since `n_hidden` was so.

    Returns those of their words that the lexicon has, and that no other row may have.
    """
    rows, emptied = store.removed_since(since), Words()

    def without_words(block: bytes, places: list[int]) -> bytes:
        block, words = _native.without_rows(block, places)
        emptied.update(words)
        return block

    if not rows:
        return emptied
    with parsing(store.path):
        store.blocks.erase(rows, model.code_bytes)
        if model.quantisers:
            store.chunks.rewrite("vectors", rows, model.quantisers.without_rows)
        if model.lexicon:
            store.chunks.rewrite("words", rows, without_words)
        return _native.words_among(model.lexicon.counts, emptied) if model.lexicon else emptied


def unheld(store: Store, words: Words) -> Words:
    """Those of the words that no row has."""
    with parsing(store.path):
        for block in store.chunks.scan("words") if words else ():
            if not (words := words - _native.words_among(block, words)):
                break
    return words


def forget_words(store: Store, model: Model, words: Words) -> Model:
    """Store the model with a lexicon that lacks these words."""
    if not (words and model.lexicon):
        return model
    lexicon = replace(model.lexicon, counts=_native.without_words(model.lexicon.counts, words))
    store.set_parts({"lexicon": lexicon.to_bytes()})
    return replace(model, lexicon=lexicon)
