"""Short names for array types, and the array layouts that several methods use."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Bools = NDArray[np.bool_]
Ints = NDArray[np.int64]
Floats = NDArray[np.float64]
Floats32 = NDArray[np.float32]

Columns = dict[str, Array]
"""A table: equal-length columns, in order. NaN and masked values mean "no value"."""


def select_rows(table: Mapping[str, Array], rows: Array | slice) -> Columns:
    return {name: column[rows] for name, column in table.items()}


def stack_rows(tables: Sequence[Columns]) -> Columns:
    return {name: np.concatenate([table[name] for table in tables]) for name in tables[0]}


def aligned_zeros(shape: tuple[int, ...], dtype: Any) -> Array:
    """Zeros that start on a cache line, where wide vectors load twice as fast."""
    size = int(np.prod(shape)) * np.dtype(dtype).itemsize
    room = np.zeros(size + 64, np.uint8)
    return room[-room.ctypes.data % 64 :][:size].view(dtype).reshape(shape)


def joined_ranges(firsts: Ints, counts: Ints) -> Ints:
    """The ranges of `counts[i]` numbers from `firsts[i]`, end to end."""
    return np.arange(counts.sum()) + np.repeat(firsts - np.cumsum(counts) + counts, counts)


def distinct(values: Array) -> Array:
    """`np.unique` by sorting. Unless asked for counts it hashes integers, up to 100 times as slowly."""
    return np.unique(values, return_counts=True)[0]


def is_among(values: Ints, others: Ints) -> Bools:
    """`np.isin`, which would hash them too."""
    ordered = np.sort(others)
    if not len(ordered):
        return np.zeros(values.shape, bool)
    return ordered.take(ordered.searchsorted(values), mode="clip") == values


def word_count(flags: int) -> int:
    return -(-flags // 64)


def pack_bits(flags: Bools) -> Array:
    """Rows x flags as rows x words of 64 bits."""
    packed = np.zeros((len(flags), 8 * word_count(flags.shape[1])), np.uint8)
    packed[:, : -(-flags.shape[1] // 8)] = np.packbits(flags, axis=1, bitorder="little")
    return packed.view(np.uint64)


def unpack_bits(words: Array) -> Bools:
    return np.unpackbits(words.view(np.uint8), axis=-1, bitorder="little").view(bool)


class Growing:
    """A column joined from parts of one type. Room that is not yet filled costs no memory."""

    def __init__(self) -> None:
        self._values: Array = np.empty(0)
        self._size = 0

    def extend(self, part: Array) -> None:
        end = self._size + len(part)
        if end > len(self._values) or not self._size:
            wider = np.empty(2 * end, part.dtype)
            wider[: self._size] = self.whole()
            self._values = wider
        self._values[self._size : end], self._size = part, end

    def whole(self) -> Array:
        return self._values[: self._size]
