/* Bases shared by intervals and the segments of a circle. */
#ifndef FT_OVERLAPS_H
#define FT_OVERLAPS_H

#include <stdint.h>

typedef struct {
    const int64_t *edges; /* segment i runs from edges[i] to edges[i + 1]; the first is 0 */
    const int32_t *cells; /* where each segment's bases are tallied */
    const int32_t *index; /* the segment that holds position i << grain */
    int64_t length;
    int grain;
} ft_circle;

/* Tallies the bases of `count` intervals (start, end, start, ...), each moved on by `shift`, in `sums`. */
void ft_overlaps(ft_circle circle, const int64_t *intervals, int64_t count, int64_t shift, int64_t *sums);

#endif
