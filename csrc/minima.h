/* Sums of pairwise minima, for the generalised Jaccard index. */
#ifndef FT_MINIMA_H
#define FT_MINIMA_H

#include <stdint.h>

enum { FT_MINIMA_OK, FT_MINIMA_MEMORY, FT_MINIMA_VALUE };

/* Adds the sum over c of weights[c] * min(values[i][c], values[j][c]) to sums[i][j], for j <= i.
 * NaN counts as 0; a negative or infinite value is refused. */
int ft_pair_minima(const float *values, int64_t rows, int64_t columns, const float *weights, double *sums);

#endif
