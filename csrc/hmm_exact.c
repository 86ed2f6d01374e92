/* Forward-backward in logs: the way out when emissions and zero transitions span more than float32 holds. */
#include "hmm.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* A sum above this has lost nothing that matters to underflow. */
#define SAFE_SUM 1e-250

static double bounded_exp(double x) { return x < -650 ? 0 : exp(x); }

/* Subtracts the log of the sum of exp(logs), and returns it. `linear` gets the result's exponentials. */
static double normalise(double *logs, double *linear, int states)
{
    double top = -INFINITY, sum = 0;
    for (int k = 0; k < states; k++)
        top = logs[k] > top ? logs[k] : top;
    for (int k = 0; k < states; k++)
        sum += linear[k] = bounded_exp(logs[k] - top);
    double total = top + log(sum);
    for (int k = 0; k < states; k++) {
        logs[k] -= total;
        linear[k] /= sum;
    }
    return total;
}

/* out = log(exp(logs) . matrix), by plain sums where those are safe. */
static void multiply(double *restrict out, const double *logs, const double *linear, const double *matrix,
                     const double *log_matrix, int states)
{
    memset(out, 0, states * sizeof(double));
    for (int i = 0; i < states; i++)
        if (linear[i] > 0)
            for (int j = 0; j < states; j++)
                out[j] += linear[i] * matrix[i * states + j];
    for (int j = 0; j < states; j++) {
        double top = 0;
        if (out[j] < SAFE_SUM) {
            top = -INFINITY, out[j] = 0;
            for (int i = 0; i < states; i++)
                top = logs[i] + log_matrix[i * states + j] > top ? logs[i] + log_matrix[i * states + j] : top;
            for (int i = 0; i < states && top > -INFINITY; i++)
                out[j] += bounded_exp(logs[i] + log_matrix[i * states + j] - top);
        }
        out[j] = top + log(out[j]);
    }
}

static void add_emission(const ft_hmm_exact_model *model, const uint64_t *row, int words, double *restrict logs)
{
    for (int k = 0; k < model->states; k++)
        logs[k] += model->base[k];
    for (int64_t word = 0; word < words; word++)
        for (uint64_t bits = row[word]; bits; bits &= bits - 1)
            for (int k = 0; k < model->states; k++)
                logs[k] += model->weights[(64 * word + __builtin_ctzll(bits)) * model->states + k];
}

static void add_posterior(const ft_hmm_exact_model *model, ft_hmm_piece *piece, int64_t t, const double *posterior)
{
    for (int k = 0; piece->posteriors && k < model->states; k++)
        piece->posteriors[t * model->width + k] = posterior[k];
    for (int64_t word = 0; piece->calls && word < piece->words; word++)
        for (uint64_t bits = piece->rows[t * piece->words + word]; bits; bits &= bits - 1)
            for (int k = 0; k < model->states; k++)
                piece->calls[(64 * word + __builtin_ctzll(bits)) * model->width + k] += posterior[k];
}

/* Shares each state's posterior before a step among its successors. `beta` is the log of each row's sum. */
static void add_moves(double *restrict moves, const double *posterior, const double *beta, const double *after,
                      const double *after_linear, const double *matrix, const double *log_matrix, int states)
{
    for (int i = 0; i < states; i++) {
        if (posterior[i] < 1e-30)
            continue;
        double share = posterior[i] * exp(-beta[i]);
        for (int j = 0, at = i * states; j < states; j++, at++)
            moves[at] += beta[i] > log(SAFE_SUM) ? share * matrix[at] * after_linear[j]
                                                 : posterior[i] * bounded_exp(log_matrix[at] + after[j] - beta[i]);
    }
}

int ft_hmm_exact(const ft_hmm_exact_model *model, ft_hmm_piece *piece, double *moves)
{
    const int states = model->states;
    const size_t square = (size_t)states * states, row_bytes = states * sizeof(double);
    double *logs = malloc((3 * (size_t)states + piece->steps + 5) * row_bytes);
    if (!logs)
        return 0;
    double *reversed = logs + square, *reversed_logs = reversed + square, *linear = reversed_logs + square;
    double *after = linear + states, *joint = after + states, *posterior = joint + states, *alpha = posterior + states;
    for (size_t at = 0; at < square; at++) {
        size_t mirrored = at % states * states + at / states;
        reversed[mirrored] = model->transitions[at];
        reversed_logs[mirrored] = logs[at] = log(model->transitions[at]);
    }

    memcpy(alpha, piece->forward_in, row_bytes);
    normalise(alpha, linear, states);
    piece->log_likelihood = 0;
    for (int64_t t = 0; t < piece->steps; t++, alpha += states) {
        if (t || !piece->first)
            multiply(alpha + states, alpha, linear, model->transitions, logs, states);
        else
            memcpy(alpha + states, alpha, row_bytes);
        add_emission(model, piece->rows + t * piece->words, piece->words, alpha + states);
        piece->log_likelihood += normalise(alpha + states, linear, states);
    }
    memcpy(piece->forward_out, alpha, row_bytes);

    double *beta = memcpy(piece->backward_out, piece->backward_in, row_bytes);
    for (int64_t t = piece->steps - 1;; t--, alpha -= states) {
        for (int k = 0; k < states; k++)
            joint[k] = alpha[k] + beta[k];
        normalise(joint, posterior, states);
        if (moves && t < piece->steps - 1 && (t >= 0 || !piece->first))
            add_moves(moves, posterior, beta, after, linear, model->transitions, logs, states);
        if (t < 0)
            break;
        add_posterior(model, piece, t, posterior);
        add_emission(model, piece->rows + t * piece->words, piece->words, memcpy(after, beta, row_bytes));
        normalise(after, linear, states);
        if (t || !piece->first)
            multiply(beta, after, linear, reversed, reversed_logs, states);
        else
            memcpy(beta, after, row_bytes);
    }
    free(logs);
    return 1;
}
