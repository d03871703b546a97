"""A collection's file. This package knows SQLite, and no other does."""
