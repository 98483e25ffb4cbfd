/* Finds the rows that have some keys: the ranges that DuckDB can skip by, and the test itself. */
#include "store/replace.h"

#include <stdlib.h>
#include <string.h>

#include "core/text.h"

/* Scanning one column of fewer rows takes no longer than looking for gaps does. */
enum { LARGE_TABLE = 500000 };
/* Each gap is one more test of every row that is read, so only a few wide ones are used. */
enum { MOST_GAPS = 3, NARROWEST_GAP_SHARE = 8 };
/* A held key is tested first, so its ranges meet few rows and there can be more of them. */
enum { MOST_HELD_RANGES = 8 };
/* In a smaller table a second test takes longer to plan than it saves. */
enum { ROWS_WORTH_TWO_TESTS = 10000 };
/* A join on no more keys than this has DuckDB look each one up in its row groups' ranges. */
enum { FEW_KEYS = 50 };

bool fr_type_is_instant(const char *type) {
    return !fr_type_is_nested(type) &&
           (strcmp(type, "DATE") == 0 || fr_text_starts(type, "TIMESTAMP"));
}

bool fr_type_fits_bigint(const char *type) {
    static const char *const types[] = {"BIGINT", "INTEGER", "SMALLINT", "UINTEGER", "USMALLINT"};
    for (size_t i = 0; i < FR_COUNT(types); i++)
        if (strcmp(type, types[i]) == 0) return true;
    return false;
}

static bool is_null_safe(const fr_key_part *part) {
    return strcmp(part->compare, FR_SAME_KEY) == 0;
}

static bool worth_measuring(const fr_key_part *part) {
    if (!part->type || fr_type_is_nested(part->type)) return false;
    return is_null_safe(part) ||
           (strcmp(part->compare, "=") == 0 && fr_type_is_instant(part->type));
}

static bool is_held(const fr_keys *keys, const fr_key_part *part) {
    return part->column && part->type && (is_null_safe(part) || strcmp(part->compare, "=") == 0) &&
           fr_text_equal(fr_held_type_of(keys->source, part->column), part->type);
}

static bool measure_held(const fr_keys *keys) {
    FR_EACH (part, keys->parts) {
        if (!worth_measuring(part)) continue;
        fr_held_extent extent = {0};
        if (!is_held(keys, part) || (fr_type_is_instant(part->type) &&
                                     !fr_held_find_extent(keys->source, part->column, 1, &extent)))
            return false;
        part->has_null = is_null_safe(part) && fr_held_has_null(keys->source, part->column);
        if (!part->has_null) part->compare = "=";
        if (extent.ranges.count == 0) continue;
        part->low = extent.ranges.items[0].low;
        part->high = extent.ranges.items[0].high;
    }
    return true;
}

fr_code fr_keys_measure(fr_conn *conn, fr_arena *arena, fr_keys *keys, fr_error *err) {
    if (measure_held(keys)) return FR_OK;
    fr_sql *select = FR_SQL_NEW(arena, "SELECT ");
    size_t measured = 0;
    FR_EACH (part, keys->parts) {
        if (!worth_measuring(part)) continue;
        fr_sql_comma(select, measured++);
        FR_SQL(select, "count(*) = count(%V)", part->value);
        if (fr_type_is_instant(part->type))
            FR_SQL(select, ", min(%V)::VARCHAR, max(%V)::VARCHAR", part->value, part->value);
    }
    if (measured == 0) return FR_OK;
    FR_SQL(select, " FROM %S", keys->source);
    fr_rows found;
    FR_TRY(fr_conn_query(conn, select, arena, &found, err));
    size_t column = 0;
    FR_EACH (part, keys->parts) {
        if (!worth_measuring(part)) continue;
        if (is_null_safe(part)) {
            part->has_null = fr_rows_int(&found, 0, column) == 0;
            if (!part->has_null) part->compare = "=";
        }
        column++;
        if (!fr_type_is_instant(part->type)) continue;
        part->low = fr_rows_text(&found, 0, column++);
        part->high = fr_rows_text(&found, 0, column++);
    }
    return FR_OK;
}

static bool can_have_gaps(const fr_key_part *part) {
    if (!part->type || (!is_null_safe(part) && strcmp(part->compare, "=") != 0)) return false;
    return fr_type_fits_bigint(part->type) || (part->low && strcmp(part->low, part->high) != 0);
}

static fr_code find_gaps(fr_conn *conn, fr_arena *arena, const fr_sql *source, fr_key_part *part,
                         fr_error *err) {
    const char *number = part->low ? "epoch_us" : "";
    fr_rows found;
    FR_TRY(fr_conn_query(conn,
                         FR_SQL_NEW(arena,
                                    "SELECT last::VARCHAR, next::VARCHAR, %V(next)::DOUBLE - "
                                    "%V(last) AS width, sum(width) OVER () "
                                    "FROM (SELECT lag(next) OVER (ORDER BY next) AS last, next "
                                    "FROM (SELECT %V AS next FROM %S)) "
                                    "WHERE last < next ORDER BY width DESC LIMIT %d",
                                    number, number, part->value, source, MOST_GAPS),
                         arena, &found, err));
    double taken = 0;
    for (size_t i = 0; i < found.count && fr_rows_text(&found, i, 2); i++) {
        double width = strtod(fr_rows_text(&found, i, 2), NULL);
        if (width * NARROWEST_GAP_SHARE < strtod(fr_rows_text(&found, i, 3), NULL) - taken) break;
        taken += width;
        FR_PUSH(arena, part->gaps,
                (fr_key_gap){fr_rows_text(&found, i, 0), fr_rows_text(&found, i, 1)});
    }
    return FR_OK;
}

/* Not infinite, nor so far off that arithmetic could overflow. */
static bool is_ordinary(const char *instant) {
    return instant && strspn(instant, "0123456789") == 4 && !strstr(instant, "BC");
}

static bool has_ordinary_range(const fr_key_part *part) {
    return is_ordinary(part->low) && is_ordinary(part->high);
}

static bool find_held_gaps(fr_arena *arena, const fr_keys *keys, fr_key_part *part) {
    if (!is_held(keys, part)) return false;
    if (part->gaps_sought) return true;
    bool is_time = fr_type_is_instant(part->type);
    if (is_time && !has_ordinary_range(part)) return false;
    fr_held_extent extent;
    part->gaps_sought = fr_held_find_extent(keys->source, part->column,
                                            is_time ? MOST_GAPS + 1 : MOST_HELD_RANGES, &extent);
    /* Ranges that cover most of their span would skip too little to pay for their text. */
    if (extent.share > 0.5 && extent.ranges.count > 1) {
        extent.ranges.items[0].high = extent.ranges.items[extent.ranges.count - 1].high;
        extent.ranges.count = 1;
    }
    if (!is_time) part->extent = extent;
    for (size_t i = 1; is_time && i < extent.ranges.count; i++)
        FR_PUSH(arena, part->gaps,
                (fr_key_gap){extent.ranges.items[i - 1].high, extent.ranges.items[i].low});
    return part->gaps_sought;
}

fr_code fr_keys_find_gaps(fr_conn *conn, fr_arena *arena, fr_keys *keys, int64_t rows,
                          fr_error *err) {
    if (rows < FR_ROWS_WORTH_RANGES) return FR_OK;
    bool found = false;
    FR_EACH (part, keys->parts) found |= find_held_gaps(arena, keys, part);
    if (found) return FR_OK;
    if (rows < LARGE_TABLE || !keys->source) return FR_OK;
    /* Rows are stored in one order, so one part is enough; a time is likeliest to follow it. */
    fr_key_part *chosen = NULL;
    FR_EACH (part, keys->parts)
        if (has_ordinary_range(part) || (!chosen && !part->low && can_have_gaps(part)))
            chosen = part;
    if (!chosen || chosen->gaps_sought || !can_have_gaps(chosen)) return FR_OK;
    chosen->gaps_sought = true;
    return find_gaps(conn, arena, keys->source, chosen, err);
}

static const fr_sql *bound(fr_arena *arena, const fr_key_part *part, const fr_key_column *column,
                           const char *value, bool upper) {
    return FR_SQL_NEW(arena, "%I %V CAST(CAST(%L AS %V)%V AS %V)", column->field->name,
                      upper ? "<=" : ">=", value, part->type, upper ? column->above : column->below,
                      column->field->type);
}

void fr_key_sql_ranges(fr_sql *sql, const fr_key_part *part, const fr_key_column *column) {
    fr_arena *arena = sql->arena;
    fr_sql or_null = fr_sql_start(arena);
    if (part->has_null) FR_SQL(&or_null, " OR %I IS NULL", column->field->name);
    if (has_ordinary_range(part))
        FR_SQL(sql, " AND (%S AND %S%S)", bound(arena, part, column, part->low, false),
               bound(arena, part, column, part->high, true), &or_null);
    else if (is_ordinary(part->low) && !part->high)
        FR_SQL(sql, " AND %S", bound(arena, part, column, part->low, false));
    else if (is_ordinary(part->high) && !part->low)
        FR_SQL(sql, " AND %S", bound(arena, part, column, part->high, true));
    FR_EACH (gap, part->gaps)
        FR_SQL(sql, " AND (%S OR %S%S)", bound(arena, part, column, gap->after, true),
               bound(arena, part, column, gap->before, false), &or_null);
    FR_EACH (range, part->extent.ranges)
        FR_SQL(sql, "%V%I BETWEEN %V AND %V",
               range == part->extent.ranges.items ? " AND (" : " OR ", column->field->name,
               range->low, range->high);
    if (part->extent.ranges.count > 0) FR_SQL(sql, "%S)", &or_null);
}

const fr_sql *fr_keys_match(fr_arena *arena, const fr_keys *keys, const fr_sql *rows,
                            const fr_strings *values) {
    fr_sql list = fr_sql_start(arena);
    fr_sql *condition = FR_SQL_NEW(arena, "true");
    size_t used = 0;
    for (size_t i = 0; i < values->count; i++) {
        const fr_key_part *part = &keys->parts.items[i];
        if (!values->items[i]) continue;
        FR_SQL(condition, " AND %V %V ", values->items[i], part->compare);
        if (!keys->source) {
            FR_SQL(condition, "%V", part->value);
            continue;
        }
        FR_SQL(condition, "__fr_key%z", i);
        fr_sql_comma(&list, used++);
        FR_SQL(&list, "%V AS __fr_key%z", part->value, i);
    }
    if (used == 0) return FR_SQL_NEW(arena, "(SELECT * FROM %S WHERE %S)", rows, condition);
    return FR_SQL_NEW(arena, "(SELECT * FROM %S SEMI JOIN (SELECT %S FROM %S) ON %S)", rows, &list,
                      keys->source, condition);
}

bool fr_keys_as_held(fr_arena *arena, const fr_keys *keys, const fr_strings *values,
                     fr_held_keys *out) {
    for (size_t i = 0; i < values->count; i++) {
        const fr_key_part *part = &keys->parts.items[i];
        if (!values->items[i]) continue;
        if (!is_held(keys, part)) return false;
        FR_PUSH(arena, *out, (fr_held_key){values->items[i], part->column, is_null_safe(part)});
    }
    return out->count > 0;
}

const fr_sql *fr_keys_match_held(fr_arena *arena, const fr_keys *keys, const fr_sql *rows,
                                 const fr_strings *columns) {
    fr_held_keys on = {0};
    return fr_keys_as_held(arena, keys, columns, &on) ? fr_held_semi_join(rows, keys->source, &on)
                                                      : NULL;
}

/* A join would tell DuckDB the range of every part, and we know only those of times and integers.
 */
static bool ranges_are_known(const fr_keys *keys, const fr_strings *values) {
    bool all = true;
    for (size_t i = 0; i < values->count; i++) {
        const fr_key_part *part = &keys->parts.items[i];
        if (!values->items[i]) continue;
        if (has_ordinary_range(part)) return true;
        all &= part->extent.ranges.count > 0;
    }
    return all;
}

/* DuckDB tests one column as it scans, and so unpacks the others only for the rows that pass. */
static const fr_sql *sharpest_test(const fr_keys *keys, const fr_held_keys *on) {
    const fr_sql *best = NULL;
    size_t most = 0;
    FR_EACH (key, *on) {
        size_t distinct = 0;
        const fr_sql *test = fr_held_test(keys->source, &(fr_held_keys){key, 1}, &distinct);
        if (best && distinct <= most) continue;
        best = test;
        most = distinct;
    }
    return best;
}

const fr_sql *fr_keys_test(fr_arena *arena, const fr_keys *keys, const fr_strings *values,
                           int64_t rows) {
    fr_held_keys on = {0};
    bool large = rows >= LARGE_TABLE;
    if (!fr_keys_as_held(arena, keys, values, &on) || (large && !ranges_are_known(keys, values)))
        return NULL;
    size_t distinct = 0;
    const fr_sql *test = fr_held_test(keys->source, &on, &distinct);
    if (large && distinct > MOST_HELD_RANGES && distinct <= FEW_KEYS) return NULL;
    if (!test || on.count == 1 || rows < ROWS_WORTH_TWO_TESTS) return test;
    return FR_SQL_NEW(arena, "%S AND %S", sharpest_test(keys, &on), test);
}
