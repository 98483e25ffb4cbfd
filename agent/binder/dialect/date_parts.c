#include "binder/dialect/date_parts.h"

#include "core/text.h"
#include "language/lexer.h"

#include <string.h>

#define WHEN "TIME_OF($2)"

typedef struct date_part {
    const char *unit, *spellings;
    const char *value;  /* how it is read; NULL if it cannot be */
    const char *length; /* the function that makes an interval of them; NULL if it is no unit */
    bool of_date;
} date_part;

static const date_part parts[] = {
    {"year", "year y yy yyy yyyy yr years yrs", "year(" WHEN ")", "to_years", true},
    {"quarter", "quarter q qtr qtrs quarters", "quarter(" WHEN ")", "to_quarters", true},
    {"month", "month mm mon mons months", "month(" WHEN ")", "to_months", true},
    {"week", "week w wk weeks weekofyear woy wy weekiso week_iso", "week(" WHEN ")", "to_weeks",
     true},
    {"day", "day d dd days dayofmonth", "day(" WHEN ")", "to_days", true},
    {"hour", "hour h hh hr hours hrs", "hour(" WHEN ")", "to_hours"},
    {"minute", "minute m mi min minutes mins", "minute(" WHEN ")", "to_minutes"},
    {"second", "second s sec seconds secs", "second(" WHEN ")", "to_seconds"},
    {"millisecond", "millisecond ms msec milliseconds", NULL, "to_milliseconds"},
    {"microsecond", "microsecond us usec microseconds", NULL, "to_microseconds"},
    {"nanosecond", "nanosecond ns nsec nanosec nanoseconds", "(nanosecond(" WHEN ") % 1000000000)"},
    {"dayofweek", "dayofweek weekday dow dw", "(dayofweek(" WHEN ") + $b)"},
    {"isodow", "dayofweekiso dayofweek_iso weekday_iso dow_iso dw_iso", "isodow(" WHEN ")"},
    {"dayofyear", "dayofyear yearday doy dy", "dayofyear(" WHEN ")"},
    {"isoyear", "yearofweek yearofweekiso", "isoyear(" WHEN ")"},
    {"epoch", "epoch_second epoch epoch_seconds", "CAST(floor(epoch(" WHEN ")) AS BIGINT)"},
    {"epoch_ms", "epoch_millisecond epoch_milliseconds", "epoch_ms(" WHEN ")"},
    {"epoch_us", "epoch_microsecond epoch_microseconds", "epoch_us(" WHEN ")"},
    {"epoch_ns", "epoch_nanosecond epoch_nanoseconds", "epoch_ns(" WHEN ")"},
};

static const date_part *part_named(fr_rule_call *call, const char *written, bool as_unit) {
    fr_token word = {FR_TOKEN_WORD, 0, (int32_t)strlen(written), written};
    for (const date_part *part = parts; part < parts + FR_COUNT(parts); part++) {
        if (!fr_token_in(&word, part->spellings) || !(as_unit ? part->length : part->value))
            continue;
        call->values[0] = fr_arena_printf(call->arena, "'%s'", part->unit);
        return part;
    }
    (void)fr_fail(
        call->err, FR_E_UNSUPPORTED,
        "Write a constant such as year, quarter, month, week, day, hour, minute or second.",
        "%s does not take the part %s", call->name, written);
    return NULL;
}

static const date_part *find_part(fr_rule_call *call, size_t operand, bool as_unit) {
    const char *written = fr_operand_string(call, operand);
    return part_named(call, written ? written : fr_operand_sql(call, operand), as_unit);
}

fr_code fr_prepare_unit(fr_rule_call *call) {
    return find_part(call, 1, true) ? fr_coerce(call) : call->err->code;
}

fr_code fr_prepare_last_unit(fr_rule_call *call) {
    return find_part(call, call->count, true) ? fr_coerce(call) : call->err->code;
}

/* A date stays one unless a time is added to it. */
static const char *as_given(fr_rule_call *call, const date_part *part, size_t operand,
                            const char *sql) {
    bool stays_date = part->of_date && fr_operand_is(call, operand, "date");
    return stays_date ? fr_arena_printf(call->arena, "CAST(%s AS DATE)", sql) : sql;
}

fr_code fr_prepare_date_add(fr_rule_call *call) {
    const date_part *part = find_part(call, 1, true);
    if (!part) return call->err->code;
    const char *sum =
        fr_arena_printf(call->arena, "(TIME_OF($3) + %s(CAST(round(NUMBER($2)) AS %s)))",
                        part->length, part->of_date ? "INTEGER" : "BIGINT");
    call->sql = as_given(call, part, 3, sum);
    return fr_coerce(call);
}

static fr_code read_part(fr_rule_call *call, const char *sql) {
    call->sql = sql;
    call->values[1] = call->dialect & FR_HIVES ? "1" : "0"; /* Sunday's number */
    return fr_coerce(call);
}

fr_code fr_prepare_date_part(fr_rule_call *call) {
    const date_part *part = find_part(call, 1, false);
    return part ? read_part(call, part->value) : call->err->code;
}

fr_code fr_prepare_time_slice(fr_rule_call *call) {
    const date_part *part = find_part(call, 3, true);
    if (!part) return call->err->code;
    const char *width = fr_arena_printf(call->arena, "%s($2)", part->length);
    /* Slices are counted from 1970, and weeks from the Monday of its first week. */
    const char *start =
        fr_arena_printf(call->arena, "time_bucket(%s, CAST($1 AS TIMESTAMP), TIMESTAMP '%s')",
                        width, fr_text_equal(part->unit, "week") ? "1969-12-29" : "1970-01-01");
    bool wants_end = call->count == 4 && fr_name_equal(fr_operand_string(call, 4), "end");
    call->sql = as_given(
        call, part, 1, wants_end ? fr_arena_printf(call->arena, "(%s + %s)", start, width) : start);
    return FR_OK;
}

fr_code fr_prepare_named_part(fr_rule_call *call) {
    const date_part *part = part_named(call, call->name, false);
    if (!part) return call->err->code;
    char *sql = fr_arena_strdup(call->arena, part->value);
    strstr(sql, "$2")[1] = '1';
    return read_part(call, sql);
}
