#include "csp_traits.h"

#include <math.h>

/* SplitMix64 (Steele, Lea and Flood 2014). */
static inline uint64_t next_random(uint64_t *state)
{
    uint64_t bits = *state += 0x9E3779B97F4A7C15ULL;
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9ULL;
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EBULL;
    return bits ^ bits >> 31;
}

#define FT_KERNEL "csp_traits_kernel.h"
#include "simd_each.h"

void ft_csp_permute(const ft_csp_strata *strata, int64_t permutations, uint64_t seed, int64_t *at_least,
                    int64_t *at_most)
{
    FT_PICK(permute)(strata, permutations, seed, at_least, at_most);
}

void ft_csp_select(const ft_csp_trait *trait, const double *temperatures, int sweeps, uint64_t seed,
                   int32_t *patterns, uint8_t *enriched)
{
    FT_PICK(select)(trait, temperatures, sweeps, seed, patterns, enriched);
}
