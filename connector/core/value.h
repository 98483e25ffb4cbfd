/* Putting a value into a column of any type. Every format and connector converts through these, so
 * that they all agree.
 *
 * A value that the column cannot hold is FR_E_DATA, with a message that quotes the value but does
 * not name the column. Only two things are lost without a word: a DECIMAL is rounded to its scale,
 * halves away from zero, and a time is cut to its precision. A time with a zone becomes UTC, and
 * one without is taken to be UTC. */
#ifndef FR_CORE_VALUE_H
#define FR_CORE_VALUE_H

#include "core/calendar.h"
#include "core/clock.h"
#include "core/spelling.h"

/* How to read text. All zeros is strict. */
typedef struct fr_text_rules {
    int64_t epoch_unit;        /* nanoseconds in one of a number that is a timestamp, or 0 */
    bool days_are_dates;       /* a number in a DATE column counts days since 1970 */
    const char *option_prefix; /* such as "json.", for hints; NULL if there are no options */
    /* A person may have written it: spaces round a value, other spellings. The two habits are
     * learnt as values are read. */
    bool lenient;
    fr_decimal_mark decimal_mark;
    fr_date_order date_order;
    /* The point is only the likely mark: enough for 1.234, but not to take 1,234 as thousands. */
    bool point_is_assumed;
    bool has_mark_option; /* the user can set 'decimal-mark' */
} fr_text_rules;

/* For a column of any type that is not nested. The text is UTF-8, and for a JSON column it is JSON.
 * BYTES takes the text as it is. `rules` may be NULL. */
FR_NODISCARD fr_code fr_value_from_text(fr_vector *vector, size_t row, fr_bytes text,
                                        fr_text_rules *rules, fr_error *err);
/* For BYTES, UUID (16 of them), or STRING if they are UTF-8. */
FR_NODISCARD fr_code fr_value_from_bytes(fr_vector *vector, size_t row, fr_bytes bytes,
                                         fr_error *err);
FR_NODISCARD fr_code fr_value_from_base64(fr_vector *vector, size_t row, fr_bytes text,
                                          fr_error *err);
FR_NODISCARD fr_code fr_value_from_integer(fr_vector *vector, size_t row, int64_t value,
                                           fr_error *err);
FR_NODISCARD fr_code fr_value_from_decimal(fr_vector *vector, size_t row, fr_int128 unscaled,
                                           int scale, fr_error *err);
/* The unscaled value in two's complement, high byte first, as Avro and Kafka Connect write it. */
FR_NODISCARD fr_code fr_decimal_of_bytes(fr_bytes bytes, fr_int128 *unscaled, fr_error *err);
FR_NODISCARD fr_code fr_value_from_floating(fr_vector *vector, size_t row, double value,
                                            bool single, fr_error *err);
FR_NODISCARD fr_code fr_value_from_time(fr_vector *vector, size_t row, const fr_civil_time *time,
                                        fr_error *err);
FR_NODISCARD fr_code fr_value_from_instant(fr_vector *vector, size_t row, fr_micros instant,
                                           fr_error *err);

/* The start of some bytes in double quotes, safe to print whatever they are. */
typedef struct fr_excerpt {
    char text[80];
} fr_excerpt;
fr_excerpt fr_excerpt_of(fr_bytes bytes);

static inline bool fr_data_is_number(fr_data_kind kind) {
    return kind >= FR_DATA_INT8 && kind <= FR_DATA_DECIMAL;
}
static inline bool fr_data_holds_bytes(fr_data_kind kind) {
    return kind == FR_DATA_STRING || kind == FR_DATA_BYTES || kind == FR_DATA_JSON;
}
static inline bool fr_data_is_time(fr_data_kind kind) {
    return kind >= FR_DATA_DATE && kind <= FR_DATA_TIMESTAMP_NS;
}

#endif
