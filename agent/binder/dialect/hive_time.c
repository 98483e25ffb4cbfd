/* Hive's and ClickZetta's dates and times. Text that is not a date gives NULL. */
#include "binder/dialect/date_parts.h"
#include "binder/dialect/java_time.h"

#define CLICKZETTA FR_DIALECT_CLICKZETTA
#define STANDARD_FORMAT "'%Y-%m-%d %H:%M:%S'"
#define LOCAL(instant) "CAST(" instant " AS TIMESTAMP)"
#define FROM_MICROS(count) LOCAL("timezone('UTC', make_timestamp(CAST(" count " AS BIGINT)))")
#define FROM_SECONDS FROM_MICROS("CAST(trunc(NUMBER($1)) AS BIGINT) * 1000000")
#define SECONDS_OF(time) "CAST(floor(epoch(CAST(" time " AS TIMESTAMPTZ))) AS BIGINT)"
#define PARSED "try_strptime(TEXT($1), $a)"
#define LATER "DAY_OF($1) + to_months(CAST($2 AS INTEGER))"
#define BOTH_END_MONTHS "(DAY_OF($1) = last_day(DAY_OF($1)) AND DAY_OF($2) = last_day(DAY_OF($2)))"
#define INTO_MONTH(time)                                                                           \
    "epoch(CAST(TIME_OF(" time ") AS TIMESTAMP) - date_trunc('month', DAY_OF(" time ")))"
#define MONTHS_APART "date_diff('month', DAY_OF($2), DAY_OF($1))"
#define WEEKDAY_NAMED                                                                              \
    "list_position(['MO', 'TU', 'WE', 'TH', 'FR', 'SA', 'SU'], upper(left(trim($2), 2)))"

/* Hive reads patterns as SimpleDateFormat does, and ClickZetta as its successor. */
static fr_java_patterns patterns_of(const fr_rule_call *call) {
    return call->dialect == CLICKZETTA ? FR_DATE_TIME_FORMATTER : FR_SIMPLE_DATE_FORMAT;
}

/* The row's SQL is the time that is written. */
static fr_code prepare_writing(fr_rule_call *call) {
    FR_TRY(fr_coerce(call));
    return fr_java_time_format(call, 2, patterns_of(call), call->sql);
}

static fr_code prepare_reading(fr_rule_call *call) {
    FR_TRY(fr_java_time_parse_formats(call, 2, patterns_of(call), &call->values[0]));
    return fr_coerce(call);
}

const fr_rule fr_hive_time_rules[] = {
    {"year month day dayofmonth quarter weekofyear dayofyear hour minute second", FR_HIVES,
     "text|json", FR_AS_WRITTEN, fr_prepare_named_part},
    {"dayofweek", FR_HIVES, "any", FR_AS_WRITTEN, fr_prepare_named_part},
    {"weekday", FR_HIVES, "any", "(isodow(DAY_OF($1)) - 1)", fr_coerce},
    {"to_date", FR_DIALECT_DEFAULT, "time", "CAST($1 AS DATE)"},
    {"to_date date", FR_HIVES, "any", "DAY_OF($1)", fr_coerce},
    {"to_timestamp", FR_HIVES, "number", FROM_MICROS("$1 * CAST(1000000 AS BIGINT)"),
     .same_value = true},
    {"to_timestamp to_timestamp_ntz", FR_HIVES, "any", "CAST(TIME_OF($1) AS TIMESTAMP)", fr_coerce},
    {"make_date", FR_HIVES, "any, any, any", "try(make_date($*))", .same_value = true},

    {"date_add adddate", FR_HIVES, "any, number", "(DAY_OF($1) + CAST($2 AS INTEGER))", fr_coerce},
    {"date_sub subdate", FR_HIVES | FR_DIALECT_DEFAULT, "any, number",
     "(DAY_OF($1) - CAST($2 AS INTEGER))", fr_coerce},
    {"datediff date_diff", FR_HIVES | FR_DIALECT_DEFAULT, "any, any", "(DAY_OF($1) - DAY_OF($2))",
     fr_coerce},
    {"datediff date_diff timestampdiff", FR_HIVES, "any, any, any",
     "date_sub($a, TIME_OF($2), TIME_OF($3))", fr_prepare_unit},
    {"add_months", FR_DIALECT_HIVE, "any, any",
     "CASE WHEN DAY_OF($1) = last_day(DAY_OF($1)) THEN last_day(" LATER ") ELSE CAST(" LATER
     " AS DATE) END",
     fr_coerce},
    {"add_months", CLICKZETTA, "any, any", "CAST(" LATER " AS DATE)", fr_coerce},
    {"months_between", FR_VENDORS, "any, any",
     "CASE WHEN day(DAY_OF($1)) = day(DAY_OF($2)) OR " BOTH_END_MONTHS " THEN " MONTHS_APART
     " ELSE round(" MONTHS_APART
     " + (" INTO_MONTH("$1") " - " INTO_MONTH("$2") ") / (31 * 86400), 8) END",
     fr_coerce},
    {"last_day", FR_HIVES, "any", "last_day(DAY_OF($1))", fr_coerce, .same_value = true},
    {"next_day", FR_EVERY_DIALECT, "any, any",
     "(DAY_OF($1) + CAST((" WEEKDAY_NAMED " - isodow(DAY_OF($1)) + 6) % 7 + 1 AS INTEGER))",
     fr_coerce},
    {"previous_day", FR_EVERY_DIALECT, "any, any",
     "(DAY_OF($1) - CAST((isodow(DAY_OF($1)) - " WEEKDAY_NAMED " + 6) % 7 + 1 AS INTEGER))",
     fr_coerce},
    {"trunc", FR_HIVES, "text|time, literal", "CAST(date_trunc($a, DAY_OF($1)) AS DATE)",
     fr_prepare_last_unit},

    {"date_format", FR_HIVES, "any, literal", "CAST(TIME_OF($1) AS TIMESTAMP)", prepare_writing},
    {"from_unixtime", FR_HIVES, "any", "strftime(" FROM_SECONDS ", " STANDARD_FORMAT ")",
     fr_coerce},
    {"from_unixtime", FR_HIVES, "any, literal", FROM_SECONDS, prepare_writing},
    {"to_char", CLICKZETTA, "time, any", NULL, .hint = "Write date_format(time, 'yyyy-MM-dd')."},
    {"to_date", FR_HIVES, "any, literal", "CAST(" PARSED " AS DATE)", prepare_reading},
    {"to_timestamp to_timestamp_ntz", FR_HIVES, "any, literal", LOCAL(PARSED), prepare_reading},
    {"unix_timestamp", FR_HIVES, "", SECONDS_OF("now()")},
    {"unix_timestamp to_unix_timestamp", FR_HIVES, "time, any?", SECONDS_OF("$1")},
    {"unix_timestamp to_unix_timestamp", FR_HIVES, "any",
     SECONDS_OF("try_strptime(TEXT($1), " STANDARD_FORMAT ")"), fr_coerce},
    {"unix_timestamp to_unix_timestamp", FR_HIVES, "any, literal", SECONDS_OF(PARSED),
     prepare_reading},
    {"date_format from_unixtime to_date to_timestamp unix_timestamp to_unix_timestamp", FR_HIVES,
     "any...", NULL, .hint = "Write the pattern as a string."},

    {"timestamp_seconds", FR_EVERY_DIALECT, "any", FROM_MICROS("$1 * CAST(1000000 AS BIGINT)")},
    {"timestamp_millis", FR_EVERY_DIALECT, "any", FROM_MICROS("$1 * CAST(1000 AS BIGINT)")},
    {"timestamp_micros", FR_EVERY_DIALECT, "any", FROM_MICROS("$1")},
    {"unix_seconds", FR_EVERY_DIALECT, "any", SECONDS_OF("$1")},
    {"unix_millis", FR_EVERY_DIALECT, "any", "epoch_ms(CAST($1 AS TIMESTAMPTZ))"},
    {"unix_micros", FR_EVERY_DIALECT, "any", "epoch_us(CAST($1 AS TIMESTAMPTZ))"},
    {"from_utc_timestamp to_utc_timestamp", FR_EVERY_DIALECT, "number, any", NULL,
     .hint = "Make the number a time first, with timestamp_millis() or timestamp_seconds()."},
    {"from_utc_timestamp", FR_EVERY_DIALECT, "any, any",
     "timezone($2, timezone('UTC', " LOCAL("TIME_OF($1)") "))", fr_coerce},
    {"to_utc_timestamp", FR_EVERY_DIALECT, "any, any",
     "timezone('UTC', timezone($2, " LOCAL("TIME_OF($1)") "))", fr_coerce},
    {0},
};
