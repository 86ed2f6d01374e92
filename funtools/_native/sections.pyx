# distutils: sources = csrc/sections.c
"""Decoding bigWig data sections."""

from libc.stdint cimport int32_t, int64_t, uint8_t
from libc.stdlib cimport free, malloc

import numpy as np

cdef extern from "sections.h" nogil:
    ctypedef struct ft_interval:
        pass
    ctypedef struct ft_bins:
        int64_t start, end, bin_size, count
        double *sums
    int32_t ft_section_size(const uint8_t *section, size_t size)
    void ft_section_intervals(const uint8_t *section, ft_interval *out)
    void ft_bins_clear(const ft_bins *bins)
    void ft_bins_add_section(const ft_bins *bins, const uint8_t *section)
    void ft_bins_means(const ft_bins *bins, float *means)

INTERVAL = np.dtype([("start", "<u4"), ("end", "<u4"), ("value", "<f4")])


cdef const uint8_t *checked(section) except NULL:
    cdef const uint8_t *data = section
    if ft_section_size(data, len(section)) < 0:
        raise ValueError("a data section is incomplete")
    return data


def intervals(section):
    cdef const uint8_t *data = checked(section)
    items = np.empty(ft_section_size(data, len(section)), INTERVAL)
    cdef uint8_t[::1] out = items.view(np.uint8)
    if len(items):
        ft_section_intervals(data, <ft_interval *>&out[0])
    return items


def bin_means(list sections, int64_t start, int64_t length, int64_t bin_size, Py_ssize_t count):
    if not 0 < bin_size < 2**32:
        raise ValueError("the bin size is out of range")
    means = np.empty(count, np.float32)
    if not count:
        return means
    cdef float[::1] out = means
    cdef double[::1] sums = np.empty(count)
    cdef ft_bins bins = ft_bins(start, max(start, min(length, start + count * bin_size)), bin_size, count, &sums[0])
    cdef Py_ssize_t i, total = len(sections)
    cdef const uint8_t **data = <const uint8_t **>malloc((total + 1) * sizeof(void *))
    if not data:
        raise MemoryError
    try:
        for i in range(total):
            data[i] = checked(sections[i])
        with nogil:
            ft_bins_clear(&bins)
            for i in range(total):
                ft_bins_add_section(&bins, data[i])
            ft_bins_means(&bins, &out[0])
    finally:
        free(data)
    return means
