"""A collection's codes in other systems, and its model for encoding their queries."""

from hashweave.interop.exports import export
from hashweave.interop.queries import QueryEncoder

__all__ = ["QueryEncoder", "export"]
