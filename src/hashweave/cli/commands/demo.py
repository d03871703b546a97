from itertools import chain

from hashweave.cli.output import Format, print_frame, say


def command() -> None:
    """Search a small table, then learn codes from several views of handwritten digits."""
    from hashweave._demo import digits, table

    for heading, result in chain(table.scenes(), digits.scenes()):
        say("", *heading.split("\n"), "")
        if isinstance(result, str):
            say(*result.split("\n"))
        else:
            print_frame(result, Format.table)
