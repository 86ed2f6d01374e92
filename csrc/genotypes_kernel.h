/* Compiled once per instruction set; see simd_each.h. */
#define vbits FT_NAME(vbits)
typedef uint32_t vbits __attribute__((vector_size(FT_BYTES), aligned(4), may_alias));

/* count_bits gives partial counts, of which 31 may be added before count_total finishes them. */
#if FT_BYTES == 64
FT_INLINE vbits FT_NAME(count_bits)(vbits bits)
{
    vbits counts;
    __asm__("vpopcntd %1, %0" : "=v"(counts) : "v"(bits));
    return counts;
}

FT_INLINE vint FT_NAME(count_total)(vbits counts) { return (vint)counts; }
#else
FT_INLINE vbits FT_NAME(count_bits)(vbits bits)
{
#if FT_BYTES == 32
    const __m256i table = _mm256_broadcastsi128_si256(_mm_setr_epi8(0, 1, 1, 2, 1, 2, 2, 3, 1, 2, 2, 3, 2, 3, 3, 4));
    return (vbits)_mm256_shuffle_epi8(table, (__m256i)(bits & 0x0f0f0f0f)) +
           (vbits)_mm256_shuffle_epi8(table, (__m256i)(bits >> 4 & 0x0f0f0f0f));
#else
    bits -= bits >> 1 & 0x55555555;
    bits = (bits & 0x33333333) + (bits >> 2 & 0x33333333);
    return (bits + (bits >> 4)) & 0x0f0f0f0f;
#endif
}

FT_INLINE vint FT_NAME(count_total)(vbits counts)
{
    counts = (counts & 0x00ff00ff) + (counts >> 8 & 0x00ff00ff);
    return (vint)((counts & 0xffff) + (counts >> 16));
}
#endif

FT_FUNCTION void FT_NAME(encode)(const uint8_t *packed, const ft_genotypes *out)
{
    const int32_t words = out->words, samples = out->samples;
    for (int32_t snp = 0; snp < out->count; snp++, packed += (samples + 3) / 4) {
        uint32_t *homozygous = out->planes + (size_t)snp * FT_PLANES * words;
        uint32_t *minor = homozygous + words, *called = minor + words;
        int32_t mixed = 0, first = 0, missing = 0;
        uint32_t present = ~0u;
        for (int32_t word = 0; word < words; word++) {
            const int32_t left = samples - 32 * word;
            uint64_t calls = 0;
            if (left >= 32)
                memcpy(&calls, packed + 8 * word, 8);
            else {
                memcpy(&calls, packed + 8 * word, (left + 3) / 4);
                present = even_bits(~(~0ull << 2 * left));
            }
            const uint32_t low = even_bits(calls) & present, high = even_bits(calls >> 1) & present;
            homozygous[word] = ~(high & ~low);
            minor[word] = ~(low | high) & present;
            called[word] = ~(low & ~high);
            mixed += __builtin_popcount(~homozygous[word]);
            first += __builtin_popcount(minor[word]);
            missing += __builtin_popcount(~called[word]);
        }
        /* Counting the minor allele keeps the products small, so that single precision is enough. */
        const int32_t second = samples - missing - mixed - first, rarer = first < second ? first : second;
        if (first > second)
            for (int32_t word = 0; word < words; word++)
                minor[word] = homozygous[word] & called[word] & ~minor[word] & (word + 1 < words ? ~0u : present);
        const int32_t copies = mixed + 2 * rarer;
        const double mean = copies ? (double)copies / (samples - missing) : 0;
        const double squares = mixed + 4.0 * rarer - mean * copies;
        out->snps[snp] = (ft_snp){(float)mean, squares > 0 ? (float)(1 / sqrt(squares)) : 0, copies, missing};
    }
}

/* Sums of x * y over people, for four vectors of lanes against one SNP, where x and y are 0, 1 or 2.
 * 1 - x is 0 where `not_one` is clear, and negative where `two` is set; NULL means that there is no 2. */
FT_INLINE void FT_NAME(products)(const uint32_t *lanes_not_one, const uint32_t *lanes_two, const int32_t *lane_sums,
                                 const uint32_t *not_one, const uint32_t *two, int32_t sum, int32_t words,
                                 int lanes_have_two, int has_two, vfloat out[4])
{
    vint totals[4];
    for (int q = 0; q < 4; q++)
        totals[q] = ((const vint *)lane_sums)[q] + (sum - 32 * words);
    const int32_t run = FT_BYTES == 64 ? words : 31;
    for (int32_t start = 0; start < words; start += run) {
        const int32_t stop = start + run < words ? start + run : words;
        vbits both[4] = {{0}}, opposed[4] = {{0}};
        for (int32_t word = start; word < stop; word++)
            for (int q = 0; q < 4; q++) {
                const size_t at = (size_t)word * FT_GROUP + q * FT_FLOATS;
                const vbits nonzero = *(const vbits *)(lanes_not_one + at) & not_one[word];
                const vbits signs = lanes_have_two ? *(const vbits *)(lanes_two + at) : (vbits){0};
                both[q] += FT_NAME(count_bits)(nonzero);
                if (lanes_have_two || has_two)
                    opposed[q] += FT_NAME(count_bits)(nonzero & (signs ^ (has_two ? two[word] : 0)));
            }
        for (int q = 0; q < 4; q++)
            totals[q] += FT_NAME(count_total)(both[q]) - 2 * FT_NAME(count_total)(opposed[q]);
    }
    for (int q = 0; q < 4; q++)
        out[q] = __builtin_convertvector(totals[q], vfloat);
}

/* r^2 of four vectors of lanes with one SNP. A missing call takes its SNP's mean. */
FT_INLINE void FT_NAME(lane_r2)(const group *lanes, int lane, const ft_genotypes *other, int32_t index, vfloat r2[4])
{
    const int32_t words = other->words;
    const size_t plane = (size_t)words * FT_GROUP;
    const uint32_t *ours = lanes->planes + lane, *theirs = other->planes + (size_t)index * FT_PLANES * words;
    const uint32_t *our_calls = ours + 2 * plane, *their_calls = theirs + 2 * words;
    const int32_t *copies = lanes->copies + lane, *missing = lanes->missing + lane;
    const vfloat *mean = (const vfloat *)(lanes->mean + lane), *scale = (const vfloat *)(lanes->scale + lane);
    const ft_snp snp = other->snps[index];
    vfloat sums[4], extra[4];

    FT_NAME(products)(ours, ours + plane, copies, theirs, theirs + words, snp.copies, words, 1, 1, sums);
    if (snp.missing) {
        FT_NAME(products)(ours, ours + plane, copies, their_calls, NULL, snp.missing, words, 1, 0, extra);
        for (int q = 0; q < 4; q++)
            sums[q] += extra[q] * snp.mean;
    }
    if (lanes->any_missing) {
        FT_NAME(products)(our_calls, NULL, missing, theirs, theirs + words, snp.copies, words, 0, 1, extra);
        for (int q = 0; q < 4; q++)
            sums[q] += extra[q] * mean[q];
    }
    if (lanes->any_missing && snp.missing) {
        FT_NAME(products)(our_calls, NULL, missing, their_calls, NULL, snp.missing, words, 0, 0, extra);
        for (int q = 0; q < 4; q++)
            sums[q] += extra[q] * mean[q] * snp.mean;
    }
    for (int q = 0; q < 4; q++) {
        const vfloat r = (sums[q] - mean[q] * (snp.mean * other->samples)) * scale[q] * snp.scale;
        r2[q] = r * r;
    }
}

FT_FUNCTION void FT_NAME(squared_correlations)(const group *lanes, const ft_genotypes *other, int32_t start,
                                               int32_t stop, float *out)
{
    for (int32_t index = start; index < stop; index++, out += FT_GROUP)
        for (int lane = 0; lane < FT_GROUP; lane += 4 * FT_FLOATS)
            FT_NAME(lane_r2)(lanes, lane, other, index, (vfloat *)(out + lane));
}

/* Two sets of sums, because one would wait on the latency of each addition. */
FT_INLINE void FT_NAME(add_weighted)(const ft_entry *entry, const ft_entry *end, const float *values, vfloat *sums)
{
    vfloat even[4] = {{0}}, odd[4] = {{0}};
    for (; entry + 1 < end; entry += 2)
        for (int q = 0; q < 4; q++) {
            even[q] += entry[0].weight * ((const vfloat *)(values + entry[0].offset))[q];
            odd[q] += entry[1].weight * ((const vfloat *)(values + entry[1].offset))[q];
        }
    if (entry < end)
        for (int q = 0; q < 4; q++)
            even[q] += entry->weight * ((const vfloat *)(values + entry->offset))[q];
    for (int q = 0; q < 4; q++)
        sums[q] += even[q] + odd[q];
}

FT_FUNCTION void FT_NAME(add_ld_scores)(const group *lanes, const ft_genotypes *other, int32_t start, int32_t stop,
                                        const int32_t *firsts, const int32_t *lasts, const ft_weights *weights,
                                        float *sums)
{
    _Alignas(64) float unbiased[FT_PANEL * FT_GROUP];
    const float bias = 1.0f / (other->samples - 2);
    for (int32_t panel = start / FT_PANEL; panel * FT_PANEL < stop; panel++) {
        for (int32_t i = 0, index = panel * FT_PANEL; i < FT_PANEL && index < other->count; i++, index++)
            for (int lane = 0; lane < FT_GROUP; lane += 4 * FT_FLOATS) {
                vfloat r2[4], *out = (vfloat *)(unbiased + i * FT_GROUP + lane);
                FT_NAME(lane_r2)(lanes, lane, other, index, r2);
                for (int q = 0; q < 4; q++) {
                    const vint inside = (((const vint *)(firsts + lane))[q] <= index) &
                                        (((const vint *)(lasts + lane))[q] > index);
                    out[q] = (vfloat)(inside & (vint)(r2[q] * (1 + bias) - bias));
                }
            }
        const int64_t *starts = weights->starts + (size_t)panel * weights->annotations;
        for (int32_t annotation = 0; annotation < weights->annotations; annotation++) {
            const ft_entry *entry = weights->entries + starts[annotation];
            const ft_entry *end = weights->entries + starts[annotation + 1];
            for (int lane = 0; entry < end && lane < FT_GROUP; lane += 4 * FT_FLOATS)
                FT_NAME(add_weighted)(entry, end, unbiased + lane, (vfloat *)(sums + annotation * FT_GROUP + lane));
        }
    }
}
