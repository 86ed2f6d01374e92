"""One tissue's features along the genome: valley scores of histone marks, other signal as it is."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, pairwise

import numpy as np

from funtools.arrays import Bools, Floats32, Ints
from funtools.bins import WINDOW_BINS, Grid, Window
from funtools.errors import DataError
from funtools.funlda.survey import MOST_ROWS, TILES, Survey, domain_of, fingerprint, shuffled_tiles
from funtools.funlda.valley import BIN_SIZE, FLANK, score_stretch
from funtools.io.signal import Signal
from funtools.io.variants import Variants
from funtools.parallel import thread_map

_TILES_PER_TASK = 10
_STRETCHES_PER_TASK = 16


@dataclass(frozen=True)
class Mark:
    name: str
    valley: bool


class Features(ABC):
    """Values are marks x bins. A bin that no track covers is NaN in all; elsewhere, no data counts as 0."""

    tissue: str
    marks: Sequence[Mark]
    grid: Grid
    near_bins: int
    """Places closer than this are cheaper to read together."""

    @abstractmethod
    def subset(self, marks: Sequence[Mark]) -> "Features":
        """These marks alone, with the valley flags given."""

    @abstractmethod
    def windows(self) -> list[Window]:
        """The windows that may have data."""

    @abstractmethod
    def read(self, window: Window) -> Floats32: ...

    @abstractmethod
    def survey(self) -> Survey: ...

    @abstractmethod
    def fingerprints(self) -> list[str]: ...

    def release(self) -> None:  # noqa: B027 (most have nothing to release)
        """Free what is held in memory, when work moves on to the next tissue."""

    def at(self, variants: Variants) -> Iterator[tuple[Ints, Floats32]]:
        """Batches of variant numbers and their features. Variants off the genome are left out."""

        def find_stretches() -> Iterator[tuple[str, Ints, Ints]]:
            for chrom, rows in variants.by_chromosome(self.grid.genome):
                bins = (variants.positions[rows] - 1) // BIN_SIZE
                apart = (np.diff(bins) > self.near_bins) | (np.diff(bins // WINDOW_BINS) != 0)
                edges = [0, *(np.flatnonzero(apart) + 1).tolist(), len(rows)]
                yield from ((chrom, rows[first:last], bins[first:last]) for first, last in pairwise(edges))

        def read_batch(batch: list[tuple[str, Ints, Ints]]) -> tuple[Ints, Floats32]:
            values = [
                self.read(Window(chrom, int(bins[0]), int(bins[-1]) + 1)).take(bins - bins[0], axis=1)
                for chrom, _, bins in batch
            ]
            return np.concatenate([rows for _, rows, _ in batch]), np.concatenate(values, axis=1)

        stretches = find_stretches()
        return thread_map(read_batch, iter(lambda: list(islice(stretches, _STRETCHES_PER_TASK)), []))


class TrackFeatures(Features):
    """Computed on demand from signal tracks."""

    near_bins = 2048

    def __init__(self, tissue: str, marks: Sequence[Mark], signals: Sequence[Signal], grid: Grid) -> None:
        self.tissue, self.marks, self.signals, self.grid = tissue, marks, signals, grid

    def subset(self, marks: Sequence[Mark]) -> "TrackFeatures":
        signals = {mark.name: signal for mark, signal in zip(self.marks, self.signals, strict=True)}
        return TrackFeatures(self.tissue, marks, [signals[mark.name] for mark in marks], self.grid)

    def release(self) -> None:
        for signal in self.signals:
            signal.release()

    def windows(self) -> list[Window]:
        windows = []
        for chrom in self.grid.genome:
            starts, ends = map(
                np.concatenate, zip(*(signal.extents(chrom) for signal in self.signals), strict=True)
            )
            windows += self.grid.windows_over(chrom, starts, ends)
        return windows

    def read(self, window: Window) -> Floats32:
        values, covered = self._read(window)
        if not covered.all():
            values[:, ~covered.any(axis=0)] = np.nan
        return values

    def _read(self, window: Window) -> tuple[Floats32, Bools]:
        """Features with no data as 0, and which bins each track covers."""
        chrom, start, stop = window
        length, bins = self.grid.genome.lengths[chrom], self.grid.bin_count(chrom)
        values = np.empty((len(self.marks), stop - start), np.float32)
        covered = np.empty(values.shape, bool)
        for row, (mark, signal) in enumerate(zip(self.marks, self.signals, strict=True)):
            flanked = signal.bins(chrom, start - FLANK, stop + FLANK, BIN_SIZE, length)
            own = flanked[FLANK:-FLANK]
            np.equal(own, own, out=covered[row])
            if mark.valley:
                score_stretch(flanked, start, bins, values[row])
            else:
                values[row] = np.where(covered[row], own, 0)
        return values, covered

    def fingerprints(self) -> list[str]:
        return list(thread_map(fingerprint, self.signals))

    def survey(self) -> Survey:
        tiles = shuffled_tiles(self.grid, self.signals)
        tasks = iter(lambda: list(islice(tiles, _TILES_PER_TASK)), [])
        batches = thread_map(lambda task: [self._sample(tile) for tile in task], tasks)
        samples = list(islice((each for batch in batches for each in batch if len(each[1])), TILES))
        if not samples:
            raise DataError(f"{self.signals[0].name} has no data; check the step that wrote it")
        stride = -(-sum(len(covered) for _, covered in samples) // MOST_ROWS)
        values, covered = (
            np.concatenate([part[..., ::stride] for part in parts], axis=-1)
            for parts in zip(*samples, strict=True)
        )
        self._refuse_strangers(~np.isnan(values))
        return Survey(values, covered, stride)

    def _refuse_strangers(self, inside: Bools) -> None:
        """A track with no data where the others have it would count as zeros throughout."""
        shared = inside.sum(axis=0) > 1
        for index, signal in enumerate(self.signals if len(self.signals) > 1 else ()):
            if not (inside[index] & shared).any():
                raise DataError(
                    f"{signal.name} has next to no data where {self.signals[index - 1].name} has it; "
                    "check their chromosome names, or leave one out"
                )

    def _sample(self, tile: Window) -> tuple[Floats32, Bools]:
        values, covered = self._read(tile)
        if covered.all():
            return values, covered[0]
        length = self.grid.genome.lengths[tile.chrom]
        inside = np.array(
            [domain_of(each, tile, own, length) for each, own in zip(self.signals, covered, strict=True)]
        )
        values[~inside] = np.nan
        kept = inside.any(axis=0)
        return values[:, kept], np.logical_or.reduce(covered[:, kept])
