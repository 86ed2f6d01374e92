/* Forward-backward over one piece of a chain of bit-packed calls. docs/methods/stack-hmm.md has the reasoning. */
#ifndef FT_HMM_H
#define FT_HMM_H

#include <stdint.h>

/* A step of level 0 is one bin. A step of level j is a run of 2^j bins without a call. */
enum { FT_HMM_LEVELS = 9 };

typedef struct {
    int32_t steps, words;
    int32_t first;         /* the chain begins here, so no transition leads into step 0 */
    const uint64_t *rows;  /* steps x words */
    const uint8_t *levels; /* steps */
    /* Logs of the messages, a value per state, up to a constant. */
    const double *forward_in, *backward_in;
    double *forward_out, *backward_out;
    double log_likelihood; /* of these steps, given forward_in */
    /* Optional results, in rows of the model's `width`. */
    double *calls;     /* 64 words rows; the expected occupancy of bins with that bit set is added */
    float *posteriors; /* a row per step */
} ft_hmm_piece;

/* Rows are padded to `width`, and aligned. A bin's log emission is the sum of `bases` and its set bits' `weights`. */
typedef struct {
    int32_t states, width;
    int32_t call_words;       /* a row has these, and then either no more or as many again for missing calls */
    const float *forward;     /* levels x width x width: each level's step, with no row sum above 1 */
    const float *backward;    /* the same, transposed */
    const double *log_scales; /* levels: what was divided out of `forward` */
    const float *weights;     /* 64 words rows */
    const float *bases;       /* a row per call word, and a last one that rules out the padding */
} ft_hmm_fast_model;

typedef struct {
    int32_t states, width;
    const double *transitions; /* states x states */
    const double *weights;     /* 64 words x states */
    const double *base;        /* states */
} ft_hmm_exact_model;

/* The row length for this many states under the current instruction set. */
int32_t ft_hmm_width(int32_t states);

/* Floats of scratch that ft_hmm_fast needs. */
int64_t ft_hmm_scratch(int32_t steps, int32_t words, int32_t width);

/* In float32. Adds to `pairs` (levels x width x width, optional) the derivative of the log-likelihood by
 * `forward`. Returns 0 if the range of float32 may have changed the answer; the results then mean nothing. */
int ft_hmm_fast(const ft_hmm_fast_model *model, ft_hmm_piece *piece, float *pairs, float *scratch);

/* In logs, for any range, and for steps of level 0 only. Adds expected transitions to `moves` (states x
 * states, optional). Returns 0 if memory ran out. */
int ft_hmm_exact(const ft_hmm_exact_model *model, ft_hmm_piece *piece, double *moves);

#endif
