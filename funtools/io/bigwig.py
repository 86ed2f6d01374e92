"""Reading bigWig files.

pyBigWig is not the reader: it holds the GIL, expands every base before bins can
be formed, cannot tell where a sparse file has data, and crashes the process on some damaged files.
"""

import mmap
import os
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import deflate
import numpy as np

from funtools.arrays import Array
from funtools.errors import DataError
from funtools.genome import sorted_genome
from funtools.io.files import StrPath
from funtools.io.signal import SECTION, SectionIndex, Signal

MAGIC = struct.pack("<I", 0x888FFC26)
_HEADER = struct.Struct("<4sHHQQQ20xI8x")
_CHROMOSOME_TREE, INDEX_TREE = 0x78CA8C91, 0x2468ACE0
BRANCH = [("chrom", "<u4"), ("start", "<u4"), ("last_chrom", "<u4"), ("end", "<u4"), ("offset", "<i8")]
LEAF = [*BRANCH, ("size", "<i8")]
_MAX_SECTION_BYTES = 1 << 20  # 65,535 items of 12 bytes fit
_MAX_NAME_BYTES = 1 << 10


class BigWig(Signal):
    """Holds no file open, so a sheet may list any number."""

    def __init__(self, path: StrPath) -> None:
        self.name = os.fspath(path)
        with self._reading(), self._mapped() as data:
            if data[:4] == MAGIC[::-1]:
                raise DataError(f"{path} is a big-endian bigWig; convert it with bigWigToBedGraph")
            if len(data) < _HEADER.size or data[:4] != MAGIC:
                raise ValueError("no bigWig header")
            _, version, _, names_at, self._data_at, self._index_at, buffer_size = _HEADER.unpack_from(data)
            if version >= 4 and data[-4:] != MAGIC:
                raise ValueError("its end mark is missing")
            chromosomes = _read_chromosomes(data, names_at)
        self._section_bytes = min(buffer_size, _MAX_SECTION_BYTES)
        self._names = {int(row["id"]): row["name"].decode(errors="replace") for row in chromosomes}
        self.genome = sorted_genome(
            ((self._names[row["id"]], int(row["length"])) for row in chromosomes), self.name
        )

    @contextmanager
    def _mapped(self) -> Iterator[mmap.mmap]:
        with open(self.name, "rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
            yield data

    def _load_index(self) -> dict[str, SectionIndex]:
        with self._mapped() as data:
            if _records(data, self._index_at, "<u4", 1)[0] != INDEX_TREE:
                raise ValueError("no index")
            leaves = _read_tree(data, self._index_at + 48, LEAF, BRANCH)
            offsets, sizes = leaves["offset"], leaves["size"]
            inside = (
                (offsets > 0)
                & (sizes > 0)
                & (sizes < 2 * _MAX_SECTION_BYTES)
                & (offsets <= len(data) - sizes)
            )
            in_order = (leaves["chrom"] == leaves["last_chrom"]) & (leaves["start"] <= leaves["end"])
            if not (inside & in_order).all():
                raise ValueError("the index points outside the data")
            # Writers differ on the index's count and on padding, so both must tell of a loss.
            unlisted = self._index_at - self._data_at - 8 - int(sizes.sum())
            if unlisted > 0 and len(leaves) < _records(data, self._index_at + 8, "<u8", 1)[0]:
                raise ValueError("the index is incomplete")
        leaves = leaves[np.argsort(leaves["chrom"], kind="stable")]
        ids, firsts = np.unique(leaves["chrom"], return_index=True)
        if not self._names.keys() >= set(ids.tolist()):
            raise ValueError("the index has an unnamed chromosome")
        parts = np.split(leaves[list(SECTION.names or ())].astype(SECTION), firsts[1:])
        return {self._names[id_]: SectionIndex(part) for id_, part in zip(ids.tolist(), parts, strict=False)}

    def _load(self, index: SectionIndex, sections: range) -> list[bytes]:
        loaded = super()._load(index, sections)
        starts, ends = np.frombuffer(b"".join([each[4:12] for each in loaded]), "<u4").reshape(-1, 2).T
        chosen = slice(sections.start, sections.start + len(loaded))
        if (starts < index.starts[chosen]).any() or (ends > index.ends[chosen]).any():
            raise ValueError("the index does not match the data")
        return loaded

    def _read_sections(self, offsets: list[int], sizes: list[int]) -> list[bytes]:
        first, end = min(offsets), max(offset + size for offset, size in zip(offsets, sizes, strict=True))
        descriptor = os.open(self.name, os.O_RDONLY)
        try:
            data = memoryview(os.pread(descriptor, end - first, first))
        finally:
            os.close(descriptor)
        packed = [data[at - first : at - first + size] for at, size in zip(offsets, sizes, strict=True)]
        if not self._section_bytes:
            return [bytes(section) for section in packed]
        return [deflate.zlib_decompress(section, self._section_bytes) for section in packed]


def _records(data: mmap.mmap, offset: int, dtype: Any, count: int) -> Array:
    return np.frombuffer(data[offset : offset + count * np.dtype(dtype).itemsize], dtype, count)


def _read_tree(data: mmap.mmap, root: int, leaf: Any, branch: Any) -> Array:
    """Every leaf record of a B+ tree or an R tree, whose nodes are laid out alike."""
    leaf, branch = np.dtype(leaf), np.dtype(branch)
    leaves, pending, budget = [], [root], len(data)
    while pending:
        node = pending.pop()
        is_leaf, count = _records(data, node, "<u2", 2).tolist()
        records = _records(data, node + 4, leaf if is_leaf & 0xFF else branch, count)
        if (budget := budget - 4 - records.nbytes) < 0:
            raise ValueError("a tree has a loop")
        if is_leaf & 0xFF:
            leaves.append(records.tobytes())
        else:
            pending.extend(records["offset"][::-1].tolist())
    return np.frombuffer(b"".join(leaves), leaf)


def _read_chromosomes(data: mmap.mmap, offset: int) -> Array:
    magic, _, key_size = _records(data, offset, "<u4", 3).tolist()
    if magic != _CHROMOSOME_TREE or not 0 < key_size <= _MAX_NAME_BYTES:
        raise ValueError("no list of chromosomes")
    name = ("name", f"S{key_size}")
    return _read_tree(data, offset + 32, [name, ("id", "<u4"), ("length", "<u4")], [name, ("offset", "<i8")])
