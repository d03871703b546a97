"""Messages name flags on the command line, and arguments in Python."""

import ast
import re
from inspect import signature
from pathlib import Path

import pytest
from typer.main import get_command

import hashweave as hw
from hashweave._system.threads import overlapped
from hashweave.cli.flags import Flags
from hashweave.cli.main import _make_app
from hashweave.cluster import Cluster
from hashweave.collection import CollectionWarning
from hashweave.errors import Spelling, option, spelled
from hashweave.evaluation import linkage_report
from hashweave.interop import export

SOURCE = Path(hw.__file__).parent
# These speak only to someone at the command line.
COMMAND_LINE = ("cli/", "_demo/")
COMMANDS = get_command(_make_app()).commands
FLAGS = {flag for command in COMMANDS.values() for one in command.params for flag in one.opts}
# The server has no face in Python, so it may say how it should have been started.
SERVING = {"`hashweave serve", *(flag for one in COMMANDS["serve"].params for flag in one.opts)}
LITERAL = re.compile(rf"(?<![\w-])--[a-z][a-z-]+|`hashweave (?:{'|'.join(COMMANDS)})\b")


def library_nodes():
    for path in SOURCE.rglob("*.py"):
        if not (name := path.relative_to(SOURCE).as_posix()).startswith(COMMAND_LINE):
            yield from ((name, node) for node in ast.walk(ast.parse(path.read_text("utf-8"))))


def names_given_to(function):
    return {
        node.args[0].value
        for _, node in library_nodes()
        if isinstance(node, ast.Call) and getattr(node.func, "id", None) == function
    }


def test_no_message_of_the_library_holds_a_flag_or_a_command():
    assert not [
        f"{name}:{child.lineno}: {found}"
        for name, node in library_nodes()
        if not isinstance(node, ast.Expr)  # A docstring is no message.
        for child in ast.iter_child_nodes(node)
        if isinstance(child, ast.Constant)
        for found in LITERAL.findall(str(child.value))
        if not (name.startswith("server/") and found in SERVING)
    ]


def test_what_a_message_names_exists_in_both_front_ends():
    takers = (
        hw.Collection.build,
        hw.Collection.dedupe,
        hw.dedupe,
        hw.link,
        export,
        Cluster,
        linkage_report,
    )
    arguments = {name for taker in takers for name in signature(taker).parameters}
    assert {"id", "kinds"} <= names_given_to("option") <= arguments
    for name in names_given_to("option"):
        assert set(Flags().option(name, None).split(" or ")) <= FLAGS
    assert names_given_to("task") == set(Spelling.tasks) == set(Flags.tasks)


@pytest.mark.parametrize(
    ("name", "value", "argument", "flag"),
    [
        ("shard_rows", None, "shard_rows=", "--shard-rows"),
        ("force", True, "force=True", "--force"),
        ("goal", "topics", "goal='topics'", "--goal topics"),
        ("ignore", ["a", "b"], "ignore=['a', 'b']", "--ignore a --ignore b"),
        ("align", {"a": "b"}, "align={'a': 'b'}", "--align a=b"),
        ("kinds", {"a": "links"}, "kinds={'a': 'links'}", "--kind a links"),
    ],
)
def test_each_spelling(name, value, argument, flag):
    with spelled(Flags()):
        assert option(name, value) == flag
    assert option(name, value) == argument


def test_an_error_names_the_option_and_leaves_the_users_text_alone(cli, tmp_path):
    table = tmp_path / "t.csv"
    table.write_text("key,name\n--id id=,red lamp\n--id id=,oak chair\n")
    refused = cli("build", table, "-o", tmp_path / "c.hw", "--id", "key")
    assert re.search("the id '--id id=' is .* another column with --id,", refused.err)
    with pytest.raises(hw.HashweaveError, match=r"the id '--id id=' is .* column with id=,"):
        hw.Collection.build(tmp_path / "c.hw", table, id="key")


def test_a_warning_does_too(cli, tmp_path):
    table = tmp_path / "t.csv"
    table.write_bytes("id,name\n1,café crème\n2,thé glacé\n".encode("cp1252"))
    assert "give --encoding." in cli("build", table, "-o", tmp_path / "c.hw").err
    with pytest.warns(CollectionWarning, match="give encoding="):
        hw.Collection.build(":memory:", table)


def test_work_on_other_threads_keeps_the_spelling():
    with spelled(Flags()):
        assert dict(overlapped(option, ["id", "seed"], 2)) == {"id": "--id", "seed": "--seed"}
