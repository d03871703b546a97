"""The tokens of version 2 of the kinds of text, beyond words and runs of characters."""

import numpy as np

from hashweave.features import tokens
from hashweave.features.tokens import SPACE, Tokens, Words
from hashweave.views import Array

LIGHT = 0.5
"""The weight of a token that stands for another way to write or to cut the text."""

_BASE = np.uint32(0x01000193)
_STEM, _ENDING = 5, 4
_VOWELS = np.zeros(129, np.bool_)
_VOWELS[list(b"aeiouwy")] = True


def runs(points: Words, rows: Words) -> list[Tokens]:
    """Runs of three and four characters in each word, its initial, and light ones across words.

    Those across words leave the space out, so that 16 GB meets 16GB, and Wi-Fi WiFi.
    """
    inside, letter = points != 0, points > SPACE
    pairs = points[:-1] * _BASE + points[1:]
    threes = pairs[:-1] * _BASE + points[2:]
    fours = threes[:-1] * _BASE + points[3:]
    in_word = letter[1:-1] & inside[:-2]
    initial, longer = ~letter[:-1] & letter[1:], in_word[:-1] & in_word[1:]
    found = [
        Tokens(rows[:-1][initial], pairs[initial]),
        Tokens(rows[:-2][in_word], threes[in_word]),
        Tokens(rows[:-3][longer], fours[longer]),
    ]
    places = np.flatnonzero(letter)
    points, rows = points[places], rows[places]
    hashes = points[:-1] * _BASE + points[1:]
    for size in (3, 4):
        hashes = hashes[:-1] * _BASE + points[size - 1 :]
        last = slice(size - 1, None)
        across = places[last] - places[: len(hashes)] >= size
        across &= rows[last] == rows[: len(hashes)]
        found.append(Tokens(rows[last][across], hashes[across], LIGHT))
    return found


def stems(points: Words, rows: Words) -> list[Tokens]:
    """Each word's start and its end, by which a plural, a prefix or a typo finds it."""
    starts, stops = _spans(points)
    lengths = stops - starts
    is_plural = (points[stops - 1] == ord("s")) & (lengths > 3)
    sizes = np.minimum(lengths - is_plural, _STEM)
    heads, tails = np.full(len(starts), 1, np.uint32), np.full(len(starts), 2, np.uint32)
    for step in range(_STEM):
        heads = np.where(
            step < sizes, heads * _BASE + points.take(starts + step, mode="clip"), heads
        )
    for step in range(_ENDING):
        tails = tails * _BASE + points.take(stops - 1 - step, mode="clip")
    long, worded = lengths > _STEM, lengths > 2
    return [
        Tokens(rows[starts][worded], heads[worded]),
        Tokens(rows[starts][long], tails[long], LIGHT),
    ]


def name_parts(points: Words, rows: Words) -> list[Tokens]:
    """Each word with the initial of one near it, for W. Smith; and its consonants, for Mohamad."""
    starts, stops = _spans(points)
    own, words, initials = rows[starts], _hashes(points, starts, stops), points[starts]
    is_initial, found = stops - starts == 1, []
    for gap in (1, 2):
        before, after = slice(None, -gap), slice(gap, None)
        for short, whole in ((before, after), (after, before)):
            hashes = words[whole] * _BASE + initials[short]
            near = (own[before] == own[after]) & ~is_initial[whole]
            for chosen, weight in (
                (near & is_initial[short], 3.0),
                (near & ~is_initial[short], 1.0),
            ):
                found.append(Tokens(own[whole][chosen], hashes[chosen], weight))
    keep = ~_VOWELS.take(points, mode="clip")
    keep[1:] &= (points[1:] != points[:-1]) | (points[1:] <= SPACE)
    starts, stops = _spans(points := points[keep])
    telling = stops - starts > 1
    skeletons = _hashes(points, starts, stops) * _BASE
    return [*found, Tokens(rows[keep][starts][telling], skeletons[telling])]


def _spans(points: Words) -> tuple[Array, Array]:
    edges = np.flatnonzero(np.diff(points > SPACE)) + 1
    return edges[::2], edges[1::2]


def _hashes(points: Words, starts: Array, stops: Array) -> Words:
    return tokens.word_hashes(points[points > SPACE], np.cumsum(stops - starts) - (stops - starts))
