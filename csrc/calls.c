#include "calls.h"

#include <math.h>
#include <string.h>

enum { TILE_ROWS = 32 };

/* Whether these lines hold nothing but `width` fields of one digit each. */
static int has_single_digits(const char *text, int64_t lines, int64_t width)
{
    uint8_t faults = 0;
    for (int64_t line = 0; line < lines; line++, text += 2 * width) {
        for (int64_t i = 0; i < width - 1; i++)
            faults |= ((uint8_t)(text[2 * i] - '0') > 9) | (text[2 * i + 1] != '\t');
        faults |= ((uint8_t)(text[2 * width - 2] - '0') > 9) | (text[2 * width - 1] != '\n');
    }
    return !faults;
}

/* Returns the start of the next line, or NULL. */
static const char *parse_line(const char *text, int32_t width, int16_t *out, int64_t stride)
{
    for (int32_t column = 0; column < width; column++) {
        int32_t value = (uint8_t)(*text++ - '0');
        if (value > 9) {
            if (text[-1] != '-' || *text++ != '1')
                return NULL;
            value = -1;
        } else {
            while ((uint8_t)(*text - '0') <= 9)
                if ((value = 10 * value + *text++ - '0') > INT16_MAX)
                    return NULL;
        }
        if (*text++ != (column == width - 1 ? '\n' : '\t'))
            return NULL;
        out[column * stride] = value;
    }
    return text;
}

int ft_parse_matrix(const char *text, int64_t size, int64_t rows, int32_t width, int16_t *out)
{
    const char *end = text + size;
    const int64_t line = 2 * (int64_t)width;
    for (int64_t row = 0; row < rows; row += TILE_ROWS) {
        if (end - text >= TILE_ROWS * line && has_single_digits(text, TILE_ROWS, width)) {
            for (int64_t column = 0; column < width; column++)
                for (int i = 0; i < TILE_ROWS; i++)
                    out[column * rows + row + i] = text[i * line + 2 * column] - '0';
            text += TILE_ROWS * line;
            continue;
        }
        for (int64_t at = row; at < row + TILE_ROWS && at < rows; at++)
            if (!(text = parse_line(text, width, out + at, rows)))
                return 0;
    }
    return 1;
}

void ft_set_bits(const uint8_t *calls, int64_t count, int32_t bit, int32_t words, uint64_t *called, uint64_t *missing)
{
    for (int64_t start = 0; start < count; start += 8) {
        uint64_t eight = 1;
        if (start + 8 <= count)
            memcpy(&eight, calls + start, 8);
        for (int64_t t = start; eight && t < start + 8 && t < count; t++) {
            uint64_t *plane = calls[t] > 1 ? missing : called;
            plane[t * words + bit / 64] |= (uint64_t)(calls[t] != 0) << bit % 64;
        }
    }
}

double ft_poisson_quantile(double mean, double p)
{
    if (!(mean > 0))
        return 0;
    if (mean > 1e12) /* the spread is then below the resolution of a float32 count */
        return floor(mean);
    /* Sum the upper tail downwards from where it is negligible; terms are relative to the mode's. */
    double mode = floor(mean), k = mode, term = 1, total = 1;
    for (; k > 0 && term > 1e-20; k--)
        total += term *= k / mean;
    for (k = mode, term = 1; term > 1e-20 * p;)
        total += term *= mean / ++k;
    for (double tail = term; k > 0 && tail < p * total; tail += term)
        term *= k-- / mean;
    return k;
}
