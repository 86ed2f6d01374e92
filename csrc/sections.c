#include "sections.h"

#include <math.h>
#include <string.h>

enum { BED_GRAPH = 1, VARIABLE_STEP, FIXED_STEP };

typedef struct {
    uint32_t chrom, start, end, step, span;
    uint8_t layout, reserved;
    uint16_t count;
} header;

static inline header read_header(const uint8_t *section)
{
    header head;
    memcpy(&head, section, sizeof head);
    return head;
}

static inline ft_interval read_item(const header *head, int layout, const uint8_t *items, size_t i)
{
    ft_interval item;
    if (layout == BED_GRAPH) {
        memcpy(&item, items + 12 * i, 12);
        return item;
    }
    if (layout == VARIABLE_STEP) {
        memcpy(&item.start, items + 8 * i, 4);
        memcpy(&item.value, items + 8 * i + 4, 4);
    } else {
        item.start = head->start + (uint32_t)i * head->step;
        memcpy(&item.value, items + 4 * i, 4);
    }
    item.end = item.start + head->span;
    return item;
}

int32_t ft_section_size(const uint8_t *section, size_t bytes)
{
    if (bytes < sizeof(header))
        return -1;
    header head = read_header(section);
    if (head.layout < BED_GRAPH || head.layout > FIXED_STEP)
        return -1;
    return sizeof head + (size_t)head.count * (16 - 4 * head.layout) <= bytes ? head.count : -1;
}

void ft_section_intervals(const uint8_t *section, ft_interval *out)
{
    header head = read_header(section);
    for (size_t i = 0; i < head.count; i++)
        out[i] = read_item(&head, head.layout, section + sizeof head, i);
}

/* A sum starts as -0, which any addition but of -0 changes: that marks it as covered at no cost. */
void ft_bins_clear(const ft_bins *bins)
{
    for (int64_t bin = 0; bin < bins->count; bin++)
        bins->sums[bin] = -0.0;
}

static inline __attribute__((always_inline)) void add_items(ft_bins bins, header head, int layout,
                                                            const uint8_t *items)
{
    /* Items nearly always come in order, so the bin is followed and seldom divided out. */
    int64_t bin = 0, bin_end = bins.start + bins.bin_size;
    for (size_t i = 0; i < head.count; i++) {
        ft_interval item = read_item(&head, layout, items, i);
        int64_t start = item.start > bins.start ? item.start : bins.start;
        int64_t end = item.end < bins.end ? item.end : bins.end;
        if (start >= end || isnan(item.value))
            continue;
        double value = (double)item.value + 0.0;
        if (start >= bin_end || start < bin_end - bins.bin_size) {
            bin = (uint32_t)(start - bins.start) / (uint32_t)bins.bin_size;
            bin_end = bins.start + (bin + 1) * bins.bin_size;
        }
        for (; end >= bin_end; start = bin_end, bin_end += bins.bin_size)
            bins.sums[bin++] += value * (double)(bin_end - start);
        if (end > start)
            bins.sums[bin] += value * (double)(end - start);
    }
}

/* The common case of one item per bin, in a loop that the compiler vectorises. */
static void add_aligned_items(ft_bins bins, header head, const uint8_t *restrict items)
{
    int64_t shift = ((int64_t)head.start - bins.start) / bins.bin_size, whole = (bins.end - bins.start) / bins.bin_size;
    int64_t first = shift < 0 ? -shift : 0, last = whole - shift < head.count ? whole - shift : head.count;
    double *restrict sums = bins.sums;
    for (int64_t i = first; i < last; i++) {
        uint32_t bits;
        float value;
        memcpy(&bits, items + 4 * i, 4);
        bits = bits == 0x80000000u ? 0 : (bits & 0x7fffffffu) > 0x7f800000u ? 0x80000000u : bits; /* NaN adds -0 */
        memcpy(&value, &bits, 4);
        sums[shift + i] += (double)value * (double)head.span;
    }
    /* What is left is at most the short bin at a chromosome's end. */
    if (last >= 0 && last < head.count) {
        head.start += (uint32_t)last * head.step, head.count = 1;
        add_items(bins, head, FIXED_STEP, items + 4 * last);
    }
}

void ft_bins_add_section(const ft_bins *bins, const uint8_t *section)
{
    header head = read_header(section);
    const uint8_t *items = section + sizeof head;
    if (head.layout == BED_GRAPH)
        add_items(*bins, head, BED_GRAPH, items);
    else if (head.layout == VARIABLE_STEP)
        add_items(*bins, head, VARIABLE_STEP, items);
    else if (head.step == bins->bin_size && head.span == head.step && (head.start - bins->start) % head.step == 0)
        add_aligned_items(*bins, head, items);
    else
        add_items(*bins, head, FIXED_STEP, items);
}

/* Infinite signal, such as -log10 of p = 0, becomes the largest float. */
static inline float mean_of(double sum, double bases)
{
    float mean = (float)(sum * (1 / bases));
    uint32_t bits;
    memcpy(&bits, &mean, sizeof bits);
    bits -= (bits & 0x7fffffffu) == 0x7f800000u;
    bits = bits == 0x80000000u ? 0x7fc00000u : bits; /* -0 to NaN */
    memcpy(&mean, &bits, sizeof bits);
    return mean;
}

void ft_bins_means(const ft_bins *bins, float *means)
{
    const double *restrict sums = bins->sums, size = (double)bins->bin_size;
    for (int64_t bin = 0, count = bins->count; bin < count; bin++)
        means[bin] = mean_of(sums[bin], size);
    int64_t last = (bins->end - bins->start) / bins->bin_size, bases = (bins->end - bins->start) % bins->bin_size;
    if (bases > 0 && last < bins->count)
        means[last] = mean_of(bins->sums[last], (double)bases);
}
