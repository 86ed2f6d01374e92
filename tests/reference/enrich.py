"""Plain twins of the enrichment kernels, and small simulated inputs."""

import numpy as np


def write_rows(path, rows):
    path.write_text("".join("\t".join(map(str, row)) + "\n" for row in rows))
    return path


def numbers(texts):
    return np.array([np.nan if text == "NA" else float(text) for text in texts])


def jaccard(values, weights=1):
    values = np.nan_to_num(values).astype(float) * weights
    return np.array([[np.minimum(a, b).sum() / np.maximum(a, b).sum() for b in values] for a in values])


def circle_overlaps(edges, cells, size, intervals, shift):
    cell_of = np.repeat(cells, np.diff(edges))
    bases = np.concatenate([np.arange(start, end) for start, end in intervals])
    return np.bincount(cell_of[(bases + shift) % edges[-1]], minlength=size)


def matches(matrices, bases):
    found = []
    for number, matrix in enumerate(matrices):
        length = len(matrix.penalties)
        if length <= len(bases):
            sites = np.lib.stride_tricks.sliding_window_view(bases, length)
            for strand in (matrix.penalties, matrix.penalties[::-1, ::-1]):
                cost = np.c_[strand, [10**9] * length][np.arange(length), sites].sum(axis=1)
                found += [(number, start) for start in np.flatnonzero(cost <= matrix.budget).tolist()]
    return sorted(found)


def random_segments(rng, count, shares, mean_bins=5):
    """Rows of a segmentation of chr1 in 200 bp bins."""
    ends = np.cumsum(rng.geometric(1 / mean_bins, count)) * 200
    states = rng.choice(len(shares), count, p=np.divide(shares, sum(shares))) + 1
    return [("chr1", *row, f"E{state}") for *row, state in zip([0, *ends], ends, states, strict=False)]
