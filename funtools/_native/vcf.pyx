# distutils: sources = csrc/vcf.c
"""The genotypes of VCF lines."""

import numpy as np

from libc.stdint cimport int32_t, int64_t, uint8_t

cdef extern from "vcf.h" nogil:
    int32_t ft_pack_genotypes(const char *text, const char *end, int32_t people, int32_t allele, uint8_t *packed)


def pack_genotypes(bytes text, const int64_t[::1] starts, const int64_t[::1] alleles, int32_t people):
    offsets = np.asarray(starts)
    if not text.endswith(b"\n") or alleles.shape[0] != starts.shape[0] or people < 1:
        raise ValueError("need whole lines, and an allele for each")
    if ((offsets < 0) | (offsets >= len(text))).any():
        raise ValueError("a line starts outside the text")
    packed = np.empty((starts.shape[0], (people + 3) // 4), np.uint8)
    cdef uint8_t[:, ::1] out = packed
    cdef const char *first = text
    cdef const char *last = first + len(text) - 1
    cdef Py_ssize_t row = 0
    cdef int32_t fault = -1
    with nogil:
        for row in range(starts.shape[0]):
            fault = ft_pack_genotypes(first + starts[row], last, people, alleles[row], &out[row, 0])
            if fault >= 0:
                break
    return packed, (row, fault) if fault >= 0 else None
