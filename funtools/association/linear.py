"""The one linear-association engine: least squares of many pairs of variables, given shared covariates.

Everything follows from three sums over the residuals of a pair, which are the same whichever is the response.
"""

from dataclasses import dataclass

import numpy as np

from funtools.arrays import Array, Bools, Floats, Ints
from funtools.stats import t_log_p

_EXPLAINED = 1e-10
"""A variable counts as constant once less than this share of its variance is left."""
_BATCH_CELLS = 1 << 19


@dataclass(frozen=True)
class Fit:
    """Pairs of an x and a y. The arrays have one shape, and results are NaN where a pair has no test."""

    xy: Floats
    xx: Floats
    yy: Floats
    df: Ints
    people: Ints

    def __getitem__(self, pairs: Array | tuple[Array, ...] | slice) -> "Fit":
        return Fit(*(values[pairs] for values in vars(self).values()))

    @property
    def r(self) -> Floats:
        """The partial correlation."""
        return (self.xy / np.sqrt(self.xx * self.yy)).clip(-1, 1)

    @property
    def log_p(self) -> Floats:
        r = self.r
        return t_log_p(r * np.sqrt(self.df / _unexplained(r)), self.df)

    def slope(self, *, of_x: bool = False) -> tuple[Floats, Floats]:
        """The coefficient of x in a model of y, and its standard error; `of_x` makes x the response."""
        r, ratio = self.r, np.sqrt(self.xx / self.yy if of_x else self.yy / self.xx)
        return r * ratio, ratio * np.sqrt(_unexplained(r) / self.df)


def _unexplained(r: Floats) -> Floats:
    return np.maximum(1 - r * r, np.finfo(float).eps)


def least_r2(p: float, df: Ints) -> Floats:
    """The squared partial correlation that has this two-sided p-value."""
    from scipy.special import betainccinv

    return betainccinv(0.5, df / 2, p)


class LinearModel:
    """Variables y (rows x people, complete) and covariates (people x terms), ready to meet any x."""

    def __init__(self, y: Floats, covariates: Floats | None = None) -> None:
        self.people = y.shape[1]
        terms = np.empty((self.people, 0)) if covariates is None else covariates - covariates.mean(axis=0)
        terms = np.column_stack([np.ones(self.people), terms])
        vectors, sizes, _ = np.linalg.svd(terms / np.linalg.norm(terms, axis=0).clip(1e-300), False)
        self.basis = vectors[:, sizes > 1e-7]
        """People x terms: orthonormal, and with the intercept."""
        self.df = self.people - self.basis.shape[1] - 1
        centred = y - y.mean(axis=1, keepdims=True)
        self.residuals = self._residuals(centred)
        self.squares = _squares(self.residuals)
        """Of each y's residuals; NaN if the covariates leave it none."""
        flat = (self.squares <= _EXPLAINED * _squares(centred)) | (np.ptp(y, axis=1) == 0)
        self.residuals[flat], self.squares[flat] = 0, np.nan

    def fit(self, x: Array) -> Fit:
        """Each x (rows x people) with each y. A person whose x is NaN is left out of that row's tests."""
        absent = np.isnan(x)
        counts = absent.sum(axis=1)
        people = self.people - counts
        # From a row's own value first, so that a constant row is exactly 0.
        centred = np.where(absent, 0, x - np.fmax.reduce(x, axis=1, keepdims=True).astype(np.float64))
        centred -= ~absent * (centred.sum(axis=1) / people.clip(1))[:, None]
        xy, xx = centred @ self.residuals.T, _squares(self._residuals(centred))
        yy, df = np.broadcast_to(self.squares, xy.shape), np.full(len(x), self.df)
        if counts.any():
            yy = yy.copy()
            for count in np.unique(counts[counts > 0]).tolist():
                rows = np.flatnonzero(counts == count)
                cells = len(rows) * (count + self.basis.shape[1]) * (xy.shape[1] + self.basis.shape[1])
                for part in np.array_split(rows, min(len(rows), 1 + cells // _BATCH_CELLS)):
                    shared, xx[part], yy[part], df[part] = self._without(centred[part], absent[part])
                    xy[part] -= shared
        xx[(xx <= _EXPLAINED * _squares(centred)) | (df < 1)] = np.nan
        by_row = (np.broadcast_to(values[:, None], xy.shape) for values in (xx, df.clip(1), people))
        return Fit(xy, next(by_row), yy, *by_row)

    def _residuals(self, rows: Floats) -> Floats:
        return rows - rows @ self.basis @ self.basis.T

    def _without(self, x: Floats, absent: Bools) -> tuple[Floats, Floats, Floats, Ints]:
        """For rows that lack equally many people: what to take from xy; and xx, yy and df."""
        gone = np.nonzero(absent)[1].reshape(len(x), -1)
        basis, y = self.basis[gone], self.residuals.T[gone]
        # Make the basis orthonormal again among those who remain. It loses a term that only the others had.
        sizes, turns = np.linalg.eigh(np.eye(basis.shape[2]) - basis.swapaxes(1, 2) @ basis)
        kept = sizes > _EXPLAINED
        turns *= (kept / np.sqrt(sizes.clip(_EXPLAINED)))[:, None]
        along_x = (x @ self.basis)[:, None] @ turns
        along_y = -(basis @ turns).swapaxes(1, 2) @ y
        yy = self.squares - np.einsum("rky,rky->ry", y, y) - np.einsum("rty,rty->ry", along_y, along_y)
        yy[yy <= _EXPLAINED * self.squares] = np.nan
        df = self.people - gone.shape[1] - kept.sum(axis=1) - 1
        return (along_x @ along_y)[:, 0], _squares(x) - _squares(along_x[:, 0]), yy, df


def _squares(rows: Floats) -> Floats:
    return np.einsum("ij,ij->i", rows, rows)
