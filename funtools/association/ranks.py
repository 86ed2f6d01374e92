"""Rank statistics of many rows at once. They spare each command the second that scipy.stats takes to load."""

import numpy as np

from funtools.arrays import Array, Floats
from funtools.association.linear import LinearModel
from funtools.stats import normal_log_p


def centred_ranks(rows: Floats) -> Floats:
    """Each row's ranks less their mean. Ties share the mean of theirs."""
    ranks = np.empty(rows.shape)
    for row, values in zip(ranks, rows, strict=True):
        _, places, counts = np.unique(values, return_inverse=True, return_counts=True)
        row[:] = (np.cumsum(counts) - (counts + len(values)) / 2)[places]
    return ranks


def spearman(first: Floats, second: Floats) -> Floats:
    """Each row of `first` with each row of `second`. NaN where either is constant."""
    return LinearModel(centred_ranks(second)).fit(centred_ranks(first)).r


def mann_whitney_z(ranks: Floats, members: Array) -> Floats:
    """|z| for each row of centred ranks x each column of 0/1 `members`, corrected for ties and continuity."""
    count, sizes = len(members), members.sum(axis=0)
    variances = np.outer((ranks**2).sum(axis=1), sizes * (count - sizes) / (count * (count - 1)))
    return (abs(ranks @ members) - 0.5).clip(0) / np.sqrt(np.where(variances > 0, variances, np.nan))


def mann_whitney_log_p(rows: Floats, members: Array) -> Floats:
    """Two-sided. As in SciPy, exact for a row without ties if a group has at most eight members."""
    log_p = normal_log_p(mann_whitney_z(centred_ranks(rows), members[:, None])[:, 0], two_sided=True)
    if 0 < min(members.sum(), (~members).sum()) <= 8:
        from scipy.stats import mannwhitneyu

        untied = np.diff(np.sort(rows)).all(axis=1)
        if untied.any():
            test = mannwhitneyu(rows[untied][:, members], rows[untied][:, ~members], axis=1, method="exact")
            log_p[untied] = np.log(test.pvalue)
    return log_p


def median(values: Floats) -> float:
    """Of those that are not NaN."""
    known = values[~np.isnan(values)]
    return float(np.median(known)) if len(known) else np.nan
