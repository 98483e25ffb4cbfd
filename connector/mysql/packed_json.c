/* MySQL's binary JSON, printed to the letter as a query would give it. */
#include "mysql/packed_value.h"

#include <inttypes.h>
#include <math.h>
#include <mysql.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/base64.h"
#include "core/value.h"

enum {
    SMALL_OBJECT,
    LARGE_OBJECT,
    SMALL_ARRAY,
    LARGE_ARRAY,
    LITERAL,
    INT16,
    UINT16,
    INT32,
    UINT32,
    INT64,
    UINT64,
    DOUBLE,
    STRING,
    OPAQUE = 15
};
enum { DEEPEST = 128, MOST_GROWTH = 8 };

typedef struct printer {
    fr_buffer *out;
    size_t limit; /* on its size, since damaged offsets could repeat a value without end */
    int depth;
} printer;

static void print_string(fr_buffer *out, fr_bytes text) {
    static const char special[] = "\"\\\b\f\n\r\t", letters[] = "\"\\bfnrt";
    fr_buffer_char(out, '"');
    for (size_t at = 0; at < text.size; at++) {
        char byte = text.data[at];
        const char *known = memchr(special, byte, sizeof special - 1);
        if (known)
            fr_buffer_printf(out, "\\%c", letters[known - special]);
        else if ((uint8_t)byte < ' ')
            fr_buffer_printf(out, "\\u%04x", byte);
        else
            fr_buffer_char(out, byte);
    }
    fr_buffer_char(out, '"');
}

/* Gives the fewest digits that read back, and returns how many of them come before the point. */
static int shortest_digits(double value, char digits[32]) {
    for (int places = 0; places <= 16; places++) {
        snprintf(digits, 32, "%#.*e", places, value);
        if (strtod(digits, NULL) == value) break;
    }
    char *exponent = strchr(digits, 'e');
    *exponent = '\0';
    int point = (int)strtol(exponent + 1, NULL, 10) + 1;
    memmove(digits + 1, digits + 2, strlen(digits + 1));
    return point;
}

static bool print_double(fr_buffer *out, uint64_t bits) {
    enum { MOST_PLACES = 15 };
    static const char zeros[] = "000000000000000";
    double value = 0;
    memcpy(&value, &bits, sizeof value);
    if (!isfinite(value)) return false;
    char digits[32];
    int point = shortest_digits(fabs(value), digits), count = (int)strlen(digits);
    if (signbit(value)) fr_buffer_char(out, '-');
    if (point <= -MOST_PLACES || (point > MOST_PLACES && count <= point))
        fr_buffer_printf(out, "%c%s%se%d", *digits, count > 1 ? "." : "", digits + 1, point - 1);
    else if (point <= 0)
        fr_buffer_printf(out, "0.%.*s%s", -point, zeros, digits);
    else if (count <= point)
        fr_buffer_printf(out, "%s%.*s.0", digits, point - count, zeros);
    else
        fr_buffer_printf(out, "%.*s.%s", point, digits, digits + point);
    return true;
}

static fr_bytes read_sized(fr_mysql_wire *wire) {
    uint64_t size = 0, byte = 0x80;
    for (int shift = 0; byte & 0x80 && shift < 35; shift += 7) {
        byte = fr_wire_number(wire, 1);
        size |= (byte & 0x7F) << shift;
    }
    return fr_wire_bytes(wire, size);
}

static void print_bytes(fr_buffer *out, unsigned type, fr_bytes bytes) {
    enum { LINE = 57 };
    fr_buffer_printf(out, "\"base64:type%u:", type);
    for (size_t at = 0; at < bytes.size; at += LINE) {
        if (at > 0) fr_buffer_text(out, "\\n");
        fr_base64_encode((fr_bytes){bytes.data + at, FR_MIN(bytes.size - at, LINE)}, out);
    }
    fr_buffer_char(out, '"');
}

/* A value of one of SQL's types. */
static bool print_opaque(fr_buffer *out, unsigned type, fr_mysql_wire value) {
    fr_mysql_kind kind = type == MYSQL_TYPE_DATE   ? FR_MYSQL_DATE
                         : type == MYSQL_TYPE_TIME ? FR_MYSQL_TIME
                                                   : FR_MYSQL_DATETIME;
    if (type == MYSQL_TYPE_NEWDECIMAL) {
        unsigned precision = (unsigned)fr_wire_number(&value, 1);
        unsigned scale = (unsigned)fr_wire_number(&value, 1);
        if (precision > FR_MYSQL_MOST_DIGITS || scale > precision) return false;
        fr_mysql_unpack_decimal(&value, precision, scale, out);
    } else if (kind != FR_MYSQL_DATETIME || type == MYSQL_TYPE_DATETIME ||
               type == MYSQL_TYPE_TIMESTAMP) {
        fr_mysql_moment moment =
            fr_mysql_moment_of_fields(fr_wire_signed(&value, 8), 3, kind != FR_MYSQL_TIME);
        fr_buffer_char(out, '"');
        fr_mysql_write_moment(out, &moment, kind, 6);
        fr_buffer_char(out, '"');
    } else {
        print_bytes(out, type, fr_wire_rest(&value));
    }
    return !value.is_broken;
}

static bool print_value(printer *p, uint64_t type, fr_mysql_wire wire);

static fr_mysql_wire from_offset(fr_mysql_wire container, uint64_t offset) {
    fr_wire_bytes(&container, offset);
    return container;
}

/* A count and a size, an entry for each key, an entry for each value, and what they point to. */
static bool print_container(printer *p, bool is_object, size_t width, fr_mysql_wire start) {
    fr_mysql_wire keys = start;
    uint64_t count = fr_wire_number(&keys, width);
    fr_wire_bytes(&keys, width);
    fr_mysql_wire values = from_offset(keys, is_object ? count * (width + 2) : 0);
    fr_buffer_char(p->out, is_object ? '{' : '[');
    for (uint64_t i = 0; i < count && !values.is_broken; i++) {
        if (i > 0) fr_buffer_text(p->out, ", ");
        if (is_object) {
            fr_mysql_wire key = from_offset(start, fr_wire_number(&keys, width));
            print_string(p->out, fr_wire_bytes(&key, fr_wire_number(&keys, 2)));
            fr_buffer_text(p->out, ": ");
            if (key.is_broken) return false;
        }
        uint64_t type = fr_wire_number(&values, 1);
        fr_mysql_wire entry = fr_wire_over(fr_wire_bytes(&values, width));
        bool is_inline = type >= LITERAL && type <= (width == 2 ? UINT16 : UINT32);
        if (!print_value(p, type,
                         is_inline ? entry : from_offset(start, fr_wire_number(&entry, width))))
            return false;
    }
    fr_buffer_char(p->out, is_object ? '}' : ']');
    return !values.is_broken;
}

static bool print_value(printer *p, uint64_t type, fr_mysql_wire wire) {
    static const char *const literals[] = {"null", "true", "false"};
    bool is_sound = p->depth++ < DEEPEST && p->out->size <= p->limit;
    if (!is_sound) return false;
    if (type <= LARGE_ARRAY) {
        is_sound = print_container(p, type <= LARGE_OBJECT, type % 2 == 1 ? 4 : 2, wire);
    } else if (type == LITERAL) {
        uint64_t which = fr_wire_number(&wire, 1);
        is_sound = which < FR_COUNT(literals);
        if (is_sound) fr_buffer_text(p->out, literals[which]);
    } else if (type == INT16 || type == INT32 || type == INT64) {
        fr_buffer_printf(p->out, "%" PRId64,
                         fr_wire_signed(&wire, (size_t)2 << (type - INT16) / 2));
    } else if (type <= UINT64) {
        fr_buffer_printf(p->out, "%" PRIu64,
                         fr_wire_number(&wire, (size_t)2 << (type - INT16) / 2));
    } else if (type == DOUBLE) {
        is_sound = print_double(p->out, fr_wire_number(&wire, 8));
    } else if (type == STRING) {
        print_string(p->out, read_sized(&wire));
    } else {
        unsigned sql_type = (unsigned)fr_wire_number(&wire, 1);
        is_sound =
            type == OPAQUE && print_opaque(p->out, sql_type, fr_wire_over(read_sized(&wire)));
    }
    p->depth--;
    return is_sound && !wire.is_broken;
}

void fr_mysql_unpack_json(fr_mysql_wire *wire, fr_buffer *out) {
    /* A NOT NULL column that was given no value holds no bytes. */
    if (wire->at == wire->end) {
        fr_buffer_text(out, "null");
        return;
    }
    printer p = {out, out->size + MOST_GROWTH * fr_wire_rest(wire).size};
    uint64_t type = fr_wire_number(wire, 1);
    wire->is_broken |= !print_value(&p, type, *wire);
}
