"""Deciding which records are the same: what `dedupe` and `link` do with a collection."""
