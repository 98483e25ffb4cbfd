#include "mysql/value.h"

#include <arpa/inet.h>
#include <inttypes.h>
#include <string.h>
#include <time.h>

#include "core/number.h"
#include "core/text.h"
#include "core/value.h"

#define KIND(name) (1U << FR_DATA_##name)
#define NUMBERS ((KIND(DECIMAL) << 1) - KIND(INT8))
#define WALL_TIMES (KIND(TIMESTAMP) | KIND(TIMESTAMP_NS))

static const struct {
    unsigned takers;
    const char *advice;
} kinds[FR_MYSQL_KIND_COUNT] = {
    [FR_MYSQL_INTEGER] = {NUMBERS | KIND(BOOLEAN) | KIND(STRING), "an integer or BOOLEAN"},
    [FR_MYSQL_DECIMAL] = {NUMBERS | KIND(STRING), "DECIMAL or STRING"},
    [FR_MYSQL_FLOAT] = {NUMBERS | KIND(STRING), "FLOAT"},
    [FR_MYSQL_DOUBLE] = {NUMBERS | KIND(STRING), "DOUBLE"},
    [FR_MYSQL_BIT] = {NUMBERS | KIND(BOOLEAN) | KIND(BYTES), "BYTES, an integer or BOOLEAN"},
    [FR_MYSQL_YEAR] = {NUMBERS | KIND(STRING), "INT"},
    [FR_MYSQL_DATE] = {KIND(DATE) | WALL_TIMES | KIND(STRING), "DATE or STRING"},
    [FR_MYSQL_TIME] = {KIND(TIME) | KIND(INTERVAL) | KIND(STRING), "TIME, INTERVAL or STRING"},
    [FR_MYSQL_DATETIME] = {WALL_TIMES | KIND(STRING), "TIMESTAMP or STRING"},
    [FR_MYSQL_TIMESTAMP] = {KIND(TIMESTAMP_TZ) | WALL_TIMES | KIND(STRING), "TIMESTAMP_LTZ"},
    [FR_MYSQL_TEXT] = {KIND(STRING) | KIND(BYTES) | KIND(JSON) | KIND(UUID), "STRING"},
    [FR_MYSQL_BYTES] = {KIND(BYTES) | KIND(STRING) | KIND(UUID), "BYTES"},
    [FR_MYSQL_ENUM] = {KIND(STRING), "STRING"},
    [FR_MYSQL_SET] = {KIND(STRING) | KIND(ARRAY), "STRING or ARRAY<STRING>"},
    [FR_MYSQL_JSON] = {KIND(STRING) | KIND(JSON), "JSON or STRING"},
    [FR_MYSQL_GEOMETRY] = {KIND(BYTES), "BYTES, for its SRID and WKB"},
    [FR_MYSQL_VECTOR] = {KIND(BYTES) | KIND(ARRAY), "ARRAY<FLOAT> or BYTES"},
    [FR_MYSQL_UUID] = {KIND(UUID) | KIND(STRING), "UUID or STRING"},
    [FR_MYSQL_INET] = {KIND(STRING), "STRING"},
};

static fr_code check_type(const fr_mysql_column *column, const fr_data_type *type, fr_error *err) {
    if (column->kind == FR_MYSQL_UNKNOWN) {
        return fr_fail(err, FR_E_UNSUPPORTED, "Leave the column out, or change its type.",
                       "column %s is %s, which freshet does not read", column->name, column->type);
    }
    fr_data_kind element = column->kind == FR_MYSQL_SET ? FR_DATA_STRING : FR_DATA_FLOAT;
    if (kinds[column->kind].takers & 1U << type->kind &&
        (type->kind != FR_DATA_ARRAY || type->children->kind == element))
        return FR_OK;
    fr_error_set(err, FR_E_INVALID, -1, NULL, "column %s is %s, which does not go into %s",
                 column->name, column->type, fr_data_type_name(type).text);
    return fr_error_hint(err, "Declare it %s.", kinds[column->kind].advice);
}

fr_code fr_mysql_converter_open(fr_mysql_converter *converter, const fr_mysql_column *column,
                                const fr_data_type *type, const char *zone, fr_error *err) {
    *converter = (fr_mysql_converter){column};
    FR_TRY(check_type(column, type, err));
    if (fr_mysql_column_has_charset(column) && type->kind != FR_DATA_BYTES &&
        !fr_mysql_charset_open(&converter->charset, column->charset)) {
        return fr_fail(err, FR_E_UNSUPPORTED, "Declare it BYTES, or convert it to utf8mb4.",
                       "column %s has the character set %s, which freshet does not read",
                       column->name, column->charset ? column->charset : "of its database");
    }
    if (column->kind != FR_MYSQL_TIMESTAMP || type->kind == FR_DATA_TIMESTAMP_TZ) return FR_OK;
    if (zone && (converter->zone = fr_mysql_zone_new(zone))) return FR_OK;
    return fr_fail(
        err, FR_E_INVALID,
        "Declare it TIMESTAMP_LTZ, or set 'server-time-zone', as to 'Asia/Shanghai'.",
        "column %s holds instants, and the zone in which to show them as %s is not known",
        column->name, fr_data_type_name(type).text);
}

void fr_mysql_converter_close(fr_mysql_converter *converter) {
    fr_mysql_charset_close(&converter->charset);
    fr_mysql_zone_free(converter->zone);
    fr_buffer_free(&converter->scratch);
}

static fr_buffer *empty_scratch(fr_mysql_converter *converter) {
    fr_buffer_clear(&converter->scratch);
    return &converter->scratch;
}

static fr_code put_scratch(const fr_mysql_converter *converter, fr_vector *vector, size_t row) {
    fr_vector_set_string(vector, row, fr_buffer_str(&converter->scratch), converter->scratch.size);
    return FR_OK;
}

static fr_code put_integer(fr_mysql_converter *converter, fr_int128 value, fr_vector *vector,
                           size_t row, fr_error *err) {
    if (vector->type->kind == FR_DATA_BOOLEAN) {
        FR_VECTOR_SET(vector, bool, row, value != 0);
        return FR_OK;
    }
    if (vector->type->kind == FR_DATA_BYTES) {
        fr_buffer *bytes = empty_scratch(converter);
        for (int64_t at = (FR_MIN(converter->column->size, 64) + 7) / 8; at-- > 0;)
            fr_buffer_char(bytes, (char)(value >> 8 * at));
        return put_scratch(converter, vector, row);
    }
    return value == (int64_t)value ? fr_value_from_integer(vector, row, (int64_t)value, err)
                                   : fr_value_from_decimal(vector, row, value, 0, err);
}

static fr_code put_decimal(fr_mysql_converter *converter, fr_bytes digits, fr_vector *vector,
                           size_t row, fr_error *err) {
    if (vector->type->kind != FR_DATA_STRING)
        return fr_value_from_text(vector, row, digits, NULL, err);
    size_t at = digits.size > 0 && *digits.data == '-';
    fr_buffer_add(empty_scratch(converter), "-", at);
    while (at + 1 < digits.size && digits.data[at] == '0' && digits.data[at + 1] != '.') at++;
    fr_buffer_add(&converter->scratch, digits.data + at, digits.size - at);
    return put_scratch(converter, vector, row);
}

void fr_mysql_write_moment(fr_buffer *out, const fr_mysql_moment *moment, fr_mysql_kind kind,
                           int64_t scale) {
    if (kind != FR_MYSQL_TIME)
        fr_buffer_printf(out, "%04d-%02d-%02d", moment->year, moment->month, moment->day);
    if (kind == FR_MYSQL_DATE) return;
    int64_t micros = imaxabs(moment->micros), seconds = micros / FR_SECOND;
    fr_buffer_printf(out, "%s%02" PRId64 ":%02" PRId64 ":%02" PRId64,
                     kind != FR_MYSQL_TIME ? " "
                     : moment->micros < 0  ? "-"
                                           : "",
                     seconds / 3600, seconds / 60 % 60, seconds % 60);
    if (scale <= 0 || scale > 6) return;
    fr_buffer_printf(out, ".%0*" PRId64, (int)scale,
                     micros % FR_SECOND / (int64_t)fr_power_of_ten(6 - (int)scale));
}

fr_mysql_moment fr_mysql_moment_at(int64_t seconds, int64_t micros) {
    struct tm parts = {0};
    gmtime_r(&(time_t){seconds}, &parts);
    int64_t of_day = (parts.tm_hour * 60 + parts.tm_min) * 60 + parts.tm_sec;
    return (fr_mysql_moment){parts.tm_year + 1900, parts.tm_mon + 1, parts.tm_mday,
                             of_day * FR_SECOND + micros};
}

static fr_code put_moment_text(fr_mysql_converter *converter, const fr_mysql_moment *moment,
                               fr_vector *vector, size_t row) {
    const fr_mysql_column *column = converter->column;
    fr_mysql_write_moment(empty_scratch(converter), moment, column->kind, column->scale);
    return put_scratch(converter, vector, row);
}

static fr_code put_time(fr_mysql_converter *converter, const fr_mysql_moment *moment,
                        fr_vector *vector, size_t row, fr_error *err) {
    if (vector->type->kind == FR_DATA_STRING)
        return put_moment_text(converter, moment, vector, row);
    if (vector->type->kind == FR_DATA_INTERVAL) {
        FR_VECTOR_SET(vector, fr_interval, row, ((fr_interval){.micros = moment->micros}));
        return FR_OK;
    }
    if (moment->micros < 0 || moment->micros >= FR_DAY) {
        fr_mysql_write_moment(empty_scratch(converter), moment, FR_MYSQL_TIME, 0);
        return fr_fail(err, FR_E_DATA, "Declare the column INTERVAL or STRING.",
                       "%s is no time of day", converter->scratch.data);
    }
    const fr_civil_time time = {.nanos = moment->micros * 1000, .has_time = true};
    return fr_value_from_time(vector, row, &time, err);
}

static fr_code put_date(fr_mysql_converter *converter, fr_mysql_moment moment, fr_vector *vector,
                        size_t row, fr_error *err) {
    fr_civil_time time = {.has_date = true, .has_time = converter->column->kind != FR_MYSQL_DATE};
    bool is_real = fr_days_of_date(moment.year, moment.month, moment.day, &time.days);
    if (is_real && converter->zone) {
        int64_t seconds = time.days * 86400 + moment.micros / FR_SECOND;
        seconds += fr_mysql_zone_offset(converter->zone, seconds);
        moment = fr_mysql_moment_at(seconds, moment.micros % FR_SECOND);
        is_real = fr_days_of_date(moment.year, moment.month, moment.day, &time.days);
    }
    if (vector->type->kind == FR_DATA_STRING)
        return put_moment_text(converter, &moment, vector, row);
    converter->nulled += !is_real;
    time.nanos = moment.micros * 1000;
    return is_real ? fr_value_from_time(vector, row, &time, err) : FR_OK;
}

static fr_code put_text(fr_mysql_converter *converter, fr_bytes text, fr_vector *vector, size_t row,
                        fr_error *err) {
    fr_data_kind kind = vector->type->kind;
    if (kind != FR_DATA_BYTES &&
        !fr_mysql_charset_decode(&converter->charset, &text, &converter->scratch)) {
        return fr_fail(err, FR_E_DATA, "Declare the column BYTES.", "%s is not valid %s",
                       fr_excerpt_of(text).text, converter->column->charset);
    }
    if (kind == FR_DATA_JSON && converter->column->kind != FR_MYSQL_JSON) {
        const size_t flags = JSON_DECODE_ANY | JSON_DECODE_INT_AS_REAL | JSON_ALLOW_NUL;
        json_t *parsed = json_loadb(text.data, text.size, flags, NULL);
        if (!parsed) {
            return fr_fail(err, FR_E_DATA, "Declare the column STRING.", "%s is not JSON",
                           fr_excerpt_of(text).text);
        }
        json_decref(parsed);
    }
    return fr_value_from_text(vector, row, text, NULL, err);
}

static fr_code put_members(fr_bytes text, fr_vector *vector, size_t row) {
    fr_vector_begin(vector, row);
    for (size_t at = 0, size = 0; at < text.size; at += size + 1) {
        const char *comma = memchr(text.data + at, ',', text.size - at);
        size = comma ? (size_t)(comma - text.data) - at : text.size - at;
        fr_vector_set_string(vector->children, fr_vector_add_item(vector, row), text.data + at,
                             size);
    }
    return FR_OK;
}

static fr_code put_floats(fr_bytes bytes, fr_vector *vector, size_t row) {
    fr_vector_begin(vector, row);
    for (size_t at = 0; at + sizeof(float) <= bytes.size; at += sizeof(float)) {
        float value = 0;
        memcpy(&value, bytes.data + at, sizeof value);
        size_t item = fr_vector_add_item(vector, row);
        FR_VECTOR_SET(vector->children, float, item, value);
    }
    return FR_OK;
}

static fr_code put_uuid_text(fr_mysql_converter *converter, fr_bytes bytes, fr_vector *vector,
                             size_t row) {
    fr_buffer *text = empty_scratch(converter);
    for (size_t at = 0; at < bytes.size; at++) {
        bool starts_group = at >= 4 && at <= 10 && at % 2 == 0;
        fr_buffer_printf(text, "%s%02x", starts_group ? "-" : "", (uint8_t)bytes.data[at]);
    }
    return put_scratch(converter, vector, row);
}

static fr_code put_address(fr_bytes bytes, fr_vector *vector, size_t row) {
    char address[16] = {0}, text[INET6_ADDRSTRLEN] = "";
    memcpy(address, bytes.data, FR_MIN(bytes.size, sizeof address));
    inet_ntop(bytes.size == 4 ? AF_INET : AF_INET6, address, text, sizeof text);
    fr_vector_set_string(vector, row, text, strlen(text));
    return FR_OK;
}

static fr_code put(fr_mysql_converter *converter, const fr_mysql_value *value, fr_vector *vector,
                   size_t row, fr_error *err) {
    fr_mysql_kind from = converter->column->kind;
    fr_data_kind to = vector->type->kind;
    if (to == FR_DATA_ARRAY)
        return (from == FR_MYSQL_SET ? put_members : put_floats)(value->bytes, vector, row);
    if (from == FR_MYSQL_UUID && to == FR_DATA_STRING)
        return put_uuid_text(converter, value->bytes, vector, row);
    switch (from) {
    case FR_MYSQL_INTEGER:
    case FR_MYSQL_BIT:
    case FR_MYSQL_YEAR: return put_integer(converter, value->integer, vector, row, err);
    case FR_MYSQL_DECIMAL: return put_decimal(converter, value->bytes, vector, row, err);
    case FR_MYSQL_FLOAT:
    case FR_MYSQL_DOUBLE:
        /* Adding zero drops the sign of -0, which not every server prints. */
        return fr_value_from_floating(vector, row, value->floating + 0.0, from == FR_MYSQL_FLOAT,
                                      err);
    case FR_MYSQL_TIME: return put_time(converter, &value->moment, vector, row, err);
    case FR_MYSQL_DATE:
    case FR_MYSQL_DATETIME:
    case FR_MYSQL_TIMESTAMP: return put_date(converter, value->moment, vector, row, err);
    case FR_MYSQL_TEXT:
    case FR_MYSQL_JSON: return put_text(converter, value->bytes, vector, row, err);
    case FR_MYSQL_INET: return put_address(value->bytes, vector, row);
    default: return fr_value_from_bytes(vector, row, value->bytes, err);
    }
}

fr_code fr_mysql_put(fr_mysql_converter *converter, const fr_mysql_value *value, fr_vector *vector,
                     size_t row, fr_error *err) {
    if (put(converter, value, vector, row, err) == FR_OK) return FR_OK;
    if (!*err->hint) fr_error_hint(err, "Declare the column with a type that holds the value.");
    return fr_error_context(err, "column %s", converter->column->name);
}
