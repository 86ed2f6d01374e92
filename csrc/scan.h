/* The single-precision screen of a genome-wide scan. Whatever passes it is computed again in doubles. */
#ifndef FT_SCAN_H
#define FT_SCAN_H

#include <stdint.h>

enum { FT_SCAN_PAD = 16 }; /* floats in the widest vector */

typedef struct {
    int32_t row, copies, missing; /* copies: of A1, among the calls */
    float squares;                /* of the centred calls */
} ft_variant;

/* `weights` is people x (responses + terms): unit residuals, padded with zeros to a multiple of FT_SCAN_PAD,
 * and then an orthonormal basis of the covariates. least_r2[k] is the threshold with k calls missing. */
typedef struct {
    const float *weights, *least_r2;
    int32_t people, responses, terms;
} ft_screen;

/* Decodes the variants (in PLINK's code) whose minor allele frequency is above `maf` and that lack at most
 * `most_missing` calls. Writes a row of centred calls for each, 0 where missing, and returns their number.
 * `centred` needs FT_SCAN_PAD floats to spare. */
int32_t ft_centre(const uint8_t *packed, int32_t count, int32_t people, double maf, int32_t most_missing,
                  ft_variant *variants, float *centred);

/* Sets passed[i] if variant i may reach the threshold with any response. `products` is centred x weights,
 * and is overwritten. With k the most missing calls, `scratch` holds (k + 1) x (responses + k + 2) floats and
 * `absent` k numbers. */
void ft_screen_variants(const ft_screen *screen, const uint8_t *packed, const ft_variant *variants,
                        int32_t count, float *products, float *scratch, int32_t *absent, uint8_t *passed);

#endif
