"""HDF5 chunks, compressed outside h5py's lock so that threads can share the work."""

import math
import zlib
from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import product
from typing import TYPE_CHECKING, Any

import deflate
import numpy as np

from funtools.arrays import Array
from funtools.errors import DataError
from funtools.io.outputs import Room
from funtools.parallel import thread_map

if TYPE_CHECKING:
    import h5py

Corner = tuple[int, ...]


CHECKSUMS = "checksums"
"""The attribute of a dataset that covers what neither HDF5 nor gzip does."""


def is_plain_gzip(dataset: "h5py.Dataset") -> bool:
    return dataset.compression == "gzip" and dataset.id.get_create_plist().get_nfilters() == 1


def corners_of(shape: tuple[int, ...], chunks: tuple[int, ...]) -> Iterator[Corner]:
    return product(*(range(0, size, step) for size, step in zip(shape, chunks, strict=True)))


class ChunkedArray:
    """A gzip dataset. A chunk is named by its corner: the index of its first element.

    Only a `sparse` one may lack chunks. `check` sees the values of each chunk that is read.
    """

    def __init__(
        self,
        dataset: "h5py.Dataset",
        source: str,
        room: Room | None = None,
        sparse: bool = False,
        check: Callable[[Array], None] | None = None,
    ) -> None:
        self._dataset, self._source, self._room = dataset, source, room
        self._sparse, self._check = sparse or room is not None, check
        self.shape: tuple[int, ...] = dataset.shape
        self.chunks: tuple[int, ...] = dataset.chunks
        self.dtype = dataset.dtype
        self.fill = dataset.fillvalue
        self._chunk_bytes = math.prod(self.chunks) * self.dtype.itemsize

    @cached_property
    def stored(self) -> set[Corner]:
        """The chunks that have been written."""
        found: list[Any] = []
        try:
            self._dataset.id.chunk_iter(found.append)
            count, checksum = self._dataset.attrs.get(CHECKSUMS, (-1, 0))
        except (OSError, RuntimeError, TypeError, ValueError) as error:
            raise self._damaged() from error
        corners = {chunk.chunk_offset for chunk in found}
        table = np.array([chunk.chunk_offset for chunk in found], np.uint64).reshape(-1, len(self.shape))
        every = math.prod(-(-size // step) for size, step in zip(self.shape, self.chunks, strict=True))
        if (
            len(corners) < (len(found) if self._sparse else every)
            or (table >= np.array(self.shape, np.uint64)).any()
            or any(chunk.size > 2 * self._chunk_bytes + 1024 for chunk in found)
            # An edit may add chunks, but never loses one.
            or (len(corners) <= count and _checksum(corners) != checksum)
        ):
            raise self._damaged()
        return corners

    def seal(self) -> None:
        """Record which chunks there are. HDF5's index has no checksum, and a lost one reads as no data."""
        self._dataset.attrs[CHECKSUMS] = np.array([len(self.stored), _checksum(self.stored)], np.uint32)

    def read(self, corner: Corner) -> Array:
        """A whole chunk, padded with the fill value where it overhangs the array."""
        if corner not in self.stored:
            return np.full(self.chunks, self.fill, self.dtype)
        return self.read_stored(corner)[0]

    def read_stored(self, corner: Corner) -> tuple[Array, bytes]:
        """A chunk that has been written, and the same as `write` takes it."""
        try:
            _, packed = self._dataset.id.read_direct_chunk(corner)
            values = np.frombuffer(deflate.zlib_decompress(packed, self._chunk_bytes), self.dtype)
            values = values.reshape(self.chunks)
        except (OSError, RuntimeError, ValueError, deflate.DeflateError) as error:
            raise self._damaged() from error
        if self._check:
            self._check(values[tuple(slice(size - at) for size, at in zip(self.shape, corner, strict=True))])
        return values, packed

    def take(self, rows: Array) -> Array:
        """The given elements of a one-dimensional array. Only the chunks that hold them are read."""
        values, size = np.empty(len(rows), self.dtype), self.chunks[0]
        numbers = rows // size
        order = np.argsort(numbers, kind="stable")
        for here in np.split(order, np.flatnonzero(np.diff(numbers[order])) + 1) if len(rows) else []:
            start = int(numbers[here[0]]) * size
            values[here] = self.read((start,))[rows[here] - start]
        return values

    def pack(self, values: Array) -> bytes:
        """Compress a chunk, padding it if it is short. This is the slow half of writing: do it in threads."""
        if values.shape != self.chunks:
            padded = np.full(self.chunks, self.fill, self.dtype)
            padded[tuple(map(slice, values.shape))] = values
            values = padded
        return deflate.zlib_compress(np.ascontiguousarray(values, self.dtype).reshape(-1).view(np.uint8), 1)

    def write(self, corner: Corner, packed: bytes) -> None:
        if self._room:
            self._room.require(len(packed))
        self.stored.add(corner)
        self._dataset.id.write_direct_chunk(corner, packed)

    def read_all(self) -> Array:
        corners = sorted(self.stored)
        values = (
            np.full(self.shape, self.fill, self.dtype) if self._sparse else np.empty(self.shape, self.dtype)
        )
        for corner, chunk in zip(corners, thread_map(self.read, corners), strict=True):
            part = values[self._slices(corner)]
            part[...] = chunk[tuple(map(slice, part.shape))]
        return values

    def write_all(self, values: Array) -> None:
        corners = list(corners_of(self.shape, self.chunks))
        packed = thread_map(lambda corner: self.pack(values[self._slices(corner)]), corners)
        for corner, chunk in zip(corners, packed, strict=True):
            self.write(corner, chunk)

    def _slices(self, corner: Corner) -> tuple[slice, ...]:
        return tuple(slice(start, start + size) for start, size in zip(corner, self.chunks, strict=True))

    def _damaged(self) -> DataError:
        return DataError(f"{self._source} is damaged in {self._dataset.name}; copy or write it again")


def _checksum(corners: set[Corner]) -> int:
    return zlib.crc32(np.array(sorted(corners), "<u8").tobytes())
