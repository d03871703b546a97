"""Looking for what a file still holds, however it is packed."""

import base64
import re
import sqlite3
import zlib
from contextlib import closing, suppress


def readable(path):
    """The bytes of a file with its side files, or of a folder, and all that they unpack to."""
    pieces = []
    for file in path.iterdir() if path.is_dir() else path.parent.glob(path.name + "*"):
        pieces.append(file.read_bytes())
        if pieces[-1].startswith(b"SQLite format 3"):
            with closing(sqlite3.connect(f"{file.as_uri()}?immutable=1", uri=True)) as database:
                tables = database.execute("SELECT name FROM sqlite_master WHERE type = 'table'")
                for (table,) in tables.fetchall():
                    rows = database.execute(f"SELECT * FROM {table}")
                    pieces += [cell for row in rows for cell in row if isinstance(cell, bytes)]
    texts = [text for piece in pieces for text in re.findall(rb"[A-Za-z0-9+/]{40,}", piece)]
    pieces += [base64.b64decode(text[: len(text) // 4 * 4]) for text in texts]
    for piece in list(pieces):
        with suppress(zlib.error):
            pieces.append(zlib.decompressobj().decompress(piece))
    return b"\n".join(pieces)
