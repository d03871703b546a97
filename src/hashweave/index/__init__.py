"""Search: of binary codes by Hamming distance, and of float vectors through a bit a dimension."""

import sys

from hashweave.index import hamming, results
from hashweave.index.hamming import HammingIndex
from hashweave.index.results import Nearest, Pairs, Scored, Within
from hashweave.index.vectors.index import VectorIndex

__all__ = ["HammingIndex", "Nearest", "Pairs", "Scored", "VectorIndex", "Within"]

# The modules that a pickle from release 0.1 names.
sys.modules |= {f"{__name__}._index": hamming, f"{__name__}._results": results}
