# distutils: sources = csrc/calls.c
"""ChromHMM's matrices as text, bit-packed calls, and the Poisson threshold."""

from libc.stdint cimport int16_t, int32_t, int64_t, uint8_t, uint64_t

import numpy as np

from funtools._native.text import count_lines

cdef extern from "calls.h" nogil:
    bint ft_parse_matrix(const char *text, int64_t size, int64_t rows, int32_t width, int16_t *out)
    void ft_set_bits(const uint8_t *calls, int64_t count, int32_t bit, int32_t words, uint64_t *called, uint64_t *missing)
    double ft_poisson_quantile(double mean, double p)


def parse_matrix(bytes text, int width):
    cdef int64_t size = len(text), rows = count_lines(text)
    if not text.endswith(b"\n") or width < 1 or size < 2 * rows * width:
        return None
    values = np.empty((width, rows), np.int16)
    cdef int16_t[:, ::1] out = values
    cdef const char *start = text
    cdef bint parsed
    with nogil:
        parsed = ft_parse_matrix(start, size, rows, width, &out[0, 0])
    return values if parsed else None


def set_bits(const uint8_t[::1] calls, int bit, uint64_t[:, ::1] called, uint64_t[:, ::1] missing):
    if not (calls.shape[0] == called.shape[0] == missing.shape[0] and 0 <= bit // 64 < called.shape[1] == missing.shape[1]):
        raise ValueError("the rows do not fit the calls")
    with nogil:
        ft_set_bits(&calls[0], calls.shape[0], bit, called.shape[1], &called[0, 0], &missing[0, 0])


def poisson_quantiles(const double[::1] means, double p):
    if not 1e-200 <= p < 1:
        raise ValueError("p is out of range")
    quantiles = np.empty(means.shape[0])
    cdef double[::1] out = quantiles
    cdef Py_ssize_t i
    with nogil:
        for i in range(means.shape[0]):
            out[i] = ft_poisson_quantile(means[i], p)
    return quantiles
