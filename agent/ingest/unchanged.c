#include "ingest/unchanged.h"

/* The columns that some row leaves out. */
static fr_indexes find_columns(const fr_load *load) {
    fr_indexes columns = {0};
    for (size_t i = 0; load->plan->has_changes && i < load->rows->schema.count; i++) {
        if (fr_batch_leaves_out(load->rows, i, 0)) FR_PUSH(load->arena, columns, i);
    }
    return columns;
}

/* A batch with the same rows, and for each of `columns` a boolean: whether it is left out. */
static fr_batch *make_flags(const fr_load *load, const fr_indexes *columns) {
    fr_data_type *types = fr_arena_alloc(load->arena, columns->count, sizeof *types);
    for (size_t i = 0; i < columns->count; i++) {
        types[i] =
            (fr_data_type){load->rows->schema.columns[columns->items[i]].name, FR_DATA_BOOLEAN};
    }
    fr_batch *flags = fr_batch_new(&(fr_schema){types, columns->count});
    for (size_t row = 0; row < load->rows->rows; row++) {
        fr_batch_add_row(flags);
        for (size_t i = 0; i < columns->count; i++) {
            bool left_out =
                load->rows->columns[columns->items[i]].states[row] == FR_VALUE_UNCHANGED;
            FR_VECTOR_SET(&flags->columns[i], bool, row, left_out);
        }
    }
    return flags;
}

static void sql_key(fr_sql *sql, const fr_source_plan *plan, const char *alias) {
    for (size_t i = 0; i < plan->object->primary_key.count; i++) {
        fr_sql_comma(sql, i);
        FR_SQL(sql, "%I.%I", alias, plan->object->primary_key.items[i]);
    }
}

/* The last value that the load gave the column for this key, wrapped so that NULL counts. */
static void sql_last_given(fr_sql *sql, const fr_source_plan *plan, const char *column) {
    FR_SQL(sql,
           "last_value(CASE WHEN NOT f.%I AND b.%I IN (%d, %d) THEN {'v': b.%I} END IGNORE NULLS) "
           "OVER (PARTITION BY ",
           column, FR_BATCH_CHANGE, FR_CHANGE_INSERT, FR_CHANGE_UPDATE_AFTER, column);
    sql_key(sql, plan, "b");
    FR_SQL(sql, " ORDER BY b.%I)", FR_BATCH_ROW);
}

static void sql_from(fr_sql *sql, const fr_source_plan *plan, const fr_filled_rows *rows) {
    FR_SQL(sql, " FROM ");
    fr_batch_scan_sql(sql, rows->row_scan);
    FR_SQL(sql, " AS b JOIN ");
    fr_batch_scan_sql(sql, rows->flag_scan);
    FR_SQL(sql, " AS f ON f.%I = b.%I LEFT JOIN ", FR_BATCH_ROW, FR_BATCH_ROW);
    fr_table_sql_current(sql, plan->object->table);
    FR_SQL(sql, " AS stored ON true");
    FR_EACH (key, plan->object->primary_key) FR_SQL(sql, " AND stored.%I = b.%I", *key, *key);
}

void fr_filled_rows_open(const fr_load *load, fr_filled_rows *out) {
    *out = (fr_filled_rows){.sql = fr_sql_start(load->arena),
                            .row_scan = fr_batch_scan_open(&(const fr_batch *){load->rows}, 1)};
    fr_indexes columns = find_columns(load);
    if (columns.count == 0) {
        fr_source_plan_sql(&out->sql, load->plan, out->row_scan, 0);
        return;
    }
    out->flags = make_flags(load, &columns);
    out->flag_scan = fr_batch_scan_open(&(const fr_batch *){out->flags}, 1);
    FR_SQL(&out->sql, "(SELECT b.* REPLACE (");
    for (size_t i = 0; i < columns.count; i++) {
        const char *name = out->flags->schema.columns[i].name;
        fr_sql_comma(&out->sql, i);
        FR_SQL(&out->sql, "struct_extract(coalesce(");
        sql_last_given(&out->sql, load->plan, name);
        FR_SQL(&out->sql, ", {'v': stored.%I}), 'v') AS %I", name, name);
    }
    FR_SQL(&out->sql, ")");
    sql_from(&out->sql, load->plan, out);
    FR_SQL(&out->sql, " ORDER BY b.%I)", FR_BATCH_ROW);
}

void fr_filled_rows_close(fr_filled_rows *rows) {
    fr_batch_scan_close(rows->row_scan);
    fr_batch_scan_close(rows->flag_scan);
    fr_batch_free(rows->flags);
}

/* An insert, or an update that changes the key, has no earlier value under its own key. */
static const fr_sql *select_unknown(const fr_load *load, const fr_filled_rows *rows,
                                    const char *column) {
    const fr_source_plan *plan = load->plan;
    fr_sql key = fr_sql_start(load->arena);
    sql_key(&key, plan, "b");
    fr_sql *sql = FR_SQL_NEW(load->arena, "SELECT b.%I", FR_BATCH_ROW);
    sql_from(sql, plan, rows);
    FR_SQL(sql,
           " WINDOW in_order AS (ORDER BY b.%I) QUALIFY f.%I AND (b.%I = %d OR (b.%I = %d AND (",
           FR_BATCH_ROW, column, FR_BATCH_CHANGE, FR_CHANGE_INSERT, FR_BATCH_CHANGE,
           FR_CHANGE_UPDATE_AFTER);
    FR_SQL(sql,
           "(lag(b.%I) OVER in_order = %d AND lag(row(%S)) OVER in_order <> row(%S)) OR (stored.%I "
           "IS NULL AND ",
           FR_BATCH_CHANGE, FR_CHANGE_UPDATE_BEFORE, &key, &key, FR_ROW_ID);
    sql_last_given(sql, plan, column);
    FR_SQL(sql, " IS NULL))))");
    return sql;
}

/* *reasons stays NULL if every value is known. */
static fr_code find_unknown(fr_conn *conn, const fr_load *load, const char ***reasons,
                            fr_error *err) {
    fr_filled_rows rows;
    fr_filled_rows_open(load, &rows);
    fr_code rc = FR_OK;
    for (size_t i = 0; rc == FR_OK && rows.flags && i < rows.flags->schema.count; i++) {
        const char *column = rows.flags->schema.columns[i].name;
        fr_rows found = {0};
        rc = fr_conn_query(conn, select_unknown(load, &rows, column), load->arena, &found, err);
        if (rc != FR_OK || found.count == 0) continue;
        if (!*reasons) *reasons = fr_arena_alloc(load->arena, load->rows->rows, sizeof **reasons);
        const char *reason = fr_arena_printf(
            load->arena,
            "column %s is left out as unchanged, but the table has no earlier value "
            "for this key. In PostgreSQL, set REPLICA IDENTITY FULL.",
            column);
        for (size_t row = 0; row < found.count; row++)
            (*reasons)[fr_rows_int(&found, row, 0)] = reason;
    }
    fr_filled_rows_close(&rows);
    return rc;
}

fr_code fr_unchanged_turn_down_unknown(fr_conn *conn, fr_load *load, fr_error *err) {
    /* A message that goes may have held the value that a later one leaves out. */
    for (;;) {
        const char **reasons = NULL;
        FR_TRY(find_unknown(conn, load, &reasons, err));
        if (!reasons) return FR_OK;
        fr_load_turn_down(load, reasons);
    }
}
