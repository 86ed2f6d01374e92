#include "posterior.h"

#include <math.h>

enum { TILE = 64, GROUP = 8 };

#define FT_KERNEL "posterior_kernel.h"
#include "simd_each.h"

void ft_lookup(const float *table, float scale, const float *values, int64_t count, float *out)
{
    FT_PICK(lookup)(table, scale, values, count, out);
}

void ft_posteriors(const ft_evidence *evidence, int32_t annotations, int64_t count, ft_posterior_options options,
                   float *out, double *log_total)
{
    FT_PICK(posteriors)(evidence, annotations, count, options, out, log_total);
}

double ft_digamma(double x)
{
    double sum = 0;
    for (; x < 12 && x > 0; x++)
        sum -= 1 / x;
    double r = 1 / (x * x);
    return sum + log(x) - 0.5 / x - r * (1.0 / 12 - r * (1.0 / 120 - r * (1.0 / 252 - r * (1.0 / 240 - r / 132))));
}

void ft_fit_proportions(const float *likelihood, int32_t classes, int64_t count, const double *alpha,
                        double tolerance, int32_t most_rounds, double *a)
{
    float prior[FT_POSTERIOR_CLASSES];
    double sums[FT_POSTERIOR_CLASSES], change = INFINITY;
    for (int32_t round = 0; round < most_rounds && change > tolerance * (double)count; round++) {
        for (int32_t k = 0; k < classes; k++)
            prior[k] = (float)fmax(exp(ft_digamma(a[k])) / (double)(count + 1), 1e-20);
        FT_PICK(sum_ratios)(likelihood, classes, count, prior, sums);
        change = 0;
        for (int32_t k = 0; k < classes; k++) {
            double next = alpha[k] + prior[k] * sums[k];
            change = fmax(change, fabs(next - a[k]));
            a[k] = next;
        }
    }
}
