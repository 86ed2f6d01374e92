# distutils: sources = csrc/minima.c
"""Sums of pairwise minima."""

from libc.stdint cimport int64_t

import numpy as np

cdef extern from "minima.h" nogil:
    enum: FT_MINIMA_MEMORY, FT_MINIMA_VALUE
    int ft_pair_minima(const float *values, int64_t rows, int64_t columns, const float *weights, double *sums)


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
