/* Turns the range of some keys into a range of the stored column that they come from, so that
 * DuckDB skips the other row groups. For a minute or a day that is the time that it was cut from:
 * DuckDB does not look through date_trunc, which might fail, once a scan has any other filter.
 *
 * The way there leads through derived tables, whose expressions are kept only as the binder's
 * printer wrote them. So this reads that text, and gives up on whatever it does not know. */
#include <stdlib.h>
#include <string.h>

#include "core/text.h"
#include "refresh/steps/timed.h"

/* Takes `prefix` and `suffix` off the text, if it has both. */
static const char *between(fr_arena *arena, const char *text, const char *prefix,
                           const char *suffix) {
    size_t size = strlen(text);
    size_t around = strlen(prefix) + strlen(suffix);
    if (size < around || !fr_text_starts(text, prefix) ||
        strcmp(text + size - strlen(suffix), suffix) != 0)
        return NULL;
    return fr_arena_copy(arena, text + strlen(prefix), size - around);
}

/* The length of the first argument, if it names no column; otherwise 0. */
static size_t constant_size(const char *text) {
    int depth = 0;
    for (const char *at = text; *at; at++) {
        if (*at == ',' && depth == 0) return (size_t)(at - text);
        depth += (*at == '(') - (*at == ')');
        if (*at != '\'' && *at != '"') continue;
        at = strchr(at + 1, *at);
        if (!at || (*at == '"' && at[1] != '(')) return 0;
    }
    return 0;
}

/* If `text` rounds a time down, returns that time and adds to `slack` the most that it takes off.
 */
static const char *rounded_down(fr_arena *arena, const char *text, fr_sql *slack) {
    static const char *const units[] = {"millisecond", "second", "minute",  "hour", "day",
                                        "week",        "month",  "quarter", "year"};
    const char *inner = NULL;
    if ((inner = between(arena, text, "CAST(", " AS TIMESTAMP)")) ||
        (inner = between(arena, text, "CAST(", " AS TIMESTAMP WITH TIME ZONE)")))
        return inner;
    if ((inner = between(arena, text, "CAST(", " AS DATE)"))) {
        FR_SQL(slack, " + INTERVAL 1 DAY");
        return inner;
    }
    if ((inner = between(arena, text, "\"time_bucket\"(", ")"))) {
        size_t size = constant_size(inner);
        if (size == 0) return NULL;
        FR_SQL(slack, " + 2 * CAST(%V AS INTERVAL)",
               (const char *)fr_arena_copy(arena, inner, size));
        return inner + size + strlen(", ");
    }
    if (!(inner = between(arena, text, "\"date_trunc\"('", ")"))) return NULL;
    for (size_t i = 0; i < FR_COUNT(units); i++) {
        size_t size = strlen(units[i]);
        if (strncasecmp(inner, units[i], size) != 0 || !fr_text_starts(inner + size, "', "))
            continue;
        FR_SQL(slack, " + CAST('1 %V' AS INTERVAL)", units[i]);
        return inner + size + strlen("', ");
    }
    return NULL;
}

/* The stored column that `text`, over `table`, is or is a rounding of; or NULL. */
static const fr_field *stored_column(fr_arena *arena, const fr_table *table, const char *text,
                                     fr_sql *slack) {
    for (const char *inner; (inner = rounded_down(arena, text, slack));) text = inner;
    const fr_table_spec *spec = fr_table_get_spec(table);
    for (size_t i = 0; i < spec->columns.count; i++) {
        const fr_field *column = &spec->columns.items[i];
        if (strcmp(text, fr_sql_str(FR_SQL_NEW(arena, "%I", column->name))) != 0) continue;
        /* Nanoseconds end in 2262, so a bound might not fit. */
        bool ordered = fr_type_is_instant(column->type) ? !strstr(column->type, "_NS")
                                                        : fr_type_fits_bigint(column->type);
        if (!ordered) return NULL;
        return spec->input ? stored_column(arena, spec->input, spec->expressions.items[i], slack)
                           : column;
    }
    return NULL;
}

static void add_ranges(fr_run *run, fr_sql *where, const fr_table *table,
                       const fr_narrowing *narrowing, size_t index) {
    const fr_expr *value = narrowing->values.items[index];
    const fr_key_part *part = &narrowing->keys->parts.items[index];
    if (!value || !part->type) return;
    const char *undo = NULL;
    const char *text = fr_render_named(run->arena, fr_run_unshifted(run, value, &undo), true);
    fr_sql *slack = FR_SQL_NEW(run->arena, "%V", undo);
    fr_key_column column = {stored_column(run->arena, table, text, slack), undo};
    if (!column.field) return;
    const char *type = column.field->type;
    if (fr_type_is_instant(type) ? !fr_type_is_instant(part->type) : strcmp(type, part->type) != 0)
        return;
    bool zoned =
        strstr(type, "ZONE") || strstr(part->type, "ZONE") || (fr_expr_facts(value) & FR_FACT_ZONE);
    if (zoned && run->plan->has_local_time) {
        /* When clocks go back, an hour of local time happens twice. */
        column.below = fr_arena_printf(run->arena, "%s - INTERVAL 3 HOUR", undo);
        FR_SQL(slack, " + INTERVAL 3 HOUR");
    }
    column.above = fr_sql_str(slack);
    if (run->rc == FR_OK)
        run->rc =
            fr_keys_find_gaps(run->conn, run->arena, narrowing->keys,
                              fr_run_weigh(run, fr_point_rows(fr_table_point(table))), run->err);
    fr_key_sql_ranges(where, part, &column);
}

const fr_sql *fr_run_key_ranges(fr_run *run, const fr_table *table,
                                const fr_narrowings *narrowings) {
    fr_sql *where = FR_SQL_NEW(run->arena, "true");
    size_t empty = where->size;
    FR_EACH (narrowing, *narrowings)
        for (size_t i = 0; i < narrowing->values.count; i++)
            add_ranges(run, where, table, narrowing, i);
    return where->size > empty ? where : NULL;
}

const fr_sql *fr_run_rows_within(const fr_run *run, const fr_table *table, int64_t from, int64_t to,
                                 const fr_sql *ranges) {
    const fr_table_spec *spec = fr_table_get_spec(table);
    fr_sql *sql = FR_SQL_NEW(run->arena, "(SELECT ");
    if (!spec->input) {
        FR_SQL(sql, "* FROM ");
        fr_table_sql_kept(sql, run->conn, table, from, to);
        FR_SQL(sql, " WHERE %S)", ranges);
        return sql;
    }
    for (size_t i = 0; i < spec->columns.count; i++)
        FR_SQL(sql, "%V AS %I, ", spec->expressions.items[i], spec->columns.items[i].name);
    if (spec->stamped) FR_SQL(sql, FR_ROW_WATERMARK ", ");
    FR_SQL(sql, FR_ROW_ID " FROM %S WHERE %V)",
           fr_run_rows_within(run, spec->input, from, to, ranges),
           spec->filter ? spec->filter : "true");
    return sql;
}
