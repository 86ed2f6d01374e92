#include "genotypes.h"

#include <math.h>
#include <stddef.h>

/* Up to FT_GROUP SNPs side by side. Planes are FT_PLANES x words x FT_GROUP. */
typedef struct {
    const uint32_t *planes;
    float mean[FT_GROUP], scale[FT_GROUP];
    int32_t copies[FT_GROUP], missing[FT_GROUP];
    int any_missing;
} group;

static void gather(const ft_genotypes *own, const int64_t *rows, int count, uint32_t *scratch, group *out)
{
    const size_t size = (size_t)FT_PLANES * own->words;
    out->planes = scratch;
    out->any_missing = 0;
    for (int lane = 0; lane < FT_GROUP; lane++) {
        const int64_t row = rows[lane < count ? lane : 0];
        for (size_t word = 0; word < size; word++)
            scratch[word * FT_GROUP + lane] = own->planes[row * size + word];
        const ft_snp snp = own->snps[row];
        out->mean[lane] = snp.mean, out->scale[lane] = snp.scale;
        out->copies[lane] = snp.copies, out->missing[lane] = snp.missing;
        out->any_missing |= snp.missing;
    }
}

/* The even bits of a word. Their order changes, but alike for every SNP. */
static inline uint32_t even_bits(uint64_t word)
{
    word &= 0x5555555555555555u;
    return (uint32_t)(word | word >> 31);
}

#define FT_KERNEL "genotypes_kernel.h"
#include "simd_each.h"

/* The widest kernel counts bits with an instruction that the first AVX-512 processors lack. */
#ifdef __x86_64__
#define PICK(name) \
    (ft_simd_level() == FT_AVX512 && !__builtin_cpu_supports("avx512vpopcntdq") ? name##_avx2 : FT_PICK(name))
#else
#define PICK FT_PICK
#endif

void ft_select_samples(const uint8_t *packed, const int64_t *samples, int64_t count, uint8_t *out)
{
    for (int64_t first = 0; first < count; first += 4) {
        unsigned byte = 0;
        for (int i = 0; i < 4 && first + i < count; i++)
            byte |= (packed[samples[first + i] >> 2] >> 2 * (samples[first + i] & 3) & 3) << 2 * i;
        *out++ = (uint8_t)byte;
    }
}

void ft_encode(const uint8_t *packed, const ft_genotypes *out) { PICK(encode)(packed, out); }

void ft_sparse_weights(const float *dense, int32_t count, const ft_weights *out)
{
    int64_t used = 0, *starts = out->starts;
    for (int32_t panel = 0; panel < count; panel += FT_PANEL)
        for (int32_t annotation = 0; annotation < out->annotations; annotation++) {
            const float *values = dense + (size_t)annotation * count + panel;
            *starts++ = used;
            for (int32_t i = 0; i < FT_PANEL && panel + i < count; i++) {
                out->entries[used] = (ft_entry){values[i], i * FT_GROUP};
                used += values[i] != 0;
            }
        }
    *starts = used;
}

void ft_r2(const ft_genotypes *own, const int64_t *rows, int count, const ft_genotypes *other, int32_t start,
           int32_t stop, uint32_t *scratch, float *out)
{
    group lanes;
    gather(own, rows, count, scratch, &lanes);
    PICK(squared_correlations)(&lanes, other, start, stop, out);
}

void ft_add_ld_scores(const ft_genotypes *own, const int64_t *rows, int count, const ft_genotypes *other,
                      const int64_t *first, const int64_t *last, const ft_weights *weights, uint32_t *scratch,
                      float *sums)
{
    int32_t firsts[FT_GROUP] = {0}, lasts[FT_GROUP] = {0}, start = other->count, stop = 0;
    for (int lane = 0; lane < count; lane++) {
        const int64_t from = first[lane] < 0 ? 0 : first[lane];
        const int64_t to = last[lane] > other->count ? other->count : last[lane];
        if (from >= to)
            continue;
        firsts[lane] = (int32_t)from, lasts[lane] = (int32_t)to;
        start = from < start ? (int32_t)from : start;
        stop = to > stop ? (int32_t)to : stop;
    }
    if (start >= stop)
        return;
    group lanes;
    gather(own, rows, count, scratch, &lanes);
    PICK(add_ld_scores)(&lanes, other, start, stop, firsts, lasts, weights, sums);
}
