"""Features x individuals: a plain table, MatrixEQTL's layout, QTLtools' BED, or a row per individual."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from funtools.arrays import Bools, Floats, Ints
from funtools.errors import DataError
from funtools.feedback import listing, note
from funtools.io.bed import parse_intervals, pool_chromosomes
from funtools.io.dialect import KnownNames, header_key, is_number, is_total, refuse_dates
from funtools.io.files import StrPath
from funtools.io.rows import Rows
from funtools.io.table import TextTable
from funtools.io.variants import CHROM_NAMES


@dataclass(frozen=True)
class Starts:
    """Feature i starts on `chromosomes[codes[i]]` at `positions[i]`, from 0; -1 means unknown."""

    chromosomes: list[str]
    codes: Ints
    positions: Ints
    minus: Bools


@dataclass(frozen=True)
class Matrix:
    source: str
    features: list[str]
    individuals: list[str]
    values: Floats
    """Features x individuals. NaN is missing."""
    starts: Starts | None = None


def read_matrix(path: StrPath, individuals: Sequence[str]) -> Matrix:
    """The values of these individuals, whose IDs may be the header or the first column."""
    known = KnownNames(individuals)
    with TextTable(path, known, headed=True) as table:
        header = known.restore(table.read_header())
        is_bed = len(header) > 4 and header_key(header[0]) in CHROM_NAMES and "start" in header[1].lower()
        columns = [column for column, name in enumerate(header) if known.is_exact(name)]
        if len(columns) < 2 or (not is_bed and _has_rows_of_individuals(table, known)):
            return _read_sideways(table, individuals)
        others = sorted(set(range(len(header))) - set(columns))
        words = [column for column in others if not is_number("".join(table.first_row[column : column + 1]))]
        if not (words or columns[0]):
            raise DataError(f"{table.name} has no column of feature names; put those first")
        name_column = 3 if is_bed else 0 if columns[0] else words[0]
        strand = table.find("strand") if is_bed else None
        if unused := [header[column] for column in others if column > max(name_column, strand or 0)]:
            note(f"{len(unused):,} columns of {table.name} are not in the model: {listing(unused, 4)}")

        def parse(rows: Rows) -> tuple[list[str], Floats, Starts | None]:
            starts = _parse_starts(rows, strand) if is_bed else None
            return rows.strings(name_column), rows.matrix(columns, missing=True), starts

        names, values, starts = zip(*table.map_blocks(parse), strict=True)
    features, ids = [name for block in names for name in block], [header[column] for column in columns]
    refuse_dates(features, table.name)
    matrix = np.concatenate(values)
    if is_total(features[-1]) and _ends_with_totals(matrix):
        raise DataError(f"{table.name} ends with a row of totals, {features[-1]!r}; delete or rename it")
    return Matrix(table.name, features, ids, matrix, _join_starts(starts) if is_bed else None)


def _has_rows_of_individuals(table: TextTable, known: KnownNames) -> bool:
    """`X1 X2` are R's names for the individuals 1 and 2, and also for any columns that had none."""
    first = "".join(table.first_row[table.find("iid") or 0 :][:1])
    if not known.is_exact(first) or sum(map(known.is_exact, table.header)) > 1:
        return False
    if table.find("iid", "sample", "sample_id", "individual", "person", "subject") is not None:
        return True
    if re.search("gene|entrez|feature", header_key(table.header[0])):
        return False
    raise DataError(
        f"cannot tell whether the individuals of {table.name} are its rows ({first}) or its columns "
        f"({listing(table.header[1:], 2)}); head the first column sample or gene"
    )


def _ends_with_totals(values: Floats) -> bool:
    sums, counts = np.nansum(values[:-1], axis=0), np.isfinite(values[:-1]).sum(axis=0)
    totals = sums, counts, sums / counts.clip(min=1)
    return len(values) > 2 and any(np.allclose(values[-1], each, 0.01, 0.01) for each in totals)


def _read_sideways(table: TextTable, individuals: Sequence[str]) -> Matrix:
    rows, known = table.read(), KnownNames(individuals)
    column = table.find("iid") or 0
    ids = known.restore(rows.strings(column))
    wanted = np.array([*map(known.is_exact, ids)])
    if not wanted.any() or len(table.header) < column + 2:
        raise DataError(
            f"neither the header of {table.name} ({listing(table.header[1:], 3)}) nor its first column "
            f"names the model's individuals ({listing(individuals, 3)}) beside values; use the same IDs"
        )
    if unused := [name for name, kept in zip(ids, wanted, strict=True) if not kept]:
        note(f"{len(unused):,} rows of {table.name} are not in the model: {listing(unused, 4)}")
    values = rows[wanted].matrix(range(column + 1, len(table.header)), missing=True)
    refuse_dates(features := table.header[column + 1 :], table.name)
    return Matrix(table.name, features, [*filter(known.is_exact, ids)], values.T.copy())


def _parse_starts(rows: Rows, strand: int | None) -> Starts:
    found, minus = parse_intervals(rows), np.zeros(len(rows), bool)
    if strand is not None:
        minus = rows.keys(strand) == b"-"
    return Starts(found.chromosomes, found.codes, np.where(minus, found.ends - 1, found.starts), minus)


def _join_starts(parts: Sequence[Starts]) -> Starts:
    codes, chromosomes = pool_chromosomes([(part.codes, part.chromosomes) for part in parts])
    positions, minus = zip(*((part.positions, part.minus) for part in parts), strict=True)
    return Starts(chromosomes, codes, np.concatenate(positions), np.concatenate(minus))
