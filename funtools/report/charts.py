"""What a report is made of, and the register of which figures go with which table."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from matplotlib.figure import Figure

from funtools.report import canvas
from funtools.report.results import Head, Result


@dataclass(frozen=True)
class Chart:
    """A figure whose data have been read and thinned, but which is not yet drawn."""

    name: str
    title: str
    caption: str
    draw: Callable[[Figure], object]

    def figure(self) -> Figure:
        return canvas.drawn(self.draw)


@dataclass(frozen=True)
class Section:
    title: str
    source: str
    """The file that it shows, or the locus."""
    charts: Sequence[Chart]
    head: Head | None = None
    facts: Mapping[str, str] = field(default_factory=dict)


Charts = Iterator[Chart]
Reader = Callable[[Result], Charts]


@dataclass(frozen=True)
class View:
    kinds: list[str]
    table: str
    columns: str
    wide: bool
    as_text: bool
    read: Reader


VIEWS: list[View] = []


def view(
    kinds: str, table: str, columns: str, wide: bool = False, as_text: bool = True
) -> Callable[[Reader], Reader]:
    """Register the figures of a table that has `columns` and, if `wide`, nothing else but numbers.

    The same columns tell that table `as_text`. Text is read in one pass, so a function reads its table once.
    """

    def register(read: Reader) -> Reader:
        VIEWS.append(View(kinds.split(), table, columns, wide, as_text, read))
        return read

    return register


def shown(count: int, total: int, things: str, which: str = "best") -> str:
    """The end of a caption's sentence, if some were left out."""
    return f" (the {count:,} {which} of {total:,} {things})" if count < total else ""
