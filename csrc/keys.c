#include "keys.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { AHEAD = 16 };

typedef struct {
    uint32_t tag, row; /* the row counts from 1; 0 marks a free slot */
} slot;

static inline uint64_t hash(const char *key, int64_t width)
{
    uint64_t state = 0, word;
    for (int64_t at = 0; at < width; at += 8) {
        word = 0;
        if (width >= 8)
            memcpy(&word, key + (at + 8 <= width ? at : width - 8), 8);
        else
            memcpy(&word, key, width);
        state = (state ^ word) * 0x9e3779b97f4a7c15u;
        state ^= state >> 32;
    }
    return state * 0xd6e8feb86659fd93u;
}

static void look_up(slot *slots, int bits, const ft_keys *keys, const ft_keys *wanted, int insert, int64_t *rows)
{
    const int64_t width = keys->width;
    const uint64_t last = (1ull << bits) - 1;
    uint64_t hashes[AHEAD];
    /* Slots are fetched some keys ahead, since nearly each is a cache miss. */
    for (int64_t i = -AHEAD; i < wanted->count; i++) {
        uint64_t *const pending = &hashes[(i + AHEAD) % AHEAD];
        if (i >= 0) {
            const uint32_t tag = (uint32_t)(*pending >> 8);
            const char *key = wanted->bytes + i * width;
            uint64_t at = *pending >> (64 - bits);
            while (slots[at].row &&
                   (slots[at].tag != tag || memcmp(keys->bytes + (slots[at].row - 1) * width, key, width)))
                at = (at + 1) & last;
            if (insert && !slots[at].row)
                slots[at] = (slot){tag, (uint32_t)i + 1};
            if (rows)
                rows[i] = (int64_t)slots[at].row - 1;
        }
        if (i + AHEAD < wanted->count) {
            *pending = hash(wanted->bytes + (i + AHEAD) * width, width);
            __builtin_prefetch(slots + (*pending >> (64 - bits)));
        }
    }
}

int ft_first_rows(const ft_keys *keys, const ft_keys *wanted, int64_t *rows)
{
    int bits = 4;
    while (1ll << bits < keys->count + keys->count / 2)
        bits++;
    slot *slots = calloc((size_t)1 << bits, sizeof *slots);
    if (!slots)
        return 0;
    look_up(slots, bits, keys, keys, 1, wanted ? NULL : rows);
    if (wanted)
        look_up(slots, bits, keys, wanted, 0, rows);
    free(slots);
    return 1;
}

/* Reads up to ten digits, and returns 0 unless a separator or the ID's end follows. */
static int64_t field(const char **at, const char *end)
{
    int64_t value = 0;
    for (int digits = 0; *at < end && digits < 10 && (unsigned char)(**at - '0') < 10; digits++)
        value = value * 10 + (*(*at)++ - '0');
    return *at == end || !**at || strchr(":_-", *(*at)++) ? value : 0;
}

void ft_sites(const ft_keys *ids, int64_t *sites)
{
    for (int64_t i = 0; i < ids->count; i++) {
        const char *at = ids->bytes + i * ids->width, *end = at + ids->width;
        if (end - at > 3 && (*at | 32) == 'c' && !strncasecmp(at, "chr", 3))
            at += 3;
        int64_t chromosome;
        if (end - at > 2 && (*at == 'X' || *at == 'Y') && (at[1] == ':' || at[1] == '_'))
            chromosome = *at - 'X' + 23, at += 2;
        else
            chromosome = field(&at, end);
        const int64_t position = chromosome && chromosome < 100 ? field(&at, end) : 0;
        sites[i] = position && position <= UINT32_MAX ? chromosome << 32 | position : 0;
    }
}
