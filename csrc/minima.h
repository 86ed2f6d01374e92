/* Sums of pairwise minima, for the generalised Jaccard index. */
#ifndef FT_MINIMA_H
#define FT_MINIMA_H

#include <stdint.h>

enum { FT_MINIMA_OK, FT_MINIMA_MEMORY, FT_MINIMA_VALUE };

/* Adds the sum over c of weights[c] * min(values[i][c], values[j][c]) to sums[i][j], for j <= i.
 * NaN counts as 0; a negative or infinite value is refused. */
int ft_pair_minima(const float *values, int64_t rows, int64_t columns, const float *weights, double *sums);

/* The same for tracks of 0 and 1, exactly. Each of the sorted `events` is position << 16 | track, where that track
 * turns on or off. sums[i][j] + sums[j][i] gains the bases that two tracks share, and sums[i][i] a track's own.
 * `on` is zeroed scratch, one for each track. */
void ft_shared_bases(const int64_t *events, int64_t count, int64_t tracks, int64_t *on, int64_t *sums);

#endif
