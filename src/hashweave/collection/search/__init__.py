"""Answering a question from one state of a collection, wherever its records are kept."""
