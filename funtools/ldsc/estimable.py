"""Which columns of a regression can be estimated, and why the others cannot."""

from collections.abc import Sequence

import numpy as np

from funtools.arrays import Array, Floats
from funtools.ldsc.regression import Moments

# The share of a column's sum of squares that the others must leave unexplained.
_INDEPENDENT = 1e-9
# Class posteriors are rounded, so they add up to the all-SNP column only roughly.
INDEPENDENT_OF_CLASSES = 1e-4


class Span:
    """The span of a constant and of the shared columns admitted so far."""

    def __init__(self, moments: Moments) -> None:
        self._moments = moments
        self._totals = moments.squares.sum(axis=0)
        self.columns: list[int] = []
        self._factor: Floats = np.sqrt([[float(moments.snps)]])

    def _project(self, column: int) -> tuple[Array, float]:
        products = self._moments.products[column, [0, *(admitted + 1 for admitted in self.columns)]]
        along = np.linalg.solve(self._factor, products)
        return along, self._totals[column] - along @ along

    def fault(self, column: int, tolerance: float = _INDEPENDENT) -> str | None:
        total = self._totals[column]
        if not total:
            return "empty: it has no LD with any regression SNP"
        if self._project(column)[1] < tolerance * total:
            return "collinear with the other columns"
        if total - self._moments.squares[:, column].max() < _INDEPENDENT * total:
            return "it lies within one jackknife block"
        return None

    def admit(self, columns: Sequence[int], tolerance: float = _INDEPENDENT) -> dict[int, str]:
        """Take each of these shared columns that adds something, and return the faults of the others."""
        faults = {}
        for column in columns:
            if fault := self.fault(column, tolerance):
                faults[column] = fault
                continue
            along, rest = self._project(column)
            self._factor = np.pad(self._factor, (0, 1))
            self._factor[-1] = *along, np.sqrt(rest)
            self.columns.append(column)
        return faults
