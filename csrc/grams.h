/* The products of one design's columns under many sets of weights. */
#ifndef FT_GRAMS_H
#define FT_GRAMS_H

#include <stdint.h>

enum {
    FT_GRAM_ROWS = 128, /* rows whose weights stay in the first-level cache */
    FT_GRAM_PAIRS = 6,  /* pairs of columns, and ... */
    FT_GRAM_SETS = 64,  /* ... sets of weights, whose sums fill the registers */
};

typedef struct {
    const double *design;  /* columns x rows */
    const double *weights; /* sets x rows */
    int64_t columns, sets, rows;
    float *scratch; /* columns x FT_GRAM_ROWS */
    float *sums;    /* pairs x stride; pairs go by rows of the upper triangle */
    int64_t stride; /* the sets, rounded up to a multiple of FT_GRAM_SETS */
} ft_grams;

/* Adds the sum over rows of weight x column i x column k, for every set and each i <= k. */
void ft_add_grams(const ft_grams *job);

#endif
