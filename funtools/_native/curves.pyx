# distutils: sources = csrc/curves.c
"""AUROC and average precision of bootstrap resamples."""

from libc.stdint cimport int64_t, uint8_t

import numpy as np

cdef extern from "curves.h" nogil:
    enum: FT_RESAMPLES
    void ft_resampled_areas(const int64_t *ranked, int64_t size, const uint8_t *counts, double *areas)

RESAMPLES = FT_RESAMPLES


def resampled_areas(const int64_t[::1] ranked, const uint8_t[:, ::1] counts):
    rows = np.asarray(ranked)
    if counts.shape[1] != FT_RESAMPLES or (len(rows) and not 0 <= rows.min() <= rows.max() < 4 * counts.shape[0]):
        raise ValueError("the counts do not fit the ranking")
    result = np.empty((2, FT_RESAMPLES))
    cdef double[:, ::1] areas = result
    with nogil:
        ft_resampled_areas(&ranked[0], ranked.shape[0], &counts[0, 0], &areas[0, 0])
    return result
