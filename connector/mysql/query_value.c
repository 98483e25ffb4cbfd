#include "mysql/query_value.h"

#include <inttypes.h>

#include "core/number.h"
#include "core/value.h"
#include "mysql/link.h"

void fr_mysql_sql_column(fr_buffer *sql, const fr_mysql_column *column) {
    bool is_packed = column->kind == FR_MYSQL_UUID || column->kind == FR_MYSQL_INET;
    bool has_labels = column->kind == FR_MYSQL_ENUM || column->kind == FR_MYSQL_SET;
    fr_buffer_text(sql, is_packed ? "CAST(" : has_labels ? "CONVERT(" : "");
    fr_mysql_sql_name(sql, column->name);
    if (is_packed) fr_buffer_printf(sql, " AS BINARY(%" PRId64 "))", column->size);
    if (has_labels) fr_buffer_text(sql, " USING utf8mb4)");
    /* By itself a FLOAT is printed with six digits, and a DOUBLE(M, D) with D places. */
    if (column->kind == FR_MYSQL_FLOAT || column->kind == FR_MYSQL_DOUBLE)
        fr_buffer_text(sql, " * 1e0");
}

typedef struct scanner {
    const char *at, *end;
} scanner;

static inline bool take(scanner *text, char byte) {
    bool is_next = text->at < text->end && *text->at == byte;
    text->at += is_next;
    return is_next;
}

static inline uint64_t take_digits(scanner *text) {
    uint64_t value = 0;
    for (; text->at < text->end && fr_is_digit(*text->at); text->at++)
        value = value * 10 + (uint64_t)(*text->at - '0');
    return value;
}

static inline int take_part(scanner *text, char separator) {
    int value = (int)(take_digits(text) % 10000);
    take(text, separator);
    return value;
}

static int64_t take_time(scanner *text) {
    bool is_negative = take(text, '-');
    int64_t micros = take_part(text, ':') * FR_HOUR;
    micros += take_part(text, ':') * FR_MINUTE;
    micros += take_part(text, '.') * FR_SECOND;
    for (int64_t worth = FR_SECOND / 10; text->at < text->end && fr_is_digit(*text->at);
         worth /= 10)
        micros += worth * (*text->at++ - '0');
    return is_negative ? -micros : micros;
}

static bool parse(fr_mysql_kind kind, fr_bytes bytes, fr_mysql_value *out) {
    scanner text = {bytes.data, bytes.data + bytes.size};
    switch (kind) {
    case FR_MYSQL_INTEGER:
    case FR_MYSQL_YEAR:
        out->integer = take(&text, '-') ? -(fr_int128)take_digits(&text) : take_digits(&text);
        break;
    case FR_MYSQL_BIT:
        for (out->integer = 0; text.at < text.end && bytes.size <= 8; text.at++)
            out->integer = out->integer << 8 | (uint8_t)*text.at;
        break;
    case FR_MYSQL_FLOAT:
    case FR_MYSQL_DOUBLE: return fr_parse_floating(bytes, false, &out->floating);
    case FR_MYSQL_TIME: out->moment = (fr_mysql_moment){.micros = take_time(&text)}; break;
    case FR_MYSQL_DATE:
    case FR_MYSQL_DATETIME:
    case FR_MYSQL_TIMESTAMP:
        out->moment.year = take_part(&text, '-');
        out->moment.month = take_part(&text, '-');
        out->moment.day = take_part(&text, ' ');
        out->moment.micros = text.at < text.end ? take_time(&text) : 0;
        break;
    default: out->bytes = bytes; return true;
    }
    return bytes.size > 0 && text.at == text.end;
}

fr_code fr_mysql_put_queried(fr_mysql_converter *converter, fr_bytes text, fr_vector *vector,
                             size_t row, fr_error *err) {
    const fr_mysql_column *column = converter->column;
    fr_mysql_value value = {0};
    if (parse(column->kind, text, &value)) return fr_mysql_put(converter, &value, vector, row, err);
    return fr_fail(err, FR_E_DATA, "Its type has changed: take a new snapshot.",
                   "column %s has %s, which is no %s", column->name, fr_excerpt_of(text).text,
                   column->type);
}
