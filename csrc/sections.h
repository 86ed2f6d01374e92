/* bigWig data sections: a 24-byte header, then items in one of three layouts. Little-endian. */
#ifndef FT_SECTIONS_H
#define FT_SECTIONS_H

#include <stddef.h>
#include <stdint.h>

typedef struct {
    uint32_t start, end;
    float value;
} ft_interval;

/* The number of items, or -1 if the bytes are no whole section. */
int32_t ft_section_size(const uint8_t *section, size_t bytes);

/* Writes every item of a checked section. */
void ft_section_intervals(const uint8_t *section, ft_interval *out);

/* Bins gather value x bases in `sums`, over the bases from `start` to `end`. */
typedef struct {
    int64_t start, end, bin_size, count;
    double *sums;
} ft_bins;

void ft_bins_clear(const ft_bins *bins);
void ft_bins_add_section(const ft_bins *bins, const uint8_t *section);

/* The mean over each bin's bases, uncovered ones as 0; NaN for a bin with none covered. */
void ft_bins_means(const ft_bins *bins, float *means);

#endif
