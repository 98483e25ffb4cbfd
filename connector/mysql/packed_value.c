#include "mysql/packed_value.h"

#include "core/clock.h"

/* A DECIMAL is groups of nine digits, with a shorter one at either end. */
enum { GROUP = 9 };
static const uint8_t group_sizes[GROUP + 1] = {0, 1, 1, 2, 2, 3, 3, 4, 4, 4};

static uint32_t size_of_digits(unsigned digits) {
    return digits / GROUP * group_sizes[GROUP] + group_sizes[digits % GROUP];
}

uint32_t fr_mysql_decimal_size(unsigned precision, unsigned scale) {
    return size_of_digits(precision - scale) + size_of_digits(scale);
}

typedef struct decimal_reader {
    fr_mysql_wire *wire;
    const char *start;
    bool is_negative;
    char digits[FR_MYSQL_MOST_DIGITS];
    size_t count;
} decimal_reader;

/* The first bit is set unless it is negative, and then all the bits are inverted. */
static void read_group(decimal_reader *reader, unsigned digits) {
    if (digits == 0) return;
    unsigned bits = 8U * group_sizes[digits];
    uint64_t sign = reader->wire->at == reader->start ? UINT64_C(1) << (bits - 1) : 0;
    uint64_t value = fr_wire_high_first(reader->wire, bits / 8) ^ sign;
    if (reader->is_negative) value ^= (UINT64_C(1) << bits) - 1;
    for (unsigned at = digits; at-- > 0; value /= 10)
        reader->digits[reader->count + at] = (char)('0' + value % 10);
    reader->count += digits;
    reader->wire->is_broken |= value != 0;
}

void fr_mysql_unpack_decimal(fr_mysql_wire *wire, unsigned precision, unsigned scale,
                             fr_buffer *out) {
    decimal_reader reader = {wire, wire->at, wire->at < wire->end && !(*wire->at & 0x80)};
    unsigned whole = precision - scale, first = 0;
    read_group(&reader, whole % GROUP);
    for (unsigned i = 0; i < whole / GROUP + scale / GROUP; i++) read_group(&reader, GROUP);
    read_group(&reader, scale % GROUP);
    while (first < whole && reader.digits[first] == '0') first++;
    if (reader.is_negative) fr_buffer_char(out, '-');
    if (first == whole) fr_buffer_char(out, '0');
    fr_buffer_add(out, reader.digits + first, whole - first);
    if (scale > 0) fr_buffer_char(out, '.');
    fr_buffer_add(out, reader.digits + whole, scale);
}

/* Each byte of a fraction holds two digits. */
static int64_t micros_of(uint64_t fraction, unsigned bytes) {
    return (int64_t)fraction * (bytes == 1 ? 10000 : bytes == 2 ? 100 : 1);
}

fr_mysql_moment fr_mysql_moment_of_fields(int64_t packed, unsigned fraction_bytes, bool has_date) {
    uint64_t size = packed < 0 ? -(uint64_t)packed : (uint64_t)packed;
    int64_t fields = (int64_t)(size >> 8 * fraction_bytes & INT64_MAX);
    int64_t micros = micros_of(size & ((UINT64_C(1) << 8 * fraction_bytes) - 1), fraction_bytes);
    micros += (fields & 63) * FR_SECOND + (fields >> 6 & 63) * FR_MINUTE +
              (fields >> 12 & (has_date ? 31 : 1023)) * FR_HOUR;
    if (!has_date) return (fr_mysql_moment){.micros = packed < 0 ? -micros : micros};
    int months = (int)(fields >> 22 & 0x1FFFF);
    return (fr_mysql_moment){months / 13, months % 13, (int)(fields >> 17 & 31), micros};
}

fr_mysql_moment fr_mysql_unpack_moment(fr_mysql_wire *wire, fr_mysql_kind kind) {
    unsigned size = (unsigned)fr_wire_rest(wire).size;
    if (kind == FR_MYSQL_DATE) {
        int fields = (int)fr_wire_number(wire, 3);
        return (fr_mysql_moment){fields >> 9, fields >> 5 & 15, fields & 31};
    }
    if (kind == FR_MYSQL_TIMESTAMP) {
        int64_t seconds = (int64_t)fr_wire_high_first(wire, 4);
        int64_t micros = micros_of(fr_wire_high_first(wire, size - 4), size - 4);
        wire->is_broken |= micros >= FR_SECOND;
        return seconds + micros == 0 ? (fr_mysql_moment){0} : fr_mysql_moment_at(seconds, micros);
    }
    bool has_date = kind == FR_MYSQL_DATETIME;
    assert(size >= (has_date ? 5U : 3U) && size <= (has_date ? 8U : 6U));
    int64_t packed = (int64_t)(fr_wire_high_first(wire, size) - (UINT64_C(1) << (8 * size - 1)));
    fr_mysql_moment moment = fr_mysql_moment_of_fields(packed, size - (has_date ? 5 : 3), has_date);
    wire->is_broken |= has_date && (packed < 0 || moment.micros >= FR_DAY);
    return moment;
}
