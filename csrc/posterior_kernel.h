FT_INLINE vfloat FT_NAME(look_up)(const float *table, vfloat value)
{
    typedef uint64_t __attribute__((aligned(4), may_alias)) neighbours;
    vint node = (vint)value >> 16 & 0xffff;
    vfloat share = __builtin_convertvector((vint)value & 0xffff, vfloat) * (1.0f / 65536), left, right;
    float pairs[2 * FT_FLOATS];
    for (int lane = 0; lane < FT_FLOATS; lane++)
        ((neighbours *)pairs)[lane] = *(const neighbours *)(table + node[lane]);
    for (int lane = 0; lane < FT_FLOATS; lane++)
        left[lane] = pairs[2 * lane], right[lane] = pairs[2 * lane + 1];
    return vselect(value == value, left + share * (right - left), value);
}

FT_FUNCTION void FT_NAME(lookup)(const float *table, float scale, const float *values, int64_t count, float *out)
{
    int64_t i = 0;
    for (; i + FT_FLOATS <= count; i += FT_FLOATS)
        *(vfloat *)(out + i) = FT_NAME(look_up)(table, *(const vfloat *)(values + i) * scale);
    vfloat rest = {0};
    memcpy(&rest, values + i, (count - i) * sizeof(float));
    rest = FT_NAME(look_up)(table, rest * scale);
    memcpy(out + i, &rest, (count - i) * sizeof(float));
}

/* Adds up to GROUP annotations to a tile's log densities. Lanes are classes here, because a bin's row of the
 * table is one load; the result is stored by class, because exp is cheapest with bins in the lanes. */
FT_INLINE void FT_NAME(add_evidence)(const ft_evidence *evidence, const int group, int64_t start, int size,
                                     int32_t classes, float sums[][TILE], int32_t *seen)
{
    const int32_t stride = (classes + FT_POSTERIOR_STEP - 1) / FT_POSTERIOR_STEP * FT_POSTERIOR_STEP;
    int32_t offsets[GROUP][TILE];
    float shares[GROUP][TILE], rows[TILE][FT_FLOATS];
    for (int a = 0; a < group; a++) {
        float places[TILE] = {0};
        memcpy(places, evidence[a].places + start, size * sizeof(float));
        for (int i = 0; i < TILE; i += FT_FLOATS) {
            vfloat place = *(vfloat *)(places + i), cells = vsplat((float)evidence[a].cells);
            vint known = place == place;
            place = vselect(known, vmin(vmax(place, vsplat(0)), cells - 1), cells);
            vint cell = __builtin_convertvector(place, vint);
            *(vint *)(offsets[a] + i) = cell * (2 * stride);
            *(vfloat *)(shares[a] + i) = place - __builtin_convertvector(cell, vfloat);
            *(vint *)(seen + i) |= known;
        }
    }
    for (int32_t first = 0; first < classes; first += FT_FLOATS) {
        for (int i = 0; i < TILE; i++) {
            vfloat sum = {0};
            for (int a = 0; a < group; a++) {
                const float *row = evidence[a].table + offsets[a][i] + first;
                sum += *(const vfloat *)row + shares[a][i] * *(const vfloat *)(row + stride);
            }
            *(vfloat *)rows[i] = sum;
        }
        for (int32_t k = first; k < classes && k < first + FT_FLOATS; k++)
            for (int i = 0; i < TILE; i++)
                sums[k][i] += rows[i][k - first];
    }
}

FT_FUNCTION void FT_NAME(posteriors)(const ft_evidence *evidence, int32_t annotations, int64_t count,
                                     ft_posterior_options options, float *out, double *log_total)
{
    const float rounder = 8388608.0f; /* 2^23: adding and removing it rounds to a whole number */
    float sums[FT_POSTERIOR_CLASSES][TILE], tops[TILE], totals[TILE], result[TILE];
    for (int64_t start = 0; start < count; start += TILE) {
        int size = count - start < TILE ? (int)(count - start) : TILE;
        int32_t seen[TILE] = {0};
        for (int32_t k = 0; k < options.classes; k++)
            for (int i = 0; i < TILE; i++)
                sums[k][i] = options.log_prior[k];
        for (int32_t a = 0; a < annotations; a += GROUP) {
            int group = annotations - a < GROUP ? annotations - a : GROUP;
            if (group == 5) /* the usual number, unrolled */
                FT_NAME(add_evidence)(evidence + a, 5, start, size, options.classes, sums, seen);
            else
                FT_NAME(add_evidence)(evidence + a, group, start, size, options.classes, sums, seen);
        }
        for (int i = 0; i < TILE; i += FT_FLOATS) {
            vfloat top = *(vfloat *)(sums[0] + i), total = {0};
            for (int32_t k = 1; k < options.classes; k++)
                top = vmax(top, *(vfloat *)(sums[k] + i));
            for (int32_t k = 0; k < options.classes; k++)
                total += *(vfloat *)(sums[k] + i) = vexp(*(vfloat *)(sums[k] + i) - top);
            *(vfloat *)(tops + i) = top;
            *(vfloat *)(totals + i) = total;
        }
        for (int32_t output = 0; output < options.outputs; output++) {
            for (int i = 0; i < TILE; i += FT_FLOATS) {
                vfloat sum = {0};
                for (int32_t k = 0; k < options.classes; k++)
                    sum += options.members[output * options.classes + k] * *(vfloat *)(sums[k] + i);
                sum = vmin(sum / *(vfloat *)(totals + i), vsplat(1));
                if (options.rounding > 0)
                    sum = (sum * options.rounding + rounder - rounder) / options.rounding;
                *(vfloat *)(result + i) = vselect(*(vint *)(seen + i), sum, vsplat(NAN));
            }
            memcpy(out + output * count + start, result, size * sizeof(float));
        }
        for (int i = 0; log_total && i < size; i++)
            *log_total += (double)tops[i] + logf(totals[i]);
    }
}

/* Per class, the sum over columns of likelihood / (prior . likelihood). */
FT_FUNCTION void FT_NAME(sum_ratios)(const float *likelihood, int32_t classes, int64_t count, const float *prior,
                                     double *sums)
{
    const int64_t whole = count - count % FT_FLOATS;
    memset(sums, 0, classes * sizeof(double));
    /* Short stretches keep float32 sums accurate. */
    for (int64_t start = 0; start < whole; start += 16 * TILE) {
        int size = whole - start < 16 * TILE ? (int)(whole - start) : 16 * TILE;
        float inverse[16 * TILE];
        for (int i = 0; i < size; i += FT_FLOATS) {
            vfloat total = {0};
            for (int32_t k = 0; k < classes; k++)
                total += prior[k] * *(const vfloat *)(likelihood + k * count + start + i);
            *(vfloat *)(inverse + i) = 1 / total;
        }
        for (int32_t k = 0; k < classes; k++) {
            vfloat sum = {0};
            for (int i = 0; i < size; i += FT_FLOATS)
                sum += *(const vfloat *)(likelihood + k * count + start + i) * *(vfloat *)(inverse + i);
            sums[k] += vsum(sum);
        }
    }
    for (int64_t i = whole; i < count; i++) {
        float total = 0;
        for (int32_t k = 0; k < classes; k++)
            total += prior[k] * likelihood[k * count + i];
        for (int32_t k = 0; k < classes; k++)
            sums[k] += likelihood[k * count + i] / total;
    }
}
