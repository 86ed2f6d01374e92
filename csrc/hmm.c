#include "hmm.h"

#include <math.h>

/* Messages are carried times SCALE, so that a step can start before the last one's sum is known. No entry
 * falls below FLOOR of the sum, which makes each an upper bound. The mass so added has a posterior weight of
 * at most FLOOR / overlap per state, where the overlap is the product of the two messages at a step. */
#define SCALE 1e30f
#define FLOOR 1e-34f
#define LEAST_OVERLAP 1e-26f

/* Steps summed in float32 before the sum is set aside. */
enum { PAIR_BLOCK = 128, CALL_BLOCK = 1024 };

static float load_message(float *out, const double *logs, int states, int width)
{
    double top = -INFINITY, sum = 0;
    for (int k = 0; k < states; k++)
        top = fmax(top, logs[k]);
    for (int k = 0; k < states; k++)
        sum += out[k] = exp(logs[k] - top);
    for (int k = 0; k < width; k++)
        out[k] = SCALE * fmax(k < states ? out[k] / sum : 0, FLOOR);
    return SCALE;
}

static void store_message(double *logs, const float *message, float sum, int states)
{
    for (int k = 0; k < states; k++)
        logs[k] = log((double)message[k] / sum);
}

#define FT_KERNEL "hmm_kernel.h"
#include "simd_each.h"

int32_t ft_hmm_width(int32_t states)
{
    int32_t lanes = 4 << ft_simd_level();
    return (states + lanes - 1) / lanes * lanes;
}

int64_t ft_hmm_scratch(int32_t steps, int32_t words, int32_t width)
{
    return (2 * (int64_t)steps + 64 * (int64_t)words + CALL_BLOCK + 4) * width;
}

int ft_hmm_fast(const ft_hmm_fast_model *model, ft_hmm_piece *piece, float *pairs, float *scratch)
{
#ifdef __x86_64__
    /* Denormals lie below the floor, and some CPUs take a hundred cycles over each. */
    unsigned saved = _mm_getcsr();
    _mm_setcsr(saved | 0x8040);
#endif
    int trusted = FT_PICK(forward_backward)(model, piece, pairs, scratch);
#ifdef __x86_64__
    _mm_setcsr(saved);
#endif
    return trusted;
}
