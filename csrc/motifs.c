#include "motifs.h"

#include <stdlib.h>

enum { KEYS = 1 << 2 * FT_KEY, TILE = 1024, QUEUE = 512 };

/* Positions of a tile that passed the filter for one matrix: a bit for each, from `first` on. */
typedef struct {
    uint64_t passed;
    int32_t matrix, first;
} candidates;

typedef struct {
    uint64_t flanks; /* FT_FLANK bases from each side, the leftmost in the highest bits */
    int32_t position;
} __attribute__((packed, aligned(4))) site;

static int check(const ft_motifs *motifs, const uint8_t *bases, const site *sites, const candidates *queue, int queued,
                 ft_matches *matches)
{
    if (matches->count + queued * FT_LANES > matches->room) {
        int64_t room = 2 * matches->room + queued * FT_LANES;
        int64_t *items = realloc(matches->items, room * sizeof(int64_t));
        if (!items)
            return 0;
        matches->items = items, matches->room = room;
    }
    for (int i = 0; i < queued; i++) {
        __builtin_prefetch(bases + sites[queue[i].first + __builtin_ctzll(queue[i].passed)].position);
        const int32_t *columns = motifs->penalties + 5 * (int64_t)motifs->matrices[queue[i].matrix].first_column;
        for (int line = 0; line < 5; line++)
            __builtin_prefetch(columns + 16 * line);
    }
    int64_t count = matches->count;
    for (int i = 0; i < queued; i++) {
        const ft_matrix *matrix = motifs->matrices + queue[i].matrix;
        const int32_t *columns = motifs->penalties + 5 * (int64_t)matrix->first_column;
        for (uint64_t left = queue[i].passed; left; left &= left - 1) {
            int32_t start = sites[queue[i].first + __builtin_ctzll(left)].position - matrix->key_offset, sum = 0;
            for (int column = 0; column < matrix->length; column++)
                sum += columns[5 * column + bases[start + column]];
            matches->items[count] = (int64_t)matrix->tag << 32 | start;
            count += sum <= matrix->budget;
        }
    }
    matches->count = count;
    return 1;
}

#define FT_KERNEL "motifs_kernel.h"
#include "simd_each.h"

/* Moves each key's cursor past its positions, and writes them there if `sites` is given. */
static inline void sort_sites(const uint8_t *bases, int32_t size, int32_t *cursors, site *sites)
{
    uint32_t left = 0, key = 0, right = 0;
    for (int32_t i = 0; i < size - FT_FLANK; i++) {
        left = left << 2 | key >> 2 * (FT_KEY - 1);
        key = (key << 2 | (bases[i] & 3)) & (KEYS - 1);
        right = right << 2 | (bases[i + FT_FLANK] & 3);
        if (i >= FT_KEY && bases[i + 1 - FT_KEY] < 4) {
            int32_t at = cursors[key]++;
            if (sites)
                sites[at] = (site){(uint64_t)left << 32 | right, i + 1 - FT_KEY};
        }
    }
}

int ft_scan(const ft_motifs *motifs, const uint8_t *bases, int32_t size, ft_matches *matches)
{
    int32_t *ends = calloc(KEYS, sizeof(int32_t)), *viable = malloc((motifs->count + FT_LANES) * sizeof(int32_t));
    site *sites = malloc((size_t)size * sizeof(site));
    int done = ends && viable && sites;
    if (done) {
        sort_sites(bases, size, ends, NULL);
        for (int32_t key = 0, total = 0; key < KEYS; key++) {
            total += ends[key];
            ends[key] = total - ends[key];
        }
        sort_sites(bases, size, ends, sites);
        done = FT_PICK(scan)(motifs, bases, sites, ends, viable, matches);
    }
    free(ends);
    free(viable);
    free(sites);
    return done;
}
