# distutils: sources = csrc/posterior.c
"""Class posteriors from fixed densities, and the variational step."""

from libc.math cimport lgamma
from libc.stdint cimport int32_t, int64_t
from libc.stdlib cimport free, malloc

import numpy as np

from funtools.arrays import aligned_zeros

cdef extern from "posterior.h" nogil:
    enum: FT_POSTERIOR_STEP, FT_POSTERIOR_CLASSES, FT_LOOKUP_NODES
    ctypedef struct ft_evidence:
        const float *places
        const float *table
        int32_t cells
    ctypedef struct ft_posterior_options:
        int32_t classes, outputs
        const float *log_prior
        const float *members
        float rounding
    void ft_lookup(const float *table, float scale, const float *values, int64_t count, float *out)
    void ft_posteriors(const ft_evidence *evidence, int32_t annotations, int64_t count,
                       ft_posterior_options options, float *out, double *log_total)
    double ft_digamma(double x)
    void ft_fit_proportions(const float *likelihood, int32_t classes, int64_t count, const double *alpha,
                            double tolerance, int32_t most_rounds, double *a)


cdef Py_ssize_t padded(Py_ssize_t classes):
    return (classes + FT_POSTERIOR_STEP - 1) // FT_POSTERIOR_STEP * FT_POSTERIOR_STEP


def lookup_nodes():
    return (np.arange(FT_LOOKUP_NODES + 1, dtype=np.uint32) << 16).view(np.float32)


def lookup(const float[::1] table, float scale, const float[::1] values, float[::1] out):
    if table.shape[0] != FT_LOOKUP_NODES + 1 or out.shape[0] != values.shape[0]:
        raise ValueError("need an entry per node, and room for each value")
    with nogil:
        ft_lookup(&table[0], scale, &values[0], values.shape[0], &out[0])


def evidence_table(log_density):
    cells, classes = log_density.shape
    table = aligned_zeros((cells + 1, 2, padded(classes)), np.float32)
    table[:cells, 0, :classes] = log_density
    table[:cells - 1, 1, :classes] = np.diff(log_density, axis=0)
    return table


def posteriors(const float[:, ::1] places, list tables, const float[::1] log_prior, const float[:, ::1] members,
               float rounding=0, bint with_total=False):
    cdef Py_ssize_t index, classes = log_prior.shape[0]
    if len(tables) != places.shape[0] or members.shape[1] != classes or not 0 < classes <= FT_POSTERIOR_CLASSES:
        raise ValueError("need a table per annotation, and a member weight per class")
    result = np.empty((members.shape[0], places.shape[1]), np.float32)
    cdef float[:, ::1] out = result
    cdef const float[:, :, ::1] table
    cdef double log_total = 0
    cdef ft_posterior_options options = ft_posterior_options(
        classes, members.shape[0], &log_prior[0], &members[0, 0], rounding
    )
    cdef ft_evidence *evidence = <ft_evidence *>malloc((len(tables) + 1) * sizeof(ft_evidence))
    if not evidence:
        raise MemoryError
    try:
        for index in range(len(tables)):
            table = tables[index]
            if table.shape[0] < 2 or table.shape[1] != 2 or table.shape[2] != padded(classes):
                raise ValueError("a table does not fit the classes")
            evidence[index] = ft_evidence(&places[index, 0], &table[0, 0, 0], table.shape[0] - 1)
        with nogil:
            ft_posteriors(evidence, places.shape[0], places.shape[1], options, &out[0, 0],
                          &log_total if with_total else NULL)
    finally:
        free(evidence)
    return result, log_total


def fit_proportions(const float[:, ::1] likelihood, const double[::1] alpha, start, double tolerance, int most_rounds):
    result = np.array(start, np.float64)
    cdef double[::1] a = result
    if not likelihood.shape[0] == alpha.shape[0] == a.shape[0] <= FT_POSTERIOR_CLASSES:
        raise ValueError("need a likelihood, an alpha and a start per class")
    with nogil:
        ft_fit_proportions(&likelihood[0, 0], a.shape[0], likelihood.shape[1], &alpha[0], tolerance, most_rounds, &a[0])
    return result


def dirichlet_terms(const double[:, :] a, const double[:] alpha):
    if a.shape[1] != alpha.shape[0]:
        raise ValueError("need an alpha per class")
    expected_logs = np.empty((a.shape[0], a.shape[1]))
    cdef double[:, ::1] out = expected_logs
    cdef double divergence = 0, total, prior_total, shift
    cdef Py_ssize_t row, k
    for row in range(a.shape[0]):
        total = prior_total = 0
        for k in range(a.shape[1]):
            total += a[row, k]
            prior_total += alpha[k]
        shift = ft_digamma(total)
        divergence += lgamma(total) - lgamma(prior_total)
        for k in range(a.shape[1]):
            out[row, k] = ft_digamma(a[row, k]) - shift
            divergence += lgamma(alpha[k]) - lgamma(a[row, k]) + (a[row, k] - alpha[k]) * out[row, k]
    return expected_logs, divergence
