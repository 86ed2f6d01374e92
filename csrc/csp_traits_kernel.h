/* The loops of csp_traits.c, compiled once per instruction set. */
#include "csp_sample.h"

/* Sums the profiles of the first `own` entries of each stratum. With `state`, draws those entries first. */
FT_INLINE void FT_NAME(sum_profiles)(const ft_csp_strata *strata, uint64_t *state, int64_t *restrict sums)
{
    enum { BATCH = 256 };
    const int lanes = strata->lanes & -FT_CSP_TILE;
    const uint16_t *drawn[BATCH];
    int count = 0;
    memset(sums, 0, lanes * sizeof *sums);
    int32_t *pool = strata->pool;
    for (int s = 0; s < strata->strata; pool += strata->sizes[s++])
        for (int64_t i = 0, own = strata->own[s], size = strata->sizes[s]; i < own; i++) {
            const int64_t other = state ? i + (int64_t)((next_random(state) >> 32) * (size - i) >> 32) : i;
            const int64_t entry = pool[other];
            pool[other] = pool[i], pool[i] = entry;
            drawn[count++] = entry < 0 ? strata->own_profiles + ~entry * lanes : strata->null_profiles + entry * lanes;
            if (count < BATCH && !(i + 1 == own && s + 1 == strata->strata))
                continue;
            /* Summing apart from drawing lets the loads overlap. */
            for (int lane = 0; lane < lanes; lane += FT_CSP_TILE) {
                int32_t tile[FT_CSP_TILE] = {0};
                for (int j = 0; j < count; j++)
                    for (int k = 0; k < FT_CSP_TILE; k++)
                        tile[k] += drawn[j][lane + k];
                for (int k = 0; k < FT_CSP_TILE; k++)
                    sums[lane + k] += tile[k];
            }
            count = 0;
        }
}

FT_FUNCTION void FT_NAME(permute)(const ft_csp_strata *strata, int64_t permutations, uint64_t seed,
                                  int64_t *restrict at_least, int64_t *restrict at_most)
{
    int64_t observed[FT_CSP_PATTERNS], sums[FT_CSP_PATTERNS];
    FT_NAME(sum_profiles)(strata, NULL, observed);
    for (int64_t round = 0; round < permutations; round++) {
        FT_NAME(sum_profiles)(strata, &seed, sums);
        for (int lane = 0, lanes = strata->lanes; lane < lanes; lane++) {
            at_least[lane] += sums[lane] >= observed[lane];
            at_most[lane] += sums[lane] <= observed[lane];
        }
    }
}

/* A variant's choices are its pattern in the second group, or `lanes` plus its pattern in the first. */
FT_INLINE int FT_NAME(reconsider)(const float *values, int count, int current, double temperature, uint64_t *state)
{
    vfloat highest = *(const vfloat *)values, total = {0};
    for (int lane = FT_FLOATS; lane < count; lane += FT_FLOATS)
        highest = vmax(highest, *(const vfloat *)(values + lane));
    float best = highest[0], odds[2 * FT_CSP_PATTERNS];
    for (int lane = 1; lane < FT_FLOATS; lane++)
        best = highest[lane] > best ? highest[lane] : best;
    if (temperature > 0) {
        for (int lane = 0; lane < count; lane += FT_FLOATS)
            total += *(vfloat *)(odds + lane) = vexp((*(const vfloat *)(values + lane) - best) * (float)(1 / temperature));
        const int drawn = FT_NAME(draw_lane)(odds, count, total, (next_random(state) >> 40) * 0x1p-24f);
        return drawn < 0 ? current : drawn;
    }
    if (!(best > values[current] + 1e-3f)) /* more than rounding, so that the sweeps end */
        return current;
    int choice = 0;
    while (values[choice] != best)
        choice++;
    return choice;
}

FT_FUNCTION void FT_NAME(select)(const ft_csp_trait *trait, const double *temperatures, int sweeps, uint64_t seed,
                                 int32_t *patterns, uint8_t *enriched)
{
    const int lanes = trait->lanes;
    int64_t counts[FT_CSP_PATTERNS] = {0}, first = 0;
    float log_counts[FT_CSP_PATTERNS], values[2 * FT_CSP_PATTERNS];
    for (int64_t j = 0; j < trait->variants; j++)
        counts[patterns[j]] += enriched[j], first += enriched[j];
    for (int lane = 0; lane < lanes; lane++)
        log_counts[lane] = logf(counts[lane] + 1);

    for (int sweep = 0, moved = 1; sweep <= sweeps || moved; sweep++) {
        moved = 0;
        for (int64_t j = 0; j < trait->variants; j++) {
            const int current = patterns[j] + enriched[j] * lanes;
            if (enriched[j])
                first--, log_counts[patterns[j]] = logf(counts[patterns[j]]--);
            const double second = trait->variants - 1 - first + trait->b;
            const float joining = logf((first + 1.0) / (first + trait->patterns) / second);
            for (int lane = 0; lane < lanes; lane += FT_FLOATS) {
                const vfloat likelihood = *(const vfloat *)(trait->log_likelihoods + j * lanes + lane);
                *(vfloat *)(values + lane) = likelihood + *(const vfloat *)(trait->log_shares + lane);
                *(vfloat *)(values + lanes + lane) = likelihood + *(const vfloat *)(log_counts + lane) + joining;
            }
            const int choice = FT_NAME(reconsider)(values, 2 * lanes, current, sweep < sweeps ? temperatures[sweep] : 0, &seed);
            moved |= choice != current;
            enriched[j] = choice >= lanes, patterns[j] = choice - enriched[j] * lanes;
            if (enriched[j])
                first++, log_counts[patterns[j]] = logf(++counts[patterns[j]] + 1);
        }
    }
}
