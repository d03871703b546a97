"""Scores that do not depend on the order of tied rows, and fair comparisons of methods."""

from hashweave.evaluation.comparison import compare
from hashweave.evaluation.linkage import score_linkage
from hashweave.evaluation.linkage_page import linkage_report
from hashweave.evaluation.loading import read_dataset
from hashweave.evaluation.saving import Comparison
from hashweave.evaluation.scoring import score_codes
from hashweave.tables.matrices import Dataset

__all__ = [
    "Comparison",
    "Dataset",
    "compare",
    "linkage_report",
    "read_dataset",
    "score_codes",
    "score_linkage",
]
