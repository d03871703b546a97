"""Changing a file: build, update and refit, which share one append loop."""
