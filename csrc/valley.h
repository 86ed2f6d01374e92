#ifndef FT_VALLEY_H
#define FT_VALLEY_H

#include <stdint.h>

enum { FT_VALLEY_NEAR = 4, FT_VALLEY_FAR = 20 };

/* Scores `count` bins. `signal` has FT_VALLEY_FAR more on each side; NaN counts as 0, and only
 * signal[first] to signal[last - 1] lie on the chromosome. */
void ft_valley(const float *signal, int64_t first, int64_t last, int64_t count, float *scores);

#endif
