/* Booleans, numbers, bytes and UUIDs. */
#include "core/number.h"
#include "core/text.h"
#include "server/pg/values.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { NUMERIC_NEGATIVE = 0x4000, GROUP_DIGITS = 4, MOST_NUMERIC_SCALE = 0x3FFF, UUID_BYTES = 16 };

/* The byte that two hexadecimal digits spell, or -1. */
static int hex_pair(const char *at, const char *end) {
    if (end - at < 2 || !isxdigit((unsigned char)at[0]) || !isxdigit((unsigned char)at[1]))
        return -1;
    return (int)strtol((char[]){at[0], at[1], '\0'}, NULL, 16);
}

static void add_hex(fr_buffer *out, int byte) {
    static const char digits[] = "0123456789abcdef";
    fr_buffer_add(out, (char[]){digits[byte >> 4 & 15], digits[byte & 15]}, 2);
}

static bool encode_float(const fr_pg_scalar *type, fr_bytes text, bool binary, fr_buffer *out) {
    double wide = 0;
    if (!binary) {
        fr_buffer_text(out, strstr(text.data, "nan")    ? "NaN"
                            : !strstr(text.data, "inf") ? text.data
                            : *text.data == '-'         ? "-Infinity"
                                                        : "Infinity");
    } else if (type->size == 4) {
        union {
            float value;
            int32_t bits;
        } narrow = {strtof(text.data, NULL)};
        fr_pg_add_int(out, narrow.bits, 4);
    } else {
        int64_t bits;
        wide = strtod(text.data, NULL);
        memcpy(&bits, &wide, sizeof bits);
        fr_pg_add_int(out, bits, 8);
    }
    return true;
}

/* Groups of four digits, counted from the point. */
static bool encode_numeric(const char *text, fr_buffer *out) {
    bool negative = *text == '-';
    const char *digits = text + negative;
    int64_t whole = (int64_t)strcspn(digits, ".");
    int64_t scale = digits[whole] ? (int64_t)strlen(digits + whole + 1) : 0;
    int64_t weight = (whole + GROUP_DIGITS - 1) / GROUP_DIGITS - 1;
    if (weight >= INT16_MAX - scale) return false;
    fr_buffer groups = {0};
    size_t needed = 0;
    for (int64_t first = whole - (weight + 1) * GROUP_DIGITS; first < whole + scale;
         first += GROUP_DIGITS) {
        int group = 0;
        for (int64_t i = first; i < first + GROUP_DIGITS; i++)
            group = group * 10 + (i < 0 || i >= whole + scale ? 0 : digits[i + (i >= whole)] - '0');
        if (group == 0 && groups.size == 0)
            weight--;
        else
            fr_pg_add_int(&groups, group, 2);
        if (group != 0) needed = groups.size;
    }
    const int64_t header[] = {(int64_t)needed / 2, needed ? weight : 0,
                              negative && needed ? NUMERIC_NEGATIVE : 0, scale};
    for (size_t i = 0; i < FR_COUNT(header); i++) fr_pg_add_int(out, header[i], 2);
    fr_buffer_add(out, fr_buffer_str(&groups), needed);
    fr_buffer_free(&groups);
    return true;
}

/* The engine writes \xAB for any byte that is not plain ASCII, and for the backslash. */
static bool encode_bytes(fr_bytes text, bool binary, fr_buffer *out) {
    if (!binary) fr_buffer_text(out, "\\x");
    for (const char *at = text.data, *end = at + text.size; at < end; at += *at == '\\' ? 4 : 1) {
        int byte = *at != '\\' ? *at : end - at > 2 ? hex_pair(at + 2, end) : -1;
        if (byte < 0) return false;
        if (binary)
            fr_buffer_char(out, (char)byte);
        else
            add_hex(out, byte);
    }
    return true;
}

static bool encode_uuid(fr_bytes text, fr_buffer *out) {
    for (const char *at = text.data, *end = at + text.size; at < end; at += 2) {
        at += *at == '-';
        if (hex_pair(at, end) < 0) return false;
        fr_buffer_char(out, (char)hex_pair(at, end));
    }
    return true;
}

bool fr_pg_encode_scalar(const fr_pg_scalar *type, fr_bytes text, bool binary, fr_buffer *out) {
    switch (type->kind) {
    case FR_PG_BOOLEAN:
        fr_buffer_char(out, (char)(binary ? *text.data == 't' : *text.data));
        return true;
    case FR_PG_FLOAT: return encode_float(type, text, binary, out);
    case FR_PG_BYTES: return encode_bytes(text, binary, out);
    case FR_PG_DATE:
    case FR_PG_TIME:
    case FR_PG_TIMETZ:
    case FR_PG_TIMESTAMP:
    case FR_PG_TIMESTAMPTZ: return fr_pg_encode_time(type, text, binary, out);
    case FR_PG_INTERVAL: return fr_pg_encode_interval(type, text, binary, out);
    default: break;
    }
    if (binary && type->kind == FR_PG_NUMERIC) return encode_numeric(text.data, out);
    if (binary && type->kind == FR_PG_UUID) return encode_uuid(text, out);
    if (binary && type->kind == FR_PG_INTEGER)
        fr_pg_add_int(out, strtoll(text.data, NULL, 10), (size_t)type->size);
    else
        fr_buffer_add(out, text.data, text.size);
    return true;
}

static void decode_float(fr_pg_reader *reader, size_t size, fr_buffer *out) {
    int64_t bits = fr_pg_take_int(reader, size);
    union {
        int32_t bits;
        float value;
    } narrow = {(int32_t)bits};
    union {
        int64_t bits;
        double value;
    } wide = {bits};
    double value = size == 4 ? narrow.value : wide.value;
    if (isfinite(value))
        fr_buffer_floating(out, value, size == 4);
    else
        fr_buffer_text(out, isnan(value) ? "nan" : value < 0 ? "-inf" : "inf");
}

static bool decode_numeric(fr_pg_reader *reader, fr_buffer *out) {
    int64_t count = fr_pg_take_int(reader, 2), weight = fr_pg_take_int(reader, 2);
    int64_t sign = (uint16_t)fr_pg_take_int(reader, 2), scale = fr_pg_take_int(reader, 2);
    if (count < 0 || scale < 0 || scale > MOST_NUMERIC_SCALE) return false;
    fr_bytes groups = fr_pg_take(reader, (size_t)count * 2);
    if (sign > NUMERIC_NEGATIVE) {
        fr_buffer_text(out, sign == 0xC000 ? "NaN" : sign == 0xD000 ? "Infinity" : "-Infinity");
        return sign == 0xC000 || sign == 0xD000 || sign == 0xF000;
    }
    fr_buffer_printf(out, "%s%s", sign ? "-" : "", weight < 0 ? "0" : "");
    for (int64_t place = FR_MAX(weight, -1); place >= 0 || scale > 0; place--) {
        int64_t index = weight - place, group = 0;
        if (index >= 0 && (size_t)index * 2 < groups.size)
            group = fr_pg_take_int(&(fr_pg_reader){{groups.data + index * 2, 2}}, 2);
        if (group < 0 || group > 9999) return false;
        int digits = place >= 0 ? GROUP_DIGITS : (int)FR_MIN(scale, GROUP_DIGITS);
        fr_buffer_printf(out, "%s%0*d", place == -1 ? "." : "",
                         place >= 0 && index == 0 ? 1 : digits,
                         (int)(group / fr_power_of_ten(GROUP_DIGITS - digits)));
        if (place < 0) scale -= digits;
    }
    return true;
}

static bool is_octal(const char *at, const char *end) {
    return end - at >= 3 && at[0] >= '0' && at[0] <= '3' && at[1] >= '0' && at[1] <= '7' &&
           at[2] >= '0' && at[2] <= '7';
}

/* Text is \x and hexadecimal, or bytes in which a backslash is doubled or starts octal. */
static bool decode_bytes(fr_bytes sent, bool binary, fr_buffer *out) {
    const char *at = sent.data, *end = at + sent.size;
    bool is_hex = !binary && sent.size >= 2 && at[0] == '\\' && at[1] == 'x';
    for (at += is_hex ? 2 : 0; at < end;) {
        int byte = is_hex ? hex_pair(at, end) : (unsigned char)*at;
        at += is_hex && byte >= 0 ? 2 : 1;
        if (!binary && !is_hex && byte == '\\' && is_octal(at, end)) {
            byte = (at[0] - '0') << 6 | (at[1] - '0') << 3 | (at[2] - '0');
            at += 3;
        } else if (!binary && !is_hex && byte == '\\' && (at == end || *at++ != '\\')) {
            return false;
        }
        if (byte < 0) return false;
        fr_buffer_text(out, "\\x");
        add_hex(out, byte);
    }
    return true;
}

static bool decode_boolean(fr_bytes sent, fr_buffer *out) {
    static const char *const words[] = {"false", "true", "no", "yes", "0", "1", "off", "on"};
    for (size_t i = 0; i < FR_COUNT(words); i++) {
        size_t least = *words[i] == 'o' ? 2 : 1;
        if (sent.size < least || sent.size > strlen(words[i]) ||
            strncasecmp(sent.data, words[i], sent.size) != 0)
            continue;
        fr_buffer_text(out, words[i % 2]);
        return true;
    }
    return false;
}

static bool decode_binary(const fr_pg_scalar *type, fr_pg_reader *reader, fr_buffer *out) {
    size_t size = reader->rest.size;
    switch (type->kind) {
    case FR_PG_BOOLEAN: fr_buffer_text(out, fr_pg_take_int(reader, 1) ? "true" : "false"); break;
    case FR_PG_INTEGER: /* of any width, since COPY does not say which its client meant */
        if (size != 2 && size != 4 && size != 8) return false;
        fr_buffer_printf(out, "%" PRId64, fr_pg_take_int(reader, size));
        break;
    case FR_PG_FLOAT: decode_float(reader, (size_t)type->size, out); break;
    case FR_PG_NUMERIC: return decode_numeric(reader, out);
    case FR_PG_UUID:
        for (int i = 0; i < UUID_BYTES; i++) add_hex(out, (int)(fr_pg_take_int(reader, 1) & 0xFF));
        break;
    default:
        if (type->kind == FR_PG_JSONB && fr_pg_take_int(reader, 1) != 1) return false;
        size = reader->rest.size;
        fr_buffer_add(out, fr_pg_take(reader, size).data, size);
    }
    return true;
}

bool fr_pg_decode_scalar(const fr_pg_scalar *type, fr_bytes sent, bool binary, fr_buffer *out) {
    if (type->kind == FR_PG_BYTES) return decode_bytes(sent, binary, out);
    if (type->kind == FR_PG_INTERVAL) return fr_pg_decode_interval(type, sent, binary, out);
    if (type->category == 'D') return fr_pg_decode_time(type, sent, binary, out);
    fr_pg_reader reader = {sent};
    if (binary)
        return decode_binary(type, &reader, out) && !reader.overrun && reader.rest.size == 0;
    if (type->kind == FR_PG_BOOLEAN) return decode_boolean(sent, out);
    fr_buffer_add(out, sent.data, sent.size);
    return true;
}
