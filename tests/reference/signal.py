"""Bins and valleys by brute force."""

import numpy as np
import pyBigWig


def bin_means(bases, bin_size=25):
    means = []
    for start in range(0, len(bases), bin_size):
        part = bases[start : start + bin_size].astype(float)
        means.append(np.nan if np.isnan(part).all() else np.nansum(part) / len(part))
    return np.array(means, np.float32)


def valleys(bins):
    x = np.nan_to_num(bins).astype(float).tolist()
    scores = np.zeros(len(x), np.float32)
    for i, value in enumerate(x):
        left, right = x[max(0, i - 20) : max(0, i - 3)], x[i + 4 : i + 21]
        if left and right:
            rim = min(max(left), max(right))
            is_tie = abs(value - 0.9 * rim) <= 3e-7 * abs(rim)
            scores[i] = rim if value < 0.9 * rim and not is_tie else 0
    return scores


def write_bigwig(path, lengths, values, bin_size=25, start=0):
    """`values` has an array of bins per chromosome; NaN is a gap."""
    with pyBigWig.open(str(path), "w") as file:
        file.addHeader(list(lengths.items()))
        for chrom, bins in values.items():
            kept = np.flatnonzero(~np.isnan(bins))
            starts = start + kept * bin_size
            ends = np.minimum(starts + bin_size, lengths[chrom])
            file.addEntries(
                [chrom] * len(kept),
                starts.tolist(),
                ends=ends.tolist(),
                values=bins[kept].astype(float).tolist(),
            )
    return path


def expand(rows, chrom, count, column=3):
    """The 25 bp bins of one chromosome, from the rows of a bedGraph."""
    bins = np.full(count, np.nan)
    for row in rows:
        if row[0] == chrom:
            bins[int(row[1]) // 25 : -(-int(row[2]) // 25)] = float(row[column].replace("NA", "nan"))
    return bins
