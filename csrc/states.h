/* Building rows of states, one byte per epigenome, from text and from segmentations. */
#ifndef FT_STATES_H
#define FT_STATES_H

#include <stdint.h>

enum { FT_MOST_LABELS = 255, FT_NO_STATE = 254 };

/* Numbers the distinct fields in `columns` of rows that ft_split_rows has split, in order of appearance.
 * `firsts` gets the index in `codes` of each one's first use. Returns their number, or -1 if past the most. */
int ft_code_fields(const char *text, const int32_t *bounds, int64_t rows, int width, const int64_t *columns,
                   int count, uint8_t *codes, int64_t *firsts);

/* Track t takes `states[i]` from base `edges[i]` on, for i from `offsets[t]` to `offsets[t + 1]`. */
typedef struct {
    int count;
    const int64_t *offsets;
    const uint32_t *edges;
    const uint8_t *states;
    int64_t bin_size;
} ft_tracks;

/* Writes a row for each of `bins` bins from `first` at which any track changes, and that bin to `row_bins`.
 * A bin has the state of its first base. `scratch` has room for `bins`. Returns the number of rows. */
int32_t ft_paint(const ft_tracks *tracks, int64_t first, int32_t bins, int32_t *scratch, uint8_t *rows,
                 int64_t *row_bins);

#endif
