"""Plain twins of the LD scores and of the partitioned regression."""

import math

import numpy as np

from tests.reference.genotypes import r2


def used_pairs(places, size):
    """ldsc's window: whole runs of 50 SNPs."""
    count = len(places)
    left = [next(k for k in range(count) if places[j] - places[k] <= size) for j in range(count)]
    opening = 50 * math.ceil(next((j for j in range(count) if left[j] > 0), count) / 50)
    used = np.zeros((count, count), bool)
    for j in range(count):
        run = j - j % 50
        used[j, 0 if j < opening else run - 50 * math.ceil((run - left[run]) / 50) : j + 1] = True
    return used | used.T


def ld_scores(dosages, annotations, places, size):
    squared = r2(dosages)
    return ((squared - (1 - squared) / (dosages.shape[1] - 2)) * used_pairs(places, size)) @ annotations


def partitioned_fit(scores, counts, chisq, n, weights, intercept=None, blocks=200):
    """From SNPs x columns: tau, its standard error, and the intercept. Every refit is from scratch."""
    total, null = scores.sum(axis=1), intercept or 1
    h2 = np.clip(counts.sum() * (chisq.mean() - null) / (n * total).mean(), 0, 1)
    root = 1 / ((null + h2 * n * np.maximum(total, 1) / counts.sum()) * np.sqrt(np.maximum(weights, 1)))
    design = np.column_stack([scores * n[:, None] / n.mean(), *([] if intercept else [np.ones(len(n))])])

    def solve(rows):
        return np.linalg.lstsq((design * root[:, None])[rows], ((chisq - (intercept or 0)) * root)[rows])[0]

    block = np.searchsorted(
        [math.floor(i * (len(n) / blocks)) for i in range(blocks)], range(len(n)), "right"
    )
    whole, left_out = solve(slice(None)), np.array([solve(block != number + 1) for number in range(blocks)])
    error = np.sqrt((blocks - 1) * left_out.var(axis=0))
    return whole[: len(counts)] / n.mean(), error[: len(counts)] / n.mean(), intercept or whole[-1]
