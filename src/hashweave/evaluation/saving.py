"""What `compare` returns: results that can be saved, as numbers or as a report."""

from pathlib import Path

from hashweave.errors import FileError, import_extra
from hashweave.evaluation.report import comparison_page
from hashweave.evaluation.results import Results
from hashweave.files import PathLike, replacing_together, writing

_WRITERS = {".csv": Results._as_csv, ".json": Results._as_json, ".html": comparison_page}


class Comparison(Results):
    """The result of `compare`: its `settings`, and its `runs` as they stand in the JSON file."""

    def save(self, path: PathLike) -> list[Path]:
        """Write .csv or .json, or .html with both of those beside it. Returns the files."""
        targets = output_files(path)
        with replacing_together(targets) as paths:
            for target, scratch in zip(targets, paths, strict=True):
                text = _WRITERS[target.suffix.lower()](self)
                with writing(target):
                    scratch.write_bytes(text.encode("utf-8", "backslashreplace"))
        return targets


def output_files(path: PathLike) -> list[Path]:
    """The files that `save` writes. It checks what it can, so a long run need not end in vain."""
    target = Path(path)
    if target.suffix.lower() not in _WRITERS:
        raise FileError(f"Cannot write {target}: its name must end in .html, .csv or .json.")
    if not target.parent.is_dir():
        raise FileError(f"Cannot write {target}: there is no folder {target.parent}.")
    if target.suffix.lower() != ".html":
        return [target]
    import_extra("matplotlib", "plot")
    return [target.with_suffix(".json"), target.with_suffix(".csv"), target]
