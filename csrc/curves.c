#include "curves.h"

enum { AHEAD = 16 };

#define FT_KERNEL "curves_kernel.h"
#include "simd_each.h"

void ft_resampled_areas(const int64_t *ranked, int64_t size, const uint8_t *counts, double *areas)
{
    FT_PICK(resampled_areas)(ranked, size, counts, areas);
}
