/* Snowflake's dates and times, with WEEK_START and WEEK_OF_YEAR_POLICY at their defaults. */
#include "binder/dialect/date_parts.h"

#include "core/text.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

#define SNOWFLAKE FR_DIALECT_SNOWFLAKE
#define OURS (FR_DIALECT_SNOWFLAKE | FR_DIALECT_DEFAULT)
#define IS_MONTH_END(time) "CAST(" time " AS DATE) = last_day(" time ")"
#define END_OF(unit)                                                                               \
    "CAST(date_trunc(" unit ", TIME_OF($1)) + CAST('1 ' || " unit                                  \
    " AS INTERVAL) - INTERVAL 1 DAY AS DATE)"

/* Longer elements come first. Those with no `written` can only be read. */
static const struct {
    const char *element, *written, *read;
} elements[] = {
    {"YYYY", "%Y", "%Y"}, {"YY", "%y", "%y"}, {"MMMM", "%B", "%B"},    {"MON", "%b", "%b"},
    {"MM", "%m", "%m"},   {"DD", "%d", "%d"}, {"DY", "%a", "%a"},      {"HH24", "%H", "%H"},
    {"HH12", "%I", "%I"}, {"HH", "%H", "%H"}, {"AM", "%p", "%p"},      {"PM", "%p", "%p"},
    {"MI", "%M", "%M"},   {"SS", "%S", "%S"}, {"FF3", "%g", "%f"},     {"FF6", "%f", "%f"},
    {"FF9", "%n", "%n"},  {"FF", "%n", "%n"}, {"TZH:TZM", NULL, "%z"}, {"TZHTZM", NULL, "%z"},
};

/* $a becomes the engine's format for the second operand. */
static fr_code take_format(fr_rule_call *call, bool reading) {
    const char *at = fr_operand_string(call, 2);
    fr_sql format = fr_sql_start(call->arena);
    for (bool quoted = false; *at;) {
        size_t i = 0;
        while (i < FR_COUNT(elements) &&
               strncasecmp(at, elements[i].element, strlen(elements[i].element)) != 0)
            i++;
        const char *ours = quoted || i == FR_COUNT(elements) ? NULL
                           : reading                         ? elements[i].read
                                                             : elements[i].written;
        size_t size = ours ? strlen(elements[i].element) : 1;
        bool unknown = ours ? isdigit((unsigned char)at[size]) && strchr("fF", *at)
                            : !quoted && (fr_text_starts(at, "TZ") || fr_text_starts(at, "UUUU"));
        if (unknown)
            return fr_fail(
                call->err, FR_E_UNSUPPORTED,
                "Use YYYY, YY, MMMM, MON, MM, DD, DY, HH24, HH12, AM, MI, SS, FF3, FF6 and FF9.",
                "the format is not supported at '%s'", at);
        quoted ^= *at == '"';
        if (*at != '"') FR_SQL(&format, "%V", ours ? ours : *at == '%' ? "%%" : (char[]){*at, 0});
        at += size;
    }
    call->values[0] = fr_sql_str(FR_SQL_NEW(call->arena, "%L", fr_sql_str(&format)));
    return fr_coerce(call);
}

static fr_code prepare_writing(fr_rule_call *call) {
    return take_format(call, false);
}

/* A string of digits counts from 1970, in the unit that its size suggests. */
#define FROM_DIGITS(n)                                                                             \
    "make_timestamp(CASE WHEN " n " < 31536000000 THEN " n " * 1000000 WHEN " n                    \
    " < 31536000000000 THEN " n " * 1000 WHEN " n " < 31536000000000000 THEN " n " ELSE " n        \
    " // 1000 END)"

static const char *as_type(fr_rule_call *call, const char *utc, const char *type) {
    if (fr_text_equal(type, "TIMESTAMPTZ"))
        return fr_arena_printf(call->arena, "timezone('UTC', %s)", utc);
    return fr_arena_printf(call->arena, "CAST(%s AS %s)", utc, type);
}

static const char *converted_type(fr_rule_call *call) {
    if (strstr(call->name, "cast"))
        return fr_operand_is(call, 2, "instant") ? "TIMESTAMPTZ" : fr_operand_type(call, 2);
    if (strstr(call->name, "date")) return "DATE";
    if (!strstr(call->name, "stamp")) return "TIME";
    return strstr(call->name, "_tz") || strstr(call->name, "_ltz") ? "TIMESTAMPTZ" : "TIMESTAMP";
}

/* `scale` is how many of its digits are a fraction of a second. */
static const char *from_number(fr_rule_call *call, int scale, const char *type) {
    return as_type(call,
                   fr_arena_printf(call->arena,
                                   "make_timestamp(CAST(CAST(CAST($1 AS DECIMAL(30, 6)) * 1000000 "
                                   "AS HUGEINT) // 1%.*s AS BIGINT))",
                                   scale, "000000000"),
                   type);
}

/* In any of the forms that it reads without a format. */
static const char *from_text(fr_rule_call *call, const char *type) {
    const char *constant = fr_operand_string(call, 1);
    if (constant && strspn(constant, "0123456789") == 4 && constant[4] == '-' &&
        !constant[strspn(constant, "0123456789-:. ")] && !strstr(constant, " -"))
        return fr_arena_printf(call->arena, "%sCAST($1 AS %s)",
                               fr_text_starts(call->name, "try_") ? "TRY_" : "", type);
    fr_sql *sql = FR_SQL_NEW(call->arena, "CASE");
    if (fr_operand_is(call, 1, "json"))
        FR_SQL(sql, " WHEN json_type($1) IN ('BIGINT', 'UBIGINT', 'DOUBLE') THEN %V",
               from_number(call, 0, type));
    FR_SQL(sql, " WHEN regexp_full_match(TEXT($1), '-?[0-9]+') THEN %V",
           as_type(call, FROM_DIGITS("TRY_CAST(TEXT($1) AS BIGINT)"), type));
    FR_SQL(sql,
           " ELSE coalesce(TRY_CAST(TEXT($1) AS %V), CAST(try_strptime(TEXT($1), %V) AS %V), "
           "CAST(regexp_replace(TEXT($1), %V) AS %V)) END",
           type, "['%m/%d/%Y', '%d-%b-%Y', '%m/%d/%Y %H:%M:%S']", type,
           "' (Z|[+-][0-9:]+)$$', '\\1'", type);
    return fr_sql_str(sql);
}

/* TO_DATE, TO_TIME and TO_TIMESTAMP in each of its kinds, their TRY_ forms, and casts. */
static fr_code prepare_conversion(fr_rule_call *call) {
    const char *type = converted_type(call), *sql;
    bool has_second = call->count == 2 && !strstr(call->name, "cast");
    const char *format = has_second ? fr_operand_string(call, 2) : NULL;
    bool formatted = format && !fr_name_equal(format, "auto");
    int64_t scale = 0;
    if (has_second && !format && (!fr_operand_whole(call, 2, &scale) || scale < 0 || scale > 9))
        return fr_fail(call->err, FR_E_INVALID, "Give 0 for seconds, 3 for milliseconds, up to 9.",
                       "%s has no such scale", call->name);
    if (fr_operand_is(call, 1, "time"))
        sql = fr_arena_printf(call->arena, "CAST($1 AS %s)", type);
    else if (formatted)
        sql = fr_arena_printf(call->arena, "CAST(strptime(TEXT($1), $a) AS %s)", type);
    else if (fr_operand_is(call, 1, "number") || (has_second && !format))
        sql = from_number(call, (int)scale, type);
    else
        sql = from_text(call, type);
    call->sql =
        fr_text_starts(call->name, "try_") ? fr_arena_printf(call->arena, "try(%s)", sql) : sql;
    return formatted ? take_format(call, true) : fr_coerce(call);
}

/* In the default dialect any other word is a column that holds the unit. */
static fr_code prepare_bare_unit(fr_rule_call *call) {
    if (fr_operand_is(call, 1, "YEAR|QUARTER|MONTH|WEEK|DAY|HOUR|MINUTE|SECOND|MILLISECOND"))
        return fr_prepare_unit(call);
    call->sql = NULL;
    return FR_OK;
}

#define CONVERSIONS                                                                                \
    "to_date to_time to_timestamp to_timestamp_ntz to_timestamp_ltz to_timestamp_tz try_to_date "  \
    "try_to_time try_to_timestamp try_to_timestamp_ntz try_to_timestamp_ltz try_to_timestamp_tz"

const fr_rule fr_snowflake_time_rules[] = {
    {CONVERSIONS " date time", SNOWFLAKE, "any, literal|whole?", FR_AS_WRITTEN, prepare_conversion},
    {CONVERSIONS, SNOWFLAKE, "any...", NULL, .hint = "Write the format as a string."},
    {"cast try_cast", SNOWFLAKE, "text|json, date|timestamp|instant", FR_AS_WRITTEN,
     prepare_conversion, .same_value = true},
    {"cast", SNOWFLAKE, "number, timestamp|instant", FR_AS_WRITTEN, prepare_conversion},
    {"to_char to_varchar", SNOWFLAKE, "clock, literal", "strftime(DATE '1970-01-01' + $1, $a)",
     prepare_writing},
    {"to_char to_varchar", OURS, "time, literal", "strftime($1, $a)", prepare_writing},
    {"to_char to_varchar", SNOWFLAKE, "any, any", NULL,
     .hint = "A date or a time takes a constant format. For a number use format('{:,.2f}', n)."},

    {"dateadd timeadd", FR_EVERY_DIALECT, "any, any, any", FR_AS_WRITTEN, fr_prepare_date_add},
    {"timestampadd", FR_VENDORS, "any, any, any", FR_AS_WRITTEN, fr_prepare_date_add},
    {"datediff timediff timestampdiff", SNOWFLAKE, "any, clock, clock", "date_diff($a, $2, $3)",
     fr_prepare_unit},
    {"datediff timediff timestampdiff", SNOWFLAKE, "any, any, any",
     "date_diff($a, date_trunc($a, TIME_OF($2)), date_trunc($a, TIME_OF($3)))", fr_prepare_unit},
    {"datediff", FR_DIALECT_DEFAULT, "word, any, any", "date_diff($a, TIME_OF($2), TIME_OF($3))",
     prepare_bare_unit},
    {"date_part", FR_VENDORS, "any, any", FR_AS_WRITTEN, fr_prepare_date_part, .same_value = true},
    {"extract", FR_VENDORS, "any FROM any", FR_AS_WRITTEN, fr_prepare_date_part,
     .same_value = true},
    {"extract", SNOWFLAKE, "any, any", FR_AS_WRITTEN, fr_prepare_date_part},
    {"date_trunc", SNOWFLAKE, "any, date", "CAST(date_trunc($a, $2) AS DATE)", fr_prepare_unit,
     .same_value = true},
    {"date_trunc", FR_VENDORS, "any, any", "date_trunc($a, TIME_OF($2))", fr_prepare_unit,
     .same_value = true},
    {"trunc", SNOWFLAKE, "date, any", "CAST(date_trunc($a, $1) AS DATE)", fr_prepare_last_unit},
    {"trunc", SNOWFLAKE, "time, any", "date_trunc($a, $1)", fr_prepare_last_unit},
    {"time_slice", FR_EVERY_DIALECT, "any, any, any, 'start'|'end'?", FR_AS_WRITTEN,
     fr_prepare_time_slice},
    {"last_day", SNOWFLAKE, "any", "last_day(TIME_OF($1))", fr_coerce, .same_value = true},
    {"last_day", SNOWFLAKE, "any, any", END_OF("$a"), fr_prepare_last_unit},
    {"add_months", SNOWFLAKE, "date, any",
     "CASE WHEN " IS_MONTH_END("$1") " THEN last_day($1 + to_months(WHOLE($2))) ELSE CAST($1 + "
                                     "to_months(WHOLE($2)) AS DATE) END",
     fr_coerce},
    {"add_months", SNOWFLAKE, "any, any",
     "CASE WHEN " IS_MONTH_END(
         "TIME_OF($1)") " THEN TIME_OF($1) + to_days(1) + to_months(WHOLE($2)) - "
                        "to_days(1) ELSE TIME_OF($1) + to_months(WHOLE($2)) END",
     fr_coerce},

    {"year month day dayofmonth quarter week weekofyear dayofyear dayofweek hour minute second",
     SNOWFLAKE, "text|json", FR_AS_WRITTEN, fr_prepare_named_part},
    {"dayofweekiso weekiso yearofweek yearofweekiso", FR_EVERY_DIALECT, "any", FR_AS_WRITTEN,
     fr_prepare_named_part},
    {"dayname", SNOWFLAKE, "any", "strftime(TIME_OF($1), '%a')", fr_coerce},
    {"monthname", SNOWFLAKE, "any", "strftime(TIME_OF($1), '%b')", fr_coerce},
    {"date_from_parts datefromparts", FR_EVERY_DIALECT, "any, any, any",
     "CAST(make_date(WHOLE($1), 1, 1) + to_months(WHOLE($2) - 1) + to_days(WHOLE($3) - 1) AS DATE)",
     fr_coerce},
    {"time_from_parts timefromparts", FR_EVERY_DIALECT, "any, any, any",
     "(TIME '00:00:00' + to_seconds(WHOLE($1) * 3600 + WHOLE($2) * 60 + $3))", fr_coerce},
    {"timestamp_from_parts timestamp_ntz_from_parts", FR_EVERY_DIALECT, "date, clock", "($1 + $2)"},
    {"timestamp_from_parts timestamp_ntz_from_parts", FR_EVERY_DIALECT,
     "any, any, any, any, any, any",
     "(make_date(WHOLE($1), 1, 1) + to_months(WHOLE($2) - 1) + to_days(WHOLE($3) - 1) + "
     "to_seconds(WHOLE($4) * 3600 + WHOLE($5) * 60 "
     "+ $6))",
     fr_coerce},
    {"convert_timezone", FR_EVERY_DIALECT, "any, any, any",
     "timezone($2, timezone($1, CAST(TIME_OF($3) AS TIMESTAMP)))", fr_coerce},
    /* There the result also keeps its offset, which no type here can. */
    {"convert_timezone", SNOWFLAKE, "any, any", "timezone($1, CAST(TEXT($2) AS TIMESTAMPTZ))",
     fr_coerce},

    {"current_timestamp getdate systimestamp", FR_VENDORS | FR_DIALECT_DEFAULT, "whole?", "now()"},
    {"localtimestamp", SNOWFLAKE, "whole?", "now()"},
    {"current_time localtime", SNOWFLAKE, "whole?", "CAST(CAST(now() AS TIMESTAMP) AS TIME)"},
    {"sysdate", OURS, "", "timezone('UTC', now())"},
    {0},
};
