#include "poisson_glm.h"

#include <math.h>

/* Newton's method doubles the correct digits, so after a step this small the error is near 1e-12. */
#define LAST_STEP 1e-6
/* Longer steps, in log counts, can overshoot. */
#define LONGEST_STEP 2.0
enum { MOST_STEPS = 200 };

#define FT_KERNEL "poisson_glm_kernel.h"
#include "simd_each.h"

int ft_remove_covariates(const float *counts, int32_t people, int64_t bins, const double *design, int32_t terms,
                         int round, float *out)
{
    return FT_PICK(remove_covariates)(counts, people, bins, design, terms, round, out);
}
