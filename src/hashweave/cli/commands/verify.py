from hashweave.cli import clusters
from hashweave.cli import options as shared
from hashweave.cli.output import say


def command(
    file: shared.File,
    workers: clusters.Workers = None,
    scheduler: clusters.Scheduler = None,
) -> None:
    """Check a collection's file and checksums, and that every record matches its code."""
    with clusters.opened(file, workers, scheduler) as collection:
        with shared.reporting() as progress:
            collection.verify(progress=progress)
        say(f"OK: the model and all {len(collection):,} records and codes are sound.")
