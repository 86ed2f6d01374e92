# distutils: sources = csrc/hmm.c csrc/hmm_exact.c
"""Forward-backward over one piece of a chain of bit-packed calls."""

from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t

import numpy as np

cdef extern from "hmm.h" nogil:
    enum: FT_HMM_LEVELS
    ctypedef struct ft_hmm_piece:
        int32_t steps, words, first
        const uint64_t *rows
        const uint8_t *levels
        const double *forward_in
        const double *backward_in
        double *forward_out
        double *backward_out
        double log_likelihood
        double *calls
        float *posteriors
    ctypedef struct ft_hmm_fast_model:
        int32_t states, width, call_words
        const float *forward
        const float *backward
        const double *log_scales
        const float *weights
        const float *bases
    ctypedef struct ft_hmm_exact_model:
        int32_t states, width
        const double *transitions
        const double *weights
        const double *base
    int32_t ft_hmm_width(int32_t states)
    int64_t ft_hmm_scratch(int32_t steps, int32_t words, int32_t width)
    bint ft_hmm_fast(const ft_hmm_fast_model *model, ft_hmm_piece *piece, float *pairs, float *scratch)
    bint ft_hmm_exact(const ft_hmm_exact_model *model, ft_hmm_piece *piece, double *moves)

LEVELS = FT_HMM_LEVELS


def row_width(int states):
    return ft_hmm_width(states)


def scratch_size(int steps, int words, int width):
    return ft_hmm_scratch(steps, words, width)


cdef class Kernel:
    """One model's tables. Messages are 2 x states: the logs of the forward and the backward one."""

    cdef ft_hmm_fast_model fast_model
    cdef ft_hmm_exact_model exact_model
    cdef int words
    cdef object arrays

    def __init__(self, const float[:, :, ::1] forward, const float[:, :, ::1] backward, const double[::1] log_scales,
                 const float[:, ::1] weights, const float[:, ::1] bases, const double[:, ::1] transitions,
                 const double[:, ::1] exact_weights, const double[::1] base):
        cdef int states = base.shape[0], width = ft_hmm_width(states), call_words = bases.shape[0] - 1
        self.words = weights.shape[0] // 64
        self.arrays = forward, backward, log_scales, weights, bases, transitions, exact_weights, base
        steps, bits = (FT_HMM_LEVELS, width, width), 64 * self.words
        shapes = [steps, steps, steps[:1], (bits, width), (call_words + 1, width), (states, states), (bits, states), (states,)]
        fitting = call_words > 0 and self.words in (call_words, 2 * call_words)
        if not (states and fitting and [array.shape for array in self.arrays] == shapes):
            raise ValueError("the tables differ in shape")
        self.fast_model = ft_hmm_fast_model(
            states, width, call_words, &forward[0, 0, 0], &backward[0, 0, 0], &log_scales[0], &weights[0, 0], &bases[0, 0])
        self.exact_model = ft_hmm_exact_model(states, width, &transitions[0, 0], &exact_weights[0, 0], &base[0])

    cdef ft_hmm_piece piece(self, const uint64_t[:, ::1] rows, bint first, const double[:, ::1] entering,
                            double[:, ::1] leaving, double[:, ::1] calls, float[:, ::1] posteriors) except *:
        cdef int width = self.fast_model.width
        if not (
            0 < rows.shape[0] * width < 2**31 and rows.shape[1] == self.words
            and width == ft_hmm_width(self.fast_model.states)
            and entering.shape[0] == 2 and entering.shape[1] == self.fast_model.states
            and (calls is None or calls.shape[0] == 64 * self.words and calls.shape[1] == width)
            and (posteriors is None or posteriors.shape[0] == rows.shape[0] and posteriors.shape[1] == width)
        ):
            raise ValueError("the piece does not fit the model")
        cdef double *call_sums = NULL if calls is None else &calls[0, 0]
        cdef float *posterior_rows = NULL if posteriors is None else &posteriors[0, 0]
        return ft_hmm_piece(
            rows.shape[0], self.words, first, &rows[0, 0], NULL, &entering[0, 0], &entering[1, 0], &leaving[0, 0],
            &leaving[1, 0], 0, call_sums, posterior_rows)

    def fast(self, rows, const uint8_t[::1] levels, bint first, entering, float[::1] scratch,
             float[:, :, ::1] pairs=None, calls=None, posteriors=None):
        leaving = np.empty_like(entering)
        cdef ft_hmm_piece piece = self.piece(rows, first, entering, leaving, calls, posteriors)
        cdef int width = self.fast_model.width
        cdef Py_ssize_t step
        cdef uint8_t highest = 0
        for step in range(levels.shape[0]):
            highest = max(highest, levels[step])
        if (
            levels.shape[0] != piece.steps or highest >= FT_HMM_LEVELS or first and levels[0]
            or scratch.shape[0] < ft_hmm_scratch(piece.steps, piece.words, width)
            or pairs is not None and (pairs.shape[0], pairs.shape[1], pairs.shape[2]) != (FT_HMM_LEVELS, width, width)
        ):
            raise ValueError("the levels or the buffers do not fit the piece")
        piece.levels = &levels[0]
        cdef float *sums = NULL if pairs is None else &pairs[0, 0, 0]
        cdef bint trusted
        with nogil:
            trusted = ft_hmm_fast(&self.fast_model, &piece, sums, &scratch[0])
        return trusted, piece.log_likelihood, leaving

    def exact(self, rows, bint first, entering, double[:, ::1] moves=None, calls=None, posteriors=None):
        leaving = np.empty_like(entering)
        cdef ft_hmm_piece piece = self.piece(rows, first, entering, leaving, calls, posteriors)
        if moves is not None and not moves.shape[0] == moves.shape[1] == self.exact_model.states:
            raise ValueError("the moves do not fit the model")
        cdef double *sums = NULL if moves is None else &moves[0, 0]
        cdef bint done
        with nogil:
            done = ft_hmm_exact(&self.exact_model, &piece, sums)
        if not done:
            raise MemoryError
        return piece.log_likelihood, leaving
