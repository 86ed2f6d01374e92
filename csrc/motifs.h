/* Finding the matches of many weight matrices in DNA.
 *
 * A matrix holds penalties: how far each base falls short of its column's best. It matches where they sum to no
 * more than its budget. Positions are sorted by their key, the FT_KEY bases from there on. For each key, only
 * the matrices that can afford it are tried, on 64 positions at a time, through penalties that are rounded down
 * to bytes and looked up for two bases at once. What passes is checked exactly. */
#ifndef FT_MOTIFS_H
#define FT_MOTIFS_H

#include <stdint.h>

enum {
    FT_KEY = 7,
    FT_KEY_LOW = 4,     /* the key's last bases, which index `low`; the others index `high` */
    FT_FLANK = 16,      /* bases on each side of the key that the filter can see */
    FT_MOST_PAIRS = 8,
    FT_MARGIN = 64,     /* the longest matrix */
    FT_LANES = 64,
    FT_REFUSED = 255    /* the byte penalty at which the filter refuses */
};

typedef struct {
    int32_t first_column, length, budget;
    int32_t key_offset;             /* the column under the key's first base */
    int32_t tag;                    /* what its matches are reported as */
    int32_t pairs;
    uint8_t planes[FT_MOST_PAIRS];  /* which pair of flanking bases each table reads, from the left */
} ft_matrix;

typedef struct {
    const ft_matrix *matrices;
    int32_t count;            /* padded to a multiple of FT_LANES with matrices that afford no key */
    const int32_t *penalties; /* columns x 5; the last is for an unknown base */
    const uint8_t *tables;    /* matrices x FT_MOST_PAIRS x 16 */
    const uint8_t *high, *low; /* parts of the key x matrices */
} ft_motifs;

typedef struct {
    int64_t *items; /* tag << 32 | start, in no order; the caller frees them */
    int64_t count, room;
} ft_matches;

/* Bases are 0 to 3 for ACGT and 4 for any other, with FT_MARGIN of 4 at each end. Returns 0 if memory runs out. */
int ft_scan(const ft_motifs *motifs, const uint8_t *bases, int32_t size, ft_matches *matches);

#endif
