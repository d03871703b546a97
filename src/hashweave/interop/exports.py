"""Writing a collection's codes, ids and model out for another system."""

import filecmp
import os
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import IO, Any

import polars as pl

from hashweave._system.files import PathLike, replacing_together, writing
from hashweave._system.reports import Progress, no_progress, warn
from hashweave.collection import Coded, CodedRecords, Collection, side_files
from hashweave.errors import FileError, InputError, option, unknown_name
from hashweave.interop import postgres
from hashweave.interop.formats import WRITERS

_FORMATS = (*WRITERS, "pgvector")


def export(
    collection: Collection | PathLike,
    target: PathLike,
    *,
    to: str,
    table: str | None = None,
    schema: str | None = None,
    model: PathLike | None = None,
    force: bool = False,
    progress: Progress | None = None,
) -> dict[str, Any]:
    """Write the code of every record that a search can find, all from one state.

    With `to` as "faiss", "npy" or "parquet", `target` is the file, and `TARGET.ids.csv` and
    `TARGET.model` are written beside it. With "pgvector" it is a connection string, and `table` is
    by default named like the collection. `model` is another path for the model; pgvector writes
    none without it. Nothing is replaced without `force`, and no table that an export did not make.

    Returns the counts "records" and "bits", the "files" written and, for pgvector, a "query".
    """
    if to not in _FORMATS:
        raise unknown_name("format to export to", to, _FORMATS)
    if to != "pgvector" and (table is not None or schema is not None):
        raise InputError(
            f"{option('table')} and {option('schema')} go with {option('to', 'pgvector')} only."
        )
    files = _files(to, target, model)
    with ExitStack() as stack:
        if not isinstance(collection, Collection):
            collection = stack.enter_context(Collection.open(collection))
        _check_files(list(files.values()), collection.path)
        database = None
        if to == "pgvector":
            name = collection.path.resolve().stem if table is None else table
            database = stack.enter_context(postgres.destination(os.fspath(target), schema, name))

        def check() -> None:
            tables = [database.name] if database and database.is_taken() else []
            if not force:
                _refuse_to_replace(list(filter(os.path.lexists, files.values())), tables)

        records = stack.enter_context(collection.codes())
        batches = _reported(records, progress or no_progress)
        summary = {"records": len(records), "bits": records.n_bits}
        done: dict[str, Any] = summary | {"files": list(files.values())}
        # The model is the last of the files, so `QueryEncoder` finds one only beside its own codes.
        commit = database.commit if database else None
        with replacing_together(done["files"], commit, check) as paths:
            scratch = dict(zip(files, paths, strict=True))
            if "model" in files:
                with writing(files["model"]):
                    scratch["model"].write_bytes(records.model_bytes())
            if database is not None:
                done["query"] = database.load(records.n_bits, batches, force)
            else:
                with writing(files["codes"]), scratch["ids"].open("wb") as ids:
                    WRITERS[to](scratch["codes"], records, _listing_ids(batches, ids))
    if database is None and _differs(beside := Path(f"{files['codes']}.model"), files["model"]):
        warn(f"{beside} is not the model of these codes, which is {files['model']}. Remove it.")
    if left_out := records.left_out:
        warn(f"Records with no usable source have no code, so {left_out:,} were left out.")
    return done


def _files(to: str, target: PathLike, model: PathLike | None) -> dict[str, Path]:
    if to == "pgvector":
        return {} if model is None else {"model": Path(model)}
    codes = Path(target)
    return {
        "codes": codes,
        "ids": Path(f"{codes}.ids.csv"),
        "model": Path(f"{codes}.model" if model is None else model),
    }


def _check_files(files: list[Path], collection: Path) -> None:
    own = collection.resolve()
    if len({path.resolve() for path in files}) < len(files):
        raise InputError(f"The model needs a file of its own. Name another with {option('model')}.")
    for path in files:
        if path.is_dir() or not path.parent.is_dir():
            problem = "it is a folder" if path.is_dir() else f"there is no folder {path.parent}"
            raise FileError(f"Cannot write {path}: {problem}.")
        if path.resolve() in (own, *side_files(own)) or own in path.resolve().parents:
            raise FileError(f"{path} belongs to the collection itself. Choose another name.")
        if path.exists() and not path.is_file():
            raise FileError(f"Cannot write {path}: it is not a plain file.")


def _refuse_to_replace(files: list[Path], tables: list[str]) -> None:
    """Name all that `force` would replace."""
    if not files and not tables:
        return
    first, *others = [*map(str, files), *(f"the table {name}" for name in tables)]
    also = f", and so {'do' if others[1:] else 'does'} {' and '.join(others)}" if others else ""
    how = f" with {option('table')}" if tables else ""
    raise (FileError if files else InputError)(
        f"{first} already exists{also}. Replace {'them' if others else 'it'} with "
        f"{option('force', True)}, or choose another name{how}."
    )


def _differs(other: Path, model: Path) -> bool:
    return other != model and other.is_file() and not filecmp.cmp(other, model, shallow=False)


def _reported(records: CodedRecords, progress: Progress) -> Iterator[Coded]:
    done = 0
    for ids, codes in records:
        yield ids, codes
        done += len(ids)
        progress("Exporting", done, len(records))


def _listing_ids(batches: Iterable[Coded], file: IO[bytes]) -> Iterator[Coded]:
    """Pass the batches on, and write their ids, exactly as they are, a line for each code."""
    file.write(b"id\n")
    for ids, codes in batches:
        file.write(pl.DataFrame({"id": ids}).write_csv(include_header=False).encode())
        yield ids, codes
