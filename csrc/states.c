#include "states.h"

#include <string.h>

enum { SLOTS = 4096, UNCHANGED = 255 };

/* A field of up to seven bytes is its own key, with its size in the top byte. A longer one is hashed. */
static inline uint64_t key_of(const uint8_t *field, int32_t size)
{
    if (size <= 2) /* state numbers: a newline follows every field, so both bytes can be read */
        return size ? (uint64_t)size << 56 | field[0] | (field[1] & -(size - 1)) << 8 : 0;
    uint64_t key = 0;
    for (int32_t i = 0; i < size; i++)
        key = (key << 8 | key >> 56) ^ field[i];
    return size < 8 ? (uint64_t)size << 56 | key : key | 1ULL << 63;
}

int ft_code_fields(const char *text, const int32_t *bounds, int64_t rows, int width, const int64_t *columns,
                   int count, uint8_t *codes, int64_t *firsts)
{
    uint64_t keys[FT_MOST_LABELS];
    const int32_t *seen[FT_MOST_LABELS];
    uint8_t slots[SLOTS];
    memset(slots, FT_MOST_LABELS, sizeof slots);
    int labels = 0;
    for (int64_t row = 0; row < rows; row++)
        for (int i = 0; i < count; i++) {
            const int32_t *field = bounds + 2 * (row * width + columns[i]), size = field[1] - field[0];
            const uint64_t key = key_of((const uint8_t *)text + field[0], size);
            unsigned slot = key * 0x9E3779B97F4A7C15ULL >> 52, code;
            for (; (code = slots[slot]) != FT_MOST_LABELS; slot = (slot + 1) % SLOTS)
                if (keys[code] == key && (size < 8 || (size == seen[code][1] - seen[code][0] &&
                                                       !memcmp(text + field[0], text + seen[code][0], size))))
                    break;
            if (code == FT_MOST_LABELS) {
                if (labels == FT_MOST_LABELS)
                    return -1;
                slots[slot] = code = labels++;
                keys[code] = key, seen[code] = field, firsts[code] = row * count + i;
            }
            codes[row * count + i] = code;
        }
    return labels;
}

static int64_t first_edge_after(const ft_tracks *tracks, int track, int64_t base)
{
    int64_t low = tracks->offsets[track], high = tracks->offsets[track + 1];
    while (low < high) {
        int64_t middle = (low + high) / 2;
        if (tracks->edges[middle] <= base)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void carry_forward(uint8_t *restrict row, const uint8_t *restrict before, int count)
{
    for (int i = 0; i < count; i++) {
        const uint8_t own = row[i], earlier = before[i];
        row[i] = own == UNCHANGED ? earlier : own;
    }
}

int32_t ft_paint(const ft_tracks *tracks, int64_t first, int32_t bins, int32_t *row_of, uint8_t *rows,
                 int64_t *row_bins)
{
    const int64_t count = tracks->count, start = first * tracks->bin_size, last = start + (bins - 1) * tracks->bin_size;
    const uint32_t size = tracks->bin_size, *edges = tracks->edges;
    memset(row_of, 0, bins * sizeof *row_of);
    row_of[0] = 1;
    for (int t = 0; t < count; t++)
        for (int64_t i = first_edge_after(tracks, t, start), end = first_edge_after(tracks, t, last); i < end; i++)
            row_of[(uint32_t)(edges[i] - start - 1) / size + 1] = 1;
    int32_t found = 0;
    for (int32_t bin = 0; bin < bins; bin++)
        if (row_of[bin])
            row_bins[found] = first + bin, row_of[bin] = found++;

    memset(rows, UNCHANGED, found * count);
    for (int t = 0; t < count; t++) {
        int64_t i = first_edge_after(tracks, t, start), end = first_edge_after(tracks, t, last);
        rows[t] = i > tracks->offsets[t] ? tracks->states[i - 1] : FT_NO_STATE;
        for (; i < end; i++)
            rows[row_of[(uint32_t)(edges[i] - start - 1) / size + 1] * count + t] = tracks->states[i];
    }
    for (int32_t row = 1; row < found; row++)
        carry_forward(rows + row * count, rows + (row - 1) * count, count);
    return found;
}
