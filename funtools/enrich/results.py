"""What the enrichment analyses share in building their tables."""

from collections.abc import Sequence

import numpy as np

from funtools.arrays import Array, Columns, Floats
from funtools.io.tsv import text_column
from funtools.stats import log_fdr, p_column

Tables = dict[str, Columns]
"""A result: its tables by name, the main one first."""

SIGNIFICANT = float(np.log(0.05))
"""The papers' false discovery rate, as a log."""


def quotient(top: Array | float, bottom: Array | float) -> Floats:
    """NaN for 0 / 0 and infinity for any other x / 0, without a warning."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.true_divide(top, bottom)


def p_columns(log_p: Floats, prefix: str = "") -> Columns:
    """`p` and `fdr`, over all the tests."""
    return {f"{prefix}p": p_column(log_p.ravel()), f"{prefix}fdr": p_column(log_fdr(log_p).ravel())}


def pair_columns(**axes: Sequence[str] | Array) -> Columns:
    """The two columns that name each cell of a matrix, row by row."""
    (outer, rows), (inner, columns) = (
        (name, values if isinstance(values, np.ndarray) else text_column(values))
        for name, values in axes.items()
    )
    return {outer: np.repeat(rows, len(columns)), inner: np.tile(columns, len(rows))}


def central_interval(resamples: Floats) -> Floats:
    """The 2.5th and 97.5th percentiles along the last axis, which become the first. NaN is passed over."""
    ordered = np.sort(resamples, axis=-1)
    last = (np.count_nonzero(~np.isnan(ordered), axis=-1, keepdims=True) - 1).clip(min=0)
    ranks = np.rint(last * [0.025, 0.975]).astype(int)
    return np.moveaxis(np.take_along_axis(ordered, ranks, axis=-1), -1, 0)
