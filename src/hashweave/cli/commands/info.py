from hashweave.cli import clusters
from hashweave.cli import options as shared
from hashweave.cli.output import Format, FormatOption


def command(
    file: shared.File,
    format: FormatOption = Format.table,
    workers: clusters.Workers = None,
    scheduler: clusters.Scheduler = None,
) -> None:
    """Show a collection's size, its codes, and each column's kind and weight."""
    with clusters.opened(file, workers, scheduler) as collection:
        shared.print_info(file, collection.info(), format)
