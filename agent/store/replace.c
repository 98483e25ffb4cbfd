#include "store/replace.h"

#include <stdlib.h>
#include <string.h>

#include "core/text.h"

/* Scanning one column of fewer rows takes no longer than looking for gaps does. */
enum { LARGE_TABLE = 500000 };
/* Each gap is one more test of every row that is read, so only a few wide ones are used. */
enum { MOST_GAPS = 3, NARROWEST_GAP_SHARE = 8 };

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

/* A field of a struct that is named like one of these only costs a needless comparison. */
static bool equal_means_same(const char *type) {
    static const char *const loose[] = {"DOUBLE",  "FLOAT",     "INTERVAL",
                                        "VARIANT", "TIME WITH", "COLLATE"};
    for (size_t i = 0; i < FR_COUNT(loose); i++)
        if (strstr(type, loose[i])) return false;
    return true;
}

const char *fr_representation_sql(fr_arena *arena, const char *value, const char *type) {
    if (equal_means_same(type)) return NULL;
    if (strcmp(type, "DOUBLE") == 0 || strcmp(type, "FLOAT") == 0)
        return fr_sql_str(FR_SQL_NEW(arena, "signbit(%V)", value));
    return fr_sql_str(FR_SQL_NEW(arena, "CAST(%V AS VARCHAR)", value));
}

static bool is_null_safe(const fr_key_part *part) {
    return strcmp(part->compare, FR_SAME_KEY) == 0;
}

static bool worth_measuring(const fr_key_part *part) {
    if (!part->type || fr_type_is_nested(part->type)) return false;
    return is_null_safe(part) ||
           (strcmp(part->compare, "=") == 0 && fr_type_is_instant(part->type));
}

fr_code fr_keys_measure(fr_conn *conn, fr_arena *arena, fr_keys *keys, fr_error *err) {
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
    return strspn(instant, "0123456789") == 4 && !strstr(instant, "BC");
}

static bool has_ordinary_range(const fr_key_part *part) {
    return part->low && is_ordinary(part->low) && is_ordinary(part->high);
}

fr_code fr_keys_find_gaps(fr_conn *conn, fr_arena *arena, fr_keys *keys, int64_t rows,
                          fr_error *err) {
    if (rows < LARGE_TABLE || !keys->source) return FR_OK;
    /* Rows are stored in one order, so one part is enough; a time is likeliest to follow it. */
    fr_key_part *chosen = NULL;
    FR_EACH (part, keys->parts)
        if (has_ordinary_range(part) || (!chosen && !part->low && can_have_gaps(part)))
            chosen = part;
    if (!chosen || chosen->gaps_sought || !can_have_gaps(chosen)) return FR_OK;
    /* DuckDB finds the gaps of a lone `=` on a plain column by itself. */
    if (keys->parts.count == 1 && !chosen->low && !chosen->has_null) return FR_OK;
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
    FR_EACH (gap, part->gaps)
        FR_SQL(sql, " AND (%S OR %S%S)", bound(arena, part, column, gap->after, true),
               bound(arena, part, column, gap->before, false), &or_null);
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

static const fr_sql *current_rows(fr_arena *arena, const fr_table *table) {
    fr_sql *sql = FR_SQL_NEW(arena, "");
    fr_table_sql_current(sql, table);
    return sql;
}

fr_code fr_table_read_keys(fr_conn *conn, const fr_table *table, fr_keys *keys,
                           const fr_strings *columns, fr_arena *arena, fr_staged *out,
                           fr_error *err) {
    FR_TRY(fr_keys_find_gaps(conn, arena, keys, fr_point_rows(fr_table_point(table)), err));
    fr_strings values = {0};
    fr_sql *ranges = FR_SQL_NEW(arena, "true");
    for (size_t i = 0; i < columns->count; i++) {
        const fr_key_part *part = &keys->parts.items[i];
        fr_field field = {columns->items[i], part->type};
        FR_PUSH(arena, values, fr_sql_str(FR_SQL_NEW(arena, "%I", field.name)));
        fr_key_sql_ranges(ranges, part, &(fr_key_column){&field, "", ""});
    }
    const fr_sql *rows = fr_keys_match(
        arena, keys,
        FR_SQL_NEW(arena, "(SELECT * FROM %S WHERE %S)", current_rows(arena, table), ranges),
        &values);
    return fr_conn_stage(conn, FR_SQL_NEW(arena, "SELECT * FROM %S", rows), &out->relation,
                         &out->count, err);
}

static const fr_sql *column_names(fr_arena *arena, const fr_table *table) {
    const fr_fields *columns = &fr_table_get_spec(table)->columns;
    fr_sql *sql = FR_SQL_NEW(arena, "");
    for (size_t i = 0; i < columns->count; i++) {
        fr_sql_comma(sql, i);
        FR_SQL(sql, "%I", columns->items[i].name);
    }
    return sql;
}

fr_code fr_table_swap(fr_conn *conn, fr_table *table, const fr_staged *old, const fr_sql *fresh,
                      fr_arena *arena, fr_written *out, fr_error *err) {
    *out = (fr_written){0};
    if (old && old->count > 0) {
        const fr_sql *is_old = FR_SQL_NEW(
            arena, FR_TARGET "." FR_ROW_ID " IN (SELECT " FR_ROW_ID " FROM %S)", old->relation);
        FR_TRY(fr_table_remove(conn, table, is_old, FR_CAUSE_CHANGE, NULL, err));
        out->removed = *old;
    }
    if (!fresh) return FR_OK;
    const fr_sql *select =
        FR_SQL_NEW(arena, "SELECT %S FROM %S", column_names(arena, table), fresh);
    return fr_table_add(conn, table, select, &out->added, err);
}

/* How many more, or fewer, of each row there must be. */
typedef struct difference {
    fr_staged rows; /* the table's columns, and __fr_more */
    int64_t more, fewer;
    fr_rows totals; /* those two, then whether each column is without NULLs in the rows that go */
} difference;

static void add_weighted(fr_sql *sql, const fr_fields *columns, const fr_sql *rows, int weight) {
    FR_SQL(sql, "SELECT ");
    FR_EACH (column, *columns)
        FR_SQL(sql, "CAST(%I AS %V) AS %I, ", column->name, column->type, column->name);
    FR_SQL(sql, "%d AS __fr_weight FROM %S", weight, rows);
}

static fr_code find_difference(fr_conn *conn, const fr_table *table, const fr_sql *minus,
                               const fr_sql *plus, fr_arena *arena, difference *out,
                               fr_error *err) {
    const fr_fields *columns = &fr_table_get_spec(table)->columns;
    const fr_sql *names = column_names(arena, table);
    fr_sql *net =
        FR_SQL_NEW(arena, "SELECT %S, sum(__fr_weight)::BIGINT AS __fr_more FROM (", names);
    add_weighted(net, columns, minus, -1);
    if (plus) {
        FR_SQL(net, " UNION ALL ");
        add_weighted(net, columns, plus, 1);
    }
    FR_SQL(net, ") GROUP BY %S", names);
    fr_sql *totals = FR_SQL_NEW(arena, "SELECT sum(greatest(__fr_more, 0))::BIGINT, "
                                       "sum(greatest(-__fr_more, 0))::BIGINT");
    FR_EACH (column, *columns) {
        const char *name = fr_sql_str(FR_SQL_NEW(arena, "%I", column->name));
        const char *representation = fr_representation_sql(arena, name, column->type);
        if (representation) FR_SQL(net, ", %V", representation);
        FR_SQL(totals, ", bool_and(__fr_more > 0 OR %V IS NOT NULL)", name);
    }
    FR_SQL(net, " HAVING sum(__fr_weight) <> 0");
    *out = (difference){0};
    FR_TRY(fr_conn_stage(conn, net, &out->rows.relation, &out->rows.count, err));
    if (out->rows.count == 0) return FR_OK;
    FR_SQL(totals, " FROM %S", out->rows.relation);
    FR_TRY(fr_conn_query(conn, totals, arena, &out->totals, err));
    out->more = fr_rows_int(&out->totals, 0, 0);
    out->fewer = fr_rows_int(&out->totals, 0, 1);
    return FR_OK;
}

/* As many of each of `candidates` as must go. */
static const fr_sql *rows_that_go(fr_arena *arena, const fr_table *table, const fr_sql *candidates,
                                  const difference *change) {
    const fr_fields *columns = &fr_table_get_spec(table)->columns;
    fr_sql *sql =
        FR_SQL_NEW(arena,
                   "SELECT held.* FROM %S AS held JOIN (SELECT *, row_number() OVER () AS "
                   "__fr_row FROM %S WHERE __fr_more < 0) AS going ON true",
                   candidates, change->rows.relation);
    for (size_t i = 0; i < columns->count; i++) {
        const fr_field *column = &columns->items[i];
        const char *held = fr_sql_str(FR_SQL_NEW(arena, "held.%I", column->name));
        const char *going = fr_sql_str(FR_SQL_NEW(arena, "going.%I", column->name));
        bool plain = !fr_type_is_nested(column->type) && fr_rows_int(&change->totals, 0, i + 2);
        FR_SQL(sql, " AND %V %V %V", held, plain ? "=" : FR_SAME_KEY, going);
        const char *representation = fr_representation_sql(arena, held, column->type);
        if (representation)
            FR_SQL(sql, " AND %V " FR_SAME_KEY " %V", representation,
                   fr_representation_sql(arena, going, column->type));
    }
    FR_SQL(sql, " QUALIFY row_number() OVER (PARTITION BY going.__fr_row) <= -going.__fr_more");
    return sql;
}

static fr_code write_difference(fr_conn *conn, fr_table *table, const fr_sql *candidates,
                                const fr_sql *minus, const fr_sql *plus, fr_arena *arena,
                                fr_written *out, fr_error *err) {
    if (!minus) return fr_table_swap(conn, table, NULL, plus, arena, out, err);
    difference change;
    FR_TRY(find_difference(conn, table, minus, plus, arena, &change, err));
    fr_staged going = {0};
    if (change.fewer > 0)
        FR_TRY(fr_conn_stage(conn, rows_that_go(arena, table, candidates, &change), &going.relation,
                             &going.count, err));
    if (going.count != change.fewer) {
        *out = (fr_written){.diverged = true};
        return FR_OK;
    }
    const fr_sql *coming = NULL;
    if (change.more > 0)
        coming = FR_SQL_NEW(arena,
                            "(SELECT *, unnest(range(__fr_more)) AS __fr_copy FROM %S "
                            "WHERE __fr_more > 0)",
                            change.rows.relation);
    return fr_table_swap(conn, table, &going, coming, arena, out, err);
}

fr_code fr_table_replace(fr_conn *conn, fr_table *table, const fr_sql *old, const fr_sql *fresh,
                         fr_arena *arena, fr_written *out, fr_error *err) {
    FR_TRY(write_difference(conn, table, old, old, fresh, arena, out, err));
    if (out->diverged)
        return fr_fail(err, FR_E_INTERNAL, "Please report this, with the table's definition.",
                       "a stored row does not compare equal to itself");
    return FR_OK;
}

fr_code fr_table_apply(fr_conn *conn, fr_table *table, const fr_sql *minus, const fr_sql *plus,
                       fr_arena *arena, fr_written *out, fr_error *err) {
    return write_difference(conn, table, current_rows(arena, table), minus, plus, arena, out, err);
}
