"""Reporting on a table as it is read: how far that has come, and which rows have a problem."""

from collections.abc import Iterable

from hashweave._system.reports import Progress, warn
from hashweave.errors import first_few
from hashweave.tables.readers import Batch, Table

_NAMED_ROWS = 10


def reported_batches(table: Table, stage: str, progress: Progress) -> Iterable[Batch]:
    """The table's batches, with a report of progress after each."""
    done = 0
    for batch in table.batches():
        yield batch
        done += len(batch)
        progress(stage, done, table.estimated_rows)


class RowWarnings:
    """Gathers the rows of a table that share a problem, to report each problem once."""

    def __init__(self, table: Table) -> None:
        self.table = table
        self._counts: dict[str, int] = {}
        self._places: dict[str, list[str]] = {}

    def add(self, problem: str, position: object, detail: str = "") -> None:
        self._counts[problem] = self._counts.get(problem, 0) + 1
        places = self._places.setdefault(problem, [])
        if len(places) < _NAMED_ROWS:
            places.append(f"{self.table.unit} {position}" + (f" ({detail})" if detail else ""))

    def add_all(self, problem: str, positions: Iterable[object]) -> None:
        for position in positions:
            self.add(problem, position)

    def absorb(self, later: "RowWarnings") -> None:
        """Add those on later rows of the same table."""
        self.table.notes = list(dict.fromkeys([*self.table.notes, *later.table.notes]))
        for problem, places in later._places.items():
            self._counts[problem] = self._counts.get(problem, 0) + later._counts[problem]
            self._places[problem] = [*self._places.get(problem, []), *places][:_NAMED_ROWS]

    def lines(self) -> list[str]:
        lines = list(self.table.notes)
        for problem, places in self._places.items():
            listed = first_few(places, _NAMED_ROWS, self._counts[problem])
            lines.append(f"{self.table.name}: {problem}: {listed}.")
        return lines

    def warn(self) -> None:
        for line in self.lines():
            warn(line)
