# distutils: sources = csrc/csp_traits.c
"""A trait's variants against the patterns: the permutation test, and the two-group model."""

from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t, uint64_t

import numpy as np

cdef extern from "csp_traits.h" nogil:
    enum: FT_CSP_PATTERNS, FT_CSP_TILE
    ctypedef struct ft_csp_strata:
        const uint16_t *null_profiles
        const uint16_t *own_profiles
        int32_t *pool
        const int64_t *sizes
        const int64_t *own
        int strata, lanes
    ctypedef struct ft_csp_trait:
        const float *log_likelihoods
        const float *log_shares
        int64_t variants
        int patterns, lanes
        double b
    void ft_csp_permute(const ft_csp_strata *strata, int64_t permutations, uint64_t seed, int64_t *at_least,
                        int64_t *at_most)
    void ft_csp_select(const ft_csp_trait *trait, const double *temperatures, int sweeps, uint64_t seed,
                       int32_t *patterns, uint8_t *enriched)

TILE = FT_CSP_TILE


def permute(const uint16_t[:, ::1] null_profiles, const uint16_t[:, ::1] own_profiles, pool,
            const int64_t[::1] sizes, const int64_t[::1] own, int64_t permutations, uint64_t seed):
    cdef int lanes = own_profiles.shape[1]
    if null_profiles.shape[1] != lanes or lanes % FT_CSP_TILE or lanes > FT_CSP_PATTERNS:
        raise ValueError("the profiles need the same whole number of tiles")
    if (
        own.shape[0] != sizes.shape[0]
        or np.sum(sizes) != len(pool)
        or np.min(own) < 1
        or np.greater(own, sizes).any()
        or not -own_profiles.shape[0] <= pool.min() <= pool.max() < null_profiles.shape[0]
    ):
        raise ValueError("the strata do not suit the pool")
    cdef int32_t[::1] entries = pool.astype(np.int32)
    cdef int64_t[:, ::1] tails = np.zeros((2, lanes), np.int64)
    cdef ft_csp_strata strata = ft_csp_strata(
        &null_profiles[0, 0], &own_profiles[0, 0], &entries[0], &sizes[0], &own[0], sizes.shape[0], lanes
    )
    with nogil:
        ft_csp_permute(&strata, permutations, seed, &tails[0, 0], &tails[1, 0])
    return np.asarray(tails)


def select(log_likelihoods, log_shares, double b, const double[::1] temperatures, uint64_t seed, patterns, enriched):
    variants, count = log_likelihoods.shape
    if not count == len(log_shares) <= FT_CSP_PATTERNS or not variants == len(patterns) == len(enriched):
        raise ValueError("need a share per pattern, and a pattern and a group per variant")
    if not 0 <= patterns.min() <= patterns.max() < count:
        raise IndexError("no such pattern")
    lanes = count + -count % TILE
    padded, shares = np.full((variants, lanes), -1e30, np.float32), np.zeros(lanes, np.float32)
    padded[:, :count], shares[:count] = log_likelihoods - log_likelihoods.max(1, keepdims=True), log_shares
    patterns, enriched = patterns.astype(np.int32), enriched.astype(bool)
    cdef float[:, ::1] likelihood_view = padded
    cdef float[::1] share_view = shares
    cdef int32_t[::1] pattern_view = patterns
    cdef uint8_t[::1] group_view = enriched.view(np.uint8)
    cdef ft_csp_trait trait = ft_csp_trait(&likelihood_view[0, 0], &share_view[0], variants, count, lanes, b)
    with nogil:
        ft_csp_select(&trait, &temperatures[0], temperatures.shape[0], seed, &pattern_view[0], &group_view[0])
    return patterns, enriched
