#include "core/value.h"

#include "core/base64.h"
#include "core/number.h"
#include "core/text.h"

#include <math.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

/* Why a value does not go into a column. Messages are made only at the end, as they are slow. */
typedef enum {
    FITS,
    WRONG_FORM,
    OUT_OF_RANGE,
    HAS_FRACTION,
    NEEDS_UNIT,
    WRONG_UNIT,
    HAS_TIME,
    AMBIGUOUS,
    AGAINST_HABIT,
} verdict;

/* Well inside what the engine holds. */
#define MOST_DAYS INT64_C(100000000)
/* The years 0 to 9999: a number outside them was in another unit. */
#define FIRST_EPOCH_DAY INT64_C(-719528)
#define LAST_EPOCH_DAY INT64_C(2932896)

fr_excerpt fr_excerpt_of(fr_bytes bytes) {
    fr_excerpt excerpt = {"\""};
    size_t size = 1;
    size_t at = 0;
    while (at < bytes.size && size < sizeof excerpt.text - 12) {
        unsigned char byte = (unsigned char)bytes.data[at];
        size_t width = fr_utf8_char_size(bytes.data + at, bytes.size - at);
        if (width == 0 || byte < ' ' || byte == 0x7F) {
            size += (size_t)snprintf(excerpt.text + size, 5, "\\x%02X", byte);
            at++;
        } else {
            memcpy(excerpt.text + size, bytes.data + at, width);
            size += width;
            at += width;
        }
    }
    snprintf(excerpt.text + size, 5, "%s\"", at < bytes.size ? "..." : "");
    return excerpt;
}

static void describe_habit(verdict why, bool is_date, const char *value, const fr_text_rules *rules,
                           fr_error *err) {
    const char *option = is_date ? "date-order" : "decimal-mark";
    if (why == AMBIGUOUS)
        fr_error_set(err, FR_E_DATA, -1, NULL, "%s is ambiguous: %s", value,
                     is_date ? "either the day or the month could come first"
                             : "its mark could start a fraction or set off thousands");
    else if (is_date)
        fr_error_set(err, FR_E_DATA, -1, NULL, "%s is no date with the %s first, as others have it",
                     value, rules->date_order == FR_ORDER_DAY_FIRST ? "day" : "month");
    else
        fr_error_set(err, FR_E_DATA, -1, NULL, "%s is no number with a decimal %s, as others have",
                     value, rules->decimal_mark == FR_MARK_COMMA ? "comma" : "point");
    if (!is_date && !rules->has_mark_option) {
        fr_error_hint(err, "Write it as a plain number, such as 1234.5.");
        return;
    }
    fr_error_hint(err, "Set '%s%s' to %s.", rules->option_prefix ? rules->option_prefix : "",
                  option, is_date ? "'day-first' or 'month-first'" : "'.' or ','");
}

static fr_code refuse(verdict why, const fr_data_type *type, fr_bytes text,
                      const fr_text_rules *rules, fr_error *err) {
    fr_excerpt excerpt = fr_excerpt_of(text);
    fr_data_type_text type_name = fr_data_type_name(type);
    const char *value = excerpt.text;
    const char *name = type_name.text;
    const char *prefix = rules ? rules->option_prefix : NULL;
    if (why == OUT_OF_RANGE)
        return fr_fail(err, FR_E_DATA, NULL, "%s is out of range for %s", value, name);
    if (why == HAS_FRACTION)
        return fr_fail(err, FR_E_DATA, "Declare the column DECIMAL or DOUBLE.",
                       "%s has a fraction, which %s cannot hold", value, name);
    if (why == HAS_TIME)
        return fr_fail(err, FR_E_DATA, "Declare the column TIMESTAMP.",
                       "%s has a time of day, which DATE cannot hold", value);
    if (why == NEEDS_UNIT && prefix)
        return fr_fail(err, FR_E_DATA, NULL,
                       "%s is a number, and %s needs its unit: set '%stimestamp-format.standard' "
                       "to 'epoch-millis', 'epoch-seconds' or 'epoch-micros'",
                       value, name, prefix);
    if (why == WRONG_UNIT)
        return fr_fail(err, FR_E_DATA, NULL,
                       "%s lies outside the years 0 to 9999: is '%stimestamp-format.standard' the "
                       "right unit?",
                       value, prefix ? prefix : "");
    if (rules && (why == AMBIGUOUS || why == AGAINST_HABIT)) {
        describe_habit(why, fr_data_is_time(type->kind), value, rules, err);
        return FR_E_DATA;
    }
    const char *hint = type->kind == FR_DATA_TIME ? "Write it as 17:05:06."
                       : fr_data_is_time(type->kind)
                           ? "Write a date as 2026-03-04, and a timestamp as 2026-03-04 17:05:06."
                           : NULL;
    return fr_fail(err, FR_E_DATA, hint, "%s is not a valid %s", value, name);
}

static inline verdict put_integer(fr_vector *vector, size_t row, fr_int128 value) {
    fr_data_kind kind = vector->type->kind;
    if (kind == FR_DATA_INT64 && value == (int64_t)value) {
        FR_VECTOR_SET(vector, int64_t, row, (int64_t)value);
        return FITS;
    }
    if (kind == FR_DATA_DECIMAL) {
        fr_int128 limit = fr_power_of_ten(vector->type->precision);
        if (value >= limit || value <= -limit) return OUT_OF_RANGE;
    } else if (kind != FR_DATA_INT128) {
        fr_int128 span = (fr_int128)1 << (vector->width * 8);
        fr_int128 lowest = kind >= FR_DATA_UINT8 ? 0 : -span / 2;
        if (value < lowest || value >= lowest + span) return OUT_OF_RANGE;
    }
    fr_vector_set_integer(vector, row, value);
    return FITS;
}

/* For the integers and DECIMAL. */
static verdict put_number(fr_vector *vector, size_t row, const fr_number *number) {
    fr_int128 value = 0;
    bool exact = false;
    if (!fr_number_scaled(number, vector->type->scale, &value, &exact)) return OUT_OF_RANGE;
    if (!exact && vector->type->kind != FR_DATA_DECIMAL) return HAS_FRACTION;
    return put_integer(vector, row, value);
}

static bool is_exact_number(fr_data_kind kind) {
    return fr_data_is_number(kind) && kind != FR_DATA_FLOAT && kind != FR_DATA_DOUBLE;
}

static verdict put_floating(fr_vector *vector, size_t row, double value) {
    if (vector->type->kind == FR_DATA_DOUBLE) {
        FR_VECTOR_SET(vector, double, row, value);
        return FITS;
    }
    if (isfinite(value) && isinf((float)value)) return OUT_OF_RANGE;
    FR_VECTOR_SET(vector, float, row, (float)value);
    return FITS;
}

static int64_t cut_to_precision(int64_t nanos, int precision) {
    if (precision == 6) return nanos;
    return nanos - nanos % (precision == 3 ? 1000000 : (int64_t)fr_power_of_ten(9 - precision));
}

static verdict put_time(fr_vector *vector, size_t row, const fr_civil_time *time) {
    const fr_data_type *type = vector->type;
    if (time->has_date == (type->kind == FR_DATA_TIME)) return WRONG_FORM;
    if (time->days < -MOST_DAYS || time->days > MOST_DAYS) return OUT_OF_RANGE;
    if (type->kind == FR_DATA_DATE) {
        if (time->nanos != 0) return HAS_TIME;
        FR_VECTOR_SET(vector, int32_t, row, (int32_t)time->days);
        return FITS;
    }
    if (type->kind == FR_DATA_TIME && time->utc_offset != 0) return WRONG_FORM;
    int64_t nanos = cut_to_precision(time->nanos, type->precision);
    int64_t seconds = time->days * 86400 - time->utc_offset;
    if (type->kind != FR_DATA_TIMESTAMP_NS) {
        FR_VECTOR_SET(vector, int64_t, row, seconds * FR_SECOND + nanos / 1000);
        return FITS;
    }
    fr_int128 total = (fr_int128)seconds * FR_NANOS_A_SECOND + nanos;
    if (total <= -INT64_MAX || total >= INT64_MAX) return OUT_OF_RANGE;
    FR_VECTOR_SET(vector, int64_t, row, (int64_t)total);
    return FITS;
}

static verdict put_epoch(fr_vector *vector, size_t row, const fr_number *number, int64_t unit) {
    int digits = 0;
    for (int64_t rest = unit; rest > 1; rest /= 10) digits++;
    fr_int128 nanos = 0;
    bool exact = false;
    if (!fr_number_scaled(number, digits, &nanos, &exact)) return WRONG_UNIT;
    if (nanos < (fr_int128)FIRST_EPOCH_DAY * FR_NANOS_A_DAY ||
        nanos >= (fr_int128)(LAST_EPOCH_DAY + 1) * FR_NANOS_A_DAY)
        return WRONG_UNIT;
    fr_civil_time time = fr_civil_time_of((int64_t)(nanos % FR_NANOS_A_DAY), 1);
    time.days += (int64_t)(nanos / FR_NANOS_A_DAY);
    return put_time(vector, row, &time);
}

static verdict put_time_text(fr_vector *vector, size_t row, fr_bytes text,
                             const fr_text_rules *rules) {
    fr_civil_time time;
    if (fr_civil_time_parse(text, &time)) return put_time(vector, row, &time);
    fr_data_kind kind = vector->type->kind;
    fr_number number;
    if (!rules || kind == FR_DATA_TIME || !fr_number_parse(text, &number)) return WRONG_FORM;
    if (kind != FR_DATA_DATE)
        return rules->epoch_unit ? put_epoch(vector, row, &number, rules->epoch_unit) : NEEDS_UNIT;
    if (!rules->days_are_dates || number.exponent != 0) return WRONG_FORM;
    if (number.digits > LAST_EPOCH_DAY) return OUT_OF_RANGE;
    time = fr_civil_time_of((int64_t)number.digits * (number.negative ? -1 : 1), FR_NANOS_A_DAY);
    return put_time(vector, row, &time);
}

static verdict put_boolean(fr_vector *vector, size_t row, fr_bytes text, bool lenient) {
    static const char *const words[] = {"false", "true", "0", "1", "f", "t", "no", "yes", "n", "y"};
    for (size_t i = 0; i < (lenient ? FR_COUNT(words) : 4); i++) {
        if (text.size != strlen(words[i]) || strncasecmp(text.data, words[i], text.size) != 0)
            continue;
        FR_VECTOR_SET(vector, bool, row, i % 2 == 1);
        return FITS;
    }
    return WRONG_FORM;
}

static verdict put_uuid(fr_vector *vector, size_t row, fr_bytes text) {
    if (text.size != 32 && text.size != 36) return WRONG_FORM;
    uint8_t bytes[16] = {0};
    size_t nibbles = 0;
    for (size_t at = 0; at < text.size; at++) {
        char byte = text.data[at];
        if (text.size == 36 && (at == 8 || at == 13 || at == 18 || at == 23)) {
            if (byte != '-') return WRONG_FORM;
            continue;
        }
        int letter = (byte | 0x20) - 'a';
        if (!fr_is_digit(byte) && (letter < 0 || letter > 5)) return WRONG_FORM;
        int nibble = fr_is_digit(byte) ? byte - '0' : letter + 10;
        bytes[nibbles / 2] = (uint8_t)(bytes[nibbles / 2] << 4 | nibble);
        nibbles++;
    }
    fr_vector_set_uuid(vector, row, bytes);
    return FITS;
}

static verdict put_text(fr_vector *vector, size_t row, fr_bytes text, const fr_text_rules *rules) {
    fr_data_kind kind = vector->type->kind;
    fr_number number;
    if (is_exact_number(kind))
        return fr_number_parse(text, &number) ? put_number(vector, row, &number) : WRONG_FORM;
    if (fr_data_is_time(kind)) return put_time_text(vector, row, text, rules);
    double floating = 0;
    fr_interval interval;
    switch (kind) {
    case FR_DATA_FLOAT:
    case FR_DATA_DOUBLE:
        if (fr_parse_floating(text, kind == FR_DATA_FLOAT, &floating))
            return put_floating(vector, row, floating);
        return isinf(floating) ? OUT_OF_RANGE : WRONG_FORM;
    case FR_DATA_BOOLEAN: return put_boolean(vector, row, text, rules && rules->lenient);
    case FR_DATA_UUID: return put_uuid(vector, row, text);
    case FR_DATA_INTERVAL:
        if (!fr_interval_parse(text, &interval)) return WRONG_FORM;
        FR_VECTOR_SET(vector, fr_interval, row, interval);
        return FITS;
    default: return WRONG_FORM;
    }
}

static fr_spelling respell_number(fr_bytes text, fr_text_rules *rules, fr_respelt *out) {
    if (rules->point_is_assumed && memchr(text.data, ',', text.size)) {
        fr_decimal_mark shown = FR_MARK_UNKNOWN;
        if (fr_respell_number(text, &shown, out) == FR_SPELT_AMBIGUOUSLY)
            return FR_SPELT_AMBIGUOUSLY;
        rules->point_is_assumed = shown != FR_MARK_POINT;
    }
    return fr_respell_number(text, &rules->decimal_mark, out);
}

static verdict put_written_text(fr_vector *vector, size_t row, fr_bytes text,
                                fr_text_rules *rules) {
    bool is_number = fr_data_is_number(vector->type->kind);
    bool point_is_doubtful =
        is_number && rules->decimal_mark != FR_MARK_POINT && memchr(text.data, '.', text.size);
    verdict plain = point_is_doubtful ? WRONG_FORM : put_text(vector, row, text, rules);
    if (plain != WRONG_FORM && plain != NEEDS_UNIT) return plain;

    text = fr_bytes_trim(text);
    fr_respelt respelt;
    fr_spelling spelling = FR_SPELT_BADLY;
    if (is_number)
        spelling = respell_number(text, rules, &respelt);
    else if (fr_data_is_time(vector->type->kind))
        spelling = fr_respell_time(text, &rules->date_order, &respelt);
    switch (spelling) {
    case FR_SPELT_WELL: return put_text(vector, row, (fr_bytes){respelt.text, respelt.size}, rules);
    case FR_SPELT_AMBIGUOUSLY: return AMBIGUOUS;
    case FR_SPELT_AGAINST_HABIT: return AGAINST_HABIT;
    default: return put_text(vector, row, text, rules);
    }
}

/* Most numbers in a stream are plain BIGINTs. */
static inline bool put_plain_bigint(fr_vector *vector, size_t row, fr_bytes text) {
    if (text.size == 0 || text.size > 18) return false;
    int64_t value = 0;
    for (size_t at = 0; at < text.size; at++) {
        if (!fr_is_digit(text.data[at])) return false;
        value = value * 10 + (text.data[at] - '0');
    }
    FR_VECTOR_SET(vector, int64_t, row, value);
    return true;
}

fr_code fr_value_from_text(fr_vector *vector, size_t row, fr_bytes text, fr_text_rules *rules,
                           fr_error *err) {
    fr_data_kind kind = vector->type->kind;
    if (kind == FR_DATA_INT64 && put_plain_bigint(vector, row, text)) return FR_OK;
    if (kind == FR_DATA_STRING || kind == FR_DATA_BYTES || kind == FR_DATA_JSON) {
        fr_vector_set_string(vector, row, text.data, text.size);
        return FR_OK;
    }
    verdict why = rules && rules->lenient ? put_written_text(vector, row, text, rules)
                                          : put_text(vector, row, text, rules);
    return why == FITS ? FR_OK : refuse(why, vector->type, text, rules, err);
}

/* Finishes a conversion whose value is now in `text`: to store it, or to quote it. Frees `text`. */
static fr_code from_printed(fr_vector *vector, size_t row, verdict why, fr_buffer *text,
                            fr_error *err) {
    fr_bytes bytes = {fr_buffer_str(text), text->size};
    fr_code rc = why == FITS ? fr_value_from_text(vector, row, bytes, NULL, err)
                             : refuse(why, vector->type, bytes, NULL, err);
    fr_buffer_free(text);
    return rc;
}

fr_code fr_value_from_bytes(fr_vector *vector, size_t row, fr_bytes bytes, fr_error *err) {
    fr_data_kind kind = vector->type->kind;
    if (kind == FR_DATA_UUID && bytes.size == 16)
        fr_vector_set_uuid(vector, row, (const uint8_t *)bytes.data);
    else if (kind != FR_DATA_BYTES && kind != FR_DATA_STRING)
        return refuse(WRONG_FORM, vector->type, bytes, NULL, err);
    else if (kind == FR_DATA_STRING && !fr_utf8_valid(bytes.data, bytes.size))
        return fr_fail(err, FR_E_DATA, "Declare the column BYTES.", "%s is not UTF-8",
                       fr_excerpt_of(bytes).text);
    else
        fr_vector_set_string(vector, row, bytes.data, bytes.size);
    return FR_OK;
}

fr_code fr_value_from_base64(fr_vector *vector, size_t row, fr_bytes text, fr_error *err) {
    fr_buffer bytes = {0};
    fr_code rc =
        fr_base64_decode(text, &bytes)
            ? fr_value_from_bytes(vector, row, (fr_bytes){fr_buffer_str(&bytes), bytes.size}, err)
            : fr_fail(err, FR_E_DATA, NULL, "%s is not base64", fr_excerpt_of(text).text);
    fr_buffer_free(&bytes);
    return rc;
}

fr_code fr_value_from_integer(fr_vector *vector, size_t row, int64_t value, fr_error *err) {
    fr_data_kind kind = vector->type->kind;
    if (kind >= FR_DATA_INT8 && kind <= FR_DATA_UINT64 && put_integer(vector, row, value) == FITS)
        return FR_OK;
    return fr_value_from_decimal(vector, row, value, 0, err);
}

fr_code fr_value_from_decimal(fr_vector *vector, size_t row, fr_int128 unscaled, int scale,
                              fr_error *err) {
    fr_number number = fr_number_of(unscaled, scale);
    if (is_exact_number(vector->type->kind) && put_number(vector, row, &number) == FITS)
        return FR_OK;
    fr_buffer text = {0};
    fr_buffer_decimal(&text, unscaled, scale);
    return from_printed(vector, row, FITS, &text, err);
}

fr_code fr_decimal_of_bytes(fr_bytes bytes, fr_int128 *unscaled, fr_error *err) {
    fr_int128 value = bytes.size > 0 && (bytes.data[0] & 0x80) ? -1 : 0;
    for (size_t at = 0; at < bytes.size; at++) {
        if (value >> 119 != 0 && value >> 119 != -1)
            return fr_fail(err, FR_E_DATA, NULL, "a decimal has more than 38 digits");
        value = value * 256 + (uint8_t)bytes.data[at];
    }
    *unscaled = value;
    return FR_OK;
}

fr_code fr_value_from_floating(fr_vector *vector, size_t row, double value, bool single,
                               fr_error *err) {
    fr_data_kind kind = vector->type->kind;
    if ((kind == FR_DATA_FLOAT || kind == FR_DATA_DOUBLE) &&
        put_floating(vector, row, value) == FITS)
        return FR_OK;
    fr_buffer text = {0};
    fr_buffer_floating(&text, value, single);
    bool not_json = kind == FR_DATA_JSON && !isfinite(value);
    return from_printed(vector, row, not_json ? WRONG_FORM : FITS, &text, err);
}

fr_code fr_value_from_time(fr_vector *vector, size_t row, const fr_civil_time *time,
                           fr_error *err) {
    verdict why = vector->type->kind == FR_DATA_STRING ? FITS : WRONG_FORM;
    if (fr_data_is_time(vector->type->kind)) {
        why = put_time(vector, row, time);
        if (why == FITS) return FR_OK;
    }
    fr_buffer text = {0};
    fr_buffer_civil_time(&text, time);
    return from_printed(vector, row, why, &text, err);
}

fr_code fr_value_from_instant(fr_vector *vector, size_t row, fr_micros instant, fr_error *err) {
    fr_civil_time time = fr_civil_time_of(instant, 1000);
    time.has_zone = true;
    return fr_value_from_time(vector, row, &time, err);
}
