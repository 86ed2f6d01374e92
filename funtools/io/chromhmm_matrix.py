"""ChromHMM's `_binary`, `_signal` and `_controlsignal` files: two header lines, then a row per bin."""

import os
import re
import threading
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import IO

import numpy as np

from funtools._native.calls import parse_matrix
from funtools.arrays import Array
from funtools.bins import WINDOW_BINS, Window
from funtools.errors import DataError
from funtools.feedback import progress
from funtools.io.dialect import is_number
from funtools.io.files import StrPath
from funtools.io.rows import Rows
from funtools.io.table import TextTable
from funtools.parallel import thread_count, thread_map

MAX_COLUMNS = 20_000

_appending = threading.Lock()


@dataclass(frozen=True)
class _Block:
    """One window of every column, in the scratch file. The type `bool` stands for packed bits."""

    offset: int
    column_bytes: int
    dtype: np.dtype
    bins: int


@dataclass(frozen=True)
class Matrix:
    """A parsed file. Its values wait in a scratch file, by column."""

    source: str
    cell: str
    chrom: str
    names: list[str]
    binary: bool
    blocks: list[_Block]
    scratch: IO[bytes]

    @property
    def bins(self) -> int:
        return sum(block.bins for block in self.blocks)

    def read(self, column: int, window: Window) -> Array:
        """Calls as uint8, or signal as float32 with NaN for missing. `window` is one of a grid's."""
        block = self.blocks[window.start // WINDOW_BINS]
        data = os.pread(self.scratch.fileno(), block.column_bytes, block.offset + column * block.column_bytes)
        if block.dtype == bool:
            values = np.unpackbits(np.frombuffer(data, np.uint8), count=block.bins)
        else:
            values = np.frombuffer(data, block.dtype)
        if self.binary:
            return values.view(np.uint8)
        signal = values.astype(np.float32)
        if values.min() < 0:
            signal[values == -1] = np.nan
        return signal


def read_matrices(paths: Sequence[StrPath], binary: bool, scratch: IO[bytes]) -> list[Matrix]:
    """A matrix per file, except that the pieces from ChromHMM's `-splitrows` are joined."""

    def read(files: tuple[str | None, list[StrPath]]) -> Matrix:
        return _read_matrix(*files, binary, scratch)

    groups = _group_pieces(paths)
    # Threads go to the files if there are enough, as that shares the decompression too.
    matrices = thread_map(read, groups) if len(groups) >= thread_count() else map(read, groups)
    return list(progress(matrices, "reading", len(groups)))


def _group_pieces(paths: Sequence[StrPath]) -> list[tuple[str | None, list[StrPath]]]:
    """Each matrix's files, and its chromosome where that is not the first file's."""
    numbered: dict[tuple[str, str], list[tuple[int, str]]] = defaultdict(list)
    groups: list[tuple[str | None, list[StrPath]]] = []
    for path in paths:
        if os.path.isfile(path):
            with TextTable(path, headed=True) as table:
                cell, chrom, _ = _read_heading(table)
            if piece := re.fullmatch(r"(.+)\.(\d{1,9})", chrom):
                numbered[cell, piece[1]].append((int(piece[2]), os.fspath(path)))
                continue
        groups.append((None, [path]))
    for (cell, chrom), pieces in numbered.items():
        numbers, files = zip(*sorted(pieces), strict=True)
        if len(numbers) == 1 and numbers[0]:  # an accession, such as NC_000001.11
            groups.append((None, list(files)))
        elif numbers == tuple(range(len(numbers))):
            groups.append((chrom, list(files)))
        else:
            raise DataError(
                f"the pieces of {chrom} in {cell}, such as {files[0]}, have a gap; give each once"
            )
    return groups


def _read_heading(table: TextTable) -> tuple[str, str, list[str]]:
    first = table.first_row
    if len(first) != 2:
        raise DataError(
            f"{table.name} begins {' '.join(first)[:60]!r}; "
            "ChromHMM's files begin with a cell and a chromosome"
        )
    table.read_header()
    names = table.first_row
    if all(map(is_number, names)) or "" in names or len(set(names)) < len(names):
        raise DataError(f"{table.name}: the second line must give each column its own name; correct it")
    if len(names) > MAX_COLUMNS:
        raise DataError(f"{table.name} has {len(names):,} columns; the limit is {MAX_COLUMNS:,}")
    table.read_header()
    table.header = names
    return first[0], first[1], names


def _read_matrix(chrom: str | None, paths: list[StrPath], binary: bool, scratch: IO[bytes]) -> Matrix:
    def later_piece(path: StrPath) -> Iterator[Array]:
        with TextTable(path, headed=True) as piece:
            if _read_heading(piece)[2] != names:
                raise DataError(f"{path} and {paths[0]} differ in their columns; write the pieces again")
            yield from _parse(piece, binary)

    with TextTable(paths[0], headed=True) as table:
        cell, own_chrom, names = _read_heading(table)
        parts = chain(_parse(table, binary), *map(later_piece, paths[1:]))
        blocks = [_keep(values, scratch) for values in in_windows(parts)]
    return Matrix(table.name, cell, chrom or own_chrom, names, binary, blocks, scratch)


def _parse(table: TextTable, binary: bool) -> Iterator[Array]:
    """Blocks of columns x bins, each in the narrowest type that holds it."""
    width = len(table.header)

    def shortcut(text: bytes) -> Array | None:
        values = parse_matrix(text, width)
        if values is None:
            return None
        if binary:
            return values.astype(np.int8) if values.view(np.uint16).max() <= 2 else None
        return values.astype(np.int8) if values.max() < 128 else values

    def parse(rows: Rows) -> Array:
        values = rows.matrix(range(width), missing=True)
        values[np.isnan(values)] = 2 if binary else -1
        valid = np.isin(values, (0, 1, 2)) if binary else (values == -1) | (values >= 0) & (values < 1e30)
        for row, column in np.argwhere(~valid)[:1]:
            rows.fail(
                row, column, "is not 0, 1 or 2 (missing)" if binary else "is not a count or -1 (missing)"
            )
        return np.ascontiguousarray(values.T, np.int8 if binary else np.float32)

    return table.map_blocks(parse, shortcut=shortcut)


def in_windows(parts: Iterable[Array]) -> Iterator[Array]:
    """Regroup consecutive blocks of tracks x bins into whole windows, and a last short one."""
    held: list[Array] = []
    room = WINDOW_BINS
    for part in parts:
        while part.shape[1] >= room:
            yield np.concatenate([*held, part[:, :room]], axis=1)
            held, part, room = [], part[:, room:], WINDOW_BINS
        held.append(part)
        room -= part.shape[1]
    if room < WINDOW_BINS:
        yield np.concatenate(held, axis=1)


def _keep(values: Array, scratch: IO[bytes]) -> _Block:
    bits = values.dtype == np.int8 and values.view(np.uint8).max() <= 1
    stored = np.packbits(values, axis=1) if bits else np.ascontiguousarray(values)
    with _appending:
        offset = scratch.tell()
        scratch.write(stored.data)
        scratch.flush()
    return _Block(offset, stored[0].nbytes, np.dtype(bool) if bits else values.dtype, values.shape[1])
