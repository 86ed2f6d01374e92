# distutils: sources = csrc/reads.c
"""Assigning reads to bins."""

from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t

import numpy as np

cdef extern from "reads.h" nogil:
    enum: FT_READ_FATES
    ctypedef struct ft_counter:
        int64_t bin_size, shift
        int32_t center, keep_flagged, each_mate, least_quality, chromosomes
        const int64_t *spans
        uint32_t *counts
        int64_t *tally
    void ft_count_read(const ft_counter *counter, int32_t chromosome, int64_t start, int64_t end, int minus)
    int64_t ft_count_records(const ft_counter *counter, const uint8_t *data, int64_t size)


cdef class Counter:
    """Adds to `counts`. Row i of `spans` is the first bin and the number of bins of the file's chromosome i."""

    cdef ft_counter counter
    cdef readonly object counts, tally

    def __init__(self, Py_ssize_t bins, int64_t bin_size, rules):
        if bin_size < 1:
            raise ValueError("the bin size is out of range")
        self.counts, self.tally = np.zeros(bins, np.uint32), np.zeros(FT_READ_FATES, np.int64)
        cdef uint32_t[::1] counts = self.counts
        cdef int64_t[::1] tally = self.tally
        self.counter = ft_counter(
            bin_size, rules.shift, rules.center, rules.keep_flagged, rules.each_mate, rules.min_mapq, 0, NULL,
            &counts[0], &tally[0])

    cdef ft_counter over(self, const int64_t[:, ::1] spans) except *:
        if spans.shape[1] != 2 or np.min(spans) < 0 or np.sum(spans, axis=1).max() > len(self.counts):
            raise ValueError("the spans lie outside the counts")
        cdef ft_counter counter = self.counter
        counter.chromosomes, counter.spans = spans.shape[0], &spans[0, 0]
        return counter

    def add_reads(self, spans, const int64_t[::1] codes, const int64_t[::1] starts, const int64_t[::1] ends,
                  const uint8_t[::1] minus):
        cdef ft_counter counter = self.over(spans)
        cdef Py_ssize_t i
        if not codes.shape[0] == starts.shape[0] == ends.shape[0] == minus.shape[0]:
            raise ValueError("the columns differ in length")
        if not 0 <= np.min(codes) <= np.max(codes) < counter.chromosomes:
            raise ValueError("no such chromosome")
        with nogil:
            for i in range(codes.shape[0]):
                ft_count_read(&counter, codes[i], starts[i], ends[i], minus[i])

    def add_records(self, spans, blocks):
        """Count BAM records, which may run from one block into the next."""
        cdef ft_counter counter = self.over(spans)
        cdef const uint8_t[::1] data
        cdef int64_t used
        rest = b""
        for block in blocks:
            rest = rest + block if rest else block
            data = rest
            with nogil:
                used = ft_count_records(&counter, &data[0], data.shape[0])
            if used < 0:
                raise ValueError("a record is malformed")
            rest = rest[used:]
        if rest:
            raise ValueError("the last record is incomplete")
