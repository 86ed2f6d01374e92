"""The first three columns of BED and bedGraph."""

from dataclasses import dataclass

from funtools.arrays import Ints
from funtools.genome import MAX_POSITION, chromosome_key
from funtools.io.dialect import is_number, is_total, whole_label
from funtools.io.rows import Rows, pool_labels
from funtools.io.table import TextTable


@dataclass(frozen=True)
class Intervals:
    """Row i lies on `chromosomes[codes[i]]`, from `starts[i]` to `ends[i]` (0-based, half-open)."""

    chromosomes: list[str]
    codes: Ints
    starts: Ints
    ends: Ints


def skip_bed_header(table: TextTable) -> None:
    """Pass a line such as `chrom start end`, which BED does not have but spreadsheets and R add."""
    if len(table.first_row) >= 3 and not any(map(is_number, table.first_row[:3])):
        table.read_header()


def first_column(table: TextTable) -> int:
    """1 after R's row names, if those are words and so were kept; else 0."""
    return int(table.header[:1] == [""])


def chromosome_labels(rows: Rows, column: int) -> tuple[Ints, list[str]]:
    """Codes and names as they are written, which may be empty."""
    codes, labels = rows.labels(column)
    # Numbered scaffolds would not all have their rows at the same few places.
    counting = len(labels) == len(rows) > 30 and all(map(str.isdecimal, labels))
    if counting and not rows.table.header and column + 1 < rows.bounds.shape[1]:
        following = rows.labels(column + 1)[1]
        if len(following) <= 26 and "0" not in following and len(max(following, key=len)) < 3:
            rows.fail(len(rows) - 1, column, "is a row number, not a chromosome (save no row names or index)")
    for code, label in enumerate(labels):
        if is_total(label):
            rows.require(codes != code, column, "begins a row of totals, not a position; delete that row")
    return codes, list(map(whole_label, labels))


def parse_chromosomes(rows: Rows, column: int) -> tuple[Ints, list[str]]:
    """Codes and names, with each chromosome under its first spelling."""
    codes, labels = chromosome_labels(rows, column)
    if "" in labels:
        rows.require(codes != labels.index(""), column, "is not a chromosome")
    return pool_chromosomes([(codes, labels)])


def pool_chromosomes(parts: list[tuple[Ints, list[str]]]) -> tuple[Ints, list[str]]:
    """Join the (codes, names) of several blocks under one numbering and spelling."""
    first: dict[str, str] = {}
    return pool_labels(
        (codes, [first.setdefault(chromosome_key(name), name) for name in names]) for codes, names in parts
    )


def parse_intervals(rows: Rows, columns: tuple[int, int, int] = (0, 1, 2)) -> Intervals:
    codes, chromosomes = parse_chromosomes(rows, columns[0])
    starts, ends = (rows.integers(column, 0, MAX_POSITION) for column in columns[1:])
    rows.require(ends >= starts, columns[2], "lies before the start")
    return Intervals(chromosomes, codes, starts, ends)
