"""What the readers of STATES share: blocks of rows, state labels, and a scratch file."""

import os
import threading
import weakref
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from funtools._native import states as native
from funtools._native.csp import MAX_EPIGENOMES
from funtools.arrays import Array, Ints
from funtools.errors import DataError
from funtools.genome import Genome
from funtools.io.dialect import MISSING, is_number
from funtools.io.rows import Rows
from funtools.io.scratch import scratch_file
from funtools.io.segments import same_state, split_state, state_order

NO_STATE = native.NO_STATE
MAX_STATES = 250
USUAL_BIN_SIZE = 200
FINEST_GRID = 10
"""Coordinates with no larger common divisor are on no grid, as after a lift-over."""


@dataclass(frozen=True)
class Block:
    """Sorted intervals of one chromosome. Throughout interval j, epigenome i is in state `rows[j, i]`."""

    starts: Ints
    ends: Ints
    rows: Array


class Piece(NamedTuple):
    """A block that lies from `start` to `end`, to be loaded from any thread."""

    start: int
    end: int
    load: Callable[[], Block]


class Layout(Protocol):
    epigenomes: list[str]
    named: bool
    genome: Genome
    bin_size: int

    def pieces(self, chrom: str, columns: Ints, codes: Array) -> list[Piece]:
        """Blocks of the epigenomes in `columns`, with each pooled label's number replaced by its code."""


class Spool:
    """Bytes set aside in a temporary file, so that memory follows a chromosome and not the genome."""

    def __init__(self) -> None:
        self._file = scratch_file()
        self._lock = threading.Lock()
        weakref.finalize(self, self._file.close)

    def put(self, data: bytes) -> tuple[int, int]:
        with self._lock:
            offset = self._file.tell()
            self._file.write(data)
        return offset, len(data)

    def get(self, place: tuple[int, int]) -> bytes:
        return os.pread(self._file.fileno(), place[1], place[0])


class Label(NamedTuple):
    text: str
    place: str
    """Where it was first seen, for messages."""


def parse_states(rows: Rows, columns: Sequence[int]) -> tuple[Array, list[Label]]:
    """Rows x columns of indices into this block's own labels."""
    codes, firsts = native.code_fields(rows.text, rows.bounds, np.array(columns, np.int64))
    if firsts is None:
        raise too_many_states(rows.table.name)
    found, places = np.divmod(firsts, len(columns))
    fields = rows.bounds[found, np.array(columns)[places]].tolist()
    return codes, [
        Label(rows.text[start:end].decode(), f"{rows.table.name}, line {line}")
        for (start, end), line in zip(fields, rows.lines[found].tolist(), strict=True)
    ]


def check_epigenomes(count: int, source: str) -> None:
    if count > MAX_EPIGENOMES:
        raise DataError(f"{source} has over {MAX_EPIGENOMES:,} epigenomes, the limit; give fewer")


def too_many_states(source: str) -> DataError:
    return DataError(f"{source} has over {MAX_STATES} states, the limit; give chromatin states, not signal")


class LabelPool:
    """One numbering of the states of all files, in which `7`, `E7` and `7_Enh` are one."""

    def __init__(self) -> None:
        self._labels: list[Label] = []
        self._numbers: dict[str, int] = {}

    def numbers(self, labels: Sequence[Label]) -> Array:
        """A table of 256 bytes, from a block's own codes to the pool's."""
        table = np.full(256, NO_STATE, np.uint8)
        for code, label in enumerate(labels):
            if label.text not in self._numbers:
                self._numbers[label.text] = self._add(label)
            table[code] = self._numbers[label.text]
        return table

    def in_order(self) -> tuple[list[str], Array]:
        """The labels in their natural order, and the table from the pool's numbers to that order."""
        kinds = [split_state(label.text) for label in self._labels]
        bare = [label for label, (_, name) in zip(self._labels, kinds, strict=True) if not name]
        unnumbered = [label for label, (number, _) in zip(self._labels, kinds, strict=True) if number is None]
        if bare and unnumbered:
            odd, usual = sorted([unnumbered, bare], key=len)
            raise _clash(odd[0], usual[0], "give states by number throughout, or by name throughout")
        order = sorted(range(len(kinds)), key=lambda number: state_order(self._labels[number].text))
        codes = np.full(256, NO_STATE, np.uint8)
        codes[order] = range(len(order))
        return [self._labels[number].text for number in order], codes

    def _add(self, label: Label) -> int:
        if label.text.lower() in MISSING:
            return NO_STATE
        if is_number(label.text):
            value = float(label.text.replace(",", "."))
            if not 0 <= value < 1e9 or value % 1:
                raise DataError(f"{label.place}: {label.text!r} is not a state; give state numbers or names")
            label = label._replace(text=str(int(value)))
        number, name = split_state(label.text)
        for index, known in enumerate(self._labels):
            if same_state(label.text, known.text):
                if number is not None and name:
                    self._labels[index] = label
                return index
            if number is not None and number == split_state(known.text)[0]:
                raise _clash(label, known, "use segmentations of one model")
        if len(self._labels) == MAX_STATES:
            raise too_many_states(label.place)
        self._labels.append(label)
        return len(self._labels) - 1


def _clash(label: Label, other: Label, remedy: str) -> DataError:
    return DataError(
        f"{label.place}: the state {label.text[:60]!r} does not go with {other.text[:60]!r} "
        f"({other.place}); {remedy}"
    )
