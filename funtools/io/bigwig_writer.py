"""Writing bigWig files, with zoom levels.

pyBigWig lays out every file, and writes the intervals of a short one. It compresses on one thread, holding
the GIL, so a long file's intervals are compressed in threads and appended here. So are the zoom levels of any
file: pyBigWig leaves a sum of 0 in the last record of each block.
"""

import errno
import os
import struct
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path
from typing import Any, BinaryIO

import deflate
import numpy as np

from funtools._native.sections import INTERVAL
from funtools.arrays import Array
from funtools.errors import DataError
from funtools.genome import Genome
from funtools.io import bigwig_zooms as zooms
from funtools.io.bigwig import BRANCH, INDEX_TREE, LEAF, MAGIC, BigWig
from funtools.io.files import StrPath
from funtools.io.outputs import Room, replacing
from funtools.parallel import thread_map

# Places in the header.
_LEVELS_AT, _DATA_AT, _INDEX_AT, _SUMMARY_AT, _BLOCK_BYTES_AT, _ZOOMS_AT = 6, 16, 24, 44, 52, 64
_BLOCK_BYTES, _SECTION_ITEMS, _ZOOM_ITEMS, _CHILDREN = 1 << 15, 2048, 1024, 256
_BED_GRAPH = 1
_LONGEST_INTERVAL = 1 << 28  # pyBigWig can crash on a longer one

Block = tuple[tuple[int, int, int, int], bytes]
"""The first chromosome and base, the last chromosome and end, and the compressed bytes."""


@dataclass(frozen=True)
class Batch:
    """Intervals of one chromosome, ready to write."""

    chrom: str
    items: Array
    sections: list[Block]
    summaries: Array


class BigWigWriter:
    def __init__(self, path: Path, genome: Genome, is_long: bool) -> None:
        import pyBigWig

        self._numbers = {chrom: number for number, chrom in enumerate(genome)}
        self._is_long = is_long or any(length >= _LONGEST_INTERVAL for length in genome.lengths.values())
        self._room = Room(path)
        self._leaves: list[tuple[int, ...]] = []
        self._summaries: list[Array] = []
        self.entries = 0
        self._room.require(len(self._numbers) * (max(map(len, genome), default=0) + 16))
        self._file = open(path, "r+b")  # noqa: SIM115 (`close` does)
        self._library: Any = pyBigWig.open(str(path), "w")
        self._library.addHeader(list(genome.lengths.items()), maxZooms=zooms.MOST_LEVELS)
        if self._is_long:
            self._leave_library()
            self._file.seek(self._offset(_DATA_AT) + 8)

    def add(self, chrom: str, starts: Array, ends: Array, values: Array) -> None:
        """Append intervals, in the genome's order."""
        self.write(self.pack(chrom, starts, ends, values))

    def pack(self, chrom: str, starts: Array, ends: Array, values: Array) -> Batch | None:
        """The slow half of `add`: do it in threads."""
        if not len(starts):
            return None
        items, number = np.empty(len(starts), INTERVAL), self._numbers[chrom]
        items["start"], items["end"], items["value"] = starts, ends, values
        sections = [_section(number, part) for part in _parts(items, _SECTION_ITEMS) if self._is_long]
        return Batch(chrom, items, sections, zooms.summarise(number, items))

    def write(self, batch: Batch | None) -> None:
        if batch is None:
            return
        if self._is_long:
            self._leaves += _write_blocks(self._file, batch.sections)
        else:
            self._room.require(batch.items.nbytes)
            starts, ends, values = (batch.items[name].tolist() for name in ("start", "end", "value"))
            self._library.addEntries([batch.chrom] * len(starts), starts, ends=ends, values=values)
        self._summaries.append(batch.summaries)
        self.entries += len(batch.items)

    def finish(self) -> None:
        file = self._file
        if self._is_long:
            self._patch(self._offset(_DATA_AT), "<Q", len(self._leaves))
            self._patch(_INDEX_AT, "<Q", _write_index(file, self._leaves, _SECTION_ITEMS))
        else:
            self._room.require(16 * self.entries)
            self._leave_library()
            # Its zoom levels, if it made any, are all that follows its index.
            file.seek(self._offset(_ZOOMS_AT + 8) or file.seek(-len(MAGIC), 2))
        finest = np.concatenate(self._summaries)
        self._summaries.clear()
        self._write_zooms(finest)
        totals = (finest[name].sum(dtype=np.float64) for name in ("sum", "squares"))
        extremes = finest["min"].min(), finest["max"].max()
        self._patch(
            self._offset(_SUMMARY_AT), "<Q4d", finest["bases"].sum(dtype=np.int64), *extremes, *totals
        )
        self._patch(_BLOCK_BYTES_AT, "<I", _BLOCK_BYTES)
        file.write(MAGIC)
        file.truncate()

    def close(self) -> None:
        if self._library:
            self._library.close()
        self._file.close()

    def _leave_library(self) -> None:
        library, self._library = self._library, None
        library.close()
        try:
            BigWig(self._file.name)  # pyBigWig does not report a failure to finish
        except DataError as error:
            raise OSError(errno.EIO, "pyBigWig did not finish") from error

    def _write_zooms(self, finest: Array) -> None:
        headers = []
        for width, records in zooms.levels(finest, self.entries):
            start = self._file.tell()
            self._file.write(struct.pack("<I", len(records)))
            leaves = _write_blocks(self._file, thread_map(_zoom_block, _parts(records, _ZOOM_ITEMS)))
            headers.append(struct.pack("<I4xQQ", width, start, _write_index(self._file, leaves, _ZOOM_ITEMS)))
        self._patch(_LEVELS_AT, "<H", len(headers))
        self._patch(_ZOOMS_AT, f"{24 * zooms.MOST_LEVELS}s", b"".join(headers))

    def _offset(self, place: int) -> int:
        return int.from_bytes(os.pread(self._file.fileno(), 8, place), "little")

    def _patch(self, place: int, layout: str, *values: Any) -> None:
        os.pwrite(self._file.fileno(), struct.pack(layout, *values), place)


@contextmanager
def create_bigwig(path: StrPath, genome: Genome, is_long: bool = False) -> Iterator[BigWigWriter]:
    """Write a bigWig, which appears when the block succeeds."""
    with replacing(path) as temporary, closing(BigWigWriter(temporary, genome, is_long)) as writer:
        yield writer
        if not writer.entries:
            raise DataError(f"there is no data to write to {path}; check the inputs and the region")
        writer.finish()


def _parts(records: Array, size: int) -> Iterator[Array]:
    return (records[first : first + size] for first in range(0, len(records), size))


def _section(chrom: int, items: Array) -> Block:
    start, end = int(items["start"][0]), int(items["end"][-1])
    header = struct.pack("<3I8xBxH", chrom, start, end, _BED_GRAPH, len(items))
    return (chrom, start, chrom, end), deflate.zlib_compress(header + items.tobytes(), 1)


def _zoom_block(records: Array) -> Block:
    first, last = records[0].item(), records[-1].item()
    return (first[0], first[1], last[0], last[2]), deflate.zlib_compress(records.tobytes(), 1)


def _write_blocks(file: BinaryIO, blocks: Iterable[Block]) -> list[tuple[int, ...]]:
    """Returns their leaves for the index."""
    return [(*box, file.tell(), file.write(packed)) for box, packed in blocks]


def _write_index(file: BinaryIO, leaves: list[tuple[int, ...]], items_per_block: int) -> int:
    """An R tree of blocks that are in order, from the root down. Returns where it starts."""
    tiers, start = [np.array(leaves, LEAF)], file.tell()
    while len(tiers[0]) > _CHILDREN:
        boxes = [(*node[0].item()[:2], *node[-1].item()[2:4], 0) for node in _parts(tiers[0], _CHILDREN)]
        tiers.insert(0, np.array(boxes, BRANCH))
    whole = *leaves[0][:2], *leaves[-1][2:4]
    file.write(struct.pack("<IIQ4IQI4x", INDEX_TREE, _CHILDREN, len(leaves), *whole, start, items_per_block))
    for tier, below in zip_longest(tiers, tiers[1:]):
        nodes = list(_parts(tier, _CHILDREN))
        if below is not None:
            first_child = file.tell() + 4 * len(nodes) + tier.nbytes
            tier["offset"] = first_child + np.arange(len(tier)) * (4 + _CHILDREN * below.itemsize)
        file.writelines(struct.pack("<?xH", below is None, len(node)) + node.tobytes() for node in nodes)
    return start
