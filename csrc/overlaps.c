#include "overlaps.h"

enum { BATCH = 64 };

static inline int64_t wrapped(int64_t position, int64_t length)
{
    return position < length ? position : position - length;
}

void ft_overlaps(ft_circle circle, const int64_t *intervals, int64_t count, int64_t shift, int64_t *sums)
{
    for (; count > 0; count -= BATCH, intervals += 2 * BATCH) {
        /* Looked up a batch at a time, so that the cache misses overlap. */
        int32_t nearby[BATCH];
        int size = count < BATCH ? (int)count : BATCH;
        for (int i = 0; i < size; i++) {
            nearby[i] = circle.index[wrapped(intervals[2 * i] + shift, circle.length) >> circle.grain];
            __builtin_prefetch(circle.edges + nearby[i] + 1);
            __builtin_prefetch(circle.cells + nearby[i]);
        }
        for (int i = 0; i < size; i++) {
            int64_t at = wrapped(intervals[2 * i] + shift, circle.length), segment = nearby[i];
            int64_t end = at + intervals[2 * i + 1] - intervals[2 * i];
            while (circle.edges[segment + 1] <= at)
                segment++;
            while (circle.edges[segment + 1] < end) {
                sums[circle.cells[segment]] += circle.edges[segment + 1] - at;
                at = circle.edges[++segment];
                if (at == circle.length) {
                    end -= at;
                    at = segment = 0;
                }
            }
            sums[circle.cells[segment]] += end - at;
        }
    }
}
