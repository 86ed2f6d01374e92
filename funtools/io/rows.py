"""A block of a text table's rows, parsed a column at a time."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NoReturn, Protocol

import numpy as np
from numpy.dtypes import StringDType

from funtools._native import text as native
from funtools.arrays import Array, Bools, Floats, Ints
from funtools.errors import DataError
from funtools.io import dialect

MAX_KEY_BYTES = 1 << 10
_SAMPLE = 20
_SHORT_BYTES = 64


def pool_labels(parts: Iterable[tuple[Ints, Sequence[str]]]) -> tuple[Ints, list[str]]:
    """Join the (codes, labels) of several blocks under one numbering."""
    seen: dict[str, int] = {}
    codes = [
        np.array([seen.setdefault(label, len(seen)) for label in labels], np.int64)[part]
        for part, labels in parts
    ]
    return np.concatenate(codes), list(seen)


def unquoted(field: str) -> str:
    """Also drops the apostrophe that keeps a name from being a formula in a spreadsheet."""
    return (field[1:] if field.startswith(("'=", "'+", "'-", "'@")) else field).replace('""', '"')


class Origin(Protocol):
    """The table that some rows are from."""

    name: str
    header: list[str]
    first_row: list[str]
    separator: str


@dataclass(frozen=True)
class Rows:
    """Consecutive rows, split but not yet parsed. Columns go by index; errors name file, line and column."""

    table: Origin
    text: bytes
    bounds: Array
    lines: Ints

    def __len__(self) -> int:
        return len(self.lines)

    def __getitem__(self, rows: slice | Array) -> "Rows":
        return Rows(self.table, self.text, np.ascontiguousarray(self.bounds[rows]), self.lines[rows])

    def matrix(self, columns: Sequence[int], *, missing: bool = False, infinite: bool = False) -> Floats:
        """Numbers, rows x columns. `missing` admits NA (as NaN); `infinite` admits Inf."""
        wanted, separator = np.array(columns, np.int64), self.table.separator
        values, fault = native.parse_numbers(self.text, self.bounds, wanted, "," if separator == ";" else ".")
        if separator == ";" and dialect.has_decimal_commas(self.table.first_row):
            self._refuse_thousands_points()
        elif fault and self._has_decimal_commas(fault[0], [fault[1], *columns[:_SAMPLE]]):
            self._refuse_thousands_points()
            values, fault = native.parse_numbers(self.text, self.bounds, wanted, ",")
        if fault:
            marked = re.fullmatch(r"-?\d+([.,\s']\d+)+", self[fault[0] :][:1].strings(fault[1])[0])
            self.fail(
                *fault, "is not a number" + " with a decimal point and no thousands marks" * bool(marked)
            )
        if not np.isfinite(values).all():
            refused = (np.isnan(values) & (not missing)) | (np.isinf(values) & (not infinite))
            for row, index in np.argwhere(refused)[:1]:
                self.fail(row, columns[index], "is not a finite number")
        return values

    def numbers(self, column: int, *, missing: bool = False, infinite: bool = False) -> Floats:
        return self.matrix([column], missing=missing, infinite=infinite)[:, 0]

    def integers(self, column: int, low: int = 0, high: int = 2**53) -> Ints:
        """Whole numbers from `low` to `high`; R's `1e+05` is one."""
        values = self.numbers(column)
        valid = (values >= low) & (values <= high) & (values == np.floor(values))
        self.require(valid, column, f"is not a whole number from {low:,} to {high:,}")
        self.refuse_rounded(column, values)
        return values.astype(np.int64)

    def refuse_rounded(self, column: int, values: Floats) -> None:
        """Refuse whole numbers that were cut to a few digits, unless most of that size are written out."""
        if not any(map(dialect.is_rounded, self[:: 1 + len(self) // 64].strings(column))):
            return
        exponents = np.frombuffer(self.text, np.uint8).take(self.bounds[:, column, 1] - 3, mode="clip")
        marked = np.flatnonzero(exponents == ord("+"))
        rounded = marked[[dialect.is_rounded(field) for field in self[marked].strings(column)]]
        if 2 * len(rounded) >= np.count_nonzero(values >= values[rounded].min()):
            self.fail(rounded[0], column, "may have lost digits to scientific notation (save them in full)")

    def _has_decimal_commas(self, row: int, columns: Sequence[int]) -> bool:
        near = self[max(0, row - _SAMPLE) : row + _SAMPLE]
        fields = [field for column in columns for field in near.strings(column)]
        return dialect.has_decimal_commas(fields) and not any("." in field[1:] for field in fields)

    def _refuse_thousands_points(self) -> None:
        for column in range(min(self.bounds.shape[1], _SAMPLE)):
            grouped = np.array([*map(dialect.is_grouped_by_points, self[:_SAMPLE].strings(column))], bool)
            self.require(~grouped, column, "has a point among decimal commas (save no thousands marks)")

    def strings(self, column: int) -> list[str]:
        fields = native.gather_strings(self.text, self.bounds[:, column])
        return list(map(unquoted, fields)) if b'"' in self.text else fields

    def texts(self, column: int) -> Array:
        """As NumPy's own strings: an rsID takes 16 bytes, a quarter of what a Python string does."""
        is_short = np.diff(self.bounds[:, column]).max(initial=0) <= _SHORT_BYTES
        is_plain = is_short and self.text.isascii() and b'"' not in self.text
        return np.asarray(self.keys(column) if is_plain else self.strings(column), StringDType())

    def keys(self, column: int) -> Array:
        """Short fields as fixed-width bytes: the quick form for sorting and joining millions of IDs."""
        sizes = self.bounds[:, column, 1] - self.bounds[:, column, 0]
        self.require(sizes <= MAX_KEY_BYTES, column, f"is longer than the limit of {MAX_KEY_BYTES:,} bytes")
        return native.gather_bytes(self.text, self.bounds[:, column], sizes.max(initial=1))

    def labels(self, column: int) -> tuple[Ints, list[str]]:
        """A column with few distinct values, as codes and the values in order of appearance."""
        codes, labels = native.gather_labels(self.text, self.bounds[:, column])
        return codes, list(map(unquoted, labels))

    def require(self, valid: Bools, column: int, problem: str) -> None:
        if not valid.all():
            self.fail(int(valid.argmin()), column, problem)

    def fail(self, row: int, column: int, problem: str) -> NoReturn:
        header = self.table.header
        name = header[column] if column < len(header) and header[column] else column + 1
        value = self[row : row + 1].strings(column)[0]
        raise DataError(
            f"{self.table.name}, line {self.lines[row]}, column {name}: {value[:60]!r} {problem}; "
            "correct or remove that row"
        )
