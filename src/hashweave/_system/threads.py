"""Work on the next items of a stream while the caller deals with this one."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import copy_context
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


def overlapped(
    work: Callable[[Item], Result], items: Iterable[Item], ahead: int
) -> Iterator[tuple[Item, Result]]:
    """Each item with its result, in order. Other threads work on up to `ahead` later ones."""
    if not ahead:
        yield from ((item, work(item)) for item in items)
        return
    pending: deque[tuple[Item, Future[Result]]] = deque()
    with ThreadPoolExecutor(ahead) as threads:
        for item in items:
            pending.append((item, threads.submit(copy_context().run, work, item)))
            if len(pending) > ahead:
                first, future = pending.popleft()
                yield first, future.result()
        yield from ((item, future.result()) for item, future in pending)
