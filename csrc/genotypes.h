/* Correlations between genotypes, by counting bits. */
#ifndef FT_GENOTYPES_H
#define FT_GENOTYPES_H

#include <stdint.h>

enum {
    FT_GROUP = 64,  /* SNPs whose correlations are taken together, one to a vector lane */
    FT_PANEL = 128, /* reference SNPs whose correlations with a group stay in the first-level cache */
    FT_PLANES = 3,
};

/* With g the copies of the minor allele (0 if missing), a SNP has three bit planes of `words` words:
 * g is not 1; g is 2; the call is not missing. Padding counts as a call of 0. */
typedef struct {
    float mean, scale; /* scale: 1 / the norm of the centred calls, or 0 if they do not vary */
    int32_t copies, missing;
} ft_snp;

typedef struct {
    uint32_t *planes;
    ft_snp *snps;
    int32_t count, samples, words;
} ft_genotypes;

/* The non-zero weights of annotation c in panel p are entries starts[p * annotations + c] up to the next. */
typedef struct {
    float weight;
    int32_t offset; /* FT_GROUP x the SNP's place in its panel */
} ft_entry;

typedef struct {
    ft_entry *entries;
    int64_t *starts;
    int32_t annotations;
} ft_weights;

void ft_select_samples(const uint8_t *packed, const int64_t *samples, int64_t count, uint8_t *out);
void ft_encode(const uint8_t *packed, const ft_genotypes *out);

/* `dense` is annotations x count. `out` needs room for one entry more than there are non-zero weights. */
void ft_sparse_weights(const float *dense, int32_t count, const ft_weights *out);

/* Both take up to FT_GROUP `rows` of `own`, and `scratch` for FT_GROUP SNPs' planes. */

/* Writes r^2 with the SNPs from `start` to `stop`: (stop - start) x FT_GROUP. */
void ft_r2(const ft_genotypes *own, const int64_t *rows, int count, const ft_genotypes *other, int32_t start,
           int32_t stop, uint32_t *scratch, float *out);

/* Adds to `sums` (annotations x FT_GROUP) the weighted, unbiased r^2 of row i with SNPs first[i] to last[i]
 * (exclusive). */
void ft_add_ld_scores(const ft_genotypes *own, const int64_t *rows, int count, const ft_genotypes *other,
                      const int64_t *first, const int64_t *last, const ft_weights *weights, uint32_t *scratch,
                      float *sums);

#endif
