/* Vectors of the current instruction set. Included by simd_each.h, once for each. */
#define FT_FLOATS (FT_BYTES / 4)
#define FT_DOUBLES (FT_BYTES / 8)
#define vfloat FT_NAME(vfloat)
#define vdouble FT_NAME(vdouble)
#define vint FT_NAME(vint)
#define vlong FT_NAME(vlong)
#define vsplat FT_NAME(vsplat)
#define vselect FT_NAME(vselect)
#define vmax FT_NAME(vmax)
#define vmin FT_NAME(vmin)
#define vsum FT_NAME(vsum)
#define vexp FT_NAME(vexp)

/* They need no alignment, so `*(vfloat *)pointer` loads or stores anywhere. */
typedef float vfloat __attribute__((vector_size(FT_BYTES), aligned(4), may_alias));
typedef double vdouble __attribute__((vector_size(FT_BYTES), aligned(8), may_alias));
typedef int32_t vint __attribute__((vector_size(FT_BYTES), aligned(4), may_alias));
typedef int64_t vlong __attribute__((vector_size(FT_BYTES), aligned(8), may_alias));

FT_INLINE vfloat vsplat(float value) { return value - (vfloat){0}; }

FT_INLINE vfloat vselect(vint mask, vfloat yes, vfloat no)
{
    return (vfloat)((mask & (vint)yes) | (~mask & (vint)no));
}

/* Both give `b` where either is NaN. */
#if FT_BYTES == 64
FT_INLINE vfloat vmax(vfloat a, vfloat b) { return _mm512_max_ps(a, b); }
FT_INLINE vfloat vmin(vfloat a, vfloat b) { return _mm512_min_ps(a, b); }
#elif FT_BYTES == 32
FT_INLINE vfloat vmax(vfloat a, vfloat b) { return _mm256_max_ps(a, b); }
FT_INLINE vfloat vmin(vfloat a, vfloat b) { return _mm256_min_ps(a, b); }
#else
FT_INLINE vfloat vmax(vfloat a, vfloat b) { return vselect(a > b, a, b); }
FT_INLINE vfloat vmin(vfloat a, vfloat b) { return vselect(a < b, a, b); }
#endif

FT_INLINE float vsum(vfloat v)
{
    typedef float quad __attribute__((vector_size(16)));
    union { vfloat whole; quad parts[FT_BYTES / 16]; } split = {v};
    quad sum = split.parts[0];
    for (int part = 1; part < FT_BYTES / 16; part++)
        sum += split.parts[part];
    return (sum[0] + sum[2]) + (sum[1] + sum[3]);
}

/* exp(x) for x <= 88, to about 2e-7 relative. Exactly 0 below -80, so that it makes no denormals. */
FT_INLINE vfloat vexp(vfloat x)
{
    const float rounder = 12582912.0f; /* 1.5 * 2^23: adding it leaves the nearest integer in the low bits */
    vfloat clipped = vmax(x, vsplat(-80.0f));
    vfloat shifted = clipped * 1.44269504f + rounder;
    vfloat twos = shifted - rounder;
    vfloat r = clipped - twos * 0.693359375f + twos * 2.12194440e-4f;
    vfloat series = r * (1.0f / 720) + 1.0f / 120;
    series = ((((series * r + 1.0f / 24) * r + 1.0f / 6) * r + 0.5f) * r + 1.0f) * r + 1.0f;
    vfloat power = (vfloat)((((vint)shifted + 127) & 255) << 23);
    return (vfloat)((x >= -80.0f) & (vint)(series * power));
}
