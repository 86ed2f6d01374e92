/* Assigning reads to bins, by ChromHMM's rules. */
#ifndef FT_READS_H
#define FT_READS_H

#include <stdint.h>

/* What became of a record. */
enum {
    FT_READ_SINGLE, FT_READ_FRAGMENT, FT_READ_MATE, FT_READ_UNMAPPED, FT_READ_SECONDARY, FT_READ_QC_FAILED,
    FT_READ_DUPLICATE, FT_READ_LOW_QUALITY, FT_READ_IMPROPER, FT_READ_OUTSIDE, FT_READ_FATES
};

typedef struct {
    int64_t bin_size, shift;
    int32_t center, keep_flagged, each_mate, least_quality;
    int32_t chromosomes;
    const int64_t *spans; /* each chromosome's first bin in `counts`, and its number of bins */
    uint32_t *counts;
    int64_t *tally; /* FT_READ_FATES */
} ft_counter;

/* `end` is exclusive. */
void ft_count_read(const ft_counter *counter, int32_t chromosome, int64_t start, int64_t end, int minus);

/* Counts the whole BAM records at the start of `data`. Returns their size, or -1 if one is damaged. */
int64_t ft_count_records(const ft_counter *counter, const uint8_t *data, int64_t size);

#endif
