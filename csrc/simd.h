/* Run-time choice of instruction set. See simd_each.h for how a kernel is compiled for each. */
#ifndef FT_SIMD_H
#define FT_SIMD_H

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum { FT_BASELINE, FT_AVX2, FT_AVX512 };

#define FT_JOIN_(a, b) a##_##b
#define FT_JOIN(a, b) FT_JOIN_(a, b)

#ifdef __x86_64__
#include <immintrin.h>

/* The widest set that the CPU has. FUNTOOLS_SIMD=baseline or avx2 lowers it. */
static inline int ft_simd_level(void)
{
    const char *cap = getenv("FUNTOOLS_SIMD");
    if ((cap && !strcmp(cap, "baseline")) || !__builtin_cpu_supports("avx2") ||
        !__builtin_cpu_supports("fma") || !__builtin_cpu_supports("bmi2"))
        return FT_BASELINE;
    if ((cap && !strcmp(cap, "avx2")) || !__builtin_cpu_supports("avx512bw") ||
        !__builtin_cpu_supports("avx512dq") || !__builtin_cpu_supports("avx512vl"))
        return FT_AVX2;
    return FT_AVX512;
}

#define FT_PICK(name) \
    (ft_simd_level() == FT_AVX512 ? name##_avx512 : ft_simd_level() == FT_AVX2 ? name##_avx2 : name##_baseline)
#else
static inline int ft_simd_level(void) { return FT_BASELINE; }
#define FT_PICK(name) name##_baseline
#endif

#endif
