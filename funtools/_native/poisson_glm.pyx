# distutils: sources = csrc/poisson_glm.c
"""A log-link Poisson regression per bin."""

from libc.stdint cimport int32_t, int64_t

import numpy as np

cdef extern from "poisson_glm.h" nogil:
    bint ft_remove_covariates(const float *counts, int32_t people, int64_t bins, const double *design, int32_t terms,
                              bint round, float *out)


def remove_covariates(const float[:, ::1] counts, const double[:, ::1] design, bint rounded):
    if not 0 < design.shape[1] <= design.shape[0] == counts.shape[0] < 2**15:
        raise ValueError("the design does not fit the counts")
    corrected = np.empty((counts.shape[0], counts.shape[1]), np.float32)
    cdef float[:, ::1] out = corrected
    cdef bint done
    with nogil:
        done = ft_remove_covariates(
            &counts[0, 0], counts.shape[0], counts.shape[1], &design[0, 0], design.shape[1], rounded, &out[0, 0])
    if not done:
        raise MemoryError
    return corrected
