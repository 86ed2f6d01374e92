/* Splitting, parsing and printing the fields of text tables. */
#ifndef FT_TEXT_H
#define FT_TEXT_H

#include <stdint.h>

typedef struct {
    char separator; /* ' ' stands for any run of blanks */
    int32_t width;  /* fields kept per row; absent ones are empty */
    int32_t fewest; /* a row with fewer fields, or with more than `most`, is a fault */
    int32_t most;
} ft_layout;

typedef struct {
    int32_t rows;
    int32_t lines;        /* lines passed; at a fault, the index of the faulty line */
    int32_t fault_fields; /* fields on the faulty line, or -1 */
} ft_split;

/* Whether a line holds no row: blank, only separators, a comment, or a `track` or `browser` line. */
int ft_is_filler(const char *line, const char *end);

/* Finds each row's (start, end) offsets per field, less blanks and quotes, and its line index.
 * `text` ends with a newline; `bounds` and `row_lines` have room for a row per line. */
ft_split ft_split_rows(const char *text, int32_t size, ft_layout layout, int32_t *bounds, int32_t *row_lines);

/* Parses a field: NaN for the usual spellings of a missing value. Returns 0 if it is no number. */
int ft_parse_number(const char *field, const char *end, char decimal_mark, double *value);

/* Each writes at most FT_NUMBER_CHARS, with NA for NaN, and returns the end. Precision is at most 17. */
enum { FT_NUMBER_CHARS = 40 };
char *ft_print_integer(char *out, int64_t value);
char *ft_print_fixed(char *out, double value, int decimals);
char *ft_print_general(char *out, double value, int digits);

#endif
