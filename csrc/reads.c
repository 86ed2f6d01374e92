#include "reads.h"

enum {
    PAIRED = 0x1, PROPER = 0x2, UNMAPPED = 0x4, REVERSE = 0x10, FIRST = 0x40, SECONDARY = 0x100, QC_FAILED = 0x200,
    DUPLICATE = 0x400, SUPPLEMENTARY = 0x800
};
enum { FIXED_BYTES = 32, MAX_RECORD_BYTES = 1 << 28 };
/* The CIGAR operations M, D, N, = and X, as bits. */
#define CONSUMES_REFERENCE 0x18D

static uint32_t read16(const uint8_t *at) { return at[0] | at[1] << 8; }
static uint32_t read32(const uint8_t *at) { return read16(at) | read16(at + 2) << 16; }

static void count_at(const ft_counter *counter, int32_t chromosome, int64_t position, int fate)
{
    /* Division truncates towards zero, as in ChromHMM: a read shifted just off the start lands in bin 0. */
    int64_t bin = position / counter->bin_size;
    const int64_t *span = counter->spans + 2 * (int64_t)chromosome;
    if (bin < 0 || bin >= span[1])
        fate = FT_READ_OUTSIDE;
    else
        counter->counts[span[0] + bin]++;
    counter->tally[fate]++;
}

void ft_count_read(const ft_counter *counter, int32_t chromosome, int64_t start, int64_t end, int minus)
{
    int64_t shifted = minus ? end - 1 - counter->shift : start + counter->shift;
    count_at(counter, chromosome, counter->center ? (start + end - 1) / 2 : shifted, FT_READ_SINGLE);
}

/* The reason to skip a record, or 0. */
static int skip_reason(const ft_counter *counter, uint32_t flags, int quality)
{
    if (flags & UNMAPPED)
        return FT_READ_UNMAPPED;
    if (!counter->keep_flagged && flags & (SECONDARY | SUPPLEMENTARY | QC_FAILED | DUPLICATE))
        return flags & (SECONDARY | SUPPLEMENTARY) ? FT_READ_SECONDARY
               : flags & QC_FAILED                 ? FT_READ_QC_FAILED
                                                   : FT_READ_DUPLICATE;
    if (flags & PAIRED && !counter->each_mate && (flags & (PROPER | FIRST)) != (PROPER | FIRST))
        return flags & PROPER ? FT_READ_MATE : FT_READ_IMPROPER;
    return quality < counter->least_quality ? FT_READ_LOW_QUALITY : 0;
}

static int count_record(const ft_counter *counter, const uint8_t *record, uint32_t size)
{
    int32_t chromosome = (int32_t)read32(record);
    uint32_t flags = read16(record + 14), operations = read16(record + 12), cigar = FIXED_BYTES + record[8];
    if (chromosome < -1 || chromosome >= counter->chromosomes || cigar + 4 * operations > size)
        return 0;
    int reason = chromosome < 0 ? FT_READ_UNMAPPED : skip_reason(counter, flags, record[9]);
    if (reason) {
        counter->tally[reason]++;
        return 1;
    }
    int64_t start = (int32_t)read32(record + 4), end = start;
    for (uint32_t i = 0; i < operations; i++) {
        uint32_t operation = read32(record + cigar + 4 * i);
        end += (CONSUMES_REFERENCE >> (operation & 15) & 1) * (operation >> 4);
    }
    if (flags & PAIRED && !counter->each_mate)
        count_at(counter, chromosome, (flags & REVERSE ? end - 1 : start) + (int32_t)read32(record + 28) / 2, FT_READ_FRAGMENT);
    else
        ft_count_read(counter, chromosome, start, end, flags & REVERSE);
    return 1;
}

int64_t ft_count_records(const ft_counter *counter, const uint8_t *data, int64_t size)
{
    int64_t at = 0;
    while (size - at >= 4) {
        uint32_t length = read32(data + at);
        if (length < FIXED_BYTES || length > MAX_RECORD_BYTES)
            return -1;
        if (size - at - 4 < length)
            break;
        if (!count_record(counter, data + at + 4, length))
            return -1;
        at += 4 + length;
    }
    return at;
}
