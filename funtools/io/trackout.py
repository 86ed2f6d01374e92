"""Writing binned values as bedGraph, bigWig or a table of intervals. Equal neighbours share a line."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from funtools.arrays import Array, Ints
from funtools.bins import Grid, Window
from funtools.feedback import note, progress
from funtools.genome import Region
from funtools.io.bigwig_writer import Batch, create_bigwig
from funtools.io.files import BED_SUFFIXES, StrPath, require_format, text_suffix
from funtools.io.outputs import open_output
from funtools.io.tsv import format_header, format_rows, repeated
from funtools.parallel import thread_map

SIGNAL_FORMAT = ".4g"
SCORE_FORMAT = ".3f"
_LONG_WINDOWS = 10


@dataclass(frozen=True)
class Runs:
    """Intervals of one chromosome; `values` is tracks x intervals."""

    chrom: str
    starts: Ints
    ends: Ints
    values: Array

    def __len__(self) -> int:
        return len(self.starts)

    def __getitem__(self, part: slice | Array) -> "Runs":
        return Runs(self.chrom, self.starts[part], self.ends[part], self.values[:, part])

    def continues(self, earlier: "Runs") -> bool:
        touching = self.chrom == earlier.chrom and self.starts[0] == earlier.ends[-1]
        return bool(touching) and self.values[:, 0].tobytes() == earlier.values[:, -1].tobytes()


@dataclass(frozen=True)
class TrackSource:
    """Tracks that are computed a window at a time."""

    grid: Grid
    windows: Sequence[Window]
    compute: Callable[[Window], Array]
    """Gives tracks x bins, with NaN for no data. It is called from several threads."""
    region: Region | None = None
    """Intervals are cut to it."""

    def runs(self, window: Window) -> Runs:
        values = self.compute(window)
        bits = values.view(f"u{values.itemsize}")  # so that NaN equals NaN
        first = np.flatnonzero(np.append(True, (bits[:, 1:] != bits[:, :-1]).any(axis=0)))
        bounds = self.region or Region(window.chrom, 0, self.grid.genome.lengths[window.chrom])
        edges = (window.start + np.append(first, values.shape[1])) * self.grid.bin_size
        edges = edges.clip(bounds.start, bounds.end)
        runs = Runs(window.chrom, edges[:-1], edges[1:], values.take(first, axis=1))
        kept = ~np.isnan(runs.values).all(axis=0) & (runs.ends > runs.starts)
        return runs if kept.all() else runs[kept]


def write_intervals(
    path: StrPath | None,
    source: TrackSource,
    number_format: str = SIGNAL_FORMAT,
    *,
    header: Sequence[str] | None = None,
    describe: Callable[[Runs], Sequence[Array]] = lambda runs: list(runs.values),
) -> None:
    """Write `chrom start end` and the columns that `describe` gives: by default, a value per track."""

    def lines(runs: Runs) -> bytes:
        return format_rows(
            [repeated(runs.chrom, len(runs)), runs.starts, runs.ends, *describe(runs)], number_format
        )

    def prepare(window: Window) -> tuple[Runs, bytes]:
        runs = source.runs(window)
        return runs, lines(runs[1:-1])

    with open_output(path) as out:
        if header is not None and _takes_header(path, len(header)):
            out.write(format_header(["chrom", "start", "end", *header]))
        held: Runs | None = None  # a window's last run may go on in the next
        for runs, middle in progress(thread_map(prepare, source.windows), "writing", len(source.windows)):
            if not len(runs):
                continue
            if held and runs.continues(held):
                runs.starts[0] = held.starts[0]
            elif held:
                out.write(lines(held))
            if len(runs) > 1:
                out.write(lines(runs[:1]))
                out.write(middle)
            held = Runs(runs.chrom, runs.starts[-1:].copy(), runs.ends[-1:], runs.values[:, -1:])
        if held:
            out.write(lines(held))


def _takes_header(path: StrPath | None, columns: int) -> bool:
    """BED and bedGraph have none. Unless the extension says otherwise, one column of values is a bedGraph."""
    return text_suffix(path) == ".tsv" or (columns > 1 and text_suffix(path) not in BED_SUFFIXES)


def write_track(
    path: StrPath | None, source: TrackSource, number_format: str = SIGNAL_FORMAT, name: str = "value"
) -> None:
    """Write a source that has one track as bigWig, bedGraph or a table, by the extension."""
    if require_format(path, "bigwig", "text") == "text" or path is None:
        write_intervals(path, source, number_format, header=[name])
        return
    if not source.grid.genome.exact:
        note(f"in {path} each chromosome ends with its data; give --genome to store the true lengths")
    is_long = len(source.windows) >= _LONG_WINDOWS
    with create_bigwig(path, source.grid.genome, is_long) as writer:

        def pack(window: Window) -> Batch | None:
            runs = source.runs(window)
            return writer.pack(runs.chrom, runs.starts, runs.ends, runs.values[0])

        for batch in progress(thread_map(pack, source.windows), "writing", len(source.windows)):
            writer.write(batch)
