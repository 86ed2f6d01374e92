#include "scan.h"

#include <math.h>
#include <stddef.h>
#include <string.h>

/* Far above the rounding of r^2 in single precision, so that the screen loses nothing. */
static const float SLACK = 1e-4f;
/* A missing person whom the covariates all but single out would magnify that rounding. */
static const float LEAST_PIVOT = 0.02f;
static const uint32_t LOW_BITS = 0x55555555u;

/* The calls of up to 16 people from `first` on. Those past the end read as no copies of A1. */
static inline uint32_t sixteen_calls(const uint8_t *row, int32_t first, int32_t people)
{
    const int32_t left = people - first;
    const uint8_t *bytes = row + first / 4;
    if (left >= 16)
        return bytes[0] | (uint32_t)bytes[1] << 8 | (uint32_t)bytes[2] << 16 | (uint32_t)bytes[3] << 24;
    uint32_t word = ~0u << 2 * left;
    for (int byte = 0; 4 * byte < left; byte++)
        word |= (uint32_t)bytes[byte] << 8 * byte;
    return word;
}

static inline uint32_t missing_bits(uint32_t calls) { return calls & ~(calls >> 1) & LOW_BITS; }

static void list_absent(const uint8_t *row, int32_t people, int32_t *absent)
{
    for (int32_t first = 0; first < people; first += 16)
        for (uint32_t bits = missing_bits(sixteen_calls(row, first, people)); bits; bits &= bits - 1)
            *absent++ = first + __builtin_ctz(bits) / 2;
}

#define FT_KERNEL "scan_kernel.h"
#include "simd_each.h"

int32_t ft_centre(const uint8_t *packed, int32_t count, int32_t people, double maf, int32_t most_missing,
                  ft_variant *variants, float *centred)
{
    return FT_PICK(centre)(packed, count, people, maf, most_missing, variants, centred);
}

void ft_screen_variants(const ft_screen *screen, const uint8_t *packed, const ft_variant *variants,
                        int32_t count, float *products, float *scratch, int32_t *absent, uint8_t *passed)
{
    FT_PICK(screen_variants)(screen, packed, variants, count, products, scratch, absent, passed);
}
