#include "core/number.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define LARGEST_INT128 (~(fr_uint128)0 >> 1)
enum { DIGITS_IN_64_BITS = 19, HUGE_EXPONENT = 1000000000 };

fr_int128 fr_power_of_ten(int exponent) {
    static const int64_t powers[] = {1,      10,      100,      1000,      10000,
                                     100000, 1000000, 10000000, 100000000, 1000000000};
    fr_int128 power = 1;
    for (; exponent > 9; exponent -= 9) power *= powers[9];
    return power * powers[exponent];
}

/* Reads the digits again, once it is known that they may not fit in 64 bits. */
static void read_many_digits(const char *at, const char *end, fr_number *out) {
    size_t dropped = 0;
    for (out->digits = 0; at < end; at++) {
        if (*at == '.') continue;
        unsigned digit = (unsigned)(*at - '0');
        if (dropped == 0 && out->digits < ~(fr_uint128)0 / 10) {
            out->digits = out->digits * 10 + digit;
            continue;
        }
        if (dropped++ == 0) out->cut_rounds_up = digit >= 5;
        out->cut |= digit != 0;
        out->exponent++;
    }
}

static bool read_exponent(const char *at, const char *end, fr_number *out) {
    if (*at != 'e' && *at != 'E') return false;
    bool negative = ++at < end && *at == '-';
    if (at < end && (negative || *at == '+')) at++;
    if (at == end) return false;
    int64_t exponent = 0;
    for (; at < end; at++) {
        if (!fr_is_digit(*at)) return false;
        exponent = FR_MIN(exponent * 10 + (*at - '0'), HUGE_EXPONENT);
    }
    out->exponent += negative ? -exponent : exponent;
    return true;
}

bool fr_number_parse(fr_bytes text, fr_number *out) {
    if (text.size == 0) return false;
    const char *at = text.data;
    const char *end = at + text.size;
    bool negative = *at == '-';
    if (negative || *at == '+') at++;
    const char *start = at;
    uint64_t digits = 0;
    for (; at < end && fr_is_digit(*at); at++) digits = digits * 10 + (uint64_t)(*at - '0');
    ptrdiff_t whole = at - start;
    ptrdiff_t fraction = 0;
    if (at < end && *at == '.') {
        for (at++; at < end && fr_is_digit(*at); at++) digits = digits * 10 + (uint64_t)(*at - '0');
        fraction = at - start - whole - 1;
    }
    if (whole + fraction == 0) return false;
    *out = (fr_number){.digits = digits, .exponent = -fraction, .negative = negative};
    if (whole + fraction > DIGITS_IN_64_BITS) read_many_digits(start, at, out);
    return at == end || read_exponent(at, end, out);
}

fr_number fr_number_of(fr_int128 unscaled, int scale) {
    fr_uint128 digits = unscaled < 0 ? -(fr_uint128)unscaled : (fr_uint128)unscaled;
    return (fr_number){.digits = digits, .exponent = -(int64_t)scale, .negative = unscaled < 0};
}

bool fr_number_scaled(const fr_number *number, int scale, fr_int128 *out, bool *exact) {
    int64_t shift = number->exponent + scale;
    fr_uint128 value = number->digits;
    *exact = !number->cut;
    if (shift == 0 || value == 0) {
        value += number->cut_rounds_up;
    } else if (shift > 0) {
        if (shift > FR_MOST_DECIMAL_DIGITS ||
            __builtin_mul_overflow(value, (fr_uint128)fr_power_of_ten((int)shift), &value))
            return false;
    } else if (shift < -FR_MOST_DECIMAL_DIGITS) {
        *exact = false;
        value = 0;
    } else {
        fr_uint128 divisor = (fr_uint128)fr_power_of_ten((int)-shift);
        fr_uint128 rest = value % divisor;
        *exact = *exact && rest == 0;
        value = value / divisor + (rest >= divisor / 2);
    }
    if (value > LARGEST_INT128 + number->negative) return false;
    *out = (fr_int128)(number->negative ? -value : value);
    return true;
}

static bool parse_named(fr_bytes text, double *out) {
    static const struct {
        const char *name;
        double value;
    } named[] = {{"nan", NAN}, {"inf", INFINITY}, {"infinity", INFINITY}};
    bool negative = text.size > 0 && text.data[0] == '-';
    size_t sign = negative || (text.size > 0 && text.data[0] == '+');
    for (size_t i = 0; i < FR_COUNT(named); i++) {
        size_t size = strlen(named[i].name);
        if (text.size != sign + size || strncasecmp(text.data + sign, named[i].name, size) != 0)
            continue;
        *out = negative && i > 0 ? -named[i].value : named[i].value;
        return true;
    }
    return false;
}

/* One operation on two numbers that the type holds exactly is rounded correctly. */
static bool convert_quickly(const fr_number *number, bool single, double *out) {
    static const double powers[] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                    1e8,  1e9,  1e10, 1e11, 1e12, 1e13, 1e14, 1e15,
                                    1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};
    int64_t distance = llabs(number->exponent);
    if (number->digits >> (single ? 24 : 53) != 0 || distance > (single ? 10 : 22)) return false;
    double digits = (double)(int64_t)number->digits;
    double value = number->exponent < 0 ? digits / powers[distance] : digits * powers[distance];
    if (single) value = (float)value;
    *out = number->negative ? -value : value;
    return true;
}

bool fr_parse_floating(fr_bytes text, bool single, double *out) {
    fr_number number;
    if (!fr_number_parse(text, &number)) return parse_named(text, out);
    if (convert_quickly(&number, single, out)) return true;
    char small[64];
    char *copy = text.size < sizeof small ? small : fr_alloc(text.size + 1, 1);
    memcpy(copy, text.data, text.size);
    copy[text.size] = '\0';
    *out = single ? strtof(copy, NULL) : strtod(copy, NULL);
    if (copy != small) free(copy);
    return isfinite(*out);
}

void fr_buffer_decimal(fr_buffer *buffer, fr_int128 unscaled, int scale) {
    char reversed[FR_MOST_DECIMAL_DIGITS + 2];
    int count = 0;
    fr_uint128 digits = fr_number_of(unscaled, 0).digits;
    for (; digits > 0; digits /= 10) reversed[count++] = (char)('0' + digits % 10);
    if (unscaled < 0) fr_buffer_char(buffer, '-');
    for (int place = FR_MAX(count - 1, scale); place >= 0; place--) {
        fr_buffer_char(buffer, (char)(place < count ? reversed[place] : '0'));
        if (place == scale && scale > 0) fr_buffer_char(buffer, '.');
    }
}

void fr_buffer_floating(fr_buffer *buffer, double value, bool single) {
    if (!isfinite(value)) {
        fr_buffer_text(buffer, isnan(value) ? "NaN" : value < 0 ? "-Infinity" : "Infinity");
        return;
    }
    char text[32];
    for (int digits = single ? 6 : 15; digits <= 17; digits++) {
        snprintf(text, sizeof text, "%.*g", digits, value);
        if ((single ? strtof(text, NULL) : strtod(text, NULL)) == value) break;
    }
    fr_buffer_text(buffer, text);
}
