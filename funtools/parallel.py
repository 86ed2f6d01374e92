"""Threads. Work is cut into fixed pieces and gathered in order, so their number never changes a result."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from functools import cache
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")

_WORKER = "funtools-worker"
_requested: int | None = None


def set_threads(count: int | None) -> None:
    """Use `count` threads from now on; None means every CPU that this process may use."""
    global _requested
    _requested = count


def thread_count() -> int:
    if _requested:
        return _requested
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@cache
def _pool(threads: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(threads, thread_name_prefix=_WORKER)


# A forked child inherits the pools but none of their threads.
os.register_at_fork(after_in_child=_pool.cache_clear)


def thread_map(function: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    """Like `map`, on threads, with only a few results in memory. Nested calls run in their own thread."""
    threads = thread_count()
    if threads == 1 or threading.current_thread().name.startswith(_WORKER):
        yield from map(function, items)
        return
    pending: deque[Future[R]] = deque()
    try:
        for item in items:
            pending.append(_pool(threads).submit(function, item))
            if len(pending) > 2 * threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        # After an error, no task may outlive the files that it reads.
        wait([future for future in pending if not future.cancel()])
