#include "valley.h"

#include <math.h>

enum { TILE = 1024, PADDED = TILE + 2 * FT_VALLEY_FAR, SLACK = 32 };

/* A bin at exactly 90% is no valley, however the track's unit rounds in float32. */
static const float DEPTH = 0.9f, TIE = 4e-7f;

#define FT_KERNEL "valley_kernel.h"
#include "simd_each.h"

void ft_valley(const float *signal, int64_t first, int64_t last, int64_t count, float *scores)
{
    FT_PICK(valley)(signal, first, last, count, scores);
}
