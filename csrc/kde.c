#include "kde.h"

#include <math.h>
#include <stdlib.h>

static const double ROOT_TWO_PI = 2.5066282746310002;
static const double BANDWIDTH_FACTOR = 0.8;
/* Four floored densities still multiply within a double's range. */
static const double DENSITY_FLOOR = 1e-60;

#define FT_KERNEL "kde_kernel.h"
#include "simd_each.h"

typedef struct {
    double weight, mean, variance;
} moments;

/* Of the smoothed cells. `shared` adds one row's worth, so that a class with little weight stays wide. */
static moments moments_of(const double *histogram, int32_t first, int32_t cells, moments shared)
{
    double weight = 0, sum = 1e-3 * shared.mean, squares = shared.variance;
    for (int32_t cell = first; cell < cells; cell++) {
        weight += histogram[cell];
        sum += histogram[cell] * cell;
    }
    double mean = sum / (weight + 1e-3);
    for (int32_t cell = first; cell < cells; cell++)
        squares += histogram[cell] * (cell - mean) * (cell - mean);
    return (moments){weight, mean, squares / (weight + 1)};
}

/* Adds `mass` times a normal density. Successive ratios of a Gaussian are geometric, which saves the exps. */
static void add_normal(double *out, int32_t first, int32_t last, double mean, double spread, double mass)
{
    int32_t centre = (int32_t)fmin(fmax(round(mean), first), last - 1);
    double precision = 1 / (spread * spread), offset = centre - mean, step = exp(-precision);
    double peak = mass / (spread * ROOT_TWO_PI) * exp(-0.5 * offset * offset * precision);
    out[centre] += peak;
    for (int way = -1; way <= 1; way += 2) {
        double value = peak, ratio = exp(-(way * offset + 0.5) * precision);
        for (int32_t cell = centre + way; cell >= first && cell < last && value > 1e-200; cell += way) {
            out[cell] += value *= ratio;
            ratio *= step;
        }
    }
}

/* Turns the histograms in `estimate` into densities. */
static int smooth_classes(double *estimate, ft_kde_options options, int32_t classes, int32_t stride)
{
    const int32_t cells = options.cells, points = options.points;
    double *pooled = calloc(5 * (size_t)cells + 1, sizeof(double));
    if (!pooled)
        return -1;
    double *histogram = pooled + cells, *smooth = histogram + cells, *kernel = smooth + cells;
    double *extra = estimate + (size_t)cells * stride, all = 0;

    for (int32_t cell = 0; cell < cells; all += pooled[cell++])
        for (int32_t k = 0; k < classes; k++)
            pooled[cell] += estimate[cell * stride + k];
    const moments shared = moments_of(pooled, points, cells, (moments){0});

    for (int32_t k = 0; k < classes; k++) {
        double total = options.prior;
        for (int32_t cell = 0; cell < cells; cell++) {
            total += histogram[cell] = estimate[cell * stride + k];
            smooth[cell] = cell < points ? histogram[cell] + options.prior * pooled[cell] / all : 0;
        }
        if (points < cells) {
            double bandwidth = options.bandwidth, reach = 30;
            if (options.prior > 0) {
                moments own = moments_of(histogram, points, cells, shared);
                double spread = fmax(sqrt(own.variance), bandwidth);
                bandwidth = fmax(bandwidth, BANDWIDTH_FACTOR * spread * pow(own.weight + 1, -0.2));
                reach = 6; /* further out, the prior is the larger */
                add_normal(smooth, points, cells, own.mean, spread, options.prior * shared.weight / all);
            }
            int32_t radius = (int32_t)fmin(ceil(reach * bandwidth), cells - 1);
            memset(kernel, 0, (2 * (size_t)radius + 1) * sizeof(double));
            add_normal(kernel, 0, 2 * radius + 1, radius, bandwidth, 1);
            FT_PICK(convolve)(histogram + points, cells - points, kernel + radius, radius, smooth + points);
            extra[FT_KDE_SELF * stride + k] = kernel[radius];
        }
        extra[FT_KDE_POINT * stride + k] = 1;
        for (int32_t cell = 0; cell < cells; cell++)
            estimate[cell * stride + k] = smooth[cell];
        extra[FT_KDE_TOTAL * stride + k] = fmax(total, 1e-30);
    }
    for (int32_t k = classes; k < stride; k++)
        extra[FT_KDE_TOTAL * stride + k] = 1;
    free(pooled);
    return 0;
}

int ft_kde_estimate(const ft_kde_annotation *annotations, int32_t count, const float *weights, int64_t rows,
                    int32_t classes, int32_t stride)
{
    for (const ft_kde_annotation *each = annotations; each < annotations + count; each++)
        memset(each->estimate, 0, (size_t)(each->options.cells + FT_KDE_EXTRA) * stride * sizeof(double));
    FT_PICK(bin_weights)(annotations, count, weights, rows, stride);
    for (const ft_kde_annotation *each = annotations; each < annotations + count; each++)
        if (smooth_classes(each->estimate, each->options, classes, stride))
            return -1;
    return 0;
}

double ft_kde_reweigh(const ft_kde_annotation *annotations, int32_t count, const double *prior, int32_t stride,
                      int64_t first, int64_t last, float *weights, double *counts)
{
    return FT_PICK(reweigh)(annotations, count, prior, stride, first, last, weights, counts);
}
