"""The errors that a user can cause, and the wording that they share."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from difflib import get_close_matches
from importlib import import_module
from numbers import Integral
from types import ModuleType
from typing import Any, ClassVar

__all__ = ["FileError", "HashweaveError", "InputError", "MissingExtraError"]

_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


class HashweaveError(Exception):
    """The base of every error that a user can cause. Its text is one line, and safe to print."""

    def __str__(self) -> str:
        return visible(super().__str__())


class InputError(HashweaveError, ValueError):
    """An argument, a matrix or a record is not what the call needs."""


class FileError(HashweaveError, ValueError):
    """A file is missing, damaged, of another kind or from a newer release, or cannot be written."""


class MissingExtraError(HashweaveError, ImportError):
    """A feature needs an optional package that is not installed."""


class Spelling:
    """How a front end writes its options and tasks in a message. This one is Python's."""

    tasks: ClassVar[dict[str, str]] = {
        "build": "Collection.build",
        "export": "hashweave.interop.export",
        "list methods": "hashweave.list_methods()",
        "move model": "refit(embed={column: model})",
        "search by picture": "search({column: path})",
    }

    def option(self, name: str, value: Any) -> str:
        return f"{name}=" if value is None else f"{name}={value!r}"


PYTHON = Spelling()
spelling = ContextVar("spelling", default=PYTHON)
"""The caller's. Work that is handed to another thread or process must take it along."""


@contextmanager
def spelled(way: Spelling) -> Iterator[None]:
    before = spelling.set(way)
    try:
        yield
    finally:
        spelling.reset(before)


def option(name: str, value: Any = None) -> str:
    """A Python argument, with a value if one is given, as the caller would type it."""
    return spelling.get().option(name, value)


def task(name: str) -> str:
    """What the caller would type to do one of `Spelling.tasks`."""
    return spelling.get().tasks[name]


def import_extra(module: str, extra: str) -> ModuleType:
    """Import an optional module, or say which extra installs it."""
    try:
        return import_module(module)
    except ImportError as error:
        raise MissingExtraError(
            f"This needs the '{extra}' extra, for {module} cannot be imported ({error}). "
            f'Run pip install ".[{extra}]" in a clone of hashweave, '
            f"or install its wheel again with [{extra}] after the file's name."
        ) from error


def visible(text: str) -> str:
    """Spell out the characters that would move the cursor, recolour or reorder a terminal."""
    return _CONTROL.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def shown(value: object) -> str:
    """Quote a user's value for a message."""
    text = str(value)
    return repr(text if len(text) <= 60 else text[:60] + "...")


def counted(count: int, noun: str) -> str:
    """Such as "1 row" or "1,200 rows"."""
    return f"{count:,} {noun}{'s' * (count != 1)}"


def first_few(items: Sequence[object], most: int, total: int | None = None) -> str:
    """Such as "a, b and 7 more". `total` is for a list that is cut short already."""
    more = (total or len(items)) - most
    return ", ".join(map(str, items[:most])) + (f" and {more:,} more" if more > 0 else "")


def already_exists(path: object, detail: str = "") -> FileError:
    return FileError(
        f"{path} already exists{detail}. Replace it with {option('force', True)}, "
        "or choose another name."
    )


def unknown_name(kind: str, name: object, known: Iterable[str]) -> InputError:
    """Build the error for a name that is not among the known ones, with the nearest of them."""
    names = list(known)
    folded = {candidate.casefold(): candidate for candidate in names}
    close = get_close_matches(str(name).casefold(), folded, n=1)
    hint = f" Did you mean {folded[close[0]]!r}?" if close else ""
    listed = ", ".join(map(repr, names[:50])) + (", ..." if len(names) > 50 else "")
    return InputError(f"Unknown {kind} {name!r}.{hint} Known: {listed or 'none'}.")


def check_integer(name: str, value: object, low: int, high: int | None = None) -> int:
    """Return `value` as an int, provided that it is a whole number from `low` to `high`."""
    if isinstance(value, Integral) and not isinstance(value, bool):
        number = int(value)
        if number >= low and (high is None or number <= high):
            return number
    bounds = f"of at least {low}" if high is None else f"from {low} to {high:,}"
    raise InputError(f"{name} must be a whole number {bounds}, not {value!r}.")
