# distutils: sources = csrc/minima.c
"""Sums of pairwise minima."""

from libc.stdint cimport int64_t

import numpy as np

cdef extern from "minima.h" nogil:
    enum: FT_MINIMA_MEMORY, FT_MINIMA_VALUE
    int ft_pair_minima(const float *values, int64_t rows, int64_t columns, const float *weights, double *sums)
    void ft_shared_bases(const int64_t *events, int64_t count, int64_t tracks, int64_t *on, int64_t *sums)


def pair_minima(const float[:, ::1] values, const float[::1] weights):
    """Rows x rows, or None if a value is negative or infinite."""
    if weights.shape[0] != values.shape[1]:
        raise ValueError("need one weight for each column")
    result = np.zeros((values.shape[0], values.shape[0]))
    cdef double[:, ::1] sums = result
    cdef int status
    with nogil:
        status = ft_pair_minima(&values[0, 0], values.shape[0], values.shape[1], &weights[0], &sums[0, 0])
    if status == FT_MINIMA_MEMORY:
        raise MemoryError
    return None if status == FT_MINIMA_VALUE else result + np.tril(result, -1).T


def shared_bases(edges):
    """Tracks x tracks, from each track's starts and ends in turn."""
    cdef int64_t tracks = len(edges)
    if not 0 < tracks <= 1 << 16 or any(len(each) % 2 for each in edges):
        raise ValueError("need up to 65,536 tracks, with an end for each start")
    cdef const int64_t[::1] events = np.sort(np.concatenate([each << 16 | n for n, each in enumerate(edges)]))
    cdef int64_t[::1] on = np.zeros(tracks, np.int64)
    result = np.zeros((tracks, tracks), np.int64)
    cdef int64_t[:, ::1] sums = result
    with nogil:
        ft_shared_bases(&events[0], events.shape[0], tracks, &on[0], &sums[0, 0])
    return result + result.T - np.diag(result.diagonal())
