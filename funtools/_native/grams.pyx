# distutils: sources = csrc/grams.c
"""The products of one design's columns under many sets of weights."""

from libc.stdint cimport int64_t

import numpy as np

cdef extern from "grams.h" nogil:
    enum: FT_GRAM_ROWS, FT_GRAM_SETS
    ctypedef struct ft_grams:
        const double *design
        const double *weights
        int64_t columns, sets, rows
        float *scratch
        float *sums
        int64_t stride
    void ft_add_grams(const ft_grams *job)


cdef class Grams:
    cdef float[:, ::1] sums, scratch
    cdef Py_ssize_t sets

    def __init__(self, Py_ssize_t columns, Py_ssize_t sets):
        self.sets = sets
        self.scratch = np.empty((columns, FT_GRAM_ROWS), np.float32)
        stride = (sets + FT_GRAM_SETS - 1) // FT_GRAM_SETS * FT_GRAM_SETS
        self.sums = np.zeros((columns * (columns + 1) // 2, stride), np.float32)

    def add(self, const double[:, ::1] design, const double[:, ::1] weights):
        if (design.shape[0], self.sets, design.shape[1]) != (self.scratch.shape[0], weights.shape[0], weights.shape[1]):
            raise ValueError("the shapes differ")
        cdef ft_grams job = ft_grams(&design[0, 0], &weights[0, 0], design.shape[0], self.sets, design.shape[1],
                                     &self.scratch[0, 0], &self.sums[0, 0], self.sums.shape[1])
        with nogil:
            ft_add_grams(&job)

    def totals(self):
        return np.asarray(self.sums)[:, :self.sets].T
