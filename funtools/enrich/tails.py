"""Tail probabilities of counts, as natural logs that never underflow. All work on arrays."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import betainc, betaln, gammainc, gammaincc, gammaln, xlog1py, xlogy

from funtools.arrays import Array, Floats
from funtools.stats import LOG_TINY

_TERMS = 32


def _floats(*values: ArrayLike) -> list[Floats]:
    return list(np.broadcast_arrays(*(np.atleast_1d(np.asarray(value, float)) for value in values)))


def _log(values: Floats) -> Floats:
    with np.errstate(divide="ignore"):
        return np.log(values)


def _log_choose(n: Floats, k: Floats) -> Floats:
    return -np.log1p(n) - betaln(n - k + 1, k + 1)


def _log_series(ratio: Callable[..., Floats], *parameters: Floats) -> Floats:
    """log(1 + r0 + r0 r1 + ...) for falling terms, where ri is `ratio(i, *parameters)`."""
    total, last = np.ones((2, len(parameters[0])))
    active, steps = np.arange(len(total)), np.arange(_TERMS)[:, None]
    while len(active):
        ratios = ratio(steps, *(values[active] for values in parameters))
        terms = last[active] * np.cumprod(ratios.clip(min=0), axis=0)
        total[active] += terms.sum(axis=0)
        last[active] = terms[-1]
        active, steps = active[terms[-1] > 1e-16], steps + _TERMS
    return np.log(total)


def _binomial_log_pmf(k: Floats, n: Floats, p: Floats) -> Floats:
    return _log_choose(n, k) + xlogy(k, p) + xlog1py(n - k, -p)


def binomial_log_tail(successes: ArrayLike, trials: ArrayLike, chance: ArrayLike) -> Floats:
    """log P(X >= successes)."""
    k, n, p = _floats(successes, trials, chance)
    inside = betainc(k.clip(min=1), (n - k + 1).clip(min=1), p)
    log_p = _log(np.select([k <= 0, k > n], [1.0, 0.0], inside))
    far = (log_p < LOG_TINY) & (k <= n) & (p > 0)
    k, n, p = k[far], n[far], p[far]
    series = _log_series(lambda i, k, n, odds: (n - k - i) / (k + i + 1) * odds, k, n, p / (1 - p))
    log_p[far] = _binomial_log_pmf(k, n, p) + series
    return log_p


def binomial_log_p(successes: ArrayLike, trials: ArrayLike, chance: ArrayLike) -> Floats:
    """Two-sided: the log probability of all outcomes that are no likelier than this one."""
    k, n, p = _floats(successes, trials, chance)
    below = k < n * p
    k, p = np.where(below, n - k, k), np.where(below, 1 - p, p)
    limit = _binomial_log_pmf(k, n, p) + 1e-7
    # Bisect for the last such outcome on the other side of the mean.
    low, high = np.full(k.shape, -1.0), np.minimum(np.floor(n * p) + 1, k)
    while (unsettled := high - low > 1).any():
        middle = ((low + high) // 2).clip(min=0)
        rare = _binomial_log_pmf(middle, n, p) <= limit
        low, high = np.where(unsettled & rare, middle, low), np.where(unsettled & ~rare, middle, high)
    both = np.logaddexp(binomial_log_tail(k, n, p), binomial_log_tail(n - low, n, 1 - p))
    return np.where(k == n * p, 0, both.clip(max=0))


def hypergeometric_log_tail(
    found: ArrayLike, population: ArrayLike, marked: ArrayLike, drawn: ArrayLike
) -> Floats:
    """log P(X >= found), which is also the one-sided p-value of Fisher's exact test."""
    k, total, m, n = _floats(found, population, marked, drawn)
    log_p = np.zeros(k.shape)
    uncertain = k > np.maximum(0, m + n - total)
    k, total, m, n = (values[uncertain] for values in (k, total, m, n))
    # Below the mean, sum the other tail: that of the unmarked.
    below = k * total <= m * n
    k, m = np.where(below, n - k + 1, k), np.where(below, total - m, m)

    def ratio(i: Array, k: Floats, m: Floats, n: Floats, rest: Floats) -> Floats:
        return (m - k - i) * (n - k - i) / ((k + i + 1) * (rest + i + 1))

    tail = _log_choose(m, k) + _log_choose(total - m, n - k) - _log_choose(total, n)
    tail += _log_series(ratio, k, m, n, total - m - n + k)
    tail[below] = np.log1p(-np.exp(tail[below]))
    log_p[uncertain] = tail.clip(max=0)
    return log_p


def gamma_log_tails(shape: ArrayLike, value: ArrayLike) -> tuple[Floats, Floats]:
    """log P(X <= value) and log P(X >= value), for a gamma variable of scale 1."""
    a, x = _floats(shape, value)
    lower, upper = _log(gammainc(a, x)), _log(gammaincc(a, x))
    density = xlogy(a - 1, x) - x - gammaln(a)
    far = (lower < LOG_TINY) & (x > 0)
    series = _log_series(lambda i, a, x: x / (a + i + 1), a[far], x[far])
    lower[far] = density[far] + np.log(x[far] / a[far]) + series
    far = upper < LOG_TINY
    upper[far] = density[far] + _log_series(lambda i, a, x: (a - 1 - i) / x, a[far], x[far])
    return lower, upper
