#include "store/upsert.h"

#include "core/text.h"
#include "store/engine.h"
#include "store/replace.h"

#define DELETES FR_UPSERT_DELETES

/* With more rows DuckDB's threads are worth its time to plan. */
enum { MOST_UPSERTS_HELD = 50000 };

static bool is_key(const fr_upsert *upsert, const char *name) {
    FR_EACH (key, upsert->key) {
        if (fr_name_equal(*key, name)) return true;
    }
    return false;
}

/* *given is the rows with their own names, DELETES, and their order as FR_ROW_ID. They are staged
 * under numbers, since a column called rowid would hide the order. Keys are compared after the
 * cast, since '1' and '01' are one INTEGER. */
static fr_code stage_rows(fr_conn *conn, fr_arena *arena, const fr_fields *columns,
                          fr_upsert *upsert, const fr_sql **given, fr_error *err) {
    fr_sql *typed = FR_SQL_NEW(arena, "SELECT "), *named = FR_SQL_NEW(arena, "(SELECT ");
    fr_sql numbers = fr_sql_start(arena);
    for (size_t i = 0; i < columns->count; i++) {
        FR_SQL(typed, "CAST(c%z AS %V) AS c%z, ", i, columns->items[i].type, i);
        FR_SQL(named, "c%z AS %I, ", i, columns->items[i].name);
        fr_sql_comma(&numbers, i);
        FR_SQL(&numbers, "c%z", i);
    }
    if (upsert->has_deletes) FR_SQL(&numbers, ", deletes");
    if (upsert->has_watermarks) {
        FR_SQL(&numbers, ", watermark");
        FR_SQL(typed, "watermark, ");
        FR_SQL(named, "watermark AS " FR_ROW_WATERMARK ", ");
    }
    FR_SQL(typed, "%Vdeletes FROM (%S) AS given(%S)", upsert->has_deletes ? "" : "false AS ",
           upsert->select, &numbers);
    const fr_sql *staged = NULL;
    FR_TRY(fr_conn_stage(conn, typed, &staged, &upsert->given, err));
    FR_SQL(named, "deletes IS NOT FALSE AS %I, deletes IS NULL AS %I, rowid AS %I FROM %S)",
           DELETES, FR_UPSERT_UPDATES, FR_ROW_ID, staged);
    *given = named;
    return FR_OK;
}

/* Refuses NULL keys, and says whether any key comes twice. */
static fr_code inspect_keys(fr_conn *conn, fr_arena *arena, const fr_sql *given,
                            const fr_upsert *upsert, bool *repeats, fr_error *err) {
    fr_sql *sql = FR_SQL_NEW(arena, "SELECT count(*)");
    FR_EACH (key, upsert->key) FR_SQL(sql, ", bool_or(%I IS NULL)", *key);
    FR_SQL(sql, " FROM (SELECT DISTINCT ");
    fr_sql_names(sql, &upsert->key);
    FR_SQL(sql, " FROM %S)", given);
    fr_rows found;
    FR_TRY(fr_conn_query(conn, sql, arena, &found, err));
    for (size_t i = 0; i < upsert->key.count; i++) {
        if (!fr_rows_int(&found, 0, i + 1)) continue;
        return fr_fail(err, FR_E_DATA, "Give every row a key.",
                       "column \"%s\" is part of the primary key, and cannot be NULL",
                       upsert->key.items[i]);
    }
    *repeats = fr_rows_int(&found, 0, 0) < upsert->given;
    return FR_OK;
}

/* Appends a join condition between `latest` and the rows called `other`. */
static void sql_same_key(fr_sql *sql, const fr_upsert *upsert, const char *other) {
    for (size_t i = 0; i < upsert->key.count; i++) {
        if (i > 0) FR_SQL(sql, " AND ");
        FR_SQL(sql, "latest.%I = %I.%I", upsert->key.items[i], other, upsert->key.items[i]);
    }
}

/* Values that SQL calls equal may still differ (0.0 and -0.0, '1 month' and '30 days'), so their
 * text must agree too. */
static void sql_same_values(fr_sql *sql, const fr_fields *columns, const fr_upsert *upsert) {
    FR_SQL(sql, "NOT latest.%I", DELETES);
    FR_EACH (column, *columns) {
        const char *name = column->name, *type = column->type;
        if (is_key(upsert, name)) continue;
        FR_SQL(sql, " AND latest.%I IS NOT DISTINCT FROM stored.%I", name, name);
        if (fr_type_is_nested(type) || fr_text_equal(type, "DOUBLE") ||
            fr_text_equal(type, "FLOAT") || fr_text_equal(type, "INTERVAL")) {
            FR_SQL(sql, " AND CAST(latest.%I AS VARCHAR) IS NOT DISTINCT FROM", name);
            FR_SQL(sql, " CAST(stored.%I AS VARCHAR)", name);
        }
    }
}

static fr_code write_in_sql(fr_conn *conn, fr_arena *arena, fr_table *table, const fr_sql *latest,
                            fr_upsert *upsert, fr_error *err) {
    const fr_fields *columns = &fr_table_get_spec(table)->columns;
    fr_sql *match = FR_SQL_NEW(arena, "SELECT latest.%I AS given_row, stored.%I AS stored_row, ",
                               FR_ROW_ID, FR_ROW_ID);
    sql_same_values(match, columns, upsert);
    FR_SQL(match, " AS same FROM ");
    fr_table_sql_current(match, table);
    FR_SQL(match, " AS stored JOIN %S AS latest ON ", latest);
    sql_same_key(match, upsert, "stored");
    const fr_sql *matches = NULL;
    int64_t matched = 0;
    FR_TRY(fr_conn_stage(conn, match, &matches, &matched, err));
    if (matched > 0) {
        const fr_sql *replaced =
            FR_SQL_NEW(arena, "%I.%I IN (SELECT stored_row FROM %S WHERE NOT same)", FR_TARGET,
                       FR_ROW_ID, matches);
        FR_TRY(fr_table_remove(conn, table, replaced, FR_CAUSE_CHANGE, &upsert->removed, err));
    }
    fr_sql *add = FR_SQL_NEW(arena, "SELECT * EXCLUDE (%I, %I, %I) FROM %S WHERE NOT %I", DELETES,
                             FR_UPSERT_UPDATES, FR_ROW_ID, latest, DELETES);
    if (matched > upsert->removed) {
        FR_SQL(add, " AND %I NOT IN (SELECT given_row FROM %S WHERE same)", FR_ROW_ID, matches);
    }
    if (upsert->has_watermarks) return fr_table_add_stamped(conn, table, add, &upsert->added, err);
    return fr_table_add(conn, table, add, &upsert->added, err);
}

/* False unless every value can be compared in memory, and equal keys always look the same. */
static bool find_keys(fr_arena *arena, const fr_table *table, const fr_upsert *upsert,
                      fr_keys *keys, fr_strings *names) {
    FR_EACH (column, table->spec->columns) {
        if (fr_type_is_nested(column->type)) return false;
        if (!is_key(upsert, column->name)) continue;
        const char *value = fr_sql_str(FR_SQL_NEW(arena, "%I", column->name));
        if (fr_representation_sql(arena, value, column->type)) return false;
        FR_PUSH(arena, keys->parts, (fr_key_part){value, "=", column->type, column->name});
        FR_PUSH(arena, *names, column->name);
    }
    return true;
}

static fr_code write_change(fr_conn *conn, fr_arena *arena, fr_table *table,
                            const fr_held_comparison *change, fr_upsert *upsert, fr_error *err) {
    fr_staged going = {change->only_first, fr_held_count(change->only_first)};
    upsert->removed = going.count;
    upsert->added = fr_held_count(change->only_second);
    if (!table->spec->stamped)
        return fr_table_swap(conn, table, &going, change->only_second, arena, &(fr_written){0},
                             err);
    if (going.count > 0) FR_TRY(fr_table_remove_rows(conn, table, going.relation, arena, err));
    const fr_sql *add = FR_SQL_NEW(arena, "SELECT * EXCLUDE (%I, %I, %I) FROM %S", DELETES,
                                   FR_UPSERT_UPDATES, FR_ROW_ID, change->only_second);
    return (upsert->has_watermarks ? fr_table_add_stamped : fr_table_add)(conn, table, add, NULL,
                                                                          err);
}

static fr_code write_latest(fr_conn *conn, fr_arena *arena, fr_table *table, const fr_sql *latest,
                            fr_upsert *upsert, fr_error *err) {
    fr_keys keys = {0};
    fr_strings key = {0}, columns = fr_table_column_names(table, arena);
    if (upsert->given <= MOST_UPSERTS_HELD && find_keys(arena, table, upsert, &keys, &key)) {
        fr_conn_start_holding(conn);
        FR_TRY(fr_conn_hold(conn, FR_SQL_NEW(arena, "FROM %S", latest), &keys.source, err));
    }
    if (!keys.source) return write_in_sql(conn, arena, table, latest, upsert, err);
    fr_staged old;
    FR_TRY(fr_keys_measure(conn, arena, &keys, err));
    FR_TRY(fr_table_read_keys(conn, table, &keys, &key, arena, &old, err));
    fr_held_comparison change;
    if (fr_held_compare(old.relation, fr_held_where(keys.source, DELETES, false), &columns,
                        &change))
        return write_change(conn, arena, table, &change, upsert, err);
    return write_in_sql(conn, arena, table, latest, upsert, err);
}

static fr_code run_upsert(fr_conn *conn, fr_arena *arena, fr_table *table, fr_upsert *upsert,
                          fr_error *err) {
    const fr_sql *given = NULL;
    bool repeats = false;
    FR_TRY(stage_rows(conn, arena, &fr_table_get_spec(table)->columns, upsert, &given, err));
    if (upsert->given == 0) return FR_OK;
    FR_TRY(inspect_keys(conn, arena, given, upsert, &repeats, err));
    if (table->spec->timeline)
        FR_TRY(fr_timeline_add_upserts(conn, table, given, &upsert->key, err));

    if (!repeats) return write_latest(conn, arena, table, given, upsert, err);
    fr_sql *latest =
        FR_SQL_NEW(arena, "(SELECT * FROM %S WHERE %I IN (SELECT max(%I) FROM %S GROUP BY ", given,
                   FR_ROW_ID, FR_ROW_ID, given);
    fr_sql_names(latest, &upsert->key);
    FR_SQL(latest, "))");
    return write_latest(conn, arena, table, latest, upsert, err);
}

fr_code fr_table_upsert(fr_conn *conn, fr_table *table, fr_upsert *upsert, fr_error *err) {
    fr_arena *arena = fr_arena_new();
    upsert->given = upsert->added = upsert->removed = 0;
    fr_write *write = fr_conn_write_of(conn, table);
    write->upserting = true;
    fr_code rc = run_upsert(conn, arena, table, upsert, err);
    write->upserting = false;
    fr_arena_free(arena);
    return rc;
}
