/* Parsed JSON into columns: shared by every format that carries JSON. */
#ifndef FR_FORMAT_JSON_ROWS_H
#define FR_FORMAT_JSON_ROWS_H

#include <freshet/options.h>

#include "core/value.h"
#include "format/json_token.h"
#include "format/targets.h"

/* The options that the JSON formats share. Each one's config starts with this. */
typedef struct fr_json_config {
    bool fail_on_missing_field, ignore_parse_errors;
    int timestamp_format; /* an index in fr_timestamp_formats */
    int date_order;       /* an fr_date_order */
    int decimals;         /* FR_DECIMALS_… */
    bool omit_nulls;
} fr_json_config;
/* How 100.50 and 100.00 are written: 100.5 and 1E+2, or as they are. */
enum { FR_DECIMALS_SHORTEST, FR_DECIMALS_WHOLE };
extern const char *const fr_false_or_true[];
extern const char *const fr_timestamp_formats[];
extern const char *const fr_date_orders[];
int64_t fr_timestamp_format_unit(int timestamp_format); /* as fr_text_rules.epoch_unit */

/* Rows of an option table, for a config that starts with an fr_json_config. */
#define FR_VALUE_OPTIONS                                                                           \
    {.name = "ignore-parse-errors",                                                                \
     .type = FR_OPT_BOOL,                                                                          \
     .fallback = "false",                                                                          \
     .offset = offsetof(fr_json_config, ignore_parse_errors),                                      \
     .help = "Makes a value that its column cannot hold NULL. A message that does not parse at "   \
             "all is still a dead letter."},                                                       \
    {                                                                                              \
        .name = "timestamp-format.standard", .type = FR_OPT_CHOICE, .fallback = "SQL",             \
        .choices = fr_timestamp_formats, .offset = offsetof(fr_json_config, timestamp_format),     \
        .help = "How timestamps are written, and the unit of one that is read as a number. "       \
                "SQL and ISO-8601 text is read "                                                   \
                "whatever this says."                                                              \
    }
#define FR_DATE_ORDER_OPTION                                                                       \
    {                                                                                              \
        .name = "date-order", .type = FR_OPT_CHOICE, .fallback = "auto",                           \
        .choices = fr_date_orders, .offset = offsetof(fr_json_config, date_order),                 \
        .help = "Settles a date such as 03/04/2026. With 'auto', other dates in the file must."    \
    }
#define FR_JSON_OPTIONS                                                                            \
    FR_VALUE_OPTIONS,                                                                              \
        {.name = "map-null-key.*",                                                                 \
         .flags = FR_OPT_IGNORED,                                                                  \
         .help = "A MAP never has a NULL key."},                                                   \
        {.name = "encode.decimal-as-plain-number",                                                 \
         .type = FR_OPT_CHOICE,                                                                    \
         .fallback = "false",                                                                      \
         .choices = fr_false_or_true,                                                              \
         .offset = offsetof(fr_json_config, decimals),                                             \
         .help = "Writes a DECIMAL with all of its scale, as 100.00, and not as 1E+2."},           \
    {                                                                                              \
        .name = "encode.ignore-null-fields", .type = FR_OPT_BOOL, .fallback = "false",             \
        .offset = offsetof(fr_json_config, omit_nulls), .help = "Writes no key for a NULL."        \
    }

typedef struct fr_json_rows fr_json_rows;

/* Fills the setup's columns that are not metadata. `usual_prefix` is the format's name and a dot.
 */
FR_NODISCARD fr_code fr_json_rows_new(const fr_json_config *config, const fr_format_setup *setup,
                                      const char *usual_prefix, fr_json_rows **out, fr_error *err);
void fr_json_rows_free(fr_json_rows *rows); /* accepts NULL */

const fr_targets *fr_json_rows_targets(const fr_json_rows *rows);
fr_text_rules *fr_json_rows_rules(fr_json_rows *rows); /* the caller may change them */

/* Lets a format store a column's value its own way. It is not asked about a null. It sets *stored
 * unless the usual conversion is to follow. */
typedef fr_code fr_json_override(void *context, const fr_target *target, const fr_json_token *value,
                                 fr_vector *vector, size_t row, bool *stored, fr_error *err);
void fr_json_rows_override(fr_json_rows *rows, fr_json_override *override, void *context);

/* Fills one row from an object's members. */
FR_NODISCARD fr_code fr_json_rows_fill(fr_json_rows *rows, const fr_json_token *object,
                                       fr_batch *batch, size_t row, fr_error *err);
/* Each stores one target's value; the second parses `text` as JSON first. A failure does not name
 * the column, and must be passed to fr_json_rows_failed. */
FR_NODISCARD fr_code fr_json_rows_put(fr_json_rows *rows, const fr_target *target,
                                      const fr_json_token *value, fr_vector *vector, size_t row,
                                      fr_error *err);
FR_NODISCARD fr_code fr_json_rows_put_text(fr_json_rows *rows, const fr_target *target,
                                           fr_bytes text, fr_vector *vector, size_t row,
                                           fr_error *err);
/* Finishes a failed conversion for a target: names the column, or under 'ignore-parse-errors'
 * makes the value NULL and returns FR_OK. */
FR_NODISCARD fr_code fr_json_rows_failed(fr_json_rows *rows, const fr_target *target,
                                         fr_vector *vector, size_t row, fr_error *err);

#endif
