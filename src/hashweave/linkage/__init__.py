"""Probabilities for pairs, and the clusters and partners that follow. It knows only arrays."""
