/* Compiles the file named by FT_KERNEL once per instruction set:
 *
 *     #define FT_KERNEL "scale_kernel.h"     // holds: FT_FUNCTION void FT_NAME(scale)(...) { ... }
 *     #include "simd_each.h"
 *     void ft_scale(...) { FT_PICK(scale)(...); }
 *
 * The kernel sees FT_BYTES (the vector width) and the types and helpers of simd_vector.h. */
#include "simd.h"

#define FT_NAME(name) FT_JOIN(name, FT_ISA)
#define FT_FUNCTION static FT_TARGET
#define FT_INLINE static inline __attribute__((always_inline)) FT_TARGET

#define FT_ISA baseline
#define FT_BYTES 16
#define FT_TARGET
#include "simd_vector.h"
#include FT_KERNEL
#undef FT_ISA
#undef FT_BYTES
#undef FT_TARGET

#ifdef __x86_64__
#define FT_ISA avx2
#define FT_BYTES 32
#define FT_TARGET __attribute__((target("avx2,fma,bmi,bmi2,popcnt")))
#include "simd_vector.h"
#include FT_KERNEL
#undef FT_ISA
#undef FT_BYTES
#undef FT_TARGET

#define FT_ISA avx512
#define FT_BYTES 64
#define FT_TARGET __attribute__((target("avx512f,avx512bw,avx512dq,avx512vl,avx2,fma,bmi,bmi2,popcnt")))
#include "simd_vector.h"
#include FT_KERNEL
#undef FT_ISA
#undef FT_BYTES
#undef FT_TARGET
#endif

#undef FT_KERNEL
