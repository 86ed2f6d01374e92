# distutils: sources = csrc/states.c
"""Building rows of states, one byte per epigenome, from text and from segmentations."""

from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t

import numpy as np

cdef extern from "states.h" nogil:
    enum: FT_MOST_LABELS, FT_NO_STATE
    ctypedef struct ft_tracks:
        int count
        const int64_t *offsets
        const uint32_t *edges
        const uint8_t *states
        int64_t bin_size
    int ft_code_fields(const char *text, const int32_t *bounds, int64_t rows, int width, const int64_t *columns,
                       int count, uint8_t *codes, int64_t *firsts)
    int32_t ft_paint(const ft_tracks *tracks, int64_t first, int32_t bins, int32_t *scratch, uint8_t *rows,
                     int64_t *row_bins)

NO_STATE = FT_NO_STATE


def code_fields(bytes text, const int32_t[:, :, ::1] bounds, const int64_t[::1] columns):
    if not 0 <= np.min(columns) <= np.max(columns) < bounds.shape[1]:
        raise IndexError("no such column")
    codes, firsts = np.empty((bounds.shape[0], columns.shape[0]), np.uint8), np.empty(FT_MOST_LABELS, np.int64)
    cdef uint8_t[:, ::1] out = codes
    cdef int64_t[::1] places = firsts
    cdef const char *start = text
    cdef int labels
    with nogil:
        labels = ft_code_fields(start, &bounds[0, 0, 0], bounds.shape[0], bounds.shape[1], &columns[0],
                                columns.shape[0], &out[0, 0], &places[0])
    return codes, None if labels < 0 else firsts[:labels]


def recode(const uint8_t[:, ::1] rows, const int64_t[::1] columns, const uint8_t[::1] codes):
    if codes.shape[0] != 256 or not 0 <= np.min(columns) <= np.max(columns) < rows.shape[1]:
        raise ValueError("need a code for every byte, and columns that exist")
    recoded = np.empty((rows.shape[0], columns.shape[0]), np.uint8)
    cdef uint8_t[:, ::1] out = recoded
    cdef Py_ssize_t row, i, count = columns.shape[0]
    cdef const uint8_t *source
    cdef const uint8_t *table = &codes[0]
    cdef const int64_t *picked = &columns[0]
    cdef uint8_t *target
    with nogil:
        for row in range(rows.shape[0]):
            source, target = &rows[row, 0], &out[row, 0]
            for i in range(count):
                target[i] = table[source[picked[i]]]
    return recoded


def paint(const int64_t[::1] offsets, const uint32_t[::1] edges, const uint8_t[::1] states, int64_t bin_size,
          int64_t first, int32_t bins):
    cdef int count = offsets.shape[0] - 1
    if min(count, bins, bin_size) < 1 or not offsets[count] == edges.shape[0] == states.shape[0]:
        raise ValueError("need tracks, bins, and a state for each edge")
    rows, row_bins = np.empty((bins, count), np.uint8), np.empty(bins, np.int64)
    cdef uint8_t[:, ::1] out = rows
    cdef int64_t[::1] places = row_bins
    cdef int32_t[::1] scratch = np.empty(bins, np.int32)
    cdef ft_tracks tracks = ft_tracks(count, &offsets[0], &edges[0], &states[0], bin_size)
    cdef int32_t found
    with nogil:
        found = ft_paint(&tracks, first, bins, &scratch[0], &out[0, 0], &places[0])
    return rows[:found], row_bins[:found]
