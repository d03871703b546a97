"""Gathers the commands, and turns a user's mistake into one message."""

import pkgutil
import signal
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from importlib import import_module, metadata
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from hashweave.cli import commands
from hashweave.cli.flags import Flags
from hashweave.cli.output import drop_unwritten, note, say
from hashweave.errors import HashweaveError, spelled, visible


@contextmanager
def _visible_complaints() -> Iterator[None]:
    """Typer quotes a stray argument as it is, and a glob can make one of any file's name."""
    try:
        yield
    except Exception as error:
        # Typer exports no base class of its usage errors.
        if hasattr(error, "format_message") and hasattr(error, "message"):
            error.message = visible(error.message)
        raise


class _Commands(TyperGroup):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        # With no arguments, the complaint is the help.
        with _visible_complaints() if args else nullcontext():
            return super().parse_args(ctx, args)

    def invoke(self, ctx: Any) -> Any:
        with _visible_complaints():
            return super().invoke(ctx)


def _print_version(wanted: bool) -> None:
    if wanted:
        say(f"hashweave {metadata.version('hashweave')}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool,
        typer.Option(
            "--version", callback=_print_version, is_eager=True, help="Print the version."
        ),
    ] = False,
) -> None:
    """Find similar records with short binary codes."""


def _make_app() -> typer.Typer:
    app = typer.Typer(
        cls=_Commands, no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False
    )
    app.callback()(_root)
    for module in pkgutil.iter_modules(commands.__path__):
        found = import_module(f"{commands.__name__}.{module.name}")
        app.command(module.name, cls=getattr(found, "COMMAND_CLASS", None))(found.command)
    return app


def main(arguments: list[str] | None = None) -> None:
    """Run a command. This always ends in `SystemExit`."""
    if arguments is None:
        # A process that is told to stop still removes its scratch files.
        signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        with warnings.catch_warnings(), spelled(Flags()):
            warnings.showwarning = lambda message, *place, **more: note(f"Note: {message}")
            _make_app()(arguments, prog_name="hashweave")
    except (HashweaveError, OSError) as error:
        drop_unwritten()
        note(f"Error: {error}")
        sys.exit(1)
