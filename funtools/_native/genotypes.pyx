# distutils: sources = csrc/genotypes.c
"""Correlations between genotypes, by counting bits."""

from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t

import numpy as np

from funtools.arrays import aligned_zeros

cdef extern from "genotypes.h" nogil:
    enum: FT_GROUP, FT_PANEL, FT_PLANES
    ctypedef struct ft_snp:
        pass
    ctypedef struct ft_entry:
        pass
    ctypedef struct ft_genotypes:
        uint32_t *planes
        ft_snp *snps
        int32_t count, samples, words
    ctypedef struct ft_weights:
        ft_entry *entries
        int64_t *starts
        int32_t annotations
    void ft_select_samples(const uint8_t *, const int64_t *, int64_t, uint8_t *)
    void ft_encode(const uint8_t *, const ft_genotypes *)
    void ft_sparse_weights(const float *, int32_t, const ft_weights *)
    void ft_r2(const ft_genotypes *, const int64_t *, int, const ft_genotypes *, int32_t, int32_t, uint32_t *, float *)
    void ft_add_ld_scores(const ft_genotypes *, const int64_t *, int, const ft_genotypes *, const int64_t *,
                          const int64_t *, const ft_weights *, uint32_t *, float *)

GROUP = FT_GROUP
SNP = np.dtype([("mean", "f4"), ("scale", "f4"), ("copies", "i4"), ("missing", "i4")])


cdef void *address(array) except? NULL:
    return <void *><size_t>array.ctypes.data


cdef check_indices(indices, Py_ssize_t count):
    if len(indices) and not 0 <= np.min(indices) <= np.max(indices) < count:
        raise IndexError("an index is out of range")


def select_samples(const uint8_t[:, ::1] packed, const int64_t[::1] samples):
    check_indices(samples, 4 * packed.shape[1])
    selected = np.empty((packed.shape[0], (samples.shape[0] + 3) // 4), np.uint8)
    cdef uint8_t[:, ::1] out = selected
    cdef Py_ssize_t row
    with nogil:
        for row in range(packed.shape[0]):
            ft_select_samples(&packed[row, 0], &samples[0], samples.shape[0], &out[row, 0])
    return selected


cdef class Weights:
    cdef ft_weights data
    cdef Py_ssize_t count
    cdef object entries, starts

    def __init__(self, const float[:, ::1] dense):
        self.count = dense.shape[1]
        self.entries = np.empty(np.count_nonzero(np.asarray(dense) != 0) + 1, np.int64)
        self.starts = np.empty((self.count + FT_PANEL - 1) // FT_PANEL * dense.shape[0] + 1, np.int64)
        self.data = ft_weights(<ft_entry *>address(self.entries), <int64_t *>address(self.starts), dense.shape[0])
        with nogil:
            ft_sparse_weights(&dense[0, 0], self.count, &self.data)


cdef class Genotypes:
    cdef ft_genotypes data
    cdef object planes
    cdef readonly object snps

    def __init__(self, const uint8_t[:, ::1] packed, int32_t samples):
        if not 0 < samples < 2**28 or packed.shape[1] != (samples + 3) // 4:
            raise ValueError("the rows do not hold that many people")
        cdef int32_t count = packed.shape[0], words = (samples + 31) // 32
        self.planes = np.empty((count, FT_PLANES, words), np.uint32)
        self.snps = np.empty(count, SNP)
        self.data = ft_genotypes(<uint32_t *>address(self.planes), <ft_snp *>address(self.snps), count, samples, words)
        with nogil:
            ft_encode(&packed[0, 0], &self.data)

    def r2(self, const int64_t[::1] rows, int32_t start, int32_t stop):
        check_indices(rows, self.data.count)
        if not (0 < rows.shape[0] <= FT_GROUP and 0 <= start <= stop <= self.data.count):
            raise ValueError("the rows or the range do not fit")
        cdef uint32_t[::1] scratch = aligned_zeros((FT_GROUP * FT_PLANES * self.data.words,), np.uint32)
        values = np.empty((stop - start, FT_GROUP), np.float32)
        cdef float *out = <float *>address(values)
        with nogil:
            ft_r2(&self.data, &rows[0], rows.shape[0], &self.data, start, stop, &scratch[0], out)
        return values[:, :rows.shape[0]]

    def ld_scores(self, const int64_t[::1] rows, Genotypes other not None, Weights weights not None,
                  const int64_t[::1] first, const int64_t[::1] last):
        check_indices(rows, self.data.count)
        cdef Py_ssize_t count = rows.shape[0], groups = (count + FT_GROUP - 1) // FT_GROUP, group, at
        cdef Py_ssize_t annotations = weights.data.annotations
        if not count == first.shape[0] == last.shape[0] or weights.count != other.data.count:
            raise ValueError("the lengths differ")
        if not self.data.samples == other.data.samples > 2:
            raise ValueError("both sides need the same people, and three or more")
        cdef uint32_t[::1] scratch = aligned_zeros((FT_GROUP * FT_PLANES * self.data.words,), np.uint32)
        sums = aligned_zeros((groups, annotations, FT_GROUP), np.float32)
        cdef float *out = <float *>address(sums)
        with nogil:
            for group in range(groups):
                at = group * FT_GROUP
                ft_add_ld_scores(&self.data, &rows[at], min(<Py_ssize_t>FT_GROUP, count - at), &other.data,
                                 &first[at], &last[at], &weights.data, &scratch[0], out + at * annotations)
        by_annotation = sums.transpose(1, 0, 2)
        return by_annotation.reshape(annotations, groups * FT_GROUP)[:, :count]
