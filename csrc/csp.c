#include "csp.h"

#include <math.h>
#include <stdlib.h>

enum { MASK_WORDS = FT_CSP_EPIGENOMES / 64, GAINS = 2 * FT_CSP_GROUPS };

/* A row as the few states that it holds, each with its epigenomes as a bit mask. */
typedef struct {
    int count, commonest, words;
    int states[256], sizes[256];
    uint64_t masks[256 * MASK_WORDS];
} parts;

/* A pattern during a sweep. */
typedef struct {
    ft_rows rows;
    const int64_t *weights, *members;
    int64_t count, weight;
    const ft_terms *terms;
    int group_count, words, sizes[FT_CSP_GROUPS];
    uint8_t *groups;
    uint64_t masks[FT_CSP_GROUPS * MASK_WORDS];
} sweep;

static inline int mask_words(int epigenomes) { return (epigenomes + 63) / 64; }

/* The group that epigenome i should be in, if `gains` are the state terms that it would add to each. */
static int best_group(const sweep *pattern, int i, const int64_t *gains, const double *noise)
{
    const int own = pattern->groups[i];
    const int32_t *sizes = pattern->terms->sizes;
    double values[FT_CSP_GROUPS];
    for (int k = 0; k < pattern->group_count; k++) {
        const int others = pattern->sizes[k] - (k == own);
        const int64_t gain = gains[k] + pattern->weight * (sizes[others + 1] - sizes[others]);
        values[k] = gain / pattern->terms->scale + log(others + 1) + noise[k];
    }
    int best = own;
    for (int k = 0; k < pattern->group_count; k++)
        if (values[k] > values[best])
            best = k;
    return best;
}

static void toggle(sweep *pattern, int i, int step)
{
    pattern->masks[pattern->groups[i] * pattern->words + i / 64] ^= 1ULL << i % 64;
    pattern->sizes[pattern->groups[i]] += step;
}

#define FT_KERNEL "csp_kernel.h"
#include "simd_each.h"

void ft_csp_count(ft_rows rows, const int64_t *weights, int64_t *counts) { FT_PICK(count)(rows, weights, counts); }

void ft_csp_score(ft_rows rows, const ft_terms *terms, const ft_patterns *patterns, int32_t *scores)
{
    FT_PICK(score)(rows, terms, patterns, scores);
}

void ft_csp_choose(ft_rows rows, const ft_terms *terms, const ft_patterns *patterns, const int32_t *priors,
                   const float *coldness, const float *draws, int32_t *chosen, int32_t *scores)
{
    FT_PICK(choose)(rows, terms, patterns, priors, coldness, draws, chosen, scores);
}

void ft_csp_z_scores(ft_rows rows, int states, const uint64_t *masks, int clusters, float *z)
{
    FT_PICK(z_scores)(rows, states, masks, clusters, z);
}

int ft_csp_regroup(ft_rows rows, const int64_t *weights, const int64_t *members, int64_t count,
                   const ft_terms *terms, const double *noise, int group_count, uint8_t *groups)
{
    sweep pattern = {rows, weights, members, count, 0, terms, group_count, mask_words(rows.epigenomes), {0}, groups, {0}};
    for (int64_t j = 0; j < count; j++)
        pattern.weight += weights[members[j]];
    for (int i = 0; i < rows.epigenomes; i++)
        toggle(&pattern, i, 1);
    int64_t *gains = calloc((size_t)rows.epigenomes * GAINS, sizeof *gains);
    if (!gains)
        return -1;

    /* One pass finds the epigenomes that would move. A move changes the others' gains, so those are redone. */
    FT_PICK(all_gains)(&pattern, gains);
    uint8_t wanted[FT_CSP_EPIGENOMES];
    for (int i = 0; i < rows.epigenomes; i++)
        wanted[i] = best_group(&pattern, i, gains + i * GAINS, noise + i * group_count);
    int moves = 0;
    for (int i = 0; i < rows.epigenomes; i++) {
        int best = wanted[i];
        if (best != groups[i] && moves) {
            FT_PICK(gains_of)(&pattern, i, gains);
            best = best_group(&pattern, i, gains, noise + i * group_count);
        }
        if (best != groups[i]) {
            toggle(&pattern, i, -1);
            groups[i] = best;
            toggle(&pattern, i, 1);
            moves++;
        }
    }
    free(gains);
    return moves;
}
