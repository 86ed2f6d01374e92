/* The GT fields of a VCF line, in PLINK's code. */
#ifndef FT_VCF_H
#define FT_VCF_H

#include <stdint.h>

/* `text` is the tab after FORMAT, on a line that ends in a newline at or before `end`. Counts the copies of
 * ALT allele number `allele`; a haploid call counts twice. Returns -1, or the first person whose field is
 * absent or no genotype, or `people` if the line has further fields. */
int32_t ft_pack_genotypes(const char *text, const char *end, int32_t people, int32_t allele, uint8_t *packed);

#endif
