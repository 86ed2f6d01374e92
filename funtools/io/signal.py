"""A signal track as indexed sections of intervals: what bigWig and bedGraph readers have in common."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property

import deflate
import numpy as np

from funtools._native import sections as native
from funtools.arrays import Array, Floats32, Ints
from funtools.errors import DataError
from funtools.genome import Genome

SECTION = np.dtype([("start", "<i8"), ("end", "<i8"), ("offset", "<i8"), ("size", "<i8")])
_WIDE_SECTION = 1_000_000


class SectionIndex:
    """One chromosome's sections, sorted by start."""

    def __init__(self, sections: Array) -> None:
        ordered = sections[np.argsort(sections["start"], kind="stable")]
        self.starts, self.ends, self.offsets, self.sizes = (
            ordered[name].copy() for name in SECTION.names or ()
        )
        self._reach = np.maximum.accumulate(self.ends)

    def overlapping(self, start: int, end: int) -> range:
        return range(self._reach.searchsorted(start, "right"), self.starts.searchsorted(end))


_NO_SECTIONS = SectionIndex(np.empty(0, SECTION))


class Signal(ABC):
    """Read from any thread. Chromosomes may be spelled in any way; absent ones have no data."""

    name: str
    genome: Genome

    @abstractmethod
    def _load_index(self) -> dict[str, SectionIndex]: ...

    @abstractmethod
    def _read_sections(self, offsets: list[int], sizes: list[int]) -> list[bytes]: ...

    @cached_property
    def _index(self) -> dict[str, SectionIndex]:
        with self._reading():
            return self._load_index()

    def release(self) -> None:
        """Drop the index from memory until it is next needed."""
        self.__dict__.pop("_index", None)

    def bins(self, chrom: str, start: int, stop: int, bin_size: int, length: int | None = None) -> Floats32:
        """Means of bins `start` to `stop`, with uncovered bases as 0.

        A bin that is wholly uncovered or off the chromosome is NaN. `length` overrides the chromosome's own.
        """
        index = self._sections_of(chrom)
        length = length or self.genome.lengths.get(self.genome.find(chrom) or "", 0)
        with self._reading():
            sections = self._load(index, index.overlapping(start * bin_size, stop * bin_size))
            return native.bin_means(sections, start * bin_size, length, bin_size, stop - start)

    def intervals(self, chrom: str, start: int, end: int) -> Array:
        """The stored intervals that overlap these bases: records of `start`, `end` and `value`."""
        index = self._sections_of(chrom)
        items = self._decode(index, index.overlapping(start, end))
        return items[(items["end"] > start) & (items["start"] < end)]

    def extents(self, chrom: str) -> tuple[Ints, Ints]:
        """Starts and ends of stretches outside which there is no data. None hides a gap of over 1 Mb."""
        index = self._sections_of(chrom)
        wide = index.ends - index.starts > _WIDE_SECTION
        starts, ends = [index.starts[~wide]], [index.ends[~wide]]
        for section in np.flatnonzero(wide).tolist():
            items = self._decode(index, range(section, section + 1))
            if len(items):
                gap = items["start"][1:] > items["end"][:-1].astype(np.int64) + _WIDE_SECTION // 100
                starts.append(items["start"][np.append(True, gap)])
                ends.append(items["end"][np.append(gap, True)])
        return np.concatenate(starts), np.concatenate(ends)

    def _sections_of(self, chrom: str) -> SectionIndex:
        return self._index.get(self.genome.find(chrom) or "", _NO_SECTIONS)

    def _load(self, index: SectionIndex, sections: range) -> list[bytes]:
        if not sections:
            return []
        chosen = slice(sections.start, sections.stop)
        return self._read_sections(index.offsets[chosen].tolist(), index.sizes[chosen].tolist())

    def _decode(self, index: SectionIndex, sections: range) -> Array:
        with self._reading():
            parts = [native.intervals(section) for section in self._load(index, sections)]
        items = np.concatenate([np.empty(0, native.INTERVAL), *parts])
        return items[~np.isnan(items["value"]) & (items["end"] > items["start"])]

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except (ValueError, deflate.DeflateError) as error:
            raise DataError(f"{self.name} is cut short or damaged ({error}); get it again") from error
