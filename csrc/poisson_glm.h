/* A log-link Poisson regression per bin, with one design for all bins. */
#ifndef FT_POISSON_GLM_H
#define FT_POISSON_GLM_H

#include <stdint.h>

/* `counts` is people x bins, each at least 1, or NaN for missing. `design` is people x terms, with the intercept
 * first. Writes counts x exp(-x.beta), less the intercept, to `out`. Returns 0 if memory ran out. */
int ft_remove_covariates(const float *counts, int32_t people, int64_t bins, const double *design, int32_t terms,
                         int round, float *out);

#endif
