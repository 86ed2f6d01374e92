"""p-values and false discovery rates. They are kept as natural logs, so that a tiny one is never 0."""

import numpy as np
from numpy.typing import ArrayLike

from funtools.arrays import Array, Floats

LOG_2, LOG_10 = float(np.log(2)), float(np.log(10))
LOG_TINY = -680.0
"""Below this, exp() nears the end of the normal doubles."""


def normal_log_p(z: ArrayLike, *, two_sided: bool = False) -> Floats:
    """log P(Z > z) for a standard normal Z, or log P(|Z| > |z|)."""
    from scipy.special import log_ndtr

    return log_ndtr(-np.abs(z)) + LOG_2 if two_sided else log_ndtr(np.negative(z))


def z_from_log_p(log_p: ArrayLike) -> Floats:
    """The |z| that has this two-sided p-value."""
    from scipy.special import ndtri_exp

    return np.abs(ndtri_exp(np.subtract(log_p, LOG_2)))


def t_log_p(t: ArrayLike, df: ArrayLike) -> Floats:
    """log P(|T| > |t|) for Student's T."""
    from scipy.special import betaln, stdtr

    size, degrees = np.broadcast_arrays(np.abs(np.asarray(t, float)), np.asarray(df, float))
    with np.errstate(divide="ignore", over="ignore"):
        log_p = np.array(np.log(2 * stdtr(degrees, -size)))
        far = (log_p < LOG_TINY) & np.isfinite(size)
        half, odds = degrees[far] / 2, degrees[far] / size[far] ** 2
        log_x = np.log(degrees[far]) - 2 * np.log(size[far]) - np.log1p(odds)
    # The incomplete beta function I_x(df/2, 1/2) at x = df / (df + t^2), as a hypergeometric series.
    # This far out, each term is under a hundredth of the last.
    series = 1 + np.cumprod([-odds * (k + 0.5) / (half + 1 + k) for k in range(6)], axis=0).sum(axis=0)
    log_p[far] = half * log_x + 0.5 * np.log1p(odds) + np.log(series / half) - betaln(half, 0.5)
    return log_p


def log_fdr(log_p: ArrayLike, tests: int | None = None) -> Floats:
    """Benjamini-Hochberg adjusted p-values, as logs. NaN stays NaN and is no test.

    `tests` is the number of all tests, where `log_p` holds only the smallest.
    """
    values = np.asarray(log_p, float)
    flat = values.ravel()
    order = np.argsort(flat)[: np.count_nonzero(~np.isnan(flat))]
    scaled = flat[order] + np.log((tests or len(order)) / np.arange(1, len(order) + 1))
    adjusted = np.full(len(flat), np.nan)
    adjusted[order] = np.minimum.accumulate(scaled[::-1])[::-1].clip(max=0)
    return adjusted.reshape(values.shape)


def p_column(log_p: ArrayLike) -> Array:
    """p-values for a table: numbers, or text such as `1.5e-2000` if any is too small for a double."""
    values = np.asarray(log_p, float)
    tiny = (values < LOG_TINY) & np.isfinite(values)
    if not tiny.any():
        return np.exp(values)
    from funtools.io.tsv import format_rows

    texts = format_rows([np.exp(np.where(tiny, 0, values))]).split()
    for row in np.flatnonzero(tiny).tolist():
        exponent, fraction = divmod(values[row] / LOG_10, 1)
        mantissa = f"{10**fraction:.6g}"
        if mantissa == "10":
            mantissa, exponent = "1", exponent + 1
        texts[row] = f"{mantissa}e{exponent:.0f}".encode()
    return np.array(texts)
