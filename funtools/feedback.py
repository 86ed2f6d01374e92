"""Notes and progress. Silent in the Python API until the caller configures logging."""

import logging
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    from rich.progress import Progress

T = TypeVar("T")

logger = logging.getLogger("funtools")
_bars: "Progress | None" = None


def note(message: str) -> None:
    logger.info(message)


@contextmanager
def notes_once() -> Iterator[None]:
    """Drop repeats of a note for the length of the block."""
    seen: dict[str, logging.LogRecord] = {}

    def is_new(record: logging.LogRecord) -> bool:
        return seen.setdefault(record.getMessage(), record) is record

    logger.addFilter(is_new)
    try:
        yield
    finally:
        logger.removeFilter(is_new)


def note_table(table: Mapping[str, Iterable[object]]) -> None:
    """A small table, in aligned columns."""
    columns = [
        [name, *(f"{value:.4g}" if isinstance(value, float) else str(value) for value in values)]
        for name, values in table.items()
    ]
    for row in zip(
        *([cell.rjust(max(map(len, column))) for cell in column] for column in columns), strict=True
    ):
        note("  ".join(row))


def listing(names: Sequence[object], most: int = 8) -> str:
    """Names for a one-line message: `a, b, c and 12 more`."""
    shown = ", ".join(map(str, names[:most]))
    return shown if len(names) <= most else f"{shown} and {len(names) - most:,} more"


def progress(items: Iterable[T], description: str, total: int | None = None) -> Iterator[T]:
    """Yield `items`, under a progress bar if those are on."""
    bars = _bars
    if bars is None:
        yield from items
        return
    task = bars.add_task(description, total=total)
    try:
        for item in items:
            yield item
            bars.advance(task)
    finally:
        bars.remove_task(task)


@contextmanager
def progress_bars() -> Iterator[None]:
    """Draw progress on stderr for the length of the block."""
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn, TimeRemainingColumn

    global _bars
    columns = TextColumn("{task.description}", markup=False), BarColumn(), TimeRemainingColumn()
    with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as _bars:
        try:
            yield
        finally:
            _bars = None
