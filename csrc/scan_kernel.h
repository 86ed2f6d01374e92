FT_FUNCTION int32_t FT_NAME(centre)(const uint8_t *packed, int32_t count, int32_t people, double maf,
                                    int32_t most_missing, ft_variant *variants, float *centred)
{
    vint low_bit, high_bit;
    for (int lane = 0; lane < FT_FLOATS; lane++)
        low_bit[lane] = (int32_t)(1u << 2 * lane), high_bit[lane] = (int32_t)(2u << 2 * lane);
    int32_t kept = 0;
    for (int32_t index = 0; index < count; index++) {
        const uint8_t *row = packed + (size_t)index * ((people + 3) / 4);
        int32_t ones = 0, twos = 0, missing = 0;
        for (int32_t first = 0; first < people; first += 16) {
            const uint32_t calls = sixteen_calls(row, first, people);
            ones += __builtin_popcount(~calls & calls >> 1 & LOW_BITS);
            twos += __builtin_popcount(~calls & ~(calls >> 1) & LOW_BITS);
            missing += __builtin_popcount(missing_bits(calls));
        }
        const int32_t called = people - missing, copies = ones + 2 * twos;
        const int32_t minor = copies > called ? 2 * called - copies : copies;
        if (missing > most_missing || ones == called || !(minor / (2.0 * called) > maf))
            continue;
        const double mean = (double)copies / called;
        const vfloat none = vsplat((float)-mean), one = vsplat((float)(1 - mean)), two = vsplat((float)(2 - mean));
        float *out = centred + (size_t)kept * people;
        for (int32_t first = 0; first < people; first += 16) {
            const uint32_t calls = sixteen_calls(row, first, people);
            for (int part = 0; part < 16; part += FT_FLOATS) {
                const vint codes = (int32_t)(calls >> 2 * part) + (vint){0};
                const vint low = (codes & low_bit) != 0, high = (codes & high_bit) != 0;
                *(vfloat *)(out + first + part) = vselect(high, vselect(low, none, one), (vfloat)(~low & (vint)two));
            }
        }
        variants[kept++] = (ft_variant){index, copies, missing, (float)(ones + 4.0 * twos - copies * mean)};
    }
    return kept;
}

FT_INLINE float FT_NAME(dot)(const float *a, const float *b, int32_t count)
{
    vfloat sums = {0};
    int32_t i = 0;
    for (; i + FT_FLOATS <= count; i += FT_FLOATS)
        sums += *(const vfloat *)(a + i) * *(const vfloat *)(b + i);
    float sum = vsum(sums);
    for (; i < count; i++)
        sum += a[i] * b[i];
    return sum;
}

/* Leaving a person out is the same as giving them a covariate of their own. This adds those covariates one by
 * one (a Cholesky factorisation), and takes each from the sums. Returns 0 where that would be unsafe. */
FT_INLINE int FT_NAME(leave_out)(const ft_screen *screen, const int32_t *absent, int32_t count, float *xy,
                                 float *xx, float *yy, float *scratch)
{
    const int32_t responses = screen->responses, terms = screen->terms;
    const size_t width = (size_t)responses + terms;
    float *along_y = scratch, *along_x = along_y + (size_t)count * responses, *inverse = along_x + count;
    float *factor = inverse + count;
    for (int32_t i = 0; i < count; i++) {
        const float *person = screen->weights + absent[i] * width, *basis = person + responses;
        float *own = factor + (size_t)i * count;
        for (int32_t j = 0; j < i; j++) {
            const float shared = FT_NAME(dot)(basis, screen->weights + absent[j] * width + responses, terms);
            own[j] = -(shared + FT_NAME(dot)(own, factor + (size_t)j * count, j)) * inverse[j];
        }
        const float pivot = 1 - FT_NAME(dot)(basis, basis, terms) - FT_NAME(dot)(own, own, i);
        if (pivot < LEAST_PIVOT)
            return 0;
        const float scale = inverse[i] = 1 / sqrtf(pivot);
        const float x = along_x[i] =
            -(FT_NAME(dot)(basis, xy + responses, terms) + FT_NAME(dot)(own, along_x, i)) * scale;
        *xx -= x * x;
        for (int32_t at = 0; at < responses; at += FT_FLOATS) {
            vfloat y = *(const vfloat *)(person + at);
            for (int32_t j = 0; j < i; j++)
                y -= own[j] * *(vfloat *)(along_y + (size_t)j * responses + at);
            *(vfloat *)(along_y + (size_t)i * responses + at) = y *= scale;
            *(vfloat *)(xy + at) -= x * y;
            *(vfloat *)(yy + at) = (i ? *(vfloat *)(yy + at) : vsplat(1)) - y * y;
        }
    }
    return 1;
}

FT_FUNCTION void FT_NAME(screen_variants)(const ft_screen *screen, const uint8_t *packed,
                                          const ft_variant *variants, int32_t count, float *products,
                                          float *scratch, int32_t *absent, uint8_t *passed)
{
    const int32_t responses = screen->responses, terms = screen->terms;
    for (int32_t index = 0; index < count; index++) {
        const ft_variant variant = variants[index];
        float *xy = products + (size_t)index * (responses + terms), *yy = scratch;
        float xx = variant.squares - FT_NAME(dot)(xy + responses, xy + responses, terms);
        if (variant.missing) {
            list_absent(packed + (size_t)variant.row * ((screen->people + 3) / 4), screen->people, absent);
            if (!FT_NAME(leave_out)(screen, absent, variant.missing, xy, &xx, yy, scratch + responses)) {
                passed[index] = 1;
                continue;
            }
        }
        const float needed = screen->least_r2[variant.missing] * xx, slack = SLACK * variant.squares;
        vint reached = {0};
        for (int32_t at = 0; at < responses; at += FT_FLOATS) {
            const vfloat product = *(vfloat *)(xy + at), rest = variant.missing ? *(vfloat *)(yy + at) : vsplat(1);
            reached |= product * product + slack >= needed * rest;
        }
        passed[index] = vsum((vfloat)(reached & (vint)vsplat(1))) > 0;
    }
}
