#include "vcf.h"

#include <string.h>

enum { MISSING = -1, INVALID = -2 };

static inline int32_t read_allele(const char **at)
{
    if (**at == '.')
        return ++*at, MISSING;
    int32_t number = 0, digits = 0;
    for (; **at >= '0' && **at <= '9' && digits < 8; digits++)
        number = 10 * number + *(*at)++ - '0';
    return digits ? number : INVALID;
}

/* Four fields like "\t0|1" at once, as most are. Returns their byte for allele 1, or -1. */
static inline int four_plain_calls(const char *text)
{
    int byte = 0;
#if __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__
    uint64_t words[2];
    memcpy(words, text, sizeof words);
    const uint64_t alleles = 0x0100010001000100u, phased = 0x307c3009307c3009u, unphased = 0x302f3009302f3009u;
    for (int half = 0; half < 2; half++) {
        if ((words[half] & ~alleles) != phased && (words[half] & ~alleles) != unphased)
            return -1;
        const uint64_t first = ~words[half] >> 8, second = ~words[half] >> 24, both = 0x100000001u;
        const uint64_t codes = (first & second & both) | ((first | second) & both) << 1;
        byte |= (int)((codes | codes >> 30) & 15) << 4 * half;
    }
    return text[16] == '\t' || text[16] == '\n' ? byte : -1;
#else
    return (void)text, byte - 1;
#endif
}

int32_t ft_pack_genotypes(const char *text, const char *end, int32_t people, int32_t allele, uint8_t *packed)
{
    static const uint8_t CODES[] = {3, 2, 0};
    memset(packed, 0, ((size_t)people + 3) / 4);
    for (int32_t person = 0; person < people;) {
        int byte;
        if (allele == 1 && person % 4 == 0 && person + 4 <= people && end - text >= 16 &&
            (byte = four_plain_calls(text)) >= 0) {
            packed[person / 4] = (uint8_t)byte;
            person += 4, text += 16;
            continue;
        }
        if (*text++ != '\t')
            return person;
        text += *text == '|' || *text == '/'; /* VCF 4.4 may give the first allele's phase */
        const int32_t first = read_allele(&text);
        const int32_t second = *text == '|' || *text == '/' ? (text++, read_allele(&text)) : first;
        if (*text == ':')
            while (*text != '\t' && *text != '\n')
                text++;
        if (first == INVALID || second == INVALID || (*text != '\t' && *text != '\n' && *text != ' '))
            return person;
        const int code = first == MISSING || second == MISSING ? 1 : CODES[(first == allele) + (second == allele)];
        packed[person / 4] |= (uint8_t)(code << 2 * (person % 4));
        person++;
    }
    while (*text == '\t' || *text == ' ')
        text++;
    return *text == '\n' ? -1 : people;
}
