#include "text.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* Every power of ten that a double holds exactly. */
static const double POWERS[] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,  1e8,  1e9,  1e10, 1e11,
                                1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};

static inline int is_blank(char c) { return c == ' ' || c == '\t'; }
static inline int is_digit(char c) { return (unsigned char)(c - '0') < 10; }

static inline int starts_with(const char *line, const char *end, const char *word)
{
    size_t size = strlen(word);
    return (size_t)(end - line) >= size && !memcmp(line, word, size);
}

int ft_is_filler(const char *line, const char *end)
{
    while (line < end && is_blank(*line))
        line++;
    if (line == end || *line == '#' || starts_with(line, end, "\"##")) /* a spreadsheet quotes VCF's */
        return 1;
    if (starts_with(line, end, "track")) /* without a setting, "track" is a column's name */
        return end - line == 5 || (is_blank(line[5]) && memchr(line, '=', end - line));
    if (starts_with(line, end, "browser "))
        return 1;
    while (line < end && (is_blank(*line) || *line == ',' || *line == ';'))
        line++;
    return line == end;
}

static const char *closing_quote(const char *at, const char *end)
{
    for (; at < end; at++)
        if (*at == '"' && *++at != '"')
            return at - 1;
    return NULL;
}

/* Returns the number of fields, not counting empty ones past the layout's width. */
static inline int32_t split_line(const char *text, const char *at, const char *end, char separator,
                                 int32_t width, int32_t *bounds)
{
    const char other = separator == ' ' ? '\t' : separator;
    int32_t fields = 0;
    for (int32_t index = 0;; index++, at++) {
        while (*at == ' ' || (*at == '\t' && separator != '\t'))
            at++;
        if (at == end && separator == ' ')
            break;
        const char *first = at, *last = *at == '"' ? closing_quote(at + 1, end) : NULL;
        if (last)
            first++, at = last;
        while (*at != separator && *at != other && *at != '\n')
            at++;
        if (!last)
            for (last = at; last > first && is_blank(last[-1]);)
                last--;
        if (index < width) {
            bounds[2 * index] = (int32_t)(first - text);
            bounds[2 * index + 1] = (int32_t)(last - text);
        }
        if (index < width || last > first)
            fields = index + 1;
        if (at == end)
            break;
    }
    for (int32_t index = fields; index < width; index++)
        bounds[2 * index] = bounds[2 * index + 1] = 0;
    return fields;
}

ft_split ft_split_rows(const char *text, int32_t size, ft_layout layout, int32_t *bounds, int32_t *row_lines)
{
    ft_split result = {0, 0, -1};
    for (const char *line = text, *end; line < text + size; line = end + 1, result.lines++) {
        end = memchr(line, '\n', text + size - line);
        if (ft_is_filler(line, end))
            continue;
        int32_t fields = split_line(text, line, end, layout.separator, layout.width, bounds);
        if (fields < layout.fewest || fields > layout.most) {
            /* An edited row may have spaces where the others have tabs. */
            int32_t words = layout.separator == '\t' ? split_line(text, line, end, ' ', layout.width, bounds) : -1;
            if (words < layout.fewest || words > layout.width) {
                result.fault_fields = fields;
                break;
            }
        }
        row_lines[result.rows++] = result.lines;
        bounds += 2 * layout.width;
    }
    return result;
}

static int parse_slowly(const char *field, const char *end, char decimal_mark, double *value)
{
    static const struct { const char *word; double value; } WORDS[] = {
        {"", NAN},     {"NA", NAN},   {".", NAN},    {"N/A", NAN}, {"#N/A", NAN},
        {"NULL", NAN}, {"None", NAN}, {"TRUE", 1.0}, {"FALSE", 0.0},
    };
    char copy[128], *stop;
    size_t size = end - field;
    if (size >= sizeof copy)
        return 0;
    for (size_t i = 0; i < size; i++)
        copy[i] = field[i] == decimal_mark ? '.' : field[i];
    copy[size] = 0;
    *value = strtod(copy, &stop);
    if (size && stop == copy + size)
        return !strpbrk(copy, "xX");
    for (size_t i = 0; i < sizeof WORDS / sizeof *WORDS; i++)
        if (strlen(WORDS[i].word) == size && !strcasecmp(copy, WORDS[i].word)) {
            *value = WORDS[i].value;
            return 1;
        }
    return 0;
}

int ft_parse_number(const char *field, const char *end, char decimal_mark, double *value)
{
    const char *at = field;
    int negative = at < end && *at == '-', digits = 0, exponent = 0;
    uint64_t mantissa = 0;
    for (at += negative; at < end && is_digit(*at); at++, digits++)
        mantissa = mantissa * 10 + (*at - '0');
    if (at < end && (*at == '.' || *at == decimal_mark))
        for (at++; at < end && is_digit(*at); at++, digits++, exponent--)
            mantissa = mantissa * 10 + (*at - '0');
    if (end - at == 4 && (*at | 32) == 'e' && (at[1] == '-' || at[1] == '+') && is_digit(at[2]) && is_digit(at[3])) {
        exponent += (at[1] == '-' ? -1 : 1) * ((at[2] - '0') * 10 + (at[3] - '0'));
        at = end;
    }
    /* With an exact mantissa and an exact power, one operation rounds correctly. */
    if (at != end || !digits || digits > 19 || mantissa >> 53 || abs(exponent) > 22)
        return parse_slowly(field, end, decimal_mark, value);
    double size = (double)(int64_t)mantissa;
    if (exponent)
        size = exponent < 0 ? size / POWERS[-exponent] : size * POWERS[exponent];
    *value = negative ? -size : size;
    return 1;
}

static inline char *print_digits(char *out, uint64_t value, int fewest)
{
    char buffer[48];
    char *const end = buffer + 24, *at = end;
    for (; value >= 100; value /= 100) {
        unsigned pair = value % 100;
        *--at = '0' + pair % 10;
        *--at = '0' + pair / 10;
    }
    *--at = '0' + value % 10;
    if (value >= 10)
        *--at = '0' + value / 10;
    while (end - at < fewest)
        *--at = '0';
    memcpy(out, at, 20); /* a fixed size is one or two moves */
    return out + (end - at);
}

char *ft_print_integer(char *out, int64_t value)
{
    *out = '-';
    return print_digits(out + (value < 0), value < 0 ? -(uint64_t)value : (uint64_t)value, 1);
}

/* Rounds |value| * 10^decimals. Returns 0 where only exact arithmetic could tell the way. */
static inline int round_scaled(double value, int decimals, int64_t *rounded)
{
    double scaled = fabs(value) * POWERS[decimals];
    if (!(scaled < 1e11))
        return 0;
    *rounded = (int64_t)(scaled + 0.5);
    return fabs(scaled - (double)*rounded) < 0.4999;
}

static inline char *print_scaled(char *out, int negative, int64_t rounded, int decimals)
{
    *out = '-';
    out = print_digits(out + (negative && rounded), rounded, decimals + 1);
    if (!decimals)
        return out;
    for (int i = 0; i < decimals; i++)
        out[-i] = out[-i - 1];
    out[-decimals] = '.';
    return out + 1;
}

char *ft_print_fixed(char *out, double value, int decimals)
{
    int64_t rounded;
    if (round_scaled(value, decimals, &rounded))
        return print_scaled(out, value < 0, rounded, decimals);
    if (fabs(value) < 1e17)
        return out + snprintf(out, FT_NUMBER_CHARS, "%.*f", decimals, value);
    return ft_print_general(out, value, 17);
}

char *ft_print_general(char *out, double value, int digits)
{
    double size = fabs(value);
    if (isnan(value))
        return (char *)memcpy(out, "NA", 2) + 2;
    if (size < POWERS[digits] && size == (double)(int64_t)size)
        return ft_print_integer(out, (int64_t)value);
    int decimals = 0;
    int64_t rounded;
    while (decimals < 22 && size * POWERS[decimals] < POWERS[digits - 1])
        decimals++;
    if (size * POWERS[decimals] < POWERS[digits - 1] || !round_scaled(value, decimals, &rounded) ||
        rounded >= POWERS[digits])
        return out + snprintf(out, FT_NUMBER_CHARS, "%.*g", digits, value);
    int exponent = decimals > digits + 3 ? decimals - digits + 1 : 0;
    for (decimals -= exponent; decimals && rounded % 10 == 0; decimals--)
        rounded /= 10;
    out = print_scaled(out, value < 0, rounded, decimals);
    return exponent ? print_digits((char *)memcpy(out, "e-", 2) + 2, exponent, 2) : out;
}
