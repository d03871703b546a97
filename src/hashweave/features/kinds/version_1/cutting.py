"""How version 1 of the kinds of text cuts it into tokens. This is frozen too."""

import numpy as np

from hashweave.features.tokens import Tokens, Words

SPACE = 32
_BASE = np.uint32(0x01000193)
_POWERS = np.cumprod(np.full(64, 0x9E3779B1, np.uint32), dtype=np.uint32)
# The edges of the scripts that put no space between words: Thai and Lao, Myanmar, Khmer, kana, Han.
_UNSPACED = np.array(
    [0xE00, 0xF00, 0x1000, 0x10A0, 0x1780, 0x1800, 0x3040, 0xA000, 0x20000, 0x32400], np.uint32
)


def row_numbers(points: Words) -> Words:
    """The row that each code point of a cleaned column belongs to."""
    ends = np.flatnonzero(points == 0)
    return np.repeat(np.arange(len(ends), dtype=np.uint32), np.diff(ends, prepend=-1))


def grams(points: Words, rows: Words) -> list[Tokens]:
    """Every run of three and of four characters, spaces included."""
    inside = points != 0
    hashes = points[:-1] * _BASE + points[1:]
    whole = inside[:-1] & inside[1:]
    found = []
    for size in (3, 4):
        hashes = hashes[:-1] * _BASE + points[size - 1 :]
        whole = whole[:-1] & inside[size - 1 :]
        found.append(Tokens(rows[: len(whole)][whole], hashes[whole]))
    return found


def words(points: Words, rows: Words) -> list[Tokens]:
    """Every word; in a script without spaces, every character and every pair of them."""
    letter = points > SPACE
    first = letter.copy()
    first[1:] &= ~letter[:-1]
    found = []
    if points.max(initial=0) >= _UNSPACED[0]:
        alone = np.searchsorted(_UNSPACED, points, side="right") % 2 == 1
        first[1:] |= alone[1:] | (alone[:-1] & letter[1:])
        pairs = np.flatnonzero(alone[:-1] & alone[1:])
        found.append(Tokens(rows[pairs], points[pairs] * _BASE + points[pairs + 1]))
    letters, starts = points[letter], np.flatnonzero(first[letter])
    places = np.arange(len(letters)) - np.repeat(starts, np.diff(starts, append=len(letters)))
    hashes = np.add.reduceat(letters * _POWERS[places & 63], starts, dtype=np.uint32)
    return [*found, Tokens(rows[first], hashes)]
