# distutils: sources = csrc/kde.c
"""Per-class density estimates on a grid, and the class weights that they imply."""

from libc.stdint cimport int32_t, int64_t
from libc.stdlib cimport free, malloc

import numpy as np

from funtools.arrays import aligned_zeros

cdef extern from "kde.h" nogil:
    enum: FT_CLASS_STEP, FT_MAX_CLASSES, FT_KDE_EXTRA, FT_KDE_TOTAL
    ctypedef struct ft_kde_options:
        int32_t cells, points
        double bandwidth, prior
    ctypedef struct ft_kde_annotation:
        const float *places
        double *estimate
        ft_kde_options options
    int ft_kde_estimate(const ft_kde_annotation *annotations, int32_t count, const float *weights, int64_t rows,
                        int32_t classes, int32_t stride)
    double ft_kde_reweigh(const ft_kde_annotation *annotations, int32_t count, const double *prior, int32_t stride,
                          int64_t first, int64_t last, float *weights, double *counts)

MAX_CLASSES = FT_MAX_CLASSES


cdef class Mixture:
    """Class weights of rows and class densities of annotations, each updated in place from the other."""

    cdef ft_kde_annotation *annotations
    cdef const float[:, ::1] places
    cdef float[:, ::1] padded_weights
    cdef list estimates
    cdef int32_t classes, stride

    def __cinit__(self, const float[:, ::1] places, list options, int classes):
        if not 1 <= classes <= FT_MAX_CLASSES or len(options) != places.shape[0]:
            raise ValueError("too many classes, or not one set of options per annotation")
        self.places, self.classes = places, classes
        self.stride = (classes + FT_CLASS_STEP - 1) // FT_CLASS_STEP * FT_CLASS_STEP
        self.padded_weights = aligned_zeros((places.shape[1], self.stride), np.float32)
        self.annotations = <ft_kde_annotation *>malloc(len(options) * sizeof(ft_kde_annotation))
        if not self.annotations:
            raise MemoryError
        self.estimates = []
        cdef double[:, ::1] estimate
        cdef Py_ssize_t index
        for index, (cells, points, bandwidth, prior) in enumerate(options):
            if not 0 <= points <= cells or cells < 1 or bandwidth <= 0:
                raise ValueError("bad grid")
            self.estimates.append(aligned_zeros((cells + FT_KDE_EXTRA, self.stride), np.float64))
            estimate = self.estimates[index]
            self.annotations[index] = ft_kde_annotation(
                &places[index, 0], &estimate[0, 0], ft_kde_options(cells, points, bandwidth, prior)
            )

    def __dealloc__(self):
        free(self.annotations)

    @property
    def weights(self):
        return np.asarray(self.padded_weights)[:, :self.classes]

    def density(self, int index):
        estimate, cells = self.estimates[index], self.annotations[index].options.cells
        return estimate[:cells, :self.classes] / estimate[cells + FT_KDE_TOTAL, :self.classes]

    def estimate(self, int first, int last):
        if not 0 <= first <= last <= self.places.shape[0]:
            raise IndexError("no such annotations")
        cdef int failed
        with nogil:
            failed = ft_kde_estimate(
                self.annotations + first, last - first, &self.padded_weights[0, 0], self.places.shape[1],
                self.classes, self.stride,
            )
        if failed:
            raise MemoryError

    def reweigh(self, const int64_t[::1] edges, const double[:, ::1] priors):
        cdef Py_ssize_t block, k, blocks = priors.shape[0]
        if edges.shape[0] != blocks + 1 or priors.shape[1] != self.classes:
            raise ValueError("need a prior per block and class")
        for block in range(blocks):
            if not 0 <= edges[block] <= edges[block + 1] <= self.places.shape[1]:
                raise ValueError("a block is out of range")
        counts = np.empty((blocks, self.stride))
        cdef double[:, ::1] out = counts
        cdef double[::1] prior = np.zeros(self.stride)
        cdef double log_sum = 0
        with nogil:
            for block in range(blocks):
                for k in range(self.classes):
                    prior[k] = priors[block, k]
                log_sum += ft_kde_reweigh(
                    self.annotations, self.places.shape[0], &prior[0], self.stride, edges[block], edges[block + 1],
                    &self.padded_weights[0, 0], &out[block, 0],
                )
        return counts[:, :self.classes], log_sum
