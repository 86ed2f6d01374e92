# distutils: sources = csrc/valley.c
"""Valley scores."""

from libc.stdint cimport int64_t

cdef extern from "valley.h" nogil:
    enum: FT_VALLEY_FAR
    void ft_valley(const float *signal, int64_t first, int64_t last, int64_t count, float *scores)

FLANK = FT_VALLEY_FAR


def valley(const float[::1] signal, int64_t first, int64_t last, float[::1] scores):
    if signal.shape[0] != scores.shape[0] + 2 * FT_VALLEY_FAR:
        raise ValueError("the signal needs a flank on each side")
    with nogil:
        ft_valley(&signal[0], first, last, scores.shape[0], &scores[0])
