"""Arranging a table's numbers for a figure. Any of them may be NaN or infinite."""

import numpy as np

from funtools.arrays import Array, Bools, Columns, Floats, Ints
from funtools.enrich.results import SIGNIFICANT
from funtools.report.names import natural_order
from funtools.report.results import groups
from funtools.stats import LOG_10

MINUS = "\N{MINUS SIGN}"
MINUS_LOG_P = f"{MINUS}log₁₀ p"


def largest(values: Array, least: float = 0) -> float:
    return float(values[np.isfinite(values)].max(initial=least))


def rounded(value: float) -> str:
    """Three digits, or a whole number."""
    return (f"{value:,.0f}" if 1000 <= abs(value) < 1e12 else f"{value + 0:.3g}").replace("-", MINUS)


def best_first(values: Array, most: int | None = None) -> Ints:
    """The rows from the highest value down, and those without one last."""
    rows = np.arange(len(values))
    if most and len(values) > 100 * most:
        rows = np.sort(np.argpartition(-values, most)[:most])
    return rows[np.argsort(-values[rows], kind="stable")][:most]


def best_rows(matrix: Array, most: int) -> Ints:
    """The rows with the highest maxima, in their own order."""
    return np.sort(best_first(np.fmax.reduce(matrix, axis=1), most))


def strengths(log_p: Floats) -> tuple[Floats, str]:
    """-log10 p, and what to call it. A p of 0 is put just past the strongest other."""
    values = -log_p / LOG_10
    if not np.isposinf(values).any():
        return values, MINUS_LOG_P
    top = np.ceil(1.1 * largest(values, 10))
    return np.minimum(values, top), f"{MINUS_LOG_P} (p = 0 at {top:.0f})"


def log2_folds(folds: Floats) -> Floats:
    """A fold of 0 has none: from a few bases it would be the darkest cell of all."""
    return np.log2(np.where(folds > 0, folds, np.nan))


def shares(parts: Array, whole: Array) -> Floats:
    return parts / np.where(whole > 0, whole, np.nan)


def significant(log_p: Floats) -> Bools:
    return log_p < SIGNIFICANT


class Pivot:
    """A long table as matrices. With `numbered`, those columns of names are put in the order of states."""

    def __init__(self, table: Columns, rows: str, columns: str, numbered: str = "state pattern") -> None:
        self._table = table
        (self._rows, self.rows), (self._columns, self.columns) = (
            _in_order(*groups(table[name])) if name in numbered.split() else groups(table[name])
            for name in (rows, columns)
        )

    def __getitem__(self, name: str) -> Floats:
        return self.of(self._table[name])

    def of(self, values: Array) -> Floats:
        """Where rows share a cell, the first counts."""
        matrix = np.full((len(self.rows), len(self.columns)), np.nan)
        matrix[self._rows[::-1], self._columns[::-1]] = values[::-1]
        return matrix


def _in_order(codes: Ints, names: list[str]) -> tuple[Ints, list[str]]:
    order = natural_order(names)
    return np.argsort(order)[codes], [names[row] for row in order]
