"""All of `dedupe` and `link`: propose pairs, compare them, judge them, and cluster or assign."""
