/* Weighted kernel density estimates on a grid, one per class, and the class weights that they imply.
 *
 * A value's place on its grid is a real number: 2.25 is a quarter of the way from cell 2 to cell 3, and
 * NaN is a missing value. Rows of per-class numbers are `stride` long, a multiple of FT_CLASS_STEP. */
#ifndef FT_KDE_H
#define FT_KDE_H

#include <stdint.h>

enum { FT_CLASS_STEP = 8, FT_MAX_CLASSES = 64 };

typedef struct {
    int32_t cells;
    int32_t points;       /* the first so many cells are point masses, which are not smoothed */
    double bandwidth;     /* in cells: the fixed one if `prior` is 0, else the least that a class may have */
    /* The weight of each class's prior, in rows. With a prior, a row counts in its nearest cell and is left
     * out of its own density. With none, the estimate is the paper's: a row is shared between two cells. */
    double prior;
} ft_kde_options;

/* An estimate has FT_KDE_EXTRA rows more than its grid has cells. */
enum {
    FT_KDE_PAD,   /* zeros, so that the last cell has a neighbour */
    FT_KDE_TOTAL, /* the density of a cell is its row over this one */
    FT_KDE_SELF,  /* a row's part in its own cell, per unit of weight: in a smoothed cell, */
    FT_KDE_POINT, /* and in a point mass */
    FT_KDE_EXTRA
};

typedef struct {
    const float *places;
    double *estimate;
    ft_kde_options options;
} ft_kde_annotation;

/* Fills each annotation's estimate. Returns 0, or -1 without memory. */
int ft_kde_estimate(const ft_kde_annotation *annotations, int32_t count, const float *weights, int64_t rows,
                    int32_t classes, int32_t stride);

/* Replaces the weights of rows `first` to `last` by prior x density, normalised, and sums them in `counts`.
 * Returns the sum of the log normalisers. */
double ft_kde_reweigh(const ft_kde_annotation *annotations, int32_t count, const double *prior, int32_t stride,
                      int64_t first, int64_t last, float *weights, double *counts);

#endif
