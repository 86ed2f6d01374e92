/* Joining millions of SNP IDs, which are fixed-width and padded with zero bytes. */
#ifndef FT_KEYS_H
#define FT_KEYS_H

#include <stdint.h>

typedef struct {
    const char *bytes;
    int64_t count, width;
} ft_keys;

/* For each of `wanted`, the first row of `keys` that equals it, or -1. Both have one width. With `wanted` NULL,
 * the keys are looked up in themselves. Returns 0 if memory runs out. */
int ft_first_rows(const ft_keys *keys, const ft_keys *wanted, int64_t *rows);

/* chromosome << 32 | position for IDs such as chr1:1234 or X_1234_A_G, and 0 for others. X is 23 and Y 24. */
void ft_sites(const ft_keys *ids, int64_t *sites);

#endif
