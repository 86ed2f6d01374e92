"""A genome cut into bins, and the bins grouped into windows: the unit of work and of storage."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from funtools.arrays import Ints
from funtools.genome import Genome, Region

WINDOW_BINS = 1 << 16


class Window(NamedTuple):
    """Bins `start` to `stop` (exclusive) of a chromosome."""

    chrom: str
    start: int
    stop: int


@dataclass(frozen=True)
class Grid:
    """Bins of `bin_size` from position 0. A chromosome's last bin may be short."""

    genome: Genome
    bin_size: int

    def bin_count(self, chrom: str) -> int:
        return -(-self.genome.lengths[chrom] // self.bin_size)

    @cached_property
    def offsets(self) -> dict[str, int]:
        """Where each chromosome starts when all are laid end to end, each padded to whole windows."""
        return dict(zip(self.genome, accumulate(map(self._padded, self.genome), initial=0), strict=False))

    @property
    def padded_size(self) -> int:
        return sum(map(self._padded, self.genome))

    def _padded(self, chrom: str) -> int:
        return -(-self.bin_count(chrom) // WINDOW_BINS) * WINDOW_BINS

    def window(self, chrom: str, index: int, size: int = WINDOW_BINS) -> Window:
        return Window(chrom, index * size, min((index + 1) * size, self.bin_count(chrom)))

    def bins_of(self, region: Region) -> Window:
        """The bins that a region touches."""
        chrom = self.genome.find(region.chrom) or region.chrom
        return Window(chrom, region.start // self.bin_size, -(-region.end // self.bin_size))

    def windows(self, chromosomes: Iterable[str] | None = None) -> list[Window]:
        """Every window, in order."""
        return [
            self.window(chrom, index)
            for chrom in (self.genome if chromosomes is None else chromosomes)
            for index in range(self._padded(chrom) // WINDOW_BINS)
        ]

    def touched(self, chrom: str, starts: Ints, ends: Ints, size: int = WINDOW_BINS) -> Ints:
        """The numbers of the windows of `size` bins that any of these intervals (in bases) touches."""
        count = -(-self.bin_count(chrom) // size)
        opened = np.bincount(np.minimum(starts // (size * self.bin_size), count), minlength=count + 1)
        closed = np.bincount(np.minimum(-(-ends // (size * self.bin_size)), count), minlength=count + 1)
        return np.flatnonzero(np.cumsum(opened - closed))

    def windows_over(self, chrom: str, starts: Ints, ends: Ints) -> list[Window]:
        return [self.window(chrom, index) for index in self.touched(chrom, starts, ends).tolist()]
