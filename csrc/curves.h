/* Areas under ROC and precision-recall curves, for many resamples at once. */
#ifndef FT_CURVES_H
#define FT_CURVES_H

#include <stdint.h>

enum { FT_RESAMPLES = 64 };

/* `counts` says how often each row is drawn: rows x FT_RESAMPLES. `ranked` lists rows from the best score down,
 * as row * 4 + 2 if it is the last with its score + 1 if it is a positive. `areas` gets each resample's AUROC,
 * then each one's average precision: NaN where a class that it needs was not drawn. */
void ft_resampled_areas(const int64_t *ranked, int64_t size, const uint8_t *counts, double *areas);

#endif
