# distutils: sources = csrc/overlaps.c
"""Bases shared by intervals and the segments of a circle."""

from libc.stdint cimport int32_t, int64_t

import numpy as np

cdef extern from "overlaps.h" nogil:
    ctypedef struct ft_circle:
        const int64_t *edges
        const int32_t *cells
        const int32_t *index
        int64_t length
        int grain
    void ft_overlaps(ft_circle circle, const int64_t *intervals, int64_t count, int64_t shift, int64_t *sums)


cdef class Circle:
    """Segments that tile a circle. Each is tallied in one of `size` cells."""

    cdef const int64_t[::1] edges
    cdef const int32_t[::1] cells, index
    cdef ft_circle circle
    cdef int64_t size

    def __init__(self, edges, cells, size):
        if len(edges) != len(cells) + 1 or edges[0] or (np.diff(edges) <= 0).any():
            raise ValueError("the edges must rise from 0")
        if not 0 <= cells.min() <= cells.max() < size:
            raise ValueError("a cell is out of range")
        length = int(edges[len(cells)])
        grain = max(0, (length // len(cells)).bit_length() - 1)
        self.edges, self.cells, self.size = edges, cells.astype(np.int32), size
        self.index = np.repeat(np.arange(len(cells), dtype=np.int32), np.diff(-(-edges >> grain)))
        self.circle = ft_circle(&self.edges[0], &self.cells[0], &self.index[0], length, grain)

    def overlaps(self, const int64_t[:, ::1] intervals, const int64_t[::1] shifts):
        """Shifts x cells, for rows of start and end."""
        ends, moves, length = np.asarray(intervals), np.asarray(shifts), self.circle.length
        if ends.shape[1] != 2 or ((ends[:, 0] < 0) | (ends[:, 1] <= ends[:, 0]) | (ends[:, 1] > length)).any():
            raise ValueError("an interval is empty or off the circle")
        if ((moves < 0) | (moves >= length)).any():
            raise ValueError("a shift is off the circle")
        result = np.zeros((shifts.shape[0], self.size), np.int64)
        cdef int64_t[:, ::1] sums = result
        cdef Py_ssize_t row
        with nogil:
            for row in range(shifts.shape[0]):
                ft_overlaps(self.circle, &intervals[0, 0], intervals.shape[0], shifts[row], &sums[row, 0])
        return result
