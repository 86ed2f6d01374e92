# distutils: sources = csrc/scan.c
"""The single-precision screen of a genome-wide scan."""

import numpy as np

from libc.stdint cimport int32_t, uint8_t

cdef extern from "scan.h" nogil:
    enum: FT_SCAN_PAD
    ctypedef struct ft_variant:
        int32_t row, copies, missing
        float squares
    ctypedef struct ft_screen:
        const float *weights
        const float *least_r2
        int32_t people, responses, terms
    int32_t ft_centre(const uint8_t *packed, int32_t count, int32_t people, double maf, int32_t most_missing,
                      ft_variant *variants, float *centred)
    void ft_screen_variants(const ft_screen *screen, const uint8_t *packed, const ft_variant *variants,
                            int32_t count, float *products, float *scratch, int32_t *absent, uint8_t *passed)

PAD = FT_SCAN_PAD
VARIANT = np.dtype([("row", "i4"), ("copies", "i4"), ("missing", "i4"), ("squares", "f4")])


def centre(const uint8_t[:, ::1] packed, int32_t people, double maf, int32_t most_missing):
    if people < 1 or packed.shape[1] != (people + 3) // 4:
        raise ValueError("the rows do not hold so many people")
    variants = np.empty(packed.shape[0] + 1, VARIANT)
    centred = np.empty(packed.shape[0] * people + FT_SCAN_PAD, np.float32)
    cdef uint8_t[::1] facts = variants.view(np.uint8)
    cdef float[::1] calls = centred
    cdef Py_ssize_t kept
    with nogil:
        kept = ft_centre(&packed[0, 0], packed.shape[0], people, maf, most_missing, <ft_variant *>&facts[0],
                         &calls[0])
    return variants[:kept], centred[:kept * people].reshape(kept, people)


def screen(const uint8_t[:, ::1] packed, double maf, const float[:, ::1] weights, int32_t terms,
           const float[::1] least_r2, Py_ssize_t step):
    cdef ft_screen task = ft_screen(&weights[0, 0], &least_r2[0], weights.shape[0], weights.shape[1] - terms, terms)
    if terms < 0 or task.responses < 1 or task.responses % FT_SCAN_PAD or step < 1:
        raise ValueError("the responses need padding")
    variants, centred = centre(packed, task.people, maf, least_r2.shape[0] - 1)
    most = int(variants["missing"].max(initial=0))
    passed, products = np.empty(len(variants), np.uint8), np.empty((step, weights.shape[1]), np.float32)
    cdef uint8_t[::1] facts = variants.view(np.uint8), flags = passed
    cdef float[:, ::1] sums = products
    cdef float[::1] scratch = np.empty((most + 1) * (task.responses + most + 2), np.float32)
    cdef int32_t[::1] absent = np.empty(most + 1, np.int32)
    cdef Py_ssize_t start = 0, count
    matrix = np.asarray(weights)
    while start < flags.shape[0]:
        count = min(step, flags.shape[0] - start)
        np.matmul(centred[start:start + count], matrix, products[:count])
        with nogil:
            ft_screen_variants(&task, &packed[0, 0], <ft_variant *>&facts[0] + start, count, &sums[0, 0],
                               &scratch[0], &absent[0], &flags[start])
        start += count
    return len(variants), variants["row"][passed.view(bool)]
