# distutils: sources = csrc/motifs.c
"""The scan for motif matches. `funtools/enrich/scanner.py` lays out its arrays."""

from libc.stdint cimport int32_t, int64_t, uint8_t
from libc.stdlib cimport free

import numpy as np

cdef extern from "motifs.h" nogil:
    enum: FT_KEY, FT_KEY_LOW, FT_FLANK, FT_MOST_PAIRS, FT_MARGIN, FT_LANES, FT_REFUSED
    ctypedef struct ft_matrix:
        pass
    ctypedef struct ft_motifs:
        const ft_matrix *matrices
        int32_t count
        const int32_t *penalties
        const uint8_t *tables
        const uint8_t *high
        const uint8_t *low
    ctypedef struct ft_matches:
        int64_t *items
        int64_t count
        int64_t room
    int ft_scan(const ft_motifs *motifs, const uint8_t *bases, int32_t size, ft_matches *matches)

KEY, KEY_LOW, FLANK, MOST_PAIRS = FT_KEY, FT_KEY_LOW, FT_FLANK, FT_MOST_PAIRS
LONGEST, LANES, REFUSED = FT_MARGIN, FT_LANES, FT_REFUSED
MATRIX = np.dtype(
    [(name, "i4") for name in ("first_column", "length", "budget", "key_offset", "tag", "pairs")]
    + [("planes", "u1", FT_MOST_PAIRS)]
)


def scan(
    matrices, const int32_t[:, ::1] penalties, const uint8_t[:, :, ::1] tables, const uint8_t[:, ::1] high,
    const uint8_t[:, ::1] low, sequence,
):
    """Each match as tag << 32 | start, in no order."""
    count = len(matrices)
    shapes = [np.shape(high), np.shape(low), np.shape(tables), np.shape(penalties)[1]]
    if matrices.dtype != MATRIX or count % FT_LANES or shapes != [
        (4 ** (KEY - KEY_LOW), count), (4 ** KEY_LOW, count), (count, FT_MOST_PAIRS, 16), 5
    ]:
        raise ValueError("the tables do not fit the matrices")
    if len(sequence) > 1 << 30 or sequence.dtype != np.uint8 or sequence.max(initial=0) > 4:
        raise ValueError("need at most 2^30 bytes from 0 to 4")
    cdef const uint8_t[::1] records = matrices.view(np.uint8)
    cdef const uint8_t[::1] bases = np.pad(sequence, FT_MARGIN, constant_values=4)
    cdef ft_motifs motifs = ft_motifs(
        <const ft_matrix *>&records[0], count, &penalties[0, 0], &tables[0, 0, 0], &high[0, 0], &low[0, 0]
    )
    cdef ft_matches matches = ft_matches(NULL, 0, 0)
    cdef int done
    try:
        with nogil:
            done = ft_scan(&motifs, &bases[0], bases.shape[0], &matches)
        if not done:
            raise MemoryError
        return np.asarray(<int64_t[:matches.count]>matches.items) - FT_MARGIN if matches.count else np.empty(0, np.int64)
    finally:
        free(matches.items)
