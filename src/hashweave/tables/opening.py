"""Opening whatever the user gives as records."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hashweave.tables.images import folder_table, is_image_folder
from hashweave.tables.readers import Table, open_table


@dataclass(frozen=True)
class ReadOptions:
    """The user's options for reading a table."""

    encoding: str | None = None
    separator: str | None = None
    sheet: str | int | None = None
    decimal: str | None = None

    def open(self, records: Any) -> Table:
        if is_image_folder(records):
            return folder_table(Path(records))
        return open_table(
            records, encoding=self.encoding, separator=self.separator, sheet=self.sheet
        )
