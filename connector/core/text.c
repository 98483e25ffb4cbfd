#include "core/text.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

static char lower(char letter) {
    return (char)(letter >= 'A' && letter <= 'Z' ? letter + ('a' - 'A') : letter);
}

bool fr_text_equal(const char *a, const char *b) {
    return a && b ? strcmp(a, b) == 0 : a == b;
}

bool fr_name_equal(const char *a, const char *b) {
    if (!a || !b) return a == b;
    for (; *a && lower(*a) == lower(*b); a++) b++;
    return *a == *b;
}

bool fr_text_starts(const char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

void fr_text_copy(char *out, size_t size, const char *text) {
    size_t length = strnlen(text, size);
    if (length == size) {
        length--;
        while (length > 0 && ((unsigned char)text[length] & 0xC0) == 0x80) length--;
    }
    memmove(out, text, length);
    out[length] = '\0';
}

size_t fr_utf8_char_size(const char *text, size_t size) {
    const unsigned char *bytes = (const unsigned char *)text;
    if (size == 0) return 0;
    if (bytes[0] < 0x80) return 1;
    if (bytes[0] < 0xC2 || bytes[0] > 0xF4) return 0;
    size_t length = bytes[0] < 0xE0 ? 2 : bytes[0] < 0xF0 ? 3 : 4;
    if (size < length) return 0;
    uint32_t point = bytes[0] & (0xFFU >> (length + 1));
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xC0) != 0x80) return 0;
        point = point << 6 | (bytes[i] & 0x3FU);
    }
    bool overlong = (length == 3 && point < 0x800) || (length == 4 && point < 0x10000);
    bool surrogate = point >= 0xD800 && point <= 0xDFFF;
    return overlong || surrogate || point > 0x10FFFF ? 0 : length;
}

bool fr_utf8_valid(const char *text, size_t size) {
    for (size_t at = 0; at < size;) {
        size_t length = fr_utf8_char_size(text + at, size - at);
        if (length == 0) return false;
        at += length;
    }
    return true;
}

bool fr_parse_int(const char *text, int64_t *out) {
    char *end = NULL;
    errno = 0;
    *out = strtoll(text, &end, 10);
    return end != text && *end == '\0' && errno == 0 && !isspace((unsigned char)*text);
}

bool fr_parse_bytes(const char *text, int64_t *out) {
    static const char *const units[][3] = {{"", "b", "bytes"},
                                           {"k", "kb", "kib"},
                                           {"m", "mb", "mib"},
                                           {"g", "gb", "gib"},
                                           {"t", "tb", "tib"}};
    if (!isdigit((unsigned char)*text)) return false;
    char *unit = NULL;
    double bytes = strtod(text, &unit);
    unit += strspn(unit, " ");
    for (size_t power = 0; power < FR_COUNT(units); power++) {
        for (size_t i = 0; i < FR_COUNT(units[power]); i++) {
            if (!fr_name_equal(unit, units[power][i]) || bytes > 9e18) continue;
            *out = (int64_t)bytes;
            return true;
        }
        bytes *= 1024;
    }
    return false;
}

enum { LONGEST_WORD = 96 };

/* Edits from `a` to `b`, counting a swap of neighbours as one. */
static size_t edit_distance(const char *a, size_t a_size, const char *b, size_t b_size) {
    uint8_t cost[LONGEST_WORD + 1][LONGEST_WORD + 1] = {0};
    for (size_t i = 0; i <= a_size; i++) cost[i][0] = (uint8_t)i;
    for (size_t j = 0; j <= b_size; j++) cost[0][j] = (uint8_t)j;
    for (size_t i = 1; i <= a_size; i++) {
        for (size_t j = 1; j <= b_size; j++) {
            int best = cost[i - 1][j - 1] + (lower(a[i - 1]) != lower(b[j - 1]));
            best = FR_MIN(best, FR_MIN(cost[i - 1][j], cost[i][j - 1]) + 1);
            if (i > 1 && j > 1 && lower(a[i - 1]) == lower(b[j - 2]) &&
                lower(a[i - 2]) == lower(b[j - 1]))
                best = FR_MIN(best, cost[i - 2][j - 2] + 1);
            cost[i][j] = (uint8_t)best;
        }
    }
    return cost[a_size][b_size];
}

void fr_nearest_offer(fr_nearest *nearest, const char *candidate) {
    size_t word_size = strlen(nearest->word);
    size_t candidate_size = strlen(candidate);
    if (word_size > LONGEST_WORD || candidate_size > LONGEST_WORD) return;
    size_t distance = edit_distance(nearest->word, word_size, candidate, candidate_size);
    if (distance > FR_MAX(word_size / 3, 1) + (word_size > 4)) return;
    if (nearest->best && distance >= nearest->distance) return;
    nearest->best = candidate;
    nearest->distance = distance;
}

uint64_t fr_hash(uint64_t hash, const void *bytes, size_t size) {
    for (size_t i = 0; i < size; i++)
        hash = (hash ^ ((const unsigned char *)bytes)[i]) * UINT64_C(0x100000001b3);
    return hash;
}
