/* The float32 forward-backward pass. Compiled once per instruction set, by hmm.c. */

/* Runs `call` over a row of `vectors` vectors in parts, with the constant `n` vectors from vector `at`. */
#define IN_PARTS(vectors, most, call)                                      \
    for (int at = 0; at < (vectors); at += (most))                         \
        switch ((vectors) - at < (most) ? (vectors) - at : (most)) {       \
        case 1: { enum { n = 1 }; call; } break;                           \
        case 2: { enum { n = 2 }; call; } break;                           \
        case 3: { enum { n = 3 }; call; } break;                           \
        case 4: { enum { n = 4 }; call; } break;                           \
        case 5: { enum { n = 5 }; call; } break;                           \
        case 6: { enum { n = 6 }; call; } break;                           \
        case 7: { enum { n = 7 }; call; } break;                           \
        default: { enum { n = 8 }; call; }                                 \
        }
#define UNROLLED(i, count) _Pragma("GCC unroll 8") for (int i = 0; i < (count); i++)

/* out = weights . matrix. Narrow parts keep several sums, to hide the latency of each. */
FT_INLINE void FT_NAME(multiply_part)(vfloat *out, const float *weights, const vfloat *matrix, int states,
                                      int vectors, const int n)
{
    const int ways = n <= 2 ? 4 : n <= (FT_BYTES == 64 ? 7 : 6) ? 2 : 1;
    vfloat sums[4][8];
    UNROLLED(way, ways) UNROLLED(v, n) sums[way][v] = vsplat(0);
    for (int i = 0; i < states; i += ways, matrix += ways * vectors)
        UNROLLED(way, ways) UNROLLED(v, n) sums[way][v] += weights[i + way] * matrix[way * vectors + v];
    UNROLLED(way, ways / 2) UNROLLED(v, n) sums[way][v] += sums[way + ways / 2][v];
    UNROLLED(way, ways / 4) UNROLLED(v, n) sums[0][v] += sums[1][v];
    UNROLLED(v, n) out[v] = sums[0][v];
}

FT_INLINE void FT_NAME(multiply)(vfloat *out, const vfloat *message, const float *matrix, int states, int vectors)
{
    IN_PARTS(vectors, 8, FT_NAME(multiply_part)(out + at, (const float *)message, (const vfloat *)matrix + at,
                                                states, vectors, n))
}

#define EACH_WEIGHT(bits, weights, operation)                                    \
    for (uint64_t left = (bits); left; left &= left - 1) {                       \
        const vfloat *weight = (weights) + __builtin_ctzll(left) * vectors;      \
        UNROLLED(v, n) sums[v] operation weight[v];                              \
    }

/* Each 64 tracks are summed on their own, which bounds the cancellation between their base and their weights.
 * Where most are missing, the base is rebuilt from the others instead. */
FT_INLINE void FT_NAME(log_emission_part)(vfloat *out, const uint64_t *row, int words, int call_words,
                                          const vfloat *bases, const vfloat *weights, int vectors, const int n)
{
    vfloat totals[8], sums[8];
    UNROLLED(v, n) totals[v] = vsplat(0);
    for (int word = 0; word < call_words; word++, bases += vectors, weights += 64 * vectors) {
        UNROLLED(v, n) sums[v] = bases[v];
        if (words > call_words) {
            uint64_t missing = row[call_words + word];
            if (__builtin_popcountll(missing) <= 32) {
                EACH_WEIGHT(missing, weights + 64 * call_words * vectors, +=)
            } else {
                UNROLLED(v, n) sums[v] = vsplat(0);
                EACH_WEIGHT(~missing, weights + 64 * call_words * vectors, -=)
            }
        }
        EACH_WEIGHT(row[word], weights, +=)
        UNROLLED(v, n) totals[v] += sums[v];
    }
    UNROLLED(v, n) out[v] = totals[v] + bases[v];
}

FT_INLINE float FT_NAME(largest)(vfloat v)
{
#if FT_BYTES == 64
    return _mm512_reduce_max_ps(v);
#else
    float top = v[0];
    UNROLLED(i, FT_FLOATS) top = v[i] > top ? v[i] : top;
    return top;
#endif
}

/* Each bin's emissions over the largest of them. Returns the log of all that was divided out. */
FT_INLINE double FT_NAME(emit)(const ft_hmm_fast_model *model, const ft_hmm_piece *piece, vfloat *out, int vectors)
{
    double divided = 0;
    for (int64_t t = 0; t < piece->steps; t++, out += vectors) {
        divided += model->log_scales[piece->levels[t]];
        if (piece->levels[t]) {
            for (int v = 0; v < vectors; v++)
                out[v] = vsplat(1);
            continue;
        }
        IN_PARTS(vectors, 8, FT_NAME(log_emission_part)(out + at, piece->rows + t * piece->words, piece->words,
                 model->call_words, (const vfloat *)model->bases + at, (const vfloat *)model->weights + at, vectors, n))
        vfloat tops = out[0];
        for (int v = 1; v < vectors; v++)
            tops = vmax(tops, out[v]);
        float top = FT_NAME(largest)(tops);
        for (int v = 0; v < vectors; v++)
            out[v] = vexp(out[v] - top);
        divided += top;
    }
    return divided;
}

FT_INLINE void FT_NAME(count_calls_part)(vfloat *counts, const uint64_t *row, int words, const vfloat *posterior,
                                         int vectors, const int n)
{
    vfloat held[8];
    UNROLLED(v, n) held[v] = posterior[v];
    for (int word = 0; word < words; word++, counts += 64 * vectors)
        for (uint64_t bits = row[word]; bits; bits &= bits - 1) {
            vfloat *count = counts + __builtin_ctzll(bits) * vectors;
            UNROLLED(v, n) count[v] += held[v];
        }
}

FT_FUNCTION void FT_NAME(count_calls)(const ft_hmm_piece *piece, const vfloat *posteriors, int start, int stop,
                                      float *counts, int vectors)
{
    int64_t size = (int64_t)64 * piece->words * vectors * FT_FLOATS;
    memset(counts, 0, size * sizeof(float));
    for (int64_t t = start; t < stop; t++)
        if (!piece->levels[t])
            IN_PARTS(vectors, 8, FT_NAME(count_calls_part)((vfloat *)counts + at, piece->rows + t * piece->words,
                     piece->words, posteriors + (t - start) * vectors + at, vectors, n))
    for (int64_t i = 0; i < size; i++)
        piece->calls[i] += counts[i];
}

/* Four rows of the sum of before[t] x after[t], over the steps at the given offsets. */
FT_INLINE void FT_NAME(count_pairs_part)(vfloat *out, const float *before, const float *after, const int32_t *offsets,
                                         int count, int vectors, const int n)
{
    vfloat sums[4][8];
    UNROLLED(i, 4) UNROLLED(v, n) sums[i][v] = vsplat(0);
    for (int step = 0; step < count; step++) {
        const vfloat *right = (const vfloat *)(after + offsets[step]);
        UNROLLED(i, 4) UNROLLED(v, n) sums[i][v] += before[offsets[step] + i] * right[v];
    }
    UNROLLED(i, 4) UNROLLED(v, n) out[i * vectors + v] += sums[i][v];
}

FT_FUNCTION void FT_NAME(count_block)(float *out, const float *before, const float *after, const int32_t *offsets,
                                      int count, int states, int vectors)
{
    for (int i = 0; i < states; i += 4)
        IN_PARTS(vectors, FT_BYTES == 64 ? 6 : 3, FT_NAME(count_pairs_part)((vfloat *)out + i * vectors + at,
                 before + i, after + at * FT_FLOATS, offsets, count, vectors, n))
}

FT_FUNCTION void FT_NAME(count_pairs)(const ft_hmm_piece *piece, float *pairs, const float *before,
                                      const float *after, int states, int vectors)
{
    const int width = vectors * FT_FLOATS;
    int32_t offsets[FT_HMM_LEVELS][PAIR_BLOCK], counts[FT_HMM_LEVELS] = {0};
    for (int t = piece->first; t < piece->steps; t++) {
        int level = piece->levels[t];
        offsets[level][counts[level]++] = t * width;
        if (counts[level] == PAIR_BLOCK) {
            FT_NAME(count_block)(pairs + level * width * width, before, after, offsets[level], PAIR_BLOCK, states, vectors);
            counts[level] = 0;
        }
    }
    for (int level = 0; level < FT_HMM_LEVELS; level++)
        if (counts[level])
            FT_NAME(count_block)(pairs + level * width * width, before, after, offsets[level], counts[level], states, vectors);
}

/* Fills `alphas` with the normalised message before each step and after the last. */
FT_INLINE double FT_NAME(forward)(const ft_hmm_fast_model *model, ft_hmm_piece *piece, const vfloat *emissions,
                                  vfloat *alphas, vfloat *message, vfloat *product, int vectors)
{
    const int width = vectors * FT_FLOATS;
    double likelihood = 1, log_likelihood = 0;
    float sum = load_message((float *)message, piece->forward_in, model->states, width);
    for (int64_t t = 0;; t++, emissions += vectors, alphas += vectors) {
        float inverse = 1 / sum;
        for (int v = 0; v < vectors; v++)
            alphas[v] = message[v] * inverse;
        if (t == piece->steps)
            break;
        if (t || !piece->first)
            FT_NAME(multiply)(product, message, model->forward + piece->levels[t] * width * width, model->states, vectors);
        else
            memcpy(product, message, width * sizeof(float));
        vfloat sums = vsplat(0);
        for (int v = 0; v < vectors; v++)
            sums += message[v] = vmax(product[v] * (emissions[v] * (inverse * SCALE)), vsplat(FLOOR * SCALE));
        sum = vsum(sums);
        if ((likelihood *= sum * (1.0 / SCALE)) < 1e-250) {
            log_likelihood += log(likelihood);
            likelihood = 1;
        }
    }
    store_message(piece->forward_out, (const float *)message, sum, model->states);
    return log_likelihood + log(likelihood);
}

FT_INLINE int FT_NAME(both_passes)(const ft_hmm_fast_model *model, ft_hmm_piece *piece, float *pairs, float *scratch,
                                   const int vectors)
{
    const int width = vectors * FT_FLOATS;
    vfloat *message = (vfloat *)scratch, *product = message + vectors, *weighted = product + vectors;
    vfloat *counts = weighted + vectors, *alphas = counts + 64 * piece->words * vectors;
    vfloat *emissions = alphas + (piece->steps + (int64_t)1) * vectors;
    vfloat *posteriors = piece->posteriors ? (vfloat *)piece->posteriors : emissions + (int64_t)piece->steps * vectors;

    piece->log_likelihood = FT_NAME(emit)(model, piece, emissions, vectors);
    piece->log_likelihood += FT_NAME(forward)(model, piece, emissions, alphas, message, product, vectors);

    float sum = load_message((float *)message, piece->backward_in, model->states, width);
    int trusted = 1;
    for (int64_t t = piece->steps - 1; t >= 0; t--) {
        const vfloat *before = alphas + t * vectors, *after = before + vectors;
        vfloat *emission = emissions + t * vectors;
        vfloat *posterior = posteriors + (piece->posteriors ? t : t % CALL_BLOCK) * vectors;
        vfloat sums = vsplat(0), overlaps = vsplat(0), totals = vsplat(0);
        for (int v = 0; v < vectors; v++) {
            weighted[v] = message[v] * emission[v];
            totals += posterior[v] = message[v] * after[v];
        }
        if (t || !piece->first)
            FT_NAME(multiply)(product, weighted, model->backward + piece->levels[t] * width * width, model->states, vectors);
        else
            memcpy(product, weighted, width * sizeof(float));
        float rescale = SCALE / sum;
        for (int v = 0; v < vectors; v++) {
            sums += message[v] = vmax(product[v] * rescale, vsplat(FLOOR * SCALE));
            overlaps += message[v] * before[v];
        }
        sum = vsum(sums);
        float overlap = vsum(overlaps), share = 1 / vsum(totals), per_overlap = 1 / overlap;
        trusted &= overlap >= LEAST_OVERLAP * SCALE;
        /* The emissions are spent, so their row takes the right-hand factor of the step's pair counts. */
        for (int v = 0; v < vectors; v++) {
            emission[v] = weighted[v] * rescale * per_overlap;
            posterior[v] *= share;
        }
        if (piece->calls && t % CALL_BLOCK == 0) {
            int stop = t + CALL_BLOCK < piece->steps ? t + CALL_BLOCK : piece->steps;
            FT_NAME(count_calls)(piece, posterior, t, stop, (float *)counts, vectors);
        }
    }
    store_message(piece->backward_out, (const float *)message, sum, model->states);
    if (pairs && trusted)
        FT_NAME(count_pairs)(piece, pairs, (const float *)alphas, (const float *)emissions, model->states, vectors);
    return trusted;
}

FT_FUNCTION int FT_NAME(forward_backward)(const ft_hmm_fast_model *model, ft_hmm_piece *piece, float *pairs,
                                          float *scratch)
{
    /* The usual 13 to 16 states get a copy without loops over vectors. */
    if (model->width == 16)
        return FT_NAME(both_passes)(model, piece, pairs, scratch, 16 / FT_FLOATS);
    return FT_NAME(both_passes)(model, piece, pairs, scratch, model->width / FT_FLOATS);
}
