"""What `compare` returns: results that can be saved, as numbers or as a report."""

from pathlib import Path

from hashweave._system.files import (
    PathLike,
    check_replaceable,
    replacing_together,
    starts_like,
    writing,
)
from hashweave.errors import FileError, import_extra, visible
from hashweave.evaluation import page
from hashweave.evaluation.descriptions import caveats, readable_rows
from hashweave.evaluation.report import comparison_page
from hashweave.evaluation.results import Results

_WRITERS = {".csv": Results._as_csv, ".json": Results._as_json, ".html": comparison_page}
_STARTS = {
    ".csv": b"method,bits,[^\\n]*,fit_seconds",
    ".json": rb'\{"version": \d+, "settings": ',
    ".html": page.START,
}


class Comparison(Results):
    """The result of `compare`: its `settings`, and its `runs` as they stand in the JSON file."""

    def __repr__(self) -> str:
        lines = [[visible(cell) for cell in line] for line in self._lines()]
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        table = ["  ".join(map(str.ljust, line, widths)).rstrip() for line in lines]
        return "\n".join([visible(self._title()), *table, *map(visible, caveats(self))])

    def _repr_html_(self) -> str:
        header, *rows = ([page.Cell(cell) for cell in line] for line in self._lines())
        return page.table(self._title(), header, rows) + "".join(map(page.paragraph, caveats(self)))

    def _title(self) -> str:
        return f"Hashing methods on {self.settings['data']}"

    def _lines(self) -> list[list[str]]:
        """The header, and then a line for each method and length."""
        rows = readable_rows(self)
        names = list(dict.fromkeys(name for row in rows for name in row))
        return [
            names,
            *(["" if row.get(n) is None else str(row[n]) for n in names] for row in rows),
        ]

    def save(self, path: PathLike, *, force: bool = False) -> list[Path]:
        """Write .csv or .json, or .html with both of those beside it. Returns the files.

        It takes `force` to replace any but those of an earlier `save` to this path.
        """
        targets = output_files(path, force)
        with replacing_together(targets) as paths:
            for target, scratch in zip(targets, paths, strict=True):
                text = _WRITERS[target.suffix.lower()](self)
                with writing(target):
                    scratch.write_bytes(text.encode("utf-8", "backslashreplace"))
        return targets


def output_files(path: PathLike, force: bool) -> list[Path]:
    """The files that `save` writes. It checks what it can, so a long run need not end in vain."""
    target = Path(path)
    if target.suffix.lower() not in _WRITERS:
        raise FileError(f"Cannot write {target}: its name must end in .html, .csv or .json.")
    if not target.parent.is_dir():
        raise FileError(f"Cannot write {target}: there is no folder {target.parent}.")
    check_replaceable(target, _STARTS[target.suffix.lower()], force)
    if target.suffix.lower() != ".html":
        return [target]
    import_extra("matplotlib", "plot")
    beside = [target.with_suffix(".json"), target.with_suffix(".csv")]
    for other in beside:
        check_replaceable(
            other, _STARTS[other.suffix] if starts_like(target, page.START) else None, force
        )
    return [*beside, target]
