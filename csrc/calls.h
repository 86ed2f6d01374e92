/* ChromHMM's matrices as text, bit-packed calls, and the Poisson threshold. */
#ifndef FT_CALLS_H
#define FT_CALLS_H

#include <stdint.h>

/* Parses `rows` lines of `width` tab-separated whole numbers from -1 to 32767 into `out` (width x rows).
 * `text` ends with a newline. Returns 0 if it holds anything else. */
int ft_parse_matrix(const char *text, int64_t size, int64_t rows, int32_t width, int16_t *out);

/* Sets `bit` in row t of `called` where calls[t] is 1, and of `missing` where it is above 1. */
void ft_set_bits(const uint8_t *calls, int64_t count, int32_t bit, int32_t words, uint64_t *called, uint64_t *missing);

/* The smallest k for which P(X <= k) > 1 - p, where X is Poisson with this mean. */
double ft_poisson_quantile(double mean, double p);

#endif
