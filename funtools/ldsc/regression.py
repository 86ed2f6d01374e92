"""The weighted regression of chi-square on LD scores, with its block jackknife."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from funtools._native.grams import Grams
from funtools.arrays import Array, Floats, Floats32, Ints
from funtools.parallel import thread_map

BLOCKS = 200
_TWO_STEP_CHISQ = 30
_PIECE_SNPS = 512
# From this many tissues on, it pays to form every product of two shared columns once.
_MANY_TISSUES = 6


@dataclass(frozen=True)
class Observations:
    """One trait's regression SNPs, in order of position."""

    rows: Ints
    """Their places among the LD scores."""
    chisq: Floats
    n: Floats
    weights: Floats
    """The LD scores among the regression SNPs."""
    blocks: int = BLOCKS

    @cached_property
    def mean_n(self) -> float:
        return float(self.n.mean())

    @property
    def spans(self) -> list[slice]:
        return [slice(*edges) for edges in pairwise(block_edges(len(self.rows), self.blocks).tolist())]


@dataclass(frozen=True)
class Fit:
    """Row 0 has the estimates from all SNPs, and row g those without block g."""

    tau: Floats
    intercept: Floats


def block_edges(count: int, blocks: int) -> Ints:
    """As ldsc rounds them."""
    return np.linspace(0, count, blocks + 1).astype(np.int64)


def standard_error(values: Floats) -> Floats:
    """Of a statistic that was computed from each row of a `Fit`."""
    return np.sqrt((len(values) - 2) * values[1:].var(axis=0))


def _rate(h2: Array | float, count: Array | float) -> Array:
    """Heritability per SNP, as the weights assume it."""
    return np.clip(h2, 0, 1) / count


def _precision(rate: Array, intercept: float, load: Floats, weights: Floats) -> Floats:
    """1 / the variance of chi-square, shared among the SNPs in LD. `load` is N x the LD score."""
    expected = load * rate
    expected += intercept
    expected *= expected
    return np.divide(0.5 / np.maximum(weights, 1), expected, out=expected)


def _jackknife(grams: Floats) -> Floats:
    """Coefficients from all blocks and without each, from each block's products of the columns, y last."""
    total = grams.sum(axis=0)
    systems = total - np.concatenate([np.zeros_like(grams[:1]), grams])
    return np.linalg.solve(systems[:, :-1, :-1], systems[:, :-1, -1:])[..., 0]


def _gather(scores: Floats32, columns: Sequence[int], rows: Ints) -> Floats:
    return scores[columns, rows[0] : rows[-1] + 1].take(rows - rows[0], axis=1).astype(float)


@dataclass(frozen=True)
class Moments:
    """Unweighted products of the design's columns, which tell what can be estimated."""

    products: Floats
    """Columns x (a constant, then the shared columns)."""
    squares: Floats
    """Blocks x columns."""
    snps: int

    @property
    def means(self) -> Floats:
        """Of N x LD score / mean N."""
        return self.products[:, 0] / self.snps

    def gram(self, shared: list[int]) -> Floats:
        """Of these shared columns, and then the constant."""
        rows = self.products[shared][:, [*(column + 1 for column in shared), 0]]
        return np.vstack([rows, [*rows[:, -1], self.snps]])


def moments(scores: Floats32, shared: int, seen: Observations) -> Moments:
    def block(span: slice) -> tuple[Floats, Floats]:
        design = _gather(scores, range(len(scores)), seen.rows[span])
        design *= seen.n[span] / seen.mean_n
        return np.column_stack([design.sum(axis=1), design @ design[:shared].T]), np.einsum(
            "ij,ij->i", design, design
        )

    products, squares = zip(*thread_map(block, seen.spans), strict=True)
    return Moments(np.sum(products, axis=0), np.array(squares), len(seen.rows))


class PartitionedFits:
    """One fit for each tested column beside the shared ones, or with none tested one of the shared alone.

    The weights depend on the sum of a model's columns, so each fit has its own. `counts` and `sums` cover
    all of `scores`. A tested column's coefficient comes last.
    """

    def __init__(
        self,
        scores: Floats32,
        shared: Sequence[int],
        tested: Sequence[int],
        counts: Floats,
        sums: Moments,
        seen: Observations,
        intercept: float | None,
    ) -> None:
        self._scores, self._shared, self._tested = scores, list(shared), list(tested)
        self._seen, self._intercept = seen, intercept
        self._null = 1.0 if intercept is None else intercept
        snps, totals = (
            values[self._shared].sum() + (values[self._tested] if tested else np.zeros(1))
            for values in (counts, sums.means)
        )
        self._rates = _rate(snps * (seen.chisq.mean() - self._null) / (totals * seen.mean_n), snps)
        self._width = len(shared) + (intercept is None) + 1
        self._upper = np.triu_indices(self._width)
        # Baselines are nearly collinear, which would magnify rounding, so they are made orthogonal.
        gram = sums.gram(self._shared)[: self._width - 1, : self._width - 1] / sums.snps
        self._mixing = np.linalg.inv(np.linalg.cholesky(gram))
        self._sums = list(thread_map(self._block, seen.spans))

    def _block(self, span: slice) -> tuple[Floats, Floats32, Floats]:
        """Products of the shared columns and y: with each other (in two parts), and with the tested ones."""
        fits = len(self._rates)
        many = fits >= _MANY_TISSUES
        inner, outer = np.zeros((1 if many else fits, len(self._upper[0]))), np.zeros((fits, self._width + 1))
        # The fits' weights are nearly alike, so single precision is enough for how they differ.
        differences = Grams(self._width, fits * many)
        for start in range(span.start, span.stop, _PIECE_SNPS):
            design, tested, weights = self._piece(slice(start, min(start + _PIECE_SNPS, span.stop)))
            exact = weights.mean(axis=0, keepdims=True) if many else weights
            inner += [self._gram(design, row) for row in exact]
            if many:
                differences.add(design, weights - exact)
            weights *= tested
            outer[:, :-1] += weights @ design.T
            outer[:, -1] += np.einsum("ij,ij->i", weights, tested)
        return inner, np.ascontiguousarray(differences.totals()), outer

    def _gram(self, design: Floats, weights: Floats) -> Floats:
        weighted = design * np.sqrt(weights)
        return (weighted @ weighted.T)[self._upper]

    def _piece(self, span: slice) -> tuple[Floats, Floats, Floats]:
        seen = self._seen
        rows, n = seen.rows[span], seen.n[span]
        shared = _gather(self._scores, self._shared, rows)
        tested = _gather(self._scores, self._tested, rows) if self._tested else np.zeros((1, len(rows)))
        load = tested + shared.sum(axis=0)
        np.maximum(load, 1, out=load)
        load *= n
        weights = _precision(self._rates[:, None], self._null, load, seen.weights[span])
        design = np.ones((self._width, len(rows)))
        np.multiply(shared, n / seen.mean_n, out=design[: len(shared)])
        design[:-1] = self._mixing @ design[:-1]
        design[-1] = seen.chisq[span] - (self._intercept or 0)
        tested *= n / seen.mean_n
        return design, tested, weights

    def fit(self, number: int = 0) -> Fit:
        inner = [exact[0] + rest[number] if len(rest) else exact[number] for exact, rest, _ in self._sums]
        outer = [products[number] for _, _, products in self._sums]
        # Where each product is, with the tested column after y; it is then moved to the front.
        source = np.empty((self._width + 1, self._width + 1), np.int64)
        source[self._upper] = source.T[self._upper] = np.arange(len(inner[0]))
        source[-1] = source[:, -1] = len(inner[0]) + np.arange(self._width + 1)
        order = np.arange(-bool(self._tested), self._width)
        solved = _jackknife(np.hstack([inner, outer]).take(source[np.ix_(order, order)], axis=1))
        tested, shared = solved[:, : bool(self._tested)], solved[:, bool(self._tested) :] @ self._mixing
        intercept = shared[:, -1] if self._intercept is None else np.full(len(solved), self._intercept)
        return Fit(np.hstack([shared[:, : len(self._shared)], tested]) / self._seen.mean_n, intercept)


def fit_single(scores: Floats32, count: float, seen: Observations, intercept: float | None) -> Fit:
    """One column, with ldsc's reweighting. A free intercept comes from the SNPs of small chi-square."""
    score, y, n = scores[seen.rows].astype(float), seen.chisq, seen.n
    x, null = n * score / seen.mean_n, 1.0 if intercept is None else intercept
    load = n * np.maximum(score, 1)
    start = _precision(_rate(count * (y.mean() - null) / (n * score).mean(), count), null, load, seen.weights)

    def iterate(design: Floats, rows: Ints | slice, load: Floats, edges: Ints, fixed: float | None) -> Floats:
        weights = start[rows]
        for _ in range(2):
            gram = (design * weights) @ design.T
            slope, *free = np.linalg.solve(gram[:-1, :-1], gram[:-1, -1])
            level = free[0] if fixed is None else fixed
            weights = _precision(_rate(count * slope / seen.mean_n, count), level, load, seen.weights[rows])
        weighted = design * weights
        return _jackknife(np.array([weighted[:, a:b] @ design[:, a:b].T for a, b in pairwise(edges)]))

    if intercept is not None:
        slopes = iterate(
            np.array([x, y - intercept]), slice(None), load, block_edges(len(y), seen.blocks), intercept
        )
        return Fit(slopes / seen.mean_n, np.full(len(slopes), intercept))
    small = np.flatnonzero(y < _TWO_STEP_CHISQ)
    edges = block_edges(len(small), seen.blocks)
    design = np.array([x[small], np.ones(len(small)), y[small]])
    levels = iterate(design, small, (n * np.maximum(x, 1))[small], edges, None)[:, 1]
    edges = np.concatenate([[0], small[edges[1:-1]], [len(y)]])
    slopes = iterate(np.array([x, y - levels[0]]), slice(None), load, edges, levels[0])
    slopes -= (start @ x) / (start @ x**2) * (levels - levels[0])[:, None]
    return Fit(slopes / seen.mean_n, levels)
