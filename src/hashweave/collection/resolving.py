"""`dedupe` and `link` on a backend, with what is kept between runs."""

from collections.abc import Mapping
from typing import Any

from hashweave.collection.backend import Backend, Version
from hashweave.collection.linking import jobs
from hashweave.collection.linking.answers import Said
from hashweave.collection.linking.listing import Listing, of_collection
from hashweave.collection.linking.memory import Memory
from hashweave.collection.linking.options import Options
from hashweave.collection.linking.results import Clusters, Links
from hashweave.collection.reports import Progress, no_progress, warn
from hashweave.errors import FileError
from hashweave.readers.tables import Table


def dedupe_table(
    backend: Backend,
    listing: Listing,
    said: Said,
    options: Options,
    progress: Progress,
    older: Memory | None = None,
) -> Clusters:
    """For a collection that lasts only as long as the result, which holds what was learned."""

    def again(memory: Memory, more: Said, chosen: Options) -> Clusters:
        return dedupe_table(backend, listing, more, chosen, no_progress, memory)

    return backend.ask(
        lambda state: jobs.dedupe(state, listing, older, said, options, again, progress)
    )[0]


def dedupe_stored(
    backend: Backend,
    name: object,
    said: Said,
    options: Options,
    progress: Progress,
    *,
    relearn: bool = False,
    keep: bool = True,
) -> Clusters:
    def again(memory: Memory, more: Said, chosen: Options) -> Clusters:
        return dedupe_stored(
            backend, name, more if keep else memory.said | more, chosen, no_progress, keep=keep
        )

    def found_in(state: Version) -> tuple[Clusters, Memory]:
        older = None if before is None else Memory.from_bytes(before, name)
        return jobs.dedupe(
            state, of_collection(state), older, said, options, again, progress, relearn=relearn
        )

    # Of two runs at once, the later starts again from what the other kept, so no answer is lost.
    while True:
        before = backend.recall()
        found, memory = backend.ask(found_in, brief=False)
        try:
            if (
                not keep
                or (content := memory.to_bytes()) == before
                or backend.keep(content, before)
            ):
                return found
        except FileError as error:
            if said:
                raise
            warn(f"The clusters are not kept for the next run. {error}")
            return found


def link_rows(
    backend: Backend,
    table: Table,
    left: Listing,
    right: Listing | None,
    asked: Mapping[str, Any] | None,
    said: Said,
    options: Options,
    decimal: str | None,
    progress: Progress,
    *,
    shared: bool,
) -> Links:
    """`right` is the table that the collection was built from, if it lasts only for this."""

    def found_in(state: Version) -> Links:
        theirs = right or of_collection(state)
        alignment = jobs.alignment_of(left, theirs, asked)
        return jobs.link(
            state, table, (left, theirs), alignment, said, options, decimal, progress, shared=shared
        )

    return backend.ask(found_in, brief=False)
