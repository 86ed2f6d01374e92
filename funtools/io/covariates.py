"""Covariate tables: a row per individual, and columns of numbers or categories."""

import sys
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from funtools.arrays import Array, Bools, Columns, Floats
from funtools.errors import DataError
from funtools.feedback import listing, note
from funtools.io.dialect import MISSING, KnownNames, is_number, usual_spellings
from funtools.io.files import StrPath
from funtools.io.rows import Rows
from funtools.io.table import TextTable
from funtools.io.tsv import unique_names

ID_HEADINGS = ("track", "iid", "id", "sample", "sample_id", "individual")


@dataclass(frozen=True)
class Design:
    """Centred, scaled and independent columns, for the individuals that have every covariate."""

    kept: Bools
    names: list[str]
    matrix: Floats


@dataclass(frozen=True)
class Covariates:
    source: str
    rows: dict[str, int]
    """By ID, in lower case."""
    columns: Columns
    """Numbers, or categories as strings. NaN and the empty string are missing."""

    def __contains__(self, name: str) -> bool:
        return name.casefold() in self.rows

    def design(self, ids: Sequence[str], purpose: str) -> Design:
        """Join by ID and encode. Constant and collinear columns are dropped, with a note naming `purpose`."""
        complete = np.logical_and.reduce([_present(column) for column in self.columns.values()])
        rows = np.array([self.rows.get(name.casefold(), -1) for name in ids])
        kept = (rows >= 0) & complete[rows]
        if not kept.any():
            raise DataError(
                f"{self.source} has no complete row for any of {listing(ids, 4)}; "
                "check its IDs and empty columns"
            )
        terms: Columns = {}
        for name, column in self.columns.items():
            values = column[rows[kept]]
            if values.dtype.kind == "f":
                terms[name] = values
            else:
                terms |= {f"{name}={level}": values == level for level in np.unique(values)[1:]}
        names, matrix = _independent(terms, int(kept.sum()))
        if dropped := [name for name in terms if name not in names]:
            note(f"{purpose}: left out as constant or collinear with earlier columns: {listing(dropped)}")
        return Design(kept, names, matrix)


def read_covariates(
    path: StrPath, categorical: Sequence[str] = (), individuals: Collection[str] = ()
) -> Covariates:
    """IDs are the column named so, or that holds them, or else the first.

    A `mark` column makes them `<individual>_<mark>`.
    If the header names several of `individuals`, the table has a row per covariate, as MatrixEQTL's has.
    """
    known = KnownNames(individuals)
    with TextTable(path, known, fewest=2 if individuals else sys.maxsize, headed=True) as table:
        header = table.read_header()
        rows = table.read()
    # R's `X1 X2` and pandas' `0 1 2` may be covariates without names, or individuals.
    across, down = (len({n.casefold() for n in names if n in known}) for names in (header, rows.strings(0)))
    exact = header[1:2] != ["0"] and len({name.casefold() for name in header if known.is_exact(name)}) > 1
    if exact or across >= max(2, down):
        table.header = known.restore(header)
        return _read_sideways(rows, categorical)
    named, mark = table.find(*ID_HEADINGS), table.find("mark")
    unused = set(map(table.find, (*ID_HEADINGS, "mark", "fid", "")))
    categories = {table.column(name) for name in categorical}
    if named is None:
        named = int(np.argmax([_count_ids(rows.strings(at), known) for at in range(len(header))]))
    ids = known.restore(rows.strings(named))
    if mark is not None and named != table.find("track"):
        ids = [f"{name}_{suffix}" for name, suffix in zip(ids, rows.strings(mark), strict=True)]
    index: dict[str, int] = {}
    for row, name in enumerate(ids):
        if index.setdefault(name.casefold(), row) != row:
            rows.fail(row, named, "is a repeated ID")
    columns = {
        header[table.column(name)]: _read_column(rows, column, column in categories)
        for column, name in enumerate(header)
        if column != named and column not in unused
    }
    if not columns:
        raise DataError(f"{table.name} has only IDs; add a column for each covariate")
    return Covariates(table.name, index, columns)


def _count_ids(fields: list[str], known: KnownNames) -> int:
    """Numbers do not count, since any covariate could hold those."""
    return sum(field in known and not is_number(field) for field in set(fields))


def _read_sideways(rows: Rows, categorical: Sequence[str]) -> Covariates:
    table, ids = rows.table, [name.casefold() for name in rows.table.header[1:]]
    if len(set(ids)) < len(ids):
        raise DataError(f"{table.name} has two columns named {max(ids, key=ids.count)}; rename or remove one")
    names = unique_names(rows.strings(0))
    if unknown := [name for name in categorical if name not in names]:
        raise DataError(f"{table.name} has no row {unknown[0]!r}, only {listing(names)}; add or rename one")
    columns = {}
    for row, name in enumerate(names):
        fields = Rows(table, rows.text, rows.bounds[row, 1:, None].copy(), np.full(len(ids), rows.lines[row]))
        columns[name] = _read_column(fields, 0, name in categorical)
    return Covariates(table.name, {name: row for row, name in enumerate(ids)}, columns)


def _read_column(rows: Rows, column: int, categorical: bool) -> Array:
    fields = np.array(["" if field.lower() in MISSING else field for field in rows.strings(column)])
    given = np.flatnonzero(fields != "")
    # A stray word among numbers is a fault, not a category.
    if categorical or 2 * sum(map(is_number, fields[given])) <= len(given):
        usual = usual_spellings(Counter(fields))
        return np.array([usual[field] for field in fields])
    values = np.full(len(fields), np.nan)
    values[given] = rows[given].numbers(column)
    return values


def _present(column: Array) -> Bools:
    return ~np.isnan(column) if column.dtype.kind == "f" else column != ""


def _independent(terms: Columns, count: int) -> tuple[list[str], Floats]:
    """The terms, standardised, that add something to the intercept and those before them."""
    names, matrix, basis = [], np.empty((count, 0)), np.empty((count, 0))
    for name, values in terms.items():
        if values.min() == values.max():
            continue
        scaled = (values - values.mean()) / values.std(ddof=1)
        rest = scaled - basis @ (basis.T @ scaled)
        if rest.std() > 1e-5:
            names.append(name)
            matrix = np.column_stack([matrix, scaled])
            basis = np.column_stack([basis, rest / np.linalg.norm(rest)])
    return names, matrix
