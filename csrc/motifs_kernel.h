/* Byte vectors: `spread` repeats a table of 16, `add` saturates, and `passing` has a bit for each byte short of 255. */
#if FT_BYTES == 64
#define vbyte __m512i
#define load(at) _mm512_loadu_si512(at)
#define splat _mm512_set1_epi8
#define spread(at) _mm512_broadcast_i32x4(_mm_loadu_si128((const __m128i *)(at)))
#define look_up _mm512_shuffle_epi8
#define add _mm512_adds_epu8
#define passing(v) _mm512_cmpneq_epi8_mask(v, splat(-1))
#elif FT_BYTES == 32
#define vbyte __m256i
#define load(at) _mm256_loadu_si256((const __m256i *)(at))
#define splat _mm256_set1_epi8
#define spread(at) _mm256_broadcastsi128_si256(_mm_loadu_si128((const __m128i *)(at)))
#define look_up _mm256_shuffle_epi8
#define add _mm256_adds_epu8
#define passing(v) (uint32_t)~_mm256_movemask_epi8(_mm256_cmpeq_epi8(v, splat(-1)))
#else
typedef uint8_t vbyte __attribute__((vector_size(16), aligned(1), may_alias));
#define load(at) (*(const vbyte *)(at))
#define splat(value) ((uint8_t)(value) + (vbyte){0})
#define spread load

FT_INLINE vbyte look_up(vbyte table, vbyte index)
{
    vbyte found;
    for (int i = 0; i < 16; i++)
        found[i] = table[index[i]];
    return found;
}

FT_INLINE vbyte add(vbyte a, vbyte b) { return (a + b) | (vbyte)(a + b < a); }

FT_INLINE uint64_t passing(vbyte v)
{
    /* The product sums eight bytes that each hold their own bit. */
    union { vbyte bytes; uint64_t halves[2]; } bits = {
        (vbyte)(v != FT_REFUSED) & (vbyte){1, 2, 4, 8, 16, 32, 64, 128, 1, 2, 4, 8, 16, 32, 64, 128}};
    return bits.halves[0] * 0x0101010101010101u >> 56 | bits.halves[1] * 0x0101010101010101u >> 56 << 8;
}
#endif

/* Lists the matrices that can afford a key. */
FT_INLINE int FT_NAME(list_viable)(const uint8_t *high, const uint8_t *low, int32_t count, int32_t *viable)
{
    int found = 0;
    for (int32_t first = 0; first < count; first += FT_LANES) {
        uint64_t left = 0;
        for (int lane = 0; lane < FT_LANES; lane += FT_BYTES)
            left |= (uint64_t)passing(add(load(high + first + lane), load(low + first + lane))) << lane;
        /* Eight at a time, whether or not there are so many, to spare the branch predictor. */
        int32_t *out = viable + found;
        found += __builtin_popcountll(left);
        do
            for (int i = 0; i < 8; i++, left &= left - 1)
                *out++ = first + __builtin_ctzll(left | 1ull << 63);
        while (left);
    }
    return found;
}

/* Filters a tile through one matrix. `pairs` is a constant at each call, so the tables stay in registers. */
FT_INLINE candidates *FT_NAME(filter)(const ft_motifs *motifs, int32_t number, int pairs, uint8_t spent,
                                      uint8_t planes[][TILE + FT_LANES], int size, candidates *queue)
{
    vbyte tables[FT_MOST_PAIRS];
    const uint8_t *flanks[FT_MOST_PAIRS];
    for (int pair = 0; pair < pairs; pair++) {
        tables[pair] = spread(motifs->tables + ((int64_t)number * FT_MOST_PAIRS + pair) * 16);
        flanks[pair] = planes[motifs->matrices[number].planes[pair]];
    }
    for (int first = 0; first < size; first += FT_LANES) {
        uint64_t passed = 0;
        for (int lane = 0; lane < FT_LANES; lane += FT_BYTES) {
            vbyte sum = splat(spent);
            for (int pair = 0; pair < pairs; pair++)
                sum = add(sum, look_up(tables[pair], load(flanks[pair] + first + lane)));
            passed |= (uint64_t)passing(sum) << lane;
        }
        if (size - first < FT_LANES)
            passed &= (1ull << (size - first)) - 1;
        *queue = (candidates){passed, number, first};
        queue += passed != 0;
    }
    return queue;
}

FT_FUNCTION int FT_NAME(scan)(const ft_motifs *given, const uint8_t *bases, const site *sites, const int32_t *ends,
                              int32_t *viable, ft_matches *matches)
{
    const ft_motifs motifs = *given;
    _Alignas(64) uint8_t planes[FT_FLANK][TILE + FT_LANES] = {0};
    uint32_t halves[2][TILE] = {0};
    candidates queue[QUEUE + TILE / FT_LANES];
    for (int32_t key = 0, start = 0; key < KEYS; start = ends[key++]) {
        const uint8_t *high = motifs.high + (int64_t)(key >> 2 * FT_KEY_LOW) * motifs.count;
        const uint8_t *low = motifs.low + (int64_t)(key % (1 << 2 * FT_KEY_LOW)) * motifs.count;
        int count = start < ends[key] ? FT_NAME(list_viable)(high, low, motifs.count, viable) : 0;
        for (; count && start < ends[key]; start += TILE) {
            int size = ends[key] - start < TILE ? ends[key] - start : TILE;
            for (int i = 0; i < size; i++)
                halves[0][i] = sites[start + i].flanks >> 32, halves[1][i] = sites[start + i].flanks;
            for (int plane = 0; plane < FT_FLANK; plane++)
                for (int i = 0; i < ((size + FT_LANES - 1) & -FT_LANES); i++)
                    planes[plane][i] = halves[plane / 8][i] >> (28 - 4 * (plane % 8)) & 15;

            candidates *next = queue;
            for (int i = 0; i < count; i++) {
                if (i + 8 < count) {
                    __builtin_prefetch(motifs.matrices + viable[i + 8]);
                    __builtin_prefetch(motifs.tables + (int64_t)viable[i + 8] * FT_MOST_PAIRS * 16);
                }
                int32_t number = viable[i];
                switch (motifs.matrices[number].pairs) {
#define CASE(pairs) \
    case pairs: next = FT_NAME(filter)(&motifs, number, pairs, high[number] + low[number], planes, size, next); break;
                    CASE(0) CASE(1) CASE(2) CASE(3) CASE(4) CASE(5) CASE(6) CASE(7) CASE(8)
#undef CASE
                }
                if (next - queue >= QUEUE || i + 1 == count) {
                    if (!check(given, bases, sites + start, queue, next - queue, matches))
                        return 0;
                    next = queue;
                }
            }
        }
    }
    return 1;
}

#undef vbyte
#undef load
#undef splat
#undef spread
#undef look_up
#undef add
#undef passing
