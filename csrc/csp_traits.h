/* A trait's variants against the patterns: the permutation test, and the two-group model. */
#ifndef FT_CSP_TRAITS_H
#define FT_CSP_TRAITS_H

#include <stdint.h>

#include "csp.h"

/* Stratum s is `sizes[s]` consecutive entries of `pool`, of which the first `own[s]` are the trait's clusters.
 * An entry i is row i of `null_profiles`, and ~i row i of `own_profiles`. Rows have `lanes` values. */
typedef struct {
    const uint16_t *null_profiles, *own_profiles;
    int32_t *pool;
    const int64_t *sizes, *own;
    int strata, lanes;
} ft_csp_strata;

/* Shuffles the labels within strata, and counts per lane how often the trait's sum is at least, and at most,
 * what it was at first. Reorders `pool`. */
void ft_csp_permute(const ft_csp_strata *strata, int64_t permutations, uint64_t seed, int64_t *at_least,
                    int64_t *at_most);

typedef struct {
    const float *log_likelihoods; /* variants x lanes; far below 0 past the patterns */
    const float *log_shares;
    int64_t variants;
    int patterns, lanes;
    double b;
} ft_csp_trait;

/* Updates each variant's pattern and group under equation (5): a sweep of sampling at each temperature, then
 * sweeps of maximising until none moves. */
void ft_csp_select(const ft_csp_trait *trait, const double *temperatures, int sweeps, uint64_t seed,
                   int32_t *patterns, uint8_t *enriched);

#endif
