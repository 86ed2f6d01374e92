/* Lanes are classes. */
typedef float FT_NAME(narrow) __attribute__((vector_size(FT_BYTES / 2), aligned(4), may_alias));

FT_INLINE vdouble FT_NAME(widen)(const float *at)
{
#if FT_BYTES == 64 /* GCC converts a generic vector in halves */
    return _mm512_cvtps_pd(_mm256_loadu_ps(at));
#elif FT_BYTES == 32
    return _mm256_cvtps_pd(_mm_loadu_ps(at));
#else
    return __builtin_convertvector(*(const FT_NAME(narrow) *)at, vdouble);
#endif
}

FT_INLINE vdouble FT_NAME(floored)(vdouble mass)
{
#if FT_BYTES == 64
    return _mm512_max_pd(mass, _mm512_set1_pd(DENSITY_FLOOR));
#elif FT_BYTES == 32
    return _mm256_max_pd(mass, _mm256_set1_pd(DENSITY_FLOOR));
#else
    return (vdouble)((vlong)mass & (mass > 0)) + DENSITY_FLOOR;
#endif
}

FT_INLINE double FT_NAME(total)(const vdouble *row, int vectors)
{
    typedef double pair __attribute__((vector_size(16)));
    union { vdouble whole; pair parts[FT_BYTES / 16]; } sum = {row[0]};
    for (int v = 1; v < vectors; v++)
        sum.whole += row[v];
    pair both = sum.parts[0];
    for (int part = 1; part < FT_BYTES / 16; part++)
        both += sum.parts[part];
    return both[0] + both[1];
}

FT_INLINE void FT_NAME(bin_rows)(const ft_kde_annotation *annotations, int32_t count, const float *weights,
                                 int64_t rows, const int32_t stride)
{
    const int vectors = stride / FT_DOUBLES;
    vdouble weight[FT_MAX_CLASSES / FT_DOUBLES];
    /* Annotations are innermost: successive rows often share a cell, and would wait for each other. */
    for (int64_t row = 0; row < rows; row++) {
        for (int v = 0; v < vectors; v++)
            weight[v] = FT_NAME(widen)(weights + row * stride + v * FT_DOUBLES);
        for (const ft_kde_annotation *each = annotations; each < annotations + count; each++) {
            float place = each->places[row];
            if (!(place >= 0 && place <= (float)(each->options.cells - 1)))
                continue;
            if (each->options.prior > 0) {
                vdouble *at = (vdouble *)each->estimate + (int32_t)(place + 0.5f) * vectors;
                for (int v = 0; v < vectors; v++)
                    at[v] += weight[v];
                continue;
            }
            vdouble *at = (vdouble *)each->estimate + (int32_t)place * vectors;
            double share = place - (float)(int32_t)place;
            for (int v = 0; v < vectors; v++) {
                at[v] += (1 - share) * weight[v];
                at[vectors + v] += share * weight[v];
            }
        }
    }
}

FT_FUNCTION void FT_NAME(bin_weights)(const ft_kde_annotation *annotations, int32_t count, const float *weights,
                                      int64_t rows, int32_t stride)
{
    if (stride == 16)
        FT_NAME(bin_rows)(annotations, count, weights, rows, 16);
    else
        FT_NAME(bin_rows)(annotations, count, weights, rows, stride);
}

FT_FUNCTION void FT_NAME(convolve)(const double *restrict histogram, int32_t cells,
                                   const double *restrict centre, int32_t radius, double *restrict out)
{
    for (int32_t from = 0; from < cells; from++) {
        if (histogram[from] < 1e-40)
            continue;
        int32_t first = from > radius ? from - radius : 0, last = from + radius < cells ? from + radius + 1 : cells;
        for (int64_t cell = first; cell < last; cell++)
            out[cell] += histogram[from] * centre[cell - from];
    }
}

FT_INLINE double FT_NAME(reweigh_rows)(const ft_kde_annotation *annotations, int32_t count, const double *prior,
                                       const int32_t stride, int64_t first, int64_t last, float *weights,
                                       double *counts)
{
    enum { MOST = FT_MAX_CLASSES / FT_DOUBLES };
    const int vectors = stride / FT_DOUBLES;
    vdouble sums[MOST] = {{0}}, old[MOST], above[MOST], below[MOST];
    double log_sum = 0, product = 1;
    for (int64_t row = first; row < last; row++) {
        if (row % 16 == 0)
            for (int32_t a = 0; a < count; a++)
                __builtin_prefetch(annotations[a].places + row + 32);
        for (int v = 0; v < vectors; v++) {
            old[v] = FT_NAME(widen)(weights + row * stride + v * FT_DOUBLES);
            above[v] = ((const vdouble *)prior)[v];
            below[v] = 1 + (vdouble){0};
        }
        for (int32_t a = 0; a < count; a++) {
            const ft_kde_options *options = &annotations[a].options;
            float place = annotations[a].places[row];
            if (place >= 0 && place <= (float)(options->cells - 1)) {
                const vdouble *table = (const vdouble *)annotations[a].estimate, *extra = table + options->cells * vectors;
                if (options->prior > 0) {
                    int32_t cell = (int32_t)(place + 0.5f);
                    const vdouble *self = extra + (FT_KDE_SELF + (cell < options->points)) * vectors;
                    for (int v = 0; v < vectors; v++) {
                        above[v] *= FT_NAME(floored)(table[cell * vectors + v] - old[v] * self[v]);
                        below[v] *= extra[FT_KDE_TOTAL * vectors + v] - old[v];
                    }
                } else {
                    const vdouble *at = table + (int32_t)place * vectors;
                    double share = place - (float)(int32_t)place;
                    for (int v = 0; v < vectors; v++) {
                        above[v] *= FT_NAME(floored)(at[v] + share * (at[vectors + v] - at[v]));
                        below[v] *= extra[FT_KDE_TOTAL * vectors + v];
                    }
                }
            }
            if (a % 4 == 3 && a + 2 < count) {
                for (int v = 0; v < vectors; v++)
                    above[v] /= below[v], below[v] = 1 + (vdouble){0};
                double total = FT_NAME(total)(above, vectors);
                log_sum += log(total);
                for (int v = 0; v < vectors; v++)
                    above[v] *= 1 / total;
            }
        }
        for (int v = 0; v < vectors; v++)
            above[v] /= below[v];
        double total = FT_NAME(total)(above, vectors);
        for (int v = 0; v < vectors; v++) {
            vdouble weight = above[v] * (1 / total);
            weight = (vdouble)((vlong)weight & (weight > 1e-30)); /* no denormal floats */
            sums[v] += weight;
            *(FT_NAME(narrow) *)(weights + row * stride + v * FT_DOUBLES) = __builtin_convertvector(weight, FT_NAME(narrow));
        }
        /* One log serves many rows. */
        if (total < 1e-100 || product < 1e-200 || product > 1e200)
            log_sum += log(product), product = 1;
        product *= total;
    }
    memcpy(counts, sums, stride * sizeof(double));
    return log_sum + log(product);
}

FT_FUNCTION double FT_NAME(reweigh)(const ft_kde_annotation *annotations, int32_t count, const double *prior,
                                    int32_t stride, int64_t first, int64_t last, float *weights, double *counts)
{
    /* With a constant stride the rows stay in registers. */
    if (stride == 8)
        return FT_NAME(reweigh_rows)(annotations, count, prior, 8, first, last, weights, counts);
    if (stride == 16)
        return FT_NAME(reweigh_rows)(annotations, count, prior, 16, first, last, weights, counts);
    return FT_NAME(reweigh_rows)(annotations, count, prior, stride, first, last, weights, counts);
}
