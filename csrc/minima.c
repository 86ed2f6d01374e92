#include "minima.h"

#include <math.h>
#include <stdlib.h>

/* A tile's sums stay in float32. Rows are spaced so that they fall in different cache sets. */
enum { TILE = 1024, STRIDE = TILE + 16, GROUP = 4 };

#define FT_KERNEL "minima_kernel.h"
#include "simd_each.h"

int ft_pair_minima(const float *values, int64_t rows, int64_t columns, const float *weights, double *sums)
{
    size_t bytes = (size_t)(rows + GROUP) * STRIDE * sizeof(float);
    float *tile = aligned_alloc(64, bytes);
    if (!tile)
        return FT_MINIMA_MEMORY;
    memset(tile, 0, bytes);
    int status = FT_PICK(pair_minima)(values, rows, columns, weights, tile, sums);
    free(tile);
    return status;
}

void ft_shared_bases(const int64_t *events, int64_t count, int64_t tracks, int64_t *on, int64_t *sums)
{
    FT_PICK(shared_bases)(events, count, tracks, on, sums);
}
