"""Whole HDF5 datasets, stored so that damage to any of their bytes is noticed.

HDF5 keeps checksums of its headers, and gzip of each chunk. That leaves strings and the index of chunks.
"""

import io
import os
import zlib
from typing import TYPE_CHECKING, Any

import numpy as np

from funtools.arrays import Array
from funtools.io.chunks import CHECKSUMS, ChunkedArray, corners_of, is_plain_gzip
from funtools.io.outputs import Room

if TYPE_CHECKING:
    import h5py

_CHUNK_BYTES = 1 << 19
_SMALL_BYTES = 1 << 14
_POINTER_BYTES = 16
_HEAP = b"GCOL\x01"


def create_chunked(
    group: "h5py.Group", name: str, shape: Any, chunks: Any, dtype: Any, fill: float | None = None
) -> "h5py.Dataset":
    # HDF5 refuses a chunk larger than a fixed-size array.
    limit = tuple(map(max, shape, chunks))
    options = {"chunks": chunks, "maxshape": limit, "compression": "gzip", "fillvalue": fill}
    return group.create_dataset(name, shape, dtype, **options)


def write_dataset(group: "h5py.Group", name: str, values: Array, source: str, room: Room) -> None:
    import h5py

    if values.dtype.kind in "OUT":
        rows, text_sum = max(1, min(len(values), _CHUNK_BYTES // _POINTER_BYTES)), 0
        dataset = create_chunked(group, name, (len(values),), (rows,), h5py.string_dtype())
        for first in range(0, len(values), rows):
            strings = _storable(values[first : first + rows].tolist())
            room.require(sum(map(len, strings)) + 48 * len(strings))
            dataset[first : first + rows] = np.array(strings, object)
            dataset.flush()
            text_sum = _text_sum(["", *strings] if first else strings, text_sum)
        dataset.attrs[CHECKSUMS] = np.array([text_sum, _pointer_sum(dataset)], np.uint32)
    elif values.nbytes < _SMALL_BYTES:
        room.require(values.nbytes)
        in_header = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
        in_header.set_layout(h5py.h5d.COMPACT)
        group.create_dataset(name, data=values, dcpl=in_header if values.size else None)
    else:
        rows = min(len(values), max(1, _CHUNK_BYTES * len(values) // values.nbytes))
        dataset = create_chunked(group, name, values.shape, (rows, *values.shape[1:]), values.dtype)
        ChunkedArray(dataset, source, room).write_all(values)


def read_dataset(dataset: "h5py.Dataset", source: str, sparse: bool = False) -> Array:
    """Raises ValueError if it is damaged. Only a `sparse` one may have parts that were never written."""
    if is_plain_gzip(dataset) and dataset.dtype.kind != "O":
        return ChunkedArray(dataset, source, sparse=sparse).read_all()
    if dataset.size and not (sparse or _is_complete(dataset)):
        raise ValueError(f"{dataset.name} lacks data")
    if dataset.dtype.kind != "O":
        return dataset[()]
    strings = dataset.asstr("utf-8")[()]
    if CHECKSUMS in dataset.attrs:
        text, pointers = dataset.attrs[CHECKSUMS].tolist()
        # An edit stores new strings and points to those. Damage changes them where they are.
        if _text_sum(strings.tolist()) != text and _pointer_sum(dataset) == pointers:
            raise ValueError(f"the text of {dataset.name} fails its checksum")
    return strings


def _is_complete(dataset: "h5py.Dataset") -> bool:
    """HDF5 gives the fill value for a chunk that it cannot find, and trusts a mark of `not compressed`."""
    if not dataset.chunks:
        return dataset.id.get_storage_size() >= dataset.nbytes and not dataset.external
    skipped = {
        dataset.id.read_direct_chunk(corner)[0] for corner in corners_of(dataset.shape, dataset.chunks)
    }
    return skipped == {0} or not is_plain_gzip(dataset)


def _text_sum(strings: list[str], earlier: int = 0) -> int:
    return zlib.crc32("\0".join(strings).encode(), earlier)


def _pointer_sum(dataset: "h5py.Dataset") -> int:
    corners = corners_of(dataset.shape, dataset.chunks) if dataset.chunks else ()
    return zlib.crc32(b"".join(dataset.id.read_direct_chunk(corner)[1] for corner in corners))


def _storable(strings: list[str]) -> list[str]:
    """File names need not be valid UTF-8, and HDF5 strings end at a zero byte."""
    if (joined := "".join(strings)).isascii() and "\0" not in joined:
        return strings
    return [text.encode(errors="replace").decode().replace("\0", " ") for text in strings]


class CheckedFile(io.FileIO):
    """A file for HDF5 to read through. Its own walk over a damaged heap of strings may never end."""

    def readinto(self, buffer: Any) -> int:
        start, size = self.tell(), super().readinto(buffer) or 0
        if size < len(buffer):
            raise OSError("it points past its end")
        if size >= 16 and (head := bytes(buffer[:16])).startswith(_HEAP):
            self._check_heap(start, int.from_bytes(head[8:], "little"))
        return size

    def _check_heap(self, start: int, size: int) -> None:
        """Each object has an index, a size and its text. The last, of index 0, is the free space."""
        if size % 8 or start + size > os.fstat(self.fileno()).st_size:
            raise OSError("a heap of strings has the wrong size")
        words, at = memoryview(os.pread(self.fileno(), size, start)).cast("Q"), 2
        last = len(words) - 1
        while at < last and words[at] & 0xFFFF:
            at += 2 + (words[at + 1] + 7 >> 3)
        if at > last + 1 or (at < last and words[at + 1] != size - 8 * at):
            raise OSError("a heap of strings is malformed")
