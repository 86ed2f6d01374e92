"""The kinds of file that hold scores, behind one interface. `scores.py` opens and combines them."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np

from funtools.arrays import Array, Floats32, Ints
from funtools.bins import WINDOW_BINS, Window
from funtools.errors import DataError
from funtools.genome import Genome, Region, sorted_genome
from funtools.io.bed import Intervals
from funtools.io.signal import Signal
from funtools.io.variants import Variants

if TYPE_CHECKING:
    from funtools.io.store import Store

_SIGNAL_SPAN = 25 * WINDOW_BINS
VARIANT_RUN = 1 << 17


@dataclass(frozen=True)
class Steps:
    """Values that are constant from each edge (0-based) to the next: tracks x steps, NaN for no data."""

    edges: Ints
    values: Floats32

    @property
    def widths(self) -> Ints:
        return np.diff(self.edges)


def steps_of(starts: Array, ends: Array, values: Array | float, gap: float, region: Region) -> Steps:
    """From sorted intervals that do not overlap."""
    edges = np.empty(2 * len(starts) + 2, np.int64)
    edges[0], edges[1:-1:2], edges[2:-1:2], edges[-1] = region.start, starts, ends, region.end
    levels = np.full(len(edges) - 1, gap, np.float32)
    levels[1::2] = values
    edges = edges.clip(region.start, region.end)
    wide = edges[1:] > edges[:-1]
    return Steps(edges[np.append(True, wide)], levels[None, wide])


class Source(ABC):
    """One file's tracks. Chromosomes are spelled as in its `genome`. Read from any thread."""

    genome: Genome
    count = 1
    absent = np.nan
    """The value on a chromosome that the file lacks."""
    steps_per_base = 0.0

    @abstractmethod
    def at(self, chrom: str, bases: Ints) -> Floats32:
        """Tracks x bases, which are sorted and 0-based."""

    @abstractmethod
    def steps(self, region: Region) -> Steps: ...


class Regions(Source):
    """A BED: 1 inside any interval, and 0 elsewhere."""

    absent = 0

    def __init__(self, intervals: Intervals, name: str) -> None:
        # Under one key for chromosome and position, all are merged at once.
        starts, ends = (intervals.codes << 33 | edge for edge in (intervals.starts, intervals.ends))
        starts, ends = np.sort(starts[ends > starts]), np.sort(ends[ends > starts])
        if not len(starts):
            raise DataError(f"{name} has only intervals of no length; give starts from 0, as in BED")
        gap = starts[1:] > ends[:-1]
        edges = np.column_stack([starts[np.append(True, gap)], ends[np.append(gap, True)]]).ravel()
        parts = np.split(
            edges & (2**33 - 1), edges.searchsorted(np.arange(1, len(intervals.chromosomes)) << 33)
        )
        self._edges = {
            chrom: part for chrom, part in zip(intervals.chromosomes, parts, strict=True) if len(part)
        }
        self.genome = sorted_genome(
            ((chrom, int(e[-1])) for chrom, e in self._edges.items()), name, exact=False
        )
        self.steps_per_base = len(edges) / sum(self.genome.lengths.values())

    def edges(self, chrom: str) -> Ints:
        """The start and end of each merged interval in turn, on a chromosome in any spelling."""
        return self._edges.get(self.genome.find(chrom) or "", np.empty(0, np.int64))

    def at(self, chrom: str, bases: Ints) -> Floats32:
        edges = self._edges[chrom]
        first, last = edges.searchsorted(bases[[0, -1]], "right")
        cuts = np.concatenate([[0], bases.searchsorted(edges[first:last]), [len(bases)]])
        return np.repeat((np.arange(first, last + 1) & 1).astype(np.float32), np.diff(cuts))[None]

    def steps(self, region: Region) -> Steps:
        edges = self._edges[region.chrom]
        first, last = edges.searchsorted([region.start + 1, region.end])
        inside = (np.arange(first, last + 1) & 1).astype(np.float32)
        return Steps(np.concatenate([[region.start], edges[first:last], [region.end]]), inside[None])


class SignalScores(Source):
    """A bigWig or bedGraph."""

    steps_per_base = WINDOW_BINS / _SIGNAL_SPAN

    def __init__(self, signal: Signal) -> None:
        self.signal, self.genome = signal, signal.genome

    def at(self, chrom: str, bases: Ints) -> Floats32:
        values = np.full((1, len(bases)), np.nan, np.float32)
        for first, last in pairwise(np.flatnonzero(np.diff(bases // _SIGNAL_SPAN, prepend=-1, append=-1))):
            near = bases[first:last]
            items = self.signal.intervals(chrom, int(near[0]), int(near[-1]) + 1)
            if len(items):
                found = items[(items["start"].astype(np.int64).searchsorted(near, "right") - 1).clip(min=0)]
                inside = (found["start"] <= near) & (near < found["end"])
                values[0, first:last] = np.where(inside, found["value"], np.nan)
        return values

    def steps(self, region: Region) -> Steps:
        items = self.signal.intervals(region.chrom, region.start, region.end)
        return steps_of(items["start"], items["end"], items["value"], np.nan, region)


class BinnedScores(Source):
    """A file of kind `scores`."""

    def __init__(self, store: "Store", tracks: Sequence[int]) -> None:
        from funtools.io.binned import BinnedTracks

        self._bins, self._tracks = BinnedTracks.open(store), tracks
        self.genome, self.count = self._bins.grid.genome, len(tracks)
        self.steps_per_base = 1 / self._bins.grid.bin_size

    def at(self, chrom: str, bases: Ints) -> Floats32:
        values = np.full((self.count, len(bases)), np.nan, np.float32)
        bins = bases[: bases.searchsorted(self.genome.lengths[chrom])] // self._bins.grid.bin_size
        for row, track in enumerate(self._tracks):
            values[row, : len(bins)] = self._bins.read_at(track, chrom, bins)
        return values

    def steps(self, region: Region) -> Steps:
        size, end = self._bins.grid.bin_size, min(region.end, self.genome.lengths[region.chrom])
        first = region.start // size
        window = Window(region.chrom, first, -(-end // size) if end > region.start else first)
        edges = (np.arange(window.start, window.stop + 1) * size).clip(region.start, max(end, region.start))
        edges = np.append(edges, region.end) if end < region.end else edges
        values = np.full((self.count, len(edges) - 1), np.nan, np.float32)
        for row, track in enumerate(self._tracks if window.stop > first else ()):
            values[row, : window.stop - first] = self._bins.read(track, window)
        return Steps(edges, values)


class VariantScores(Source):
    """A file of kind `variant-scores`."""

    def __init__(self, store: "Store", columns: Sequence[str]) -> None:
        self._columns = [store.column("scores", name) for name in columns]
        self.genome, self.count = store.genome, len(columns)
        table = store.table("scores", ["chrom", "pos"])
        # Chromosomes come in long runs, so only the first row of each is looked up.
        runs = np.flatnonzero(np.append(True, table["chrom"][1:] != table["chrom"][:-1]))
        names, codes = np.unique(table["chrom"][runs], return_inverse=True)
        self.variants = Variants(
            store.name,
            [name.decode() if isinstance(name, bytes) else name for name in names.tolist()],
            np.repeat(codes, np.diff(runs, append=len(table["pos"]))),
            np.nan_to_num(table["pos"]).astype(np.int64, copy=False),
            np.broadcast_to(np.array("NA", object), len(table["pos"])),
            self.genome,
        )

        # Neighbouring requests share a run of rows, unless the variants are unsorted: then all runs are kept.
        descents = np.count_nonzero(np.diff(self.variants.positions) < -_SIGNAL_SPAN)
        self._run = lru_cache(2 if descents <= 2 * len(names) else None)(self.read_run)
        self._lock = threading.Lock()

    def read_run(self, run: int) -> Floats32:
        """Tracks x the `VARIANT_RUN` rows of the file from `run * VARIANT_RUN`."""
        rows = np.arange(run * VARIANT_RUN, min((run + 1) * VARIANT_RUN, len(self.variants)))
        values = np.empty((self.count, len(rows)), np.float32)
        for out, column in zip(values, self._columns, strict=True):
            if not isinstance(column, np.ndarray) and column.chunks == (VARIANT_RUN,):
                out[:] = column.read((int(rows[0]),))[: len(rows)]
            else:
                out[:] = column.take(rows)
        return values

    @cached_property
    def _index(self) -> dict[str, tuple[Ints, Ints]]:
        parts = self.variants.by_chromosome(self.genome)
        return {chrom: (rows, self.variants.positions[rows] - 1) for chrom, rows in parts}

    def rows_of(self, chrom: str, bases: Ints) -> Ints:
        """The file's row for each base, or -1."""
        if chrom not in self._index:
            return np.full(len(bases), -1)
        rows, scored = self._index[chrom]
        nearest = scored.searchsorted(bases).clip(max=len(rows) - 1)
        return np.where(scored[nearest] == bases, rows[nearest], -1)

    def at(self, chrom: str, bases: Ints) -> Floats32:
        values = np.full((self.count, len(bases)), np.nan, np.float32)
        rows = self.rows_of(chrom, bases)
        found = np.flatnonzero(rows >= 0)
        runs, inside = np.divmod(rows[found], VARIANT_RUN)
        for run in np.flatnonzero(np.bincount(runs)).tolist():
            here = runs == run
            with self._lock:
                block = self._run(run)
            places = found[here]
            target = slice(places[0], places[-1] + 1) if np.ptp(places) < len(places) else places
            values[:, target] = block.take(inside[here], axis=1)
        return values

    def steps(self, region: Region) -> Steps:
        raise DataError(f"{self.genome.source} has scores at variants only; score again without --variants")
