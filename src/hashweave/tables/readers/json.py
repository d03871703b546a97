"""JSON Lines, which is streamed, and JSON documents in the shapes that tables take."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain
from typing import Any

import numpy as np
import polars as pl

from hashweave.errors import shown
from hashweave.tables.readers.dicts import Chunk, RecordSchema, from_dicts
from hashweave.tables.readers.frames import from_columns
from hashweave.tables.readers.header import name_columns
from hashweave.tables.readers.source import DecodedText, SourceFile
from hashweave.tables.readers.table import MAX_CELL_LENGTH, MAX_LINE_LENGTH, Batch, Table
from hashweave.tables.readers.values import lossless_text

MAX_DOCUMENT_LENGTH = 500_000_000
BLOCK_LENGTH = 1 << 21
_LINE_SUFFIXES = {".jsonl", ".ndjson"}
_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")
_SPACE = re.compile(r"[\s\ufeff\x1a\x1e]*")


class _RepeatedKeyError(ValueError):
    pass


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    record = dict(pairs)
    if len(record) < len(pairs):
        key = Counter(key for key, _ in pairs).most_common(1)[0][0]
        raise _RepeatedKeyError(f"an object has the key {shown(key)} twice")
    return record


_CHECKING = json.JSONDecoder(object_pairs_hook=_object, strict=False)
_TRUSTING = json.JSONDecoder(strict=False)


def read_json(source: SourceFile, encoding: str | None) -> Table:
    """Read JSON Lines or one JSON document, whichever the file holds despite its name."""
    table = source.table("line")
    text = DecodedText(source, table, encoding)
    if source.suffix not in _LINE_SUFFIXES:
        text.longest_line = MAX_DOCUMENT_LENGTH
    if not _is_json_lines(text, source.suffix):
        return _read_document(table, text)
    text.longest_line = MAX_LINE_LENGTH
    schema = RecordSchema(
        table, lambda: (_decode(table, *block, _CHECKING) for block in _blocks(text))
    )
    table.pieces = lambda: (
        _decode_natively(table, schema, *block) or schema.batch(*_decode(table, *block, _TRUSTING))
        for block in _blocks(text)
    )
    return table


def _is_json_lines(text: DecodedText, suffix: str) -> bool:
    lines: list[str] = []
    room = 2 * MAX_LINE_LENGTH
    with text.open() as stream:
        while len(lines) < 2 and (line := stream.readline(min(room, MAX_LINE_LENGTH))):
            room -= len(line)
            lines += filter(None, [line.strip()])
    first, second, *_ = *lines, "", ""
    if not first.startswith("{"):
        return False
    if suffix in _LINE_SUFFIXES:
        return len(first) > 1 and not second.startswith('"')
    return first.endswith("}") and second.startswith("{")


def _blocks(text: DecodedText) -> Iterator[tuple[list[str], int]]:
    """Yield runs of lines, each with the number of its first."""
    first = 1
    with text.open() as stream:
        while lines := stream.readlines(BLOCK_LENGTH):
            yield lines, first
            first += len(lines)


def _decode(table: Table, lines: list[str], first: int, decoder: json.JSONDecoder) -> Chunk:
    records, positions = [], []
    for position, line in enumerate(lines, first):
        if line := line.strip(" \t\r\n\ufeff\x1a"):
            try:
                record, end = decoder.raw_decode(line)
                if line[end:] not in ("", ","):
                    raise json.JSONDecodeError("More text after the record", line, end)
            except (ValueError, RecursionError) as error:
                raise _invalid(table, error, position) from None
            if len(line) > MAX_CELL_LENGTH and isinstance(record, dict):
                _check_cells(table, record, position)
            records.append(record)
            positions.append(position)
    return records, positions


def _check_cells(table: Table, record: dict[str, Any], position: int) -> None:
    """The table checks its batches too, but the first comes only after a pass over all lines."""
    for key, value in record.items():
        if isinstance(value, str | list) and len(value) > MAX_CELL_LENGTH:
            raise table.long_cell(position, key)


def _decode_natively(
    table: Table, schema: RecordSchema, lines: list[str], first: int
) -> Batch | None:
    """Let Polars parse the lines, several times faster, where no value needs converting."""
    block = "".join(lines)
    # Polars would replace half a surrogate pair without a word.
    if not all(kind.is_uniform for kind in schema.types.values()) or _SURROGATE.search(block):
        return None
    types = {key: kind.dtype for key, kind in schema.types.items()}
    try:
        frame = pl.read_ndjson(block.encode(), schema=types)
    except (pl.exceptions.PolarsError, UnicodeError):
        return None
    if frame.shape != (len(lines), len(table.columns)):
        return None
    frame.columns = table.columns
    return Batch(frame, np.arange(first, first + len(lines), dtype=np.int64))


def _invalid(table: Table, error: Exception, line: int | None) -> Exception:
    if isinstance(error, json.JSONDecodeError):
        near = error.doc[max(0, error.pos - 20) : error.pos + 20].strip()
        problem = f"{error.msg.removesuffix(' at')} at column {error.colno}, near {shown(near)}"
    elif isinstance(error, RecursionError):
        problem = "values are nested too deeply"
    else:
        problem = str(error).partition(":")[0]
    return table.error(f"not valid JSON: {problem}. Correct it, or export the file again.", line)


def _read_document(table: Table, text: DecodedText) -> Table:
    chunks = []
    for chunk in text.chunks():
        chunks.append(chunk)
        if sum(map(len, chunks)) > MAX_DOCUMENT_LENGTH:
            raise table.error(
                f"a JSON document is limited to {MAX_DOCUMENT_LENGTH:,} characters. "
                "Write it as JSON Lines, one record a line."
            )
    content, values, index = "".join(chunks), [], 0
    del chunks
    while (index := _SPACE.match(content, index).end()) < len(content):  # type: ignore[union-attr]
        try:
            value, index = _CHECKING.raw_decode(content, index)
        except (ValueError, RecursionError) as error:
            raise _invalid(table, error, getattr(error, "lineno", None)) from None
        values.append(value)
    if not values:
        raise table.error("the file is empty. It needs a list of records.")
    table.unit = "record"
    if all(isinstance(value, list) for value in values):
        return from_dicts(table, chain.from_iterable(values))
    if len(values) == 1 and isinstance(values[0], dict):
        return _from_object(table, values[0])
    return from_dicts(table, values)


def _from_object(table: Table, document: dict[str, Any]) -> Table:
    """Read the shapes that a table takes when its JSON is an object and not a list."""
    values = list(document.values())
    names, data = document.get("columns"), document.get("data")
    if isinstance(names, list) and _is_list_of(data, list):
        return _from_rows(
            table, name_columns(table, list(map(lossless_text, names))), document["data"]
        )
    lists = [key for key, value in document.items() if _is_list_of(value, dict)]
    if len(lists) > 1:
        raise table.error(
            f"there are several lists of records: {', '.join(map(shown, lists[:10]))}. "
            "Save the one that you want as a file of its own."
        )
    if lists:
        others = [shown(key) for key in document if key != lists[0]]
        skipped = f" and skipped {', '.join(others[:10])}" if others else ""
        table.note(f"read the records under {shown(lists[0])}{skipped}.")
        return from_dicts(table, document[lists[0]])
    if values and all(isinstance(value, list) for value in values):
        return from_columns(table, document)
    if _is_list_of(values, dict):
        return _from_keyed(table, document)
    return from_dicts(table, [document])


def _from_rows(table: Table, names: list[str], rows: list[list[Any]]) -> Table:
    for position, row in enumerate(rows, 1):
        if len(row) != len(names):
            raise table.error(f"there are {len(row)} values for {len(names)} columns.", position)
    return from_dicts(table, (dict(zip(names, row, strict=True)) for row in rows))


def _from_keyed(table: Table, document: dict[str, dict[str, Any]]) -> Table:
    inner = dict.fromkeys(chain.from_iterable(document.values()))
    if all(key.isdecimal() for key in inner):
        # pandas writes {column: {row number: value}} unless told otherwise.
        columns = {name: [cells.get(row) for row in inner] for name, cells in document.items()}
        return from_columns(table, columns)
    name = "id"
    while name in inner:
        name = "key" if name == "id" else f"_{name}"
    table.note(f"read each value of the object as a record, with its key in the column {name!r}.")
    return from_dicts(table, ({name: key, **record} for key, record in document.items()))


def _is_list_of(value: Any, kind: type) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(x, kind) for x in value)
