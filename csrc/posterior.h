/* Class posteriors from fixed densities, and the variational step for a tissue's class proportions. */
#ifndef FT_POSTERIOR_H
#define FT_POSTERIOR_H

#include <stdint.h>

enum { FT_POSTERIOR_STEP = 16, FT_POSTERIOR_CLASSES = 64, FT_LOOKUP_NODES = 1 << 16 };

/* A function of value x `scale`, tabulated at every float whose low 16 bits are zero, in the order of the
 * high 16, and linear between. `table` has FT_LOOKUP_NODES + 1 entries. NaN stays NaN. */
void ft_lookup(const float *table, float scale, const float *values, int64_t count, float *out);

typedef struct {
    const float *places; /* on the grid, as in kde.h */
    /* Per cell: the classes' log densities, then their rise to the next cell, each padded to a multiple of
     * FT_POSTERIOR_STEP. A last cell of zeros serves missing values. */
    const float *table;
    int32_t cells;
} ft_evidence;

typedef struct {
    int32_t classes, outputs;
    const float *log_prior;
    const float *members; /* outputs x classes: each output is this sum of posteriors */
    float rounding;       /* 1000 keeps three decimals, 0 all */
} ft_posterior_options;

/* `out` is outputs x count, NaN where every annotation is missing. Unless it is NULL, `log_total`
 * gains the log normalisers. */
void ft_posteriors(const ft_evidence *evidence, int32_t annotations, int64_t count, ft_posterior_options options,
                   float *out, double *log_total);

double ft_digamma(double x);

/* Iterates a = alpha + the summed posteriors under weights exp(digamma(a)), from the given `a`, until no
 * share moves by `tolerance`. `likelihood` is classes x count, and each of its columns sums to 1. */
void ft_fit_proportions(const float *likelihood, int32_t classes, int64_t count, const double *alpha,
                        double tolerance, int32_t most_rounds, double *a);

#endif
