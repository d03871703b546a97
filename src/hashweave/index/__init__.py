"""Exact search of binary codes by Hamming distance."""

import sys

from hashweave.index import hamming, results
from hashweave.index.hamming import HammingIndex
from hashweave.index.results import Nearest, Pairs, Within

__all__ = ["HammingIndex", "Nearest", "Pairs", "Within"]

# The modules that a pickle from release 0.1 names.
sys.modules |= {f"{__name__}._index": hamming, f"{__name__}._results": results}
