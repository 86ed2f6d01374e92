# distutils: sources = csrc/csp.c
"""The partition model of cell-type-specificity patterns."""

from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t

import numpy as np

from funtools.arrays import aligned_zeros

cdef extern from "csp.h" nogil:
    enum: FT_CSP_EPIGENOMES, FT_CSP_GROUPS, FT_CSP_PATTERNS, FT_CSP_TILE, FT_CSP_STRIDE, FT_CSP_CLOSED
    ctypedef struct ft_rows:
        const uint8_t *states
        int64_t count
        int epigenomes
    ctypedef struct ft_terms:
        const int32_t *states
        const int32_t *sizes
        int stride
        double scale
    ctypedef struct ft_patterns:
        const int32_t *members
        const int32_t *constant
        const int32_t *rooms
        int lanes, words, counters, bits
    void ft_csp_count(ft_rows rows, const int64_t *weights, int64_t *counts)
    void ft_csp_score(ft_rows rows, const ft_terms *terms, const ft_patterns *patterns, int32_t *scores)
    void ft_csp_choose(ft_rows rows, const ft_terms *terms, const ft_patterns *patterns, const int32_t *priors,
                       const float *coldness, const float *draws, int32_t *chosen, int32_t *scores)
    int ft_csp_regroup(ft_rows rows, const int64_t *weights, const int64_t *members, int64_t count,
                       const ft_terms *terms, const double *noise, int group_count, uint8_t *groups)
    void ft_csp_z_scores(ft_rows rows, int states, const uint64_t *masks, int clusters, float *z)

MAX_EPIGENOMES, MAX_GROUPS, MAX_PATTERNS = FT_CSP_EPIGENOMES, FT_CSP_GROUPS, FT_CSP_PATTERNS


cdef class Rows:
    cdef ft_rows c
    cdef const uint8_t[:, ::1] view
    cdef int states

    def __init__(self, rows):
        self.view = rows
        if not 0 < rows.shape[1] <= FT_CSP_EPIGENOMES:
            raise ValueError(f"need 1 to {FT_CSP_EPIGENOMES} epigenomes")
        self.states = int(rows.max(initial=0)) + 1
        self.c = ft_rows(&self.view[0, 0], rows.shape[0], rows.shape[1])

    def count_states(self, const int64_t[::1] weights):
        if weights.shape[0] != self.c.count:
            raise ValueError("need a weight per row")
        cdef int64_t[::1] counts = np.zeros(256, np.int64)
        with nogil:
            ft_csp_count(self.c, &weights[0], &counts[0])
        return np.asarray(counts)

    def z_scores(self, int states, const uint64_t[:, ::1] masks):
        if states < self.states or masks.shape[1] != (self.c.epigenomes + 63) // 64 or masks.shape[0] > FT_CSP_EPIGENOMES:
            raise ValueError("the rows do not suit these states or clusters")
        z = np.zeros((self.c.count, states, masks.shape[0]), np.float32)
        cdef float[:, :, ::1] out = z
        with nogil:
            ft_csp_z_scores(self.c, states, &masks[0, 0], masks.shape[0], &out[0, 0, 0])
        return z


cdef class Terms:
    cdef ft_terms c
    cdef int32_t[:, ::1] states
    cdef int32_t[::1] sizes
    cdef int epigenomes

    def __init__(self, by_state, by_size, double scale):
        self.epigenomes = len(by_size) - 1
        padding = 1 + -(len(by_size) + 1) % <object>FT_CSP_STRIDE
        self.states = np.pad(np.rint(by_state * scale).astype(np.int32), ((0, 0), (0, padding)))
        self.sizes = np.rint(by_size * scale).astype(np.int32)
        if by_state.shape[1] != len(by_size):
            raise ValueError("need terms for the same counts")
        self.c = ft_terms(&self.states[0, 0], &self.sizes[0], self.states.shape[1], scale)

    @property
    def scale(self):
        return self.c.scale

    cdef check(self, Rows rows):
        if rows.c.epigenomes != self.epigenomes or rows.states > self.states.shape[0]:
            raise ValueError("the rows have other epigenomes or states than the model")

    def regroup(self, Rows rows not None, const int64_t[::1] weights, const int64_t[::1] members,
                const double[:, ::1] noise, uint8_t[::1] groups):
        self.check(rows)
        if (
            weights.shape[0] != rows.c.count
            or not noise.shape[0] == groups.shape[0] == self.epigenomes
            or not np.asarray(groups).max() < noise.shape[1] <= FT_CSP_GROUPS
            or np.asarray(members).view(np.uint64).max(initial=0) >= rows.c.count
        ):
            raise ValueError("the weights, members, noise or groups do not suit the rows")
        cdef int moves
        with nogil:
            moves = ft_csp_regroup(rows.c, &weights[0], &members[0], members.shape[0], &self.c, &noise[0, 0],
                                   noise.shape[1], &groups[0])
        if moves < 0:
            raise MemoryError
        return moves


cdef class Patterns:
    cdef ft_patterns c
    cdef Terms terms
    cdef int32_t[:, :, ::1] members
    cdef int32_t[::1] constant, rooms
    cdef int count

    def __init__(self, Terms terms not None, groups):
        count, epigenomes = groups.shape
        if not 0 < count <= FT_CSP_PATTERNS or epigenomes != terms.epigenomes or groups.max() >= FT_CSP_GROUPS:
            raise ValueError("the patterns do not suit the terms or the limits")
        sizes = np.array([np.bincount(row, minlength=FT_CSP_GROUPS) for row in groups])
        order = np.argsort(-sizes, axis=1, kind="stable")
        rooms = np.take_along_axis(sizes, order, 1).max(0)[1:]
        counters, bits = max(1, np.count_nonzero(rooms)), 8 if rooms[0] < 256 else 16
        lanes, words = count + -count % <object>FT_CSP_TILE, (counters * bits + 31) // 32

        counter = np.take_along_axis(np.argsort(order, axis=1), groups.astype(np.int64), 1) - 1
        pattern, epigenome = np.nonzero(counter >= 0)
        word, shift = np.divmod(counter[pattern, epigenome] * bits, 32)
        members = aligned_zeros((epigenomes + 1, words, lanes), np.int32)
        members[epigenome, word, pattern] = 1 << shift
        members[epigenomes] = members.sum(0)

        self.terms, self.count, self.members, self.rooms = terms, count, members, rooms.astype(np.int32)
        self.constant = np.resize(np.asarray(terms.sizes)[sizes].sum(1), lanes).astype(np.int32)
        self.constant[count:] = terms.sizes[terms.epigenomes]
        self.c = ft_patterns(&self.members[0, 0, 0], &self.constant[0], &self.rooms[0], lanes, words, counters, bits)

    def score(self, Rows rows not None):
        self.terms.check(rows)
        scores = np.empty((rows.c.count, self.c.lanes), np.int32)
        cdef int32_t[:, ::1] out = scores
        with nogil:
            ft_csp_score(rows.c, &self.terms.c, &self.c, &out[0, 0])
        return scores[:, :self.count] / self.terms.c.scale

    def choose(self, Rows rows not None, log_weights, const float[::1] coldness=None, const float[::1] draws=None):
        self.terms.check(rows)
        cdef bint sampling = draws is not None
        if sampling and (coldness is None or not coldness.shape[0] == draws.shape[0] == rows.c.count):
            raise ValueError("need a coldness and a draw per row")
        padded = np.full(self.c.lanes, FT_CSP_CLOSED, np.int32)
        padded[:self.count] = np.maximum(np.rint((log_weights - log_weights.max()) * self.terms.c.scale), FT_CSP_CLOSED)
        chosen, scores = np.empty((2, rows.c.count), np.int32)
        cdef int32_t[::1] priors = padded, chosen_view = chosen, scores_view = scores
        with nogil:
            ft_csp_choose(rows.c, &self.terms.c, &self.c, &priors[0], &coldness[0] if sampling else NULL,
                          &draws[0] if sampling else NULL, &chosen_view[0], &scores_view[0])
        return chosen, scores
