#include "grams.h"

#define FT_KERNEL "grams_kernel.h"
#include "simd_each.h"

void ft_add_grams(const ft_grams *job) { FT_PICK(add_grams)(job); }
