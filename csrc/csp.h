/* The partition model of cell-type-specificity patterns.
 *
 * A row holds one state per epigenome. Log-likelihoods are fixed-point integers, `scale` to the nat, so that
 * sums are exact and equal under every instruction set. */
#ifndef FT_CSP_H
#define FT_CSP_H

#include <stdint.h>

enum {
    FT_CSP_EPIGENOMES = 4096, /* the limits */
    FT_CSP_GROUPS = 16,
    FT_CSP_PATTERNS = 512,
    FT_CSP_TILE = 64,         /* patterns are padded to a multiple of this */
    FT_CSP_STRIDE = 32,       /* and each state's terms to a multiple of this */
    FT_CSP_CLOSED = -(1 << 30) /* the weight of a pattern that no row may take */
};

typedef struct {
    const uint8_t *states; /* `count` x `epigenomes` */
    int64_t count;
    int epigenomes;
} ft_rows;

typedef struct {
    const int32_t *states; /* [s * stride + n]: log G(n + a_s) - log G(a_s) */
    const int32_t *sizes;  /* [m]: log G(5) - log G(m + 5) */
    int stride;
    double scale;
} ft_terms;

/* Each pattern is a lane. A 32-bit word holds a counter of `bits` bits for each of several groups, so one
 * addition counts an epigenome in all of them. The largest group has no counter: it takes what is left. */
typedef struct {
    const int32_t *members;  /* (epigenomes + 1) x words x lanes: 1 in the group's counter; then their sum */
    const int32_t *constant; /* per lane: the terms of its group sizes */
    const int32_t *rooms;    /* per counter: its largest group in any lane */
    int lanes, words, counters, bits;
} ft_patterns;

/* Adds each row's count of each state, times its weight, to `counts`. */
void ft_csp_count(ft_rows rows, const int64_t *weights, int64_t *counts);

/* Equation (2): rows x lanes. */
void ft_csp_score(ft_rows rows, const ft_terms *terms, const ft_patterns *patterns, int32_t *scores);

/* Gives each row the first pattern with the best score + `priors`, and that pattern's score. With `draws`
 * (uniform numbers) it samples instead, with odds exp((score + prior) x the row's `coldness` / scale). */
void ft_csp_choose(ft_rows rows, const ft_terms *terms, const ft_patterns *patterns, const int32_t *priors,
                   const float *coldness, const float *draws, int32_t *chosen, int32_t *scores);

/* One sweep over a pattern's epigenomes. Each moves to the group with the best change in (4) plus `noise`
 * (epigenomes x group_count), given the `count` rows in `members`. Returns the moves, or -1 without memory. */
int ft_csp_regroup(ft_rows rows, const int64_t *weights, const int64_t *members, int64_t count,
                   const ft_terms *terms, const double *noise, int group_count, uint8_t *groups);

/* rows x states x clusters, which the caller has zeroed. `masks` has each cluster's epigenomes as bits. */
void ft_csp_z_scores(ft_rows rows, int states, const uint64_t *masks, int clusters, float *z);

#endif
