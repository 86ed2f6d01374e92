/* Newton's method with a bin in each lane. Compiled once per instruction set, by poisson_glm.c. */

FT_INLINE vdouble FT_NAME(choose)(vlong mask, vdouble yes, vdouble no)
{
    return (vdouble)((mask & (vlong)yes) | (~mask & (vlong)no));
}

/* exp(x) for |x| < 700, to about 1e-14 relative. */
FT_INLINE vdouble FT_NAME(exp_double)(vdouble x)
{
    const double rounder = 6755399441055744.0; /* 1.5 * 2^52 */
    vdouble shifted = x * 1.4426950408889634 + rounder, twos = shifted - rounder;
    vdouble r = x - twos * 0.693147180369123816490 - twos * 1.90821492927058770002e-10;
    vdouble series = r * (1.0 / 39916800) + 1.0 / 3628800;
    series = (((series * r + 1.0 / 362880) * r + 1.0 / 40320) * r + 1.0 / 5040) * r + 1.0 / 720;
    series = (((((series * r + 1.0 / 120) * r + 1.0 / 24) * r + 1.0 / 6) * r + 0.5) * r + 1) * r + 1;
    return series * (vdouble)((((vlong)shifted + 1023) & 2047) << 52);
}

FT_INLINE vdouble FT_NAME(column_sum)(const vdouble *values, const double *column, int people, int terms)
{
    vdouble sums[4] = {{0}};
    int i = 0;
    for (; i + 4 <= people; i += 4, column += 4 * terms)
        for (int way = 0; way < 4; way++)
            sums[way] += values[i + way] * column[way * terms];
    for (; i < people; i++, column += terms)
        sums[0] += values[i] * *column;
    return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

/* Solves by elimination, from the upper triangle. A term that missing people leave undetermined gets 0. */
FT_INLINE void FT_NAME(solve)(vdouble *matrix, vdouble *vector, int terms)
{
    const vdouble zero = {0}, least = matrix[0] * 1e-11;
    for (int a = 0; a < terms; a++) {
        vdouble *row = matrix + a * terms;
        row[a] = FT_NAME(choose)(row[a] > least, 1 / row[a], zero);
        for (int b = a + 1; b < terms; b++) {
            vdouble factor = row[b] * row[a];
            for (int c = b; c < terms; c++)
                matrix[b * terms + c] -= factor * row[c];
            vector[b] -= factor * vector[a];
        }
    }
    for (int a = terms - 1; a >= 0; a--) {
        for (int b = a + 1; b < terms; b++)
            vector[a] -= matrix[a * terms + b] * vector[b];
        vector[a] *= matrix[a * terms + a];
    }
}

/* Leaves the linear predictors in `eta`. `seen` is 1, or 0 where missing. Returns their mean over those seen: the
   intercept if all are, and otherwise a level that is no extrapolation from a few people. */
FT_INLINE vdouble FT_NAME(fit)(const vdouble *y, const vdouble *seen, const double *design, int people, int terms,
                               vdouble *eta, vdouble *work)
{
    vdouble *mu = work, *weighted = mu + people, *step = weighted + people, *hessian = step + terms;
    vdouble total = FT_NAME(column_sum)(y, design, people, terms);
    vdouble count = FT_NAME(column_sum)(seen, design, people, terms), intercept;
    for (int lane = 0; lane < FT_DOUBLES; lane++)
        intercept[lane] = total[lane] > 0 ? log(total[lane] / count[lane]) : 0;
    for (int i = 0; i < people; i++)
        eta[i] = intercept;
    for (int round = 0, moving = 1; moving && round < MOST_STEPS; round++) {
        for (int i = 0; i < people; i++) {
            mu[i] = FT_NAME(exp_double)(eta[i]) * seen[i];
            weighted[i] = y[i] - mu[i];
        }
        for (int a = 0; a < terms; a++)
            step[a] = FT_NAME(column_sum)(weighted, design + a, people, terms);
        for (int a = 0; a < terms; a++) {
            for (int i = 0; i < people; i++)
                weighted[i] = mu[i] * design[i * terms + a];
            for (int b = a; b < terms; b++)
                hessian[a * terms + b] = FT_NAME(column_sum)(weighted, design + b, people, terms);
        }
        FT_NAME(solve)(hessian, step, terms);
        vdouble longest = {0}, scale;
        for (int i = 0; i < people; i++) {
            vdouble change = step[0];
            for (int a = 1; a < terms; a++)
                change += step[a] * design[i * terms + a];
            weighted[i] = change * seen[i];
            vdouble size = (vdouble)((vlong)weighted[i] & INT64_MAX);
            longest = FT_NAME(choose)(size > longest, size, longest);
        }
        moving = 0;
        for (int lane = 0; lane < FT_DOUBLES; lane++) {
            scale[lane] = longest[lane] > LONGEST_STEP ? LONGEST_STEP / longest[lane] : 1;
            moving |= longest[lane] > LAST_STEP;
        }
        for (int i = 0; i < people; i++)
            eta[i] += weighted[i] * scale;
    }
    for (int i = 0; i < people; i++)
        weighted[i] = eta[i] * seen[i];
    return FT_NAME(column_sum)(weighted, design, people, terms) / FT_NAME(choose)(count > 0, count, count + 1);
}

/* The usual whole vector gets a copy of constant size, which compiles to one move. */
FT_INLINE void FT_NAME(copy_lanes)(void *to, const void *from, int lanes)
{
    if (lanes == FT_DOUBLES)
        memcpy(to, from, FT_DOUBLES * sizeof(float));
    else
        memcpy(to, from, lanes * sizeof(float));
}

FT_FUNCTION int FT_NAME(remove_covariates)(const float *counts, int people, int64_t bins, const double *design,
                                           int terms, int round, float *out)
{
    vdouble *y = aligned_alloc(FT_BYTES, (5 * (size_t)people + (size_t)terms * (terms + 1)) * FT_BYTES);
    if (!y)
        return 0;
    typedef float narrow __attribute__((vector_size(FT_BYTES / 2)));
    vdouble *seen = y + people, *eta = seen + people;
    const double rounder = round ? 4503599627370496.0 : 0; /* adding 2^52 rounds half to even */
    for (int64_t start = 0; start < bins; start += FT_DOUBLES) {
        const int lanes = bins - start < FT_DOUBLES ? bins - start : FT_DOUBLES;
        const vdouble zero = {0};
        for (int i = 0; i < people; i++) {
            narrow stored = {0};
            FT_NAME(copy_lanes)(&stored, counts + i * bins + start, lanes);
            vdouble values = __builtin_convertvector(stored, vdouble);
            y[i] = FT_NAME(choose)(values > 0, values, zero);
            seen[i] = FT_NAME(choose)(values > 0, zero + 1, zero);
        }
        vdouble level = FT_NAME(fit)(y, seen, design, people, terms, eta, eta + people);
        for (int i = 0; i < people; i++) {
            vdouble corrected = y[i] * FT_NAME(exp_double)(level - eta[i]) + rounder - rounder;
            narrow stored = __builtin_convertvector(FT_NAME(choose)(seen[i] > 0, corrected, zero + NAN), narrow);
            FT_NAME(copy_lanes)(out + i * bins + start, &stored, lanes);
        }
    }
    free(y);
    return 1;
}
