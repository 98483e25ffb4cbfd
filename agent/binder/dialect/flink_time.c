/* Flink's dates and times. It moves an instant as if the zone were UTC: a day is 24 hours. */
#include "binder/dialect/flink.h"

#include "binder/dialect/java_time.h"
#include "core/text.h"
#include "language/lexer.h"

#include <string.h>

#define IN_UTC(instant) "timezone('UTC', " instant ")"
#define LOCAL(time) "CAST(" time " AS TIMESTAMP)"
#define STANDARD "'%Y-%m-%d %H:%M:%S'"

typedef struct unit {
    const char *name;
    const char *step; /* an INTERVAL */
    int64_t micros;   /* 0 for one that is counted in months */
} unit;

static const unit units[] = {
    {"microsecond", "INTERVAL 1 MICROSECOND", 1},
    {"millisecond", "INTERVAL 1 MILLISECOND", FR_MILLISECOND},
    {"second", "INTERVAL 1 SECOND", FR_SECOND},
    {"minute", "INTERVAL 1 MINUTE", FR_MINUTE},
    {"hour", "INTERVAL 1 HOUR", FR_HOUR},
    {"day", "INTERVAL 1 DAY", FR_DAY},
    {"week", "INTERVAL 7 DAY", 7 * FR_DAY},
    {"month", "INTERVAL 1 MONTH"},
    {"quarter", "INTERVAL 3 MONTH"},
    {"year", "INTERVAL 1 YEAR"},
};

static fr_code find_unit(fr_rule_call *call, size_t operand, const unit **out) {
    const char *word = fr_operand_sql(call, operand);
    for (*out = units; *out < units + FR_COUNT(units); ++*out)
        if (fr_name_equal(word, (*out)->name) ||
            fr_name_equal(word, fr_arena_printf(call->arena, "sql_tsi_%s", (*out)->name)))
            return FR_OK;
    return fr_fail(call->err, FR_E_UNSUPPORTED,
                   "Use MILLISECOND, SECOND, MINUTE, HOUR, DAY, WEEK, MONTH, QUARTER or YEAR.",
                   "%s has no unit %s", call->name, word);
}

static bool is_under_a_day(const unit *u) {
    return u->micros > 0 && u->micros < FR_DAY;
}

/* The unit of INTERVAL '2' DAY, or NULL for any other operand. */
static const fr_token *literal_unit(fr_rule_call *call, size_t operand) {
    fr_tokens tokens;
    if (fr_lex(fr_operand_sql(call, operand), call->arena, &tokens, &(fr_error){0}) != FR_OK)
        return NULL;
    return tokens.count == 4 && fr_token_is(tokens.items, "INTERVAL") ? tokens.items + 2 : NULL;
}

#define UNDER_A_DAY "HOUR HOURS MINUTE MINUTES SECOND SECONDS MILLISECOND MILLISECONDS"

/* Literals stay plain, since watermarks and interval joins read their bounds from them. */
static fr_code prepare_moved(fr_rule_call *call) {
    size_t length = fr_operand_is(call, 2, "interval") ? 2 : 1;
    const char *time = length == 2 ? "$1" : "$2", *sql;
    const fr_token *word = literal_unit(call, length);
    bool is_short = word && fr_token_in(word, UNDER_A_DAY);
    const char *move = fr_arena_printf(call->arena, "%s $%zu", call->name, length);
    int64_t days;
    if (fr_operand_is(call, 3 - length, "date")) /* what is less than a day is dropped */
        sql = word && !is_short
                  ? "CAST(# ^ AS DATE)"
                  : "CAST(# ^ + CASE WHEN # ^ < # THEN INTERVAL '86399.999999' SECOND "
                    "ELSE INTERVAL 0 SECOND END AS DATE)";
    else if (word && fr_token_in(word, "DAY DAYS") && fr_parse_int(word[-1].text, &days) &&
             days > -INT32_MAX && days < INT32_MAX)
        sql = fr_arena_printf(call->arena, "# %s INTERVAL '%lld' HOUR", call->name,
                              (long long)days * 24);
    else
        sql = is_short ? FR_AS_WRITTEN : IN_UTC(IN_UTC("#") " ^");
    call->sql =
        fr_template_fill(call->arena, fr_template_fill(call->arena, sql, '#', time), '^', move);
    return FR_OK;
}

static fr_code prepare_add(fr_rule_call *call) {
    const unit *u;
    FR_TRY(find_unit(call, 1, &u));
    call->values[0] = u->step;
    if (fr_operand_is(call, 3, "date") && !is_under_a_day(u))
        call->sql = "CAST($3 + $2 * $a AS DATE)";
    else if (fr_operand_is(call, 3, "instant"))
        call->sql = IN_UTC(IN_UTC("$3") " + $2 * $a");
    return FR_OK;
}

static fr_code prepare_difference(fr_rule_call *call) {
    const unit *u;
    FR_TRY(find_unit(call, 1, &u));
    call->values[0] = u->name;
    if (fr_operand_is(call, 2, "instant") && fr_operand_is(call, 3, "instant"))
        call->sql = AS_INT("date_sub('$a', " IN_UTC("$2") ", " IN_UTC("$3") ")");
    else if (fr_operand_is(call, 2, "clock"))
        call->sql = AS_INT("date_sub('$a', $2, $3)");
    call->type = "INTEGER";
    return FR_OK;
}

/* FLOOR and CEIL. A week starts on Sunday, and above a day CEIL looks only at the date. */
static fr_code prepare_rounded(fr_rule_call *call) {
    fr_arena *arena = call->arena;
    const unit *u;
    FR_TRY(find_unit(call, 2, &u));
    call->values[0] = u->name;
    call->values[1] = u->step;
    const char *time = fr_operand_is(call, 1, "clock") ? "(DATE '1970-01-01' + $1)" : "$1";
    const char *sql = u->micros == 7 * FR_DAY
                          ? "date_trunc('$a', # + INTERVAL 1 DAY) - INTERVAL 1 DAY"
                          : "date_trunc('$a', #)";
    if (*call->name == 'c')
        sql = fr_arena_printf(
            arena, "CASE WHEN %s = %s THEN %s ELSE %s + $b END", sql,
            is_under_a_day(u) || u->micros == FR_DAY ? "#" : "date_trunc('day', #)", sql, sql);
    call->sql = fr_arena_printf(arena, "CAST(%s AS $t1)", fr_template_fill(arena, sql, '#', time));
    return FR_OK;
}

/* (start, end or length), twice. */
static fr_code prepare_overlaps(fr_rule_call *call) {
    const char *first = fr_operand_is(call, 2, "interval") ? "$1 + $2" : "$2";
    const char *second = fr_operand_is(call, 4, "interval") ? "$3 + $4" : "$4";
    call->sql = fr_arena_printf(
        call->arena,
        UNLESS_ANY_NULL("greatest($1, %s) >= least($3, %s) AND greatest($3, %s) >= least($1, %s)"),
        first, second, second, first);
    return FR_OK;
}

/* The row's `sql` is the timestamp to write. */
static fr_code prepare_modern_writing(fr_rule_call *call) {
    return fr_java_time_format(call, 2, FR_DATE_TIME_FORMATTER, call->sql);
}

static fr_code prepare_old_writing(fr_rule_call *call) {
    return fr_java_time_format(call, 2, FR_SIMPLE_DATE_FORMAT, call->sql);
}

/* $a is the formats. Java's old parser ignores what follows, so $b is how long a match should be.
 */
static fr_code prepare_old_reading(fr_rule_call *call) {
    const char *pattern = fr_operand_string(call, 2);
    size_t length = 0;
    for (; pattern && *pattern; pattern++) length += *pattern != '\'' && (*pattern & 0xC0) != 0x80;
    call->values[1] = fr_arena_printf(call->arena, "%zu", length);
    return fr_java_time_parse_formats(call, 2, FR_SIMPLE_DATE_FORMAT, &call->values[0]);
}

/* In the row's `sql`, # is the local time that the text has. An offset in the text is ignored, and
 * text that the pattern does not fit is read in the standard form. */
static fr_code prepare_modern_reading(fr_rule_call *call) {
    const char *time = fr_flink_cast(call->arena, "$1", "VARCHAR", "TIMESTAMP", true);
    if (call->count > 1) {
        FR_TRY(fr_java_time_parse_formats(call, 2, FR_DATE_TIME_FORMATTER, &call->values[0]));
        time = fr_arena_printf(call->arena, "coalesce(%s, %s)",
                               strstr(call->values[0], "%z")
                                   ? IN_UTC("try_strptime(regexp_replace($1, '(\\d "
                                            "?)(Z|[+-]\\d\\d(:?\\d\\d)?)$$', '\\1+00'), $a)")
                                   : LOCAL("try_strptime($1, $a)"),
                               time);
    }
    if (call->count > 1 && strstr(call->values[0], "%y")) /* two digits are a year from 2000 */
        time = fr_arena_printf(call->arena,
                               "invoke(lambda read: read + to_years(CASE WHEN year(read) < 2000 "
                               "THEN 100 ELSE 0 END), %s)",
                               time);
    time = fr_arena_printf(call->arena, "date_trunc('millisecond', %s)", time);
    call->sql = fr_template_fill(call->arena, call->sql, '#', time);
    return FR_OK;
}

static fr_code prepare_date(fr_rule_call *call) {
    call->sql = fr_flink_cast(call->arena, "$1", "VARCHAR", "DATE", true);
    return FR_OK;
}

/* Past the year 9999 it is NULL. */
static fr_code prepare_from_epoch(fr_rule_call *call) {
    int64_t digits = 3;
    (void)fr_operand_whole(call, 2, &digits);
    if (digits != 0 && digits != 3)
        return fr_fail(call->err, FR_E_INVALID, "Use 0 for seconds, or 3 for milliseconds.",
                       "TO_TIMESTAMP_LTZ has no precision %lld", (long long)digits);
    const char *whole = fr_operand_is(call, 1, "int")                    ? "$1"
                        : fr_operand_is(call, 1, "float") && digits == 0 ? "$1"
                                                                         : "trunc($1)";
    const char *millis =
        digits == 3 ? whole
                    : fr_arena_printf(call->arena, "trunc(%s * CAST(1000 AS BIGINT))", whole);
    call->sql = fr_template_fill(call->arena,
                                 "CASE WHEN # BETWEEN -62167219200000 AND 253402300799999 THEN "
                                 "make_timestamptz(CAST(# AS BIGINT) * 1000) END",
                                 '#', millis);
    call->type = "TIMESTAMP WITH TIME ZONE";
    return FR_OK;
}

#define OLD_STANDARD                                                                               \
    "try_strptime(regexp_extract($1, '^\\s*\\d+-\\d+-\\d+ \\d+:\\d+:\\d+'), " STANDARD ")"
#define OLD_PARSED "coalesce(try_strptime($1, $a), try_strptime(left($1, $b), $a))"
#define SECONDS_OF(time) "CAST(floor(epoch(CAST(" time " AS TIMESTAMPTZ))) AS BIGINT)"
/* Flink's answer for text that it cannot read. */
#define OR_LEAST(seconds) UNLESS_NULL("$1", "coalesce(" seconds ", -9223372036854775807 - 1)")
#define FROM_SECONDS "to_timestamp(trunc($1))"
#define LENGTH_IN(micros) "(epoch_us($1) // " micros ")"

const fr_rule fr_flink_time_rules[] = {
    {"+ -", FLINK, "null, any", FR_AS_WRITTEN},
    {"+ -", FLINK, "any, null", FR_AS_WRITTEN},
    {"+ -", FLINK, "date|instant, interval", FR_AS_WRITTEN, prepare_moved, AT_THE_EDGES},
    {"+", FLINK, "interval, date|instant", FR_AS_WRITTEN, prepare_moved, AT_THE_EDGES},
    {"timestampadd", PLAIN, "word, any, time", "$3 + $2 * $a", prepare_add},
    {"timestampdiff", PLAIN, "word, time, time",
     AS_INT("date_sub('$a', " LOCAL("$2") ", " LOCAL("$3") ")"), prepare_difference},
    {"floor ceil ceiling", EVERY, "time TO word", FR_AS_WRITTEN, prepare_rounded},
    {"periods_overlap", EVERY, "time, time|interval, time, time|interval", FR_AS_WRITTEN,
     prepare_overlaps},

    {"dayofweek", FLINK, "any", "dayofweek($1) + 1"},
    {"extract", FLINK, "DOW FROM any", "dayofweek($1) + 1"},
    {"extract", FLINK, "EPOCH FROM date|timestamp|instant",
     "CAST(floor(epoch(" LOCAL("$1") ")) AS BIGINT)"},
    {"extract", FLINK, "MILLISECOND FROM any", "millisecond($1) % 1000"},
    {"extract", FLINK, "MICROSECOND FROM any", "microsecond($1) % 1000000"},
    {"extract", FLINK, "NANOSECOND FROM any", "nanosecond($1) % 1000000000"},
    {"extract", FLINK, "DAY FROM interval", LENGTH_IN("86400000000"), AT_THE_EDGES},
    {"extract", FLINK, "HOUR FROM interval", LENGTH_IN("3600000000") " % 24", AT_THE_EDGES},
    {"current_time", FLINK, NULL, "CAST(date_trunc('second', localtimestamp) AS TIME)",
     AT_THE_EDGES},
    {"current_row_timestamp", EVERY, "", "now()"},

    {"date_format", PLAIN, "timestamp, any", "$1", prepare_modern_writing},
    {"date_format", PLAIN, "date|instant, any", LOCAL("$1"), prepare_modern_writing},
    {"date_format", PLAIN, "text, any", OLD_STANDARD, prepare_old_writing},
    {"from_unixtime", PLAIN, "number", "strftime(" LOCAL(FROM_SECONDS) ", " STANDARD ")"},
    {"from_unixtime", PLAIN, "number, any", FROM_SECONDS, prepare_old_writing},
    {"unix_timestamp", PLAIN, "", SECONDS_OF("now()")},
    {"unix_timestamp", PLAIN, "text", OR_LEAST(SECONDS_OF(OLD_STANDARD))},
    {"unix_timestamp", PLAIN, "text, any", OR_LEAST(SECONDS_OF(OLD_PARSED)), prepare_old_reading},
    {"to_date", PLAIN, "text", FR_AS_WRITTEN, prepare_date},
    {"to_date", PLAIN, "text, any", "CAST(" OLD_PARSED " AS DATE)", prepare_old_reading},
    {"to_timestamp", PLAIN, "text, any", "#", prepare_modern_reading},
    {"to_timestamp", FLINK, "text", "#", prepare_modern_reading},
    {"to_timestamp_ltz", PLAIN, "number, whole?", FR_AS_WRITTEN, prepare_from_epoch},
    {"to_timestamp_ltz", PLAIN, "text, any?", IN_UTC("#"), prepare_modern_reading},
    {"to_timestamp_ltz", PLAIN, "text, any, any", "timezone($3, #)", prepare_modern_reading},
    {"convert_tz", EVERY, "text, any, any",
     "strftime(timezone($3, timezone($2, " OLD_STANDARD ")), " STANDARD ")"},
    {0},
};
