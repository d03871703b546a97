from hashweave.cli import clusters
from hashweave.cli import options as shared
from hashweave.cli.output import Format, FormatOption

COMMAND_CLASS = shared.TakesPairs


def command(
    file: shared.File,
    sources: shared.Sources = None,
    ignore: shared.Ignore = None,
    kinds: shared.Kinds = None,
    weights: shared.Weights = None,
    embed: shared.Embed = None,
    goal: shared.Goal = None,
    bits: shared.Bits = None,
    method: shared.Method = None,
    labels: shared.Labels = None,
    seed: shared.Seed = None,
    format: FormatOption = Format.table,
    workers: clusters.Workers = None,
    scheduler: clusters.Scheduler = None,
) -> None:
    """Learn again from a collection's records. Options that are left out stay as they were."""
    with clusters.opened(file, workers, scheduler) as collection:
        with shared.reporting() as progress:
            collection.refit(
                goal=goal,
                bits=bits,
                method=method,
                sources=sources or None,
                ignore=ignore,
                kinds=shared.parse_kinds(kinds),
                weights=shared.parse_weights(weights),
                embed=shared.parse_embed(embed),
                labels=labels,
                seed=seed,
                progress=progress,
            )
        shared.print_info(file, collection.info(), format)
