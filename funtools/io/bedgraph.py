"""bedGraph files, spooled to disk as bigWig sections so that memory does not follow their size."""

import os
import struct
import weakref

import numpy as np

from funtools._native.sections import INTERVAL, intervals
from funtools.arrays import Array
from funtools.errors import DataError
from funtools.genome import chromosome_key, sorted_genome
from funtools.io.bed import parse_intervals, skip_bed_header
from funtools.io.rows import Rows
from funtools.io.scratch import scratch_file
from funtools.io.signal import SECTION, SectionIndex, Signal
from funtools.io.table import TextTable

_SECTION_ITEMS = 1024
_SECTION_HEADER = struct.Struct("<20xBxH")
_LARGEST = float(np.finfo(np.float32).max)


class BedGraph(Signal):
    """Rows may come in any order, but may not overlap."""

    def __init__(self, table: TextTable) -> None:
        self.name = table.name
        self._spool = scratch_file()
        weakref.finalize(self, self._spool.close)
        skip_bed_header(table)
        if (width := len(table.header or table.first_row)) != 4:
            raise DataError(
                f"{self.name} has {width} column{'s' * (width != 1)}, but a bedGraph has 4 "
                "(chrom, start, end, value); give signal, not peaks or reads"
            )
        spelling: dict[str, str] = {}
        sections: dict[str, list[Array]] = {}
        for block in table.map_blocks(_parse_block):
            for name, items in block.items():
                chrom = spelling.setdefault(chromosome_key(name), name)
                sections.setdefault(chrom, []).append(self._append(chrom, items))
        if not sections:
            raise DataError(f"{self.name} has no interval with a value; check the step that wrote it")
        self._sections = {
            chrom: self._in_order(chrom, np.concatenate(parts)) for chrom, parts in sections.items()
        }
        ends = ((chrom, int(found["end"].max())) for chrom, found in self._sections.items())
        self.genome = sorted_genome(ends, self.name, exact=False)

    def _append(self, chrom: str, items: Array) -> Array:
        """Spool sorted intervals and return their index entries."""
        for at in np.flatnonzero(items["start"][1:] < items["end"][:-1])[:1]:
            first, second = (f"{chrom} {item['start']} {item['end']}" for item in items[at : at + 2])
            raise DataError(
                f"{self.name}: the rows {first!r} and {second!r} overlap; "
                "a bedGraph is 0-based and half-open, with one value per base"
            )
        entries = []
        for at in range(0, len(items), _SECTION_ITEMS):
            part, offset = items[at : at + _SECTION_ITEMS], self._spool.tell()
            size = self._spool.write(_SECTION_HEADER.pack(1, len(part)) + part.tobytes())
            entries.append((part[0]["start"], part[-1]["end"], offset, size))
        return np.array(entries, SECTION)

    def _in_order(self, chrom: str, sections: Array) -> Array:
        """Sort a chromosome afresh if its sections interleave."""
        sections = np.sort(sections, order="start")
        if (sections["start"][1:] >= sections["end"][:-1]).all():
            return sections
        parts = self._read_sections(sections["offset"].tolist(), sections["size"].tolist())
        return self._append(chrom, _sorted(np.concatenate([intervals(part) for part in parts])))

    def _load_index(self) -> dict[str, SectionIndex]:
        return {chrom: SectionIndex(sections) for chrom, sections in self._sections.items()}

    def _read_sections(self, offsets: list[int], sizes: list[int]) -> list[bytes]:
        return [os.pread(self._spool.fileno(), size, at) for at, size in zip(offsets, sizes, strict=True)]


def _sorted(items: Array) -> Array:
    starts = items["start"]
    return items if (starts[1:] > starts[:-1]).all() else items[np.argsort(starts)]


def _parse_block(rows: Rows) -> dict[str, Array]:
    found, values = parse_intervals(rows), rows.numbers(3, missing=True, infinite=True)
    items = np.empty(len(rows), INTERVAL)
    items["start"], items["end"], items["value"] = found.starts, found.ends, values.clip(-_LARGEST, _LARGEST)
    codes, kept = found.codes, found.ends > found.starts
    if not kept.all():
        items, codes = items[kept], codes[kept]
    if len(found.chromosomes) > 1:
        items = items[np.argsort(codes, kind="stable")]
    parts = np.split(items, np.cumsum(np.bincount(codes))[:-1])
    return {name: _sorted(part) for name, part in zip(found.chromosomes, parts, strict=False) if len(part)}
