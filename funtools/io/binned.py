"""Tracks of binned values in HDF5: the array `bins`, with a row per track and a chunk per window."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from funtools.arrays import Array, Ints
from funtools.bins import WINDOW_BINS, Grid, Window
from funtools.errors import DataError
from funtools.feedback import listing, progress
from funtools.io.chunks import ChunkedArray
from funtools.io.files import StrPath
from funtools.io.store import Store
from funtools.io.trackout import SCORE_FORMAT, SIGNAL_FORMAT, TrackSource, write_track
from funtools.parallel import thread_map


class BinnedTracks:
    """Row i of the table `tracks` describes track i. A bin without data holds the fill value."""

    def __init__(self, grid: Grid, bins: ChunkedArray) -> None:
        self.grid, self._bins = grid, bins
        self.count, self.dtype, self.fill = bins.shape[0], bins.dtype, bins.fill

    @classmethod
    def open(cls, store: Store) -> "BinnedTracks":
        grid, bins = Grid(store.genome, store.attribute("bin_size")), store.chunked("bins")
        offsets = store.table("chromosomes", ["offset"])["offset"].tolist()
        layout = [*grid.offsets.values()], grid.padded_size, (1, WINDOW_BINS)
        store.require(
            (offsets, bins.shape[1], bins.chunks) == layout, "the bins do not match the chromosomes"
        )
        store.column_names("tracks")  # checks that it has a row for each
        return cls(grid, bins)

    @classmethod
    def create(
        cls, store: Store, grid: Grid, count: int, dtype: Any = np.float32, fill: float = np.nan
    ) -> "BinnedTracks":
        """Start `count` empty tracks. The caller writes the table `tracks`."""
        store.set_attributes(bin_size=grid.bin_size)
        store.write_genome(grid.genome, offset=np.array(list(grid.offsets.values()), np.int64))
        return cls(
            grid, store.create_chunked("bins", (count, grid.padded_size), (1, WINDOW_BINS), dtype, fill)
        )

    def pack(self, values: Array) -> bytes:
        """Compress one window of one track, for `write`. Call it in the thread that made the values."""
        return self._bins.pack(values[None])

    def write(self, track: int, window: Window, packed: bytes) -> None:
        """Store a window, which must start where one of the grid's does."""
        self._bins.write((track, self.grid.offsets[window.chrom] + window.start), packed)

    def write_windows(
        self, first_track: int, windows: Sequence[Window], compute: Callable[[Window], Array]
    ) -> None:
        """Fill consecutive tracks from `compute`, which gives tracks x bins and runs in threads."""
        packed = thread_map(lambda window: [self.pack(row) for row in compute(window)], windows)
        for window, rows in zip(windows, progress(packed, "writing", len(windows)), strict=True):
            # The window may come from a grid that spells its chromosome differently.
            own = window._replace(chrom=self.grid.genome.find(window.chrom) or window.chrom)
            for track, row in enumerate(rows, first_track):
                self.write(track, own, row)

    def read(self, track: int, window: Window) -> Array:
        """Any stretch of one chromosome."""
        chrom, start, stop = window
        first = start - start % WINDOW_BINS
        corners = [(track, self.grid.offsets[chrom] + at) for at in range(first, stop, WINDOW_BINS)]
        parts = [self._bins.read(corner)[0] for corner in corners] or [np.empty(0, self.dtype)]
        return (parts[0] if len(parts) == 1 else np.concatenate(parts))[start - first : stop - first]

    def read_stored(self, track: int, window: Window) -> tuple[Array, bytes] | None:
        """A whole window of any grid of this bin size, also as `write` takes it. None if it has no data."""
        chrom = self.grid.genome.find(window.chrom)
        if chrom is None or window.start >= self.grid.bin_count(chrom):
            return None
        corner = track, self.grid.offsets[chrom] + window.start
        if corner not in self._bins.stored:
            return None
        values, packed = self._bins.read_stored(corner)
        return values[0], packed

    def read_at(self, track: int, chrom: str, bins: Ints) -> Array:
        """The values of the given bins, which are sorted and lie inside the chromosome."""
        values = np.empty(len(bins), self.dtype)
        edges = np.flatnonzero(np.diff(bins // WINDOW_BINS, prepend=-1, append=-1)).tolist()
        for first, last in pairwise(edges):
            start, stop = int(bins[first]), int(bins[last - 1]) + 1
            values[first:last] = self.read(track, Window(chrom, start, stop))[bins[first:last] - start]
        return values

    def stored_windows(self, tracks: Sequence[int] | None = None) -> list[Window]:
        """The windows in which any of `tracks` (default: all) has data."""
        wanted, stored = range(self.count) if tracks is None else tracks, self._bins.stored
        return [
            window
            for start, window in self._windows.items()
            if any((track, start) in stored for track in wanted)
        ]

    def source(self, track: int) -> TrackSource:
        """One track, for the writers of bedGraph and bigWig."""

        def values(window: Window) -> Array:
            stored = self.read(track, window)
            return np.where(stored == self.fill, np.nan, stored).astype(np.float32)[None]

        return TrackSource(self.grid, self.stored_windows([track]), values)

    @cached_property
    def _windows(self) -> Mapping[int, Window]:
        return {self.grid.offsets[window.chrom] + window.start: window for window in self.grid.windows()}


def export_track(store: Store, name: str, path: StrPath | None) -> None:
    """Write the track called `name` as bedGraph or bigWig."""
    if "bins" not in store.arrays:
        raise DataError(f"{store.name} is of kind {store.kind}, which has no tracks; use --table")
    names = store.table("tracks", ["name"])["name"].tolist()
    if name not in names:
        raise DataError(f"{store.name} has no track {name!r}; choose from {listing(names)}")
    tracks = BinnedTracks.open(store)
    source = tracks.source(names.index(name))
    whole_numbers = ".0f" if tracks.dtype.kind != "f" else SIGNAL_FORMAT
    write_track(path, source, SCORE_FORMAT if store.kind == "scores" else whole_numbers)
