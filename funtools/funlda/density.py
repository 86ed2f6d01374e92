"""The grid on which an annotation's class densities are estimated and stored."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from funtools.arrays import Array, Floats, Floats32

Density = Literal["robust", "paper"]

MAX_LEVELS = 16
PRIOR_ROWS = 2.0
_ROBUST_KNOTS = 192
_PAPER_KNOTS_PER_BANDWIDTH = 20
_MAX_PAPER_KNOTS = 1 << 17


@dataclass(frozen=True)
class Axis:
    """Cells: a point mass at zero if `zero_cell`, then one per knot."""

    knots: Floats
    zero_cell: bool = False
    discrete: bool = False
    """Whether each knot is a point mass."""

    @property
    def cells(self) -> int:
        return len(self.knots) + self.zero_cell

    @property
    def points(self) -> int:
        return self.cells if self.discrete else int(self.zero_cell)

    def locate(self, values: Array) -> Floats32:
        """Each value's place among the cells, as a real number. Beyond the knots it is the nearest end."""
        places = np.interp(values, self.knots, np.arange(int(self.zero_cell), self.cells)).astype(np.float32)
        if self.zero_cell:
            places[values == 0] = 0
        places[np.isnan(values)] = np.nan
        return places

    def widths(self) -> Floats:
        """What turns mass per cell into density per unit of the annotation."""
        if self.discrete:
            return np.ones(self.cells)
        return np.concatenate([np.ones(self.points), np.gradient(self.knots)])


@dataclass(frozen=True)
class Estimator:
    axis: Axis
    bandwidth: float = 1.0
    """In cells: the least that a class may have, or with no prior the one that all have."""
    prior_rows: float = PRIOR_ROWS

    @property
    def options(self) -> tuple[int, int, float, float]:
        return self.axis.cells, self.axis.points, self.bandwidth, self.prior_rows


def typical_size(values: Array) -> float:
    """The median size of the values other than 0 and NaN: the level of an annotation's background."""
    sizes = np.abs(values[(values != 0) & ~np.isnan(values)])
    return float(np.median(sizes)) if len(sizes) else 1.0


def choose_estimator(values: Floats, density: Density) -> Estimator:
    values = values[~np.isnan(values)]
    levels = np.unique(values)
    if density == "paper" and len(levels) > 1:
        return _paper_estimator(values)
    if len(levels) <= MAX_LEVELS:
        return Estimator(Axis(levels, discrete=True))
    # arcsinh is a log scale for signal, and stays linear through the background and below zero.
    scale, nonzero = typical_size(values), levels[levels != 0]
    scaled = np.arcsinh(nonzero / scale)
    grid, step = np.linspace(scaled[0], scaled[-1], _ROBUST_KNOTS, retstep=True)
    # Counts and rounded values lie on a lattice, which a narrower kernel would turn into a comb.
    middle = np.searchsorted(nonzero, np.median(values[values != 0])).clip(1, len(nonzero) - 1)
    bandwidth = max(1.0, (scaled[middle] - scaled[middle - 1]) / step / 2)
    return Estimator(Axis(np.sinh(grid) * scale, zero_cell=len(nonzero) < len(levels)), bandwidth)


def silverman_bandwidth(values: Floats) -> float:
    """Where most values are equal, the interquartile range is 0 and the SD alone decides."""
    spread = float(values.std(ddof=1))
    low, high = np.quantile(values, [0.25, 0.75])
    return 0.9 * (min(spread, (high - low) / 1.34) or spread) * len(values) ** -0.2


def _paper_estimator(values: Floats) -> Estimator:
    bandwidth, low, high = silverman_bandwidth(values), values.min(), values.max()
    count = min(_MAX_PAPER_KNOTS, 2 + int((high - low) / bandwidth * _PAPER_KNOTS_PER_BANDWIDTH))
    knots, step = np.linspace(low, high, count, retstep=True)
    return Estimator(Axis(knots), max(1.0, bandwidth / step), prior_rows=0)
