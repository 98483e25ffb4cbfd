#include "postgres/values.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/number.h"
#include "core/text.h"
#include "core/value.h"
#include "core/value_text.h"

enum { DAYS_IN_400_YEARS = 146097, LAST_TIMESTAMP_DAY = 100000000 };

static bool is(fr_bytes text, const char *word) {
    return text.size == strlen(word) && memcmp(text.data, word, text.size) == 0;
}

static fr_code refuse(const fr_vector *vector, fr_bytes text, fr_error *err) {
    return fr_fail(err, FR_E_DATA, NULL, "%s is not a valid %s", fr_excerpt_of(text).text,
                   fr_data_type_name(vector->type).text);
}

static int hex_worth(char digit) {
    return fr_is_digit(digit) ? digit - '0' : digit >= 'a' && digit <= 'f' ? digit - 'a' + 10 : -1;
}

static fr_code put_bytea(fr_pg_converter *converter, fr_vector *vector, size_t row, fr_bytes text,
                         fr_error *err) {
    if (text.size < 2 || text.size % 2 != 0 || memcmp(text.data, "\\x", 2) != 0)
        return refuse(vector, text, err);
    size_t size = text.size / 2 - 1;
    char *bytes = fr_buffer_reserve(&converter->bytes, size);
    for (size_t i = 0; i < size; i++) {
        int high = hex_worth(text.data[2 * i + 2]), low = hex_worth(text.data[2 * i + 3]);
        if (high < 0 || low < 0) return refuse(vector, text, err);
        bytes[i] = (char)(high * 16 + low);
    }
    fr_vector_set_string(vector, row, bytes, size);
    return FR_OK;
}

/* A year past 9999, or BC, is read as the year in this millennium that has the same calendar. */
static bool parse_distant_time(fr_bytes text, fr_civil_time *out) {
    bool is_bc = text.size > 3 && memcmp(text.data + text.size - 3, " BC", 3) == 0;
    if (is_bc) text.size -= 3;
    size_t digits = 0;
    int64_t year = 0;
    while (digits < text.size && digits < 7 && fr_is_digit(text.data[digits]))
        year = year * 10 + (text.data[digits++] - '0');
    char near[64];
    if (digits < 4 || text.size - digits > sizeof near - 5) return false;
    if (is_bc) year = 1 - year;
    int64_t near_year = 2400 + year % 400;
    snprintf(near, sizeof near, "%d", (int)near_year);
    memcpy(near + 4, text.data + digits, text.size - digits);
    if (!fr_civil_time_parse((fr_bytes){near, 4 + text.size - digits}, out)) return false;
    out->days += (year - near_year) / 400 * DAYS_IN_400_YEARS;
    return true;
}

static fr_code put_moment(fr_pg_converter *converter, fr_vector *vector, size_t row, fr_bytes text,
                          fr_error *err) {
    if (text.size > 4 && text.data[4] == '-' && text.data[text.size - 1] != 'C')
        return fr_value_from_text(vector, row, text, NULL, err);
    bool is_date = vector->type->kind == FR_DATA_DATE;
    if (is(text, "infinity") || is(text, "-infinity")) {
        int64_t infinity = is_date ? INT32_MAX : INT64_MAX;
        fr_vector_set_integer(vector, row, text.data[0] == '-' ? -infinity : infinity);
        return FR_OK;
    }
    fr_civil_time time;
    if (!parse_distant_time(text, &time)) return refuse(vector, text, err);
    if (is_date && !time.has_time && llabs(time.days) < INT32_MAX)
        fr_vector_set_integer(vector, row, time.days);
    else if (!is_date && time.days > LAST_TIMESTAMP_DAY)
        converter->nulled++;
    else
        return fr_value_from_time(vector, row, &time, err);
    return FR_OK;
}

static bool is_no_number(fr_bytes text) {
    return text.size > 0 && !fr_is_digit(text.data[text.size - 1]) &&
           (is(text, "NaN") || is(text, "Infinity") || is(text, "-Infinity"));
}

static fr_code put_scalar(fr_pg_converter *converter, fr_vector *vector, size_t row, fr_bytes text,
                          fr_error *err) {
    switch (vector->type->kind) {
    case FR_DATA_BYTES: return put_bytea(converter, vector, row, text, err);
    case FR_DATA_STRING:
    case FR_DATA_JSON:
        if (!fr_utf8_valid(text.data, text.size)) return refuse(vector, text, err);
        break;
    case FR_DATA_BOOLEAN:
        if (!is(text, "t") && !is(text, "f")) break;
        FR_VECTOR_SET(vector, bool, row, text.data[0] == 't');
        return FR_OK;
    case FR_DATA_DECIMAL:
        if (!is_no_number(text)) break;
        converter->nulled++;
        return FR_OK;
    case FR_DATA_TIME:
        if (!is(text, "24:00:00")) break;
        FR_VECTOR_SET(vector, int64_t, row, FR_DAY);
        return FR_OK;
    case FR_DATA_DATE:
    case FR_DATA_TIMESTAMP:
    case FR_DATA_TIMESTAMP_TZ:
    case FR_DATA_TIMESTAMP_NS: return put_moment(converter, vector, row, text, err);
    default: break;
    }
    return fr_value_from_text(vector, row, text, NULL, err);
}

typedef struct array_text {
    fr_bytes whole;
    size_t at;
} array_text;

static bool take(array_text *text, char byte) {
    bool found = text->at < text->whole.size && text->whole.data[text->at] == byte;
    text->at += found;
    return found;
}

static fr_code refuse_array(const array_text *text, fr_error *err) {
    return fr_fail(err, FR_E_DATA, NULL, "%s is not an array with the column's dimensions",
                   fr_excerpt_of(text->whole).text);
}

static fr_code put_item(fr_pg_converter *converter, fr_vector *vector, size_t row, array_text *text,
                        fr_error *err) {
    fr_buffer *item = &converter->item;
    fr_buffer_clear(item);
    bool is_quoted = take(text, '"');
    for (; text->at < text->whole.size; text->at++) {
        char byte = text->whole.data[text->at];
        if (is_quoted ? byte == '"' : byte == ',' || byte == '}' || byte == '{') break;
        if (take(text, '\\') && text->at == text->whole.size) break;
        fr_buffer_char(item, text->whole.data[text->at]);
    }
    if (is_quoted ? !take(text, '"') : item->size == 0) return refuse_array(text, err);
    fr_bytes value = {fr_buffer_str(item), item->size};
    if (!is_quoted && is(value, "NULL")) return FR_OK;
    return put_scalar(converter, vector, row, value, err);
}

static fr_code put_array(fr_pg_converter *converter, fr_vector *vector, size_t row,
                         array_text *text, fr_error *err) {
    if (!take(text, '{')) return refuse_array(text, err);
    fr_vector_begin(vector, row);
    if (take(text, '}')) return FR_OK;
    fr_vector *items = vector->children;
    do {
        size_t item = fr_vector_add_item(vector, row);
        FR_TRY(items->type->kind == FR_DATA_ARRAY ? put_array(converter, items, item, text, err)
                                                  : put_item(converter, items, item, text, err));
    } while (take(text, ','));
    return take(text, '}') ? FR_OK : refuse_array(text, err);
}

static fr_code put_whole_array(fr_pg_converter *converter, fr_vector *vector, size_t row,
                               fr_bytes whole, fr_error *err) {
    array_text text = {whole};
    /* Bounds other than the usual come first, as in [0:1]={a,b}. */
    const char *equals = take(&text, '[') ? memchr(whole.data, '=', whole.size) : NULL;
    text.at = equals ? (size_t)(equals - whole.data) + 1 : 0;
    FR_TRY(put_array(converter, vector, row, &text, err));
    return text.at == whole.size ? FR_OK : refuse_array(&text, err);
}

fr_code fr_pg_convert(fr_pg_converter *converter, fr_vector *column, size_t row, fr_bytes text,
                      fr_error *err) {
    if (!text.data) return FR_OK;
    fr_code rc = column->type->kind == FR_DATA_ARRAY
                     ? put_whole_array(converter, column, row, text, err)
                     : put_scalar(converter, column, row, text, err);
    if (rc == FR_OK) return FR_OK;
    fr_error_hint(err, "Declare the column with a type that holds it. A STRING holds any value.");
    return fr_error_context(err, "column %s", column->type->name);
}

void fr_pg_converter_free(fr_pg_converter *converter) {
    fr_buffer_free(&converter->bytes);
    fr_buffer_free(&converter->item);
}

static fr_bytes unescape_field(char *field, size_t size) {
    char *out = memchr(field, '\\', size);
    if (!out) return (fr_bytes){field, size};
    if (is((fr_bytes){field, size}, "\\N")) return (fr_bytes){0};
    static const char letters[] = "bfnrtv", meanings[] = "\b\f\n\r\t\v";
    for (const char *at = out, *end = field + size; at < end; at++) {
        bool is_escaped = *at == '\\' && at + 1 < end;
        at += is_escaped;
        const char *letter = is_escaped && *at ? strchr(letters, *at) : NULL;
        *out++ = *(letter ? &meanings[letter - letters] : at);
    }
    return (fr_bytes){field, (size_t)(out - field)};
}

fr_code fr_pg_add_copied_row(fr_pg_converter *converter, fr_batch *batch, char *line, size_t size,
                             fr_bytes *fields, size_t count, fr_error *err) {
    size_t row = fr_batch_add_row(batch);
    const char *end = line + size;
    for (size_t i = 0; i < count; i++) {
        char *stop = memchr(line, i + 1 < count ? '\t' : '\n', (size_t)(end - line));
        if (!stop) return fr_fail(err, FR_E_DATA, NULL, "PostgreSQL sent a row that is cut short");
        fields[i] = unescape_field(line, (size_t)(stop - line));
        FR_TRY(fr_pg_convert(converter, &batch->columns[i], row, fields[i], err));
        line = stop + 1;
    }
    return FR_OK;
}

static void add_bytea(fr_buffer *out, fr_bytes bytes) {
    static const char digits[] = "0123456789abcdef";
    fr_buffer_text(out, "\\x");
    for (size_t i = 0; i < bytes.size; i++) {
        uint8_t byte = (uint8_t)bytes.data[i];
        fr_buffer_add(out, (char[]){digits[byte >> 4], digits[byte & 15]}, 2);
    }
}

/* PostgreSQL has no year 0, and writes those up to it as BC. */
static void add_moment(fr_buffer *out, const fr_vector *vector, size_t row) {
    fr_buffer text = {0};
    fr_buffer_value(&text, vector, row);
    char *rest = NULL;
    int64_t year = strtoll(fr_buffer_str(&text), &rest, 10);
    if (year > 0 || !fr_vector_time_is_finite(vector, row))
        fr_buffer_text(out, fr_buffer_str(&text));
    else
        fr_buffer_printf(out, "%04" PRId64 "%s BC", 1 - year, rest);
    fr_buffer_free(&text);
}

static void add_array(fr_buffer *out, const fr_vector *vector, size_t row) {
    fr_span span = FR_VECTOR_GET(vector, fr_span, row);
    const fr_vector *items = vector->children;
    fr_buffer text = {0};
    fr_buffer_char(out, '{');
    for (size_t item = span.offset; item < span.offset + span.length; item++) {
        if (item > span.offset) fr_buffer_char(out, ',');
        if (items->states[item] != FR_VALUE_SET) {
            fr_buffer_text(out, "NULL");
        } else if (items->type->kind == FR_DATA_ARRAY) {
            add_array(out, items, item);
        } else {
            fr_buffer_clear(&text);
            fr_pg_buffer_value(&text, items, item);
            fr_buffer_char(out, '"');
            for (size_t i = 0; i < text.size; i++) {
                if (text.data[i] == '"' || text.data[i] == '\\') fr_buffer_char(out, '\\');
                fr_buffer_char(out, text.data[i]);
            }
            fr_buffer_char(out, '"');
        }
    }
    fr_buffer_char(out, '}');
    fr_buffer_free(&text);
}

void fr_pg_buffer_value(fr_buffer *out, const fr_vector *vector, size_t row) {
    switch (vector->type->kind) {
    case FR_DATA_BYTES: add_bytea(out, fr_vector_string(vector, row)); break;
    case FR_DATA_ARRAY: add_array(out, vector, row); break;
    case FR_DATA_DATE:
    case FR_DATA_TIMESTAMP:
    case FR_DATA_TIMESTAMP_TZ:
    case FR_DATA_TIMESTAMP_NS: add_moment(out, vector, row); break;
    case FR_DATA_INTERVAL: {
        /* In ISO 8601's form, seconds are read as a double. */
        fr_interval interval = FR_VECTOR_GET(vector, fr_interval, row);
        fr_buffer_printf(out, "%+" PRId32 " mons %+" PRId32 " days %+" PRId64 " microseconds",
                         interval.months, interval.days, interval.micros);
        break;
    }
    default: fr_buffer_value(out, vector, row);
    }
}
