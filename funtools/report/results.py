"""A result's tables, read alike from HDF5, from text and from memory."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

import numpy as np

from funtools.arrays import Array, Columns, Floats, Ints, stack_rows
from funtools.errors import DataError
from funtools.feedback import listing
from funtools.io.dialect import header_key, is_total, whole_label
from funtools.io.rows import Rows
from funtools.io.store import Store
from funtools.io.table import TextTable
from funtools.io.tsv import format_rows, text_column

HEAD_ROWS, HEAD_COLUMNS = 10, 24
_BLOCK_CELLS = 1 << 21
_NAMES = (
    "annotation chrom class cluster description epigenome eqtl_tissue factor feature gene gene_set id label "
    "mark module motif name pattern placement reason role sample set state tissue trait trait1 trait2"
)
_TEXT_COLUMNS = set(_NAMES.split())
_P_COLUMNS = {"p", "fdr", "p_adjusted"}


@dataclass(frozen=True)
class Head:
    """The top left corner of a table, as text."""

    table: str
    header: list[str]
    rows: list[list[str]]
    shape: tuple[int, int]


def head_cells(rows: Rows) -> list[list[str]]:
    columns = map(rows[:HEAD_ROWS].strings, range(len(rows.table.header))[:HEAD_COLUMNS])
    return [*map(list, zip(*columns, strict=True))]


def words(column: Array | Sequence[object]) -> list[str]:
    """Names as strings, whether they were kept as strings, bytes or numbers."""
    values = column.tolist() if isinstance(column, np.ndarray) else column
    return [_word(value) for value in values]


def _word(value: object) -> str:
    if isinstance(value, float):
        return "NA" if np.isnan(value) else f"{value:.15g}"
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)


def groups(column: Array) -> tuple[Ints, list[str]]:
    """Each row's group, and the groups' names in order of appearance."""
    starts = np.flatnonzero(np.append(len(column) > 0, column[1:] != column[:-1]))
    values = words(column[starts]) if column.dtype.kind == "f" else column[starts].tolist()
    numbers = {value: number for number, value in enumerate(dict.fromkeys(values))}
    codes = np.fromiter(map(numbers.__getitem__, values), np.int64, len(values))
    return np.repeat(codes, np.diff(starts, append=len(column))), words(list(numbers))


def _log_p(column: Array) -> Floats:
    """Natural logs, also of text such as `1.5e-2000`."""
    as_text = column.dtype.kind in "SOU"
    if as_text:
        column = np.char.replace(column.astype("S"), b",", b".")
    values = (np.where(column == b"NA", b"nan", column) if as_text else column).astype(float)
    with np.errstate(divide="ignore", invalid="ignore"):
        logs = np.log(values)
    for row in np.flatnonzero(values == 0) if as_text else ():
        exponent = Decimal(column[row].decode()).adjusted()
        if mantissa := float(column[row].lower().partition(b"e")[0]):
            logs[row] = np.log(10) * (exponent + np.log10(mantissa) % 1)
    return logs


class Result(ABC):
    """Columns are asked for by name, as `"chrom pos p"`; those that a table lacks are passed over.

    Names come as they are kept (see `words`), p-values as natural logs and all else as floats. With
    `rest`, the table's other columns come as one matrix, `values`.
    """

    name: str
    kind: str

    @abstractmethod
    def header(self, table: str) -> list[str]:
        """No names, if there is no such table."""

    @abstractmethod
    def is_empty(self, table: str) -> bool: ...

    @abstractmethod
    def head(self, table: str) -> Head: ...

    @abstractmethod
    def _blocks(self, table: str, named: Mapping[str, int], rest: Sequence[int]) -> Iterator[Columns]: ...

    def has(self, table: str, names: str) -> bool:
        return len(self._places(table, names)) == len(names.split())

    def rest(self, table: str, names: str) -> list[str]:
        header = self.header(table)
        return [header[place] for place in self.other_places(table, names)]

    def other_places(self, table: str, names: str) -> list[int]:
        header, named = self.header(table), set(self._places(table, names).values())
        # R's row names have no heading.
        return [place for place, name in enumerate(header) if place not in named and (name or place)]

    def blocks(self, table: str, names: str, rest: bool = False, texts: str = "") -> Iterator[Columns]:
        """A few rows at a time. `texts` are further columns of names."""
        self._texts = _TEXT_COLUMNS | set(texts.split())
        names = f"{names} {texts}"
        others = self.other_places(table, names) if rest else []
        for block in self._blocks(table, self._places(table, names), others):
            yield {name: _log_p(values) if name in _P_COLUMNS else values for name, values in block.items()}

    def read(self, table: str, names: str, rest: bool = False, texts: str = "") -> Columns:
        return stack_rows(list(self.blocks(table, names, rest, texts)))

    def _places(self, table: str, names: str) -> dict[str, int]:
        header = self.header(table)
        keys = [header_key(name) for name in header]
        return {
            name: header.index(name) if name in header else keys.index(name)
            for name in names.split()
            if name in keys
        }


class TablesResult(Result):
    """Tables in memory, as the methods return them."""

    def __init__(self, name: str, kind: str, tables: Mapping[str, Columns]) -> None:
        self.name, self.kind, self._tables = name, kind, tables

    def header(self, table: str) -> list[str]:
        return list(self._tables.get(table, ()))

    def is_empty(self, table: str) -> bool:
        return not self._size(table)

    def head(self, table: str) -> Head:
        header, size = self.header(table), self._size(table)
        rows = np.arange(min(size, HEAD_ROWS))
        columns = [self._column(table, name).take(rows) for name in header[:HEAD_COLUMNS]]
        texts = [
            format_rows([values], ".15g" if name == "pos" else ".6g").decode().split()
            if values.dtype.kind == "f"
            else words(values)
            for name, values in zip(header, columns, strict=False)
        ]
        return Head(table, header[:HEAD_COLUMNS], [*map(list, zip(*texts, strict=True))], (size, len(header)))

    def _column(self, table: str, name: str) -> Any:
        return np.asarray(self._tables[table][name])

    def _size(self, table: str) -> int:
        return sum(len(self._column(table, name)) for name in self.header(table)[:1])

    def _blocks(self, table: str, named: Mapping[str, int], rest: Sequence[int]) -> Iterator[Columns]:
        header, size = self.header(table), self._size(table)
        columns = {place: self._column(table, header[place]) for place in [*named.values(), *rest]}
        # No fewer rows than a stored chunk has, or it would be unpacked again for each block.
        step = max(_BLOCK_CELLS // len(columns), 1 << 17)
        for start in range(0, size, step):
            rows = np.arange(start, min(start + step, size))
            block = {name: columns[place].take(rows) for name, place in named.items()}
            numeric = [name for name in block if name not in self._texts | _P_COLUMNS]
            block |= {name: block[name].astype(float) for name in numeric}
            if rest:
                block["values"] = np.array([columns[place].take(rows) for place in rest]).T
            yield block


class StoredResult(TablesResult):
    def __init__(self, store: Store) -> None:
        self.name, self.kind, self._store, self._shapes = store.name, store.kind, store, store.tables

    def header(self, table: str) -> list[str]:
        return self._store.column_names(table) if table in self._shapes else []

    def _column(self, table: str, name: str) -> Any:
        return self._store.column(table, name)

    def _size(self, table: str) -> int:
        return self._shapes.get(table, (0, 0))[0]

    @property
    def facts(self) -> dict[str, str]:
        """The file's attributes, its tables of one row, and its provenance."""
        facts = {"kind": self.kind, "format": self._store.format_version, **self._store.attributes}
        facts.pop("exact_lengths", None)
        if "summary" in self._shapes:
            summary = self.head("summary")
            facts |= {
                name: cell for row in summary.rows for name, cell in zip(summary.header, row, strict=True)
            }
        facts["tables"] = list(self._shapes)
        return {
            name: listing(value, 30) if isinstance(value, list) else _word(value)
            for name, value in (facts | self._store.provenance).items()
            if value not in (None, "", [])
        }


class TextResult(Result):
    """One table, whose header has been read. Its `kind` and `table` are set once its columns are known."""

    kind = table = ""

    def __init__(self, text: TextTable) -> None:
        self.name, self._text = text.name, text
        self._first_rows: list[list[str]] = []
        self._size = 0

    def header(self, table: str) -> list[str]:
        return self._text.header if table == self.table else []

    def is_empty(self, table: str) -> bool:
        return table != self.table or not self._text.first_row

    def head(self, table: str) -> Head:
        header = self._text.header
        return Head(table, header[:HEAD_COLUMNS], self._first_rows, (self._size, len(header)))

    def _blocks(self, table: str, named: Mapping[str, int], rest: Sequence[int]) -> Iterator[Columns]:
        def column(rows: Rows, name: str, place: int) -> Array:
            if name == "id":
                return rows.keys(place)
            if name in self._texts:
                codes, labels = rows.labels(place)
                return text_column([*map(whole_label, labels)])[codes]
            values = rows.numbers(place, missing=True, infinite=True)
            if name == "pos":
                rows.require(~(values > np.floor(values)), place, "is not a whole number")
            if name not in _P_COLUMNS:
                return values
            rows.require(~((values < 0) | (values > 1)), place, "is not a probability")
            return np.where(np.isnan(values), b"NA", rows.keys(place)) if (values == 0).any() else values

        def parse(rows: Rows) -> tuple[Rows, Columns]:
            _refuse_totals(rows)
            block = {name: column(rows, name, place) for name, place in named.items()}
            return rows, block | ({"values": rows.matrix(rest, missing=True, infinite=True)} if rest else {})

        for rows, block in self._text.map_blocks(parse):
            if not self._size:
                self._first_rows = head_cells(rows)
            self._size += len(rows)
            yield block


def _refuse_totals(rows: Rows) -> None:
    """A score or a trait may well be called `mean`, so among names only a word like `Total` counts."""
    numbered = header_key(rows.table.header[0]) in ("chr", "chrom", "class", "pattern", "state", "states")
    for label in rows[len(rows) - 1 :].strings(0):
        if is_total(label) and (numbered or "total" in label.lower()):
            rows.fail(len(rows) - 1, 0, "begins a row of totals")


def unknown_result(name: str, begins: Sequence[str]) -> DataError:
    return DataError(
        f"{name} is not a result that funtools can draw: it begins {' '.join(begins)[:60]!r}; give a file "
        "as a command wrote it, with its header, or a bigWig, bedGraph, BED or ChromHMM model"
    )
