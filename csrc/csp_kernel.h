/* The loops of csp.c, compiled once per instruction set. */
#include "csp_sample.h"

/* Which of 64 bytes equal `state`. */
FT_INLINE uint64_t FT_NAME(equal_bits)(const uint8_t *bytes, uint8_t state)
{
    uint64_t bits = 0;
#if FT_BYTES == 64
    bits = _mm512_cmpeq_epi8_mask(_mm512_loadu_si512(bytes), _mm512_set1_epi8(state));
#elif FT_BYTES == 32
    for (int i = 0; i < 64; i += 32) {
        const __m256i equal = _mm256_cmpeq_epi8(_mm256_loadu_si256((const void *)(bytes + i)), _mm256_set1_epi8(state));
        bits |= (uint64_t)(uint32_t)_mm256_movemask_epi8(equal) << i;
    }
#elif defined(__x86_64__)
    for (int i = 0; i < 64; i += 16) {
        const __m128i equal = _mm_cmpeq_epi8(_mm_loadu_si128((const void *)(bytes + i)), _mm_set1_epi8(state));
        bits |= (uint64_t)_mm_movemask_epi8(equal) << i;
    }
#else
    for (int i = 0; i < 64; i += 8) {
        uint64_t word;
        memcpy(&word, bytes + i, 8);
        word ^= 0x0101010101010101ULL * state;
        const uint64_t low = 0x7F7F7F7F7F7F7F7FULL, zeros = ~(((word & low) + low) | word | low);
        bits |= ((zeros >> 7) * 0x0102040810204080ULL >> 56) << i;
    }
#endif
    return bits;
}

/* A row that can be read in whole words of 64: the last few are copied to `spare`. */
FT_INLINE const uint8_t *FT_NAME(row_at)(ft_rows rows, int64_t index, uint8_t *spare)
{
    const uint8_t *row = rows.states + index * rows.epigenomes;
    const int size = 64 * mask_words(rows.epigenomes);
    if ((rows.count - index) * rows.epigenomes >= size)
        return row;
    return memcpy(memset(spare, 0, size), row, rows.epigenomes);
}

FT_INLINE int FT_NAME(shared_bits)(const uint64_t *a, const uint64_t *b, int words)
{
    if (words == 2)
        return __builtin_popcountll(a[0] & b[0]) + __builtin_popcountll(a[1] & b[1]);
    int count = 0;
    for (int w = 0; w < words; w++)
        count += __builtin_popcountll(a[w] & b[w]);
    return count;
}

FT_INLINE void FT_NAME(split)(ft_rows rows, int64_t index, parts *found)
{
    uint8_t spare[FT_CSP_EPIGENOMES];
    uint64_t left[MASK_WORDS];
    const uint8_t *row = FT_NAME(row_at)(rows, index, spare);
    const int words = found->words = mask_words(rows.epigenomes);
    const uint64_t tail = ~0ULL >> (64 * words - rows.epigenomes);
    int count = 0, commonest = 0, most = 0;
    for (int next = 0; next >= 0; count++) {
        const uint8_t state = row[next];
        int size = 0;
        next = -1;
        for (int w = words - 1; w >= 0; w--) {
            const uint64_t open = count ? left[w] : w == words - 1 ? tail : ~0ULL;
            const uint64_t bits = FT_NAME(equal_bits)(row + 64 * w, state) & open, rest = open ^ bits;
            const int lowest = 64 * w + __builtin_ctzll(rest | 1ULL << 63), any = -(rest != 0);
            found->masks[count * words + w] = bits;
            size += __builtin_popcountll(bits);
            left[w] = rest;
            next = (lowest & any) | (next & ~any);
        }
        found->states[count] = state, found->sizes[count] = size;
        commonest = size > most ? count : commonest;
        most = size > most ? size : most;
    }
    found->count = count, found->commonest = commonest;
}

FT_FUNCTION void FT_NAME(count)(ft_rows rows, const int64_t *weights, int64_t *counts)
{
    parts row;
    for (int64_t j = 0; j < rows.count; j++) {
        FT_NAME(split)(rows, j, &row);
        for (int part = 0; part < row.count; part++)
            counts[row.states[part]] += weights[j] * row.sizes[part];
    }
}

/* sums[v] += table[at[v]] for four vectors of indices, none above `most`. */
FT_INLINE void FT_NAME(add_terms)(vint *sums, const int32_t *table, const vint *at, int most)
{
#if FT_BYTES == 64
    __m512i found[4];
    for (int v = 0; v < 4; v++)
        found[v] = _mm512_permutex2var_epi32(_mm512_loadu_si512(table), (__m512i)at[v], _mm512_loadu_si512(table + 16));
    for (int from = 32; from <= most; from += 32) {
        const __m512i low = _mm512_loadu_si512(table + from), high = _mm512_loadu_si512(table + from + 16);
        for (int v = 0; v < 4; v++)
            found[v] = _mm512_mask_mov_epi32(found[v], _mm512_cmpge_epi32_mask((__m512i)at[v], _mm512_set1_epi32(from)),
                                             _mm512_permutex2var_epi32(low, (__m512i)at[v], high));
    }
    for (int v = 0; v < 4; v++)
        sums[v] += (vint)found[v];
#elif FT_BYTES == 32
    for (int v = 0; v < 4; v++)
        sums[v] += (vint)(most < 8 ? _mm256_permutevar8x32_epi32(_mm256_loadu_si256((const void *)table), (__m256i)at[v])
                                   : _mm256_i32gather_epi32(table, (__m256i)at[v], 4));
#else
    (void)most;
    for (int v = 0; v < 4; v++)
        sums[v] += (vint){table[at[v][0]], table[at[v][1]], table[at[v][2]], table[at[v][3]]};
#endif
}

FT_INLINE void FT_NAME(score_row)(const parts *row, int epigenomes, const ft_terms *terms,
                                  const ft_patterns *patterns, int32_t *scores)
{
    typedef uint32_t counters __attribute__((vector_size(FT_BYTES), aligned(4), may_alias));
    const int lanes = patterns->lanes, words = patterns->words, bits = patterns->bits, step = words * lanes;
    for (int lane = 0; lane < lanes; lane += 4 * FT_FLOATS) {
        const int32_t *members = patterns->members + lane;
        vint sums[4];
        counters rest[FT_CSP_GROUPS / 2][4];
        for (int v = 0; v < 4; v++)
            sums[v] = ((const vint *)(patterns->constant + lane))[v];
        for (int word = 0; word < words; word++)
            for (int v = 0; v < 4; v++)
                rest[word][v] = ((const counters *)(members + epigenomes * step + word * lanes))[v];

        /* The commonest state comes last: its counts are what the others leave. */
        for (int turn = 1; turn <= row->count; turn++) {
            const int last = turn == row->count, part = last ? row->commonest : turn - (turn <= row->commonest);
            const int size = row->sizes[part];
            const int32_t *table = terms->states + row->states[part] * terms->stride;
            vint left[4], at[4];
            for (int v = 0; v < 4; v++)
                left[v] = size - (vint){0};
            for (int word = 0, counter = 0; word < words; word++) {
                counters counts[4] = {{0}};
                for (int w = 0; !last && w < row->words; w++)
                    for (uint64_t mask = row->masks[part * row->words + w]; mask; mask &= mask - 1) {
                        const int32_t *member = members + (64 * w + __builtin_ctzll(mask)) * step + word * lanes;
                        for (int v = 0; v < 4; v++)
                            counts[v] += ((const counters *)member)[v];
                    }
                for (int v = 0; v < 4; v++) {
                    counts[v] = last ? rest[word][v] : counts[v];
                    rest[word][v] -= counts[v];
                }
                for (int shift = 0; shift < 32 && counter < patterns->counters; shift += bits, counter++) {
                    for (int v = 0; v < 4; v++) {
                        at[v] = (vint)(counts[v] >> shift & ((1u << bits) - 1));
                        left[v] -= at[v];
                    }
                    const int room = patterns->rooms[counter];
                    FT_NAME(add_terms)(sums, table, at, size < room ? size : room);
                }
            }
            FT_NAME(add_terms)(sums, table, left, size);
        }
        for (int v = 0; v < 4; v++)
            ((vint *)(scores + lane))[v] = sums[v];
    }
}

FT_FUNCTION void FT_NAME(score)(ft_rows rows, const ft_terms *terms, const ft_patterns *patterns, int32_t *scores)
{
    parts row;
    for (int64_t j = 0; j < rows.count; j++) {
        FT_NAME(split)(rows, j, &row);
        FT_NAME(score_row)(&row, rows.epigenomes, terms, patterns, scores + j * patterns->lanes);
    }
}

FT_INLINE int FT_NAME(sample)(const int32_t *scores, const int32_t *priors, int lanes, int32_t best,
                              float coldness, float draw)
{
    float odds[FT_CSP_PATTERNS];
    vfloat total = {0};
    for (int lane = 0; lane < lanes; lane += FT_FLOATS) {
        const vint prior = *(const vint *)(priors + lane), behind = *(const vint *)(scores + lane) + prior - best;
        const vfloat share = vexp(__builtin_convertvector(behind, vfloat) * coldness);
        total += *(vfloat *)(odds + lane) = vselect(prior == FT_CSP_CLOSED, vsplat(0), share);
    }
    return FT_NAME(draw_lane)(odds, lanes, total, draw);
}

FT_FUNCTION void FT_NAME(choose)(ft_rows rows, const ft_terms *terms, const ft_patterns *patterns,
                                 const int32_t *priors, const float *coldness, const float *draws,
                                 int32_t *chosen, int32_t *chosen_scores)
{
    const int lanes = patterns->lanes & -FT_CSP_TILE;
    int32_t scores[FT_CSP_PATTERNS];
    parts row;
    for (int64_t j = 0; j < rows.count; j++) {
        FT_NAME(split)(rows, j, &row);
        FT_NAME(score_row)(&row, rows.epigenomes, terms, patterns, scores);
        int32_t best = INT32_MIN;
        for (int lane = 0; lane < lanes; lane++)
            best = scores[lane] + priors[lane] > best ? scores[lane] + priors[lane] : best;
        int choice = draws ? FT_NAME(sample)(scores, priors, lanes, best, coldness[j] / terms->scale, draws[j]) : -1;
        if (choice < 0) {
            choice = lanes;
            for (int lane = 0; lane < lanes; lane++) {
                const int place = scores[lane] + priors[lane] == best ? lane : lanes;
                choice = place < choice ? place : choice;
            }
        }
        chosen[j] = choice, chosen_scores[j] = scores[choice];
    }
}

FT_INLINE void FT_NAME(fetch_ahead)(const sweep *pattern, int64_t j)
{
    if (j + 8 >= pattern->count)
        return;
    const int64_t index = pattern->members[j + 8];
    for (int w = 0; w <= pattern->words; w++)
        __builtin_prefetch(pattern->rows.states + index * pattern->rows.epigenomes + 64 * w);
    __builtin_prefetch(pattern->weights + index);
}

/* For each group, what one more epigenome in a part's state would add; then what the last one added. */
FT_INLINE void FT_NAME(part_gains)(const sweep *pattern, const parts *row, int part, int64_t weight, int64_t *gains)
{
    const int32_t *table = pattern->terms->states + row->states[part] * pattern->terms->stride;
    for (int k = 0, words = row->words; k < pattern->group_count; k++) {
        const int n = FT_NAME(shared_bits)(row->masks + part * words, pattern->masks + k * words, words);
        gains[2 * k] = weight * (table[n + 1] - table[n]);
        gains[2 * k + 1] = weight * (table[n] - table[n - (n > 0)]);
    }
}

/* gains[i * GAINS + k]: the state terms that epigenome i adds to group k, over the pattern's rows. */
FT_FUNCTION void FT_NAME(all_gains)(const sweep *pattern, int64_t *gains)
{
    const int width = 2 * pattern->group_count;
    int64_t shared[GAINS] = {0}, common[GAINS] = {0}, own[GAINS] = {0};
    parts row;
    for (int64_t j = 0; j < pattern->count; j++) {
        const int64_t weight = pattern->weights[pattern->members[j]];
        FT_NAME(fetch_ahead)(pattern, j);
        FT_NAME(split)(pattern->rows, pattern->members[j], &row);
        /* Every epigenome is credited with the commonest state, and the few others are then corrected. */
        FT_NAME(part_gains)(pattern, &row, row.commonest, weight, common);
        for (int turn = 1; turn < row.count; turn++) {
            const int part = turn - (turn <= row.commonest);
            FT_NAME(part_gains)(pattern, &row, part, weight, own);
            for (int k = 0; k < width; k += 16) {
                vlong change[16 / FT_DOUBLES];
                for (int v = 0; v < 16 / FT_DOUBLES; v++)
                    change[v] = ((vlong *)(own + k))[v] - ((vlong *)(common + k))[v];
                for (int w = 0; w < row.words; w++)
                    for (uint64_t mask = row.masks[part * row.words + w]; mask; mask &= mask - 1)
                        for (int v = 0; v < 16 / FT_DOUBLES; v++)
                            ((vlong *)(gains + (64 * w + __builtin_ctzll(mask)) * GAINS + k))[v] += change[v];
            }
        }
        for (int k = 0; k < width; k += FT_DOUBLES)
            *(vlong *)(shared + k) += *(vlong *)(common + k);
    }
    for (int i = 0; i < pattern->rows.epigenomes; i++)
        for (int k = 0; k < pattern->group_count; k++) {
            const int from = 2 * k + (k == pattern->groups[i]);
            gains[i * GAINS + k] = gains[i * GAINS + from] + shared[from];
        }
}

/* The same for one epigenome. */
FT_FUNCTION void FT_NAME(gains_of)(const sweep *pattern, int i, int64_t *restrict gains)
{
    const int words = pattern->words, own = pattern->groups[i], group_count = pattern->group_count;
    uint8_t spare[FT_CSP_EPIGENOMES];
    uint64_t same[MASK_WORDS];
    memset(gains, 0, group_count * sizeof *gains);
    for (int64_t j = 0; j < pattern->count; j++) {
        FT_NAME(fetch_ahead)(pattern, j);
        const uint8_t *row = FT_NAME(row_at)(pattern->rows, pattern->members[j], spare);
        const int32_t *table = pattern->terms->states + row[i] * pattern->terms->stride;
        const int64_t weight = pattern->weights[pattern->members[j]];
        for (int w = 0; w < words; w++)
            same[w] = FT_NAME(equal_bits)(row + 64 * w, row[i]);
        for (int k = 0; k < group_count; k++) {
            const int others = FT_NAME(shared_bits)(same, pattern->masks + k * words, words) - (k == own);
            gains[k] += weight * (table[others + 1] - table[others]);
        }
    }
}

FT_FUNCTION void FT_NAME(z_scores)(ft_rows rows, int states, const uint64_t *masks, int clusters, float *z)
{
    const int words = mask_words(rows.epigenomes);
    float shares[FT_CSP_EPIGENOMES], scales[FT_CSP_EPIGENOMES];
    for (int g = 0; g < clusters; g++) {
        const float share = shares[g] = FT_NAME(shared_bits)(masks + g * words, masks + g * words, words) / (float)rows.epigenomes;
        scales[g] = share > 0 && share < 1 ? 1 / sqrtf(share * (1 - share)) : 0;
    }
    parts row;
    for (int64_t j = 0; j < rows.count; j++) {
        FT_NAME(split)(rows, j, &row);
        for (int part = 0; part < row.count; part++) {
            const float n = row.sizes[part], scale = 1 / sqrtf(n);
            float *out = z + (j * states + row.states[part]) * clusters;
            for (int g = 0; g < clusters; g++) {
                const int inside = FT_NAME(shared_bits)(row.masks + part * words, masks + g * words, words);
                out[g] = (inside - n * shares[g]) * scale * scales[g];
            }
        }
    }
}
