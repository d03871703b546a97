"""Proposing rows cheaply: by their words, their codes and their embeddings."""
