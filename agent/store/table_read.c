/* The SQL that reads a table at a version, or between two. */
#include "store/engine.h"

#include <string.h>

/* Which rows to take from the live table and from the side table; NULL takes none. */
typedef struct slice {
    const fr_sql *live, *gone;
    const fr_table_query *query; /* or NULL for all the columns of those rows */
    const fr_sql *source;        /* of the live rows, in place of FR_LIVE; or NULL */
    bool guarded; /* a derived table's SQL may meet rows that it has not yet evaluated */
} slice;

void fr_table_sql_columns(fr_sql *sql, const fr_table_spec *spec) {
    FR_EACH (column, spec->columns) FR_SQL(sql, "%I, ", column->name);
    if (spec->stamped) FR_SQL(sql, FR_ROW_WATERMARK ", ");
}

void fr_table_sql_values(fr_sql *sql, const fr_table *table, const fr_sql *rows) {
    FR_SQL(sql, "SELECT * EXCLUDE (" FR_ROW_ID ", " FR_ROW_VERSION "%V) FROM %S",
           table->spec->stamped ? ", " FR_ROW_WATERMARK : "", rows);
}

fr_strings fr_table_column_names(const fr_table *table, fr_arena *arena) {
    fr_strings names = {0};
    FR_EACH (column, fr_table_get_spec(table)->columns) FR_PUSH(arena, names, column->name);
    return names;
}

fr_strings fr_table_stored_columns(const fr_table *table, fr_arena *arena) {
    fr_strings names = fr_table_column_names(table, arena);
    if (table->spec->stamped) FR_PUSH(arena, names, FR_ROW_WATERMARK);
    FR_PUSH(arena, names, FR_ROW_ID);
    FR_PUSH(arena, names, FR_ROW_VERSION);
    return names;
}

static void add_stored(fr_sql *sql, const fr_table *table, const slice *rows) {
    const fr_table_spec *spec = table->spec;
    bool gone = rows->gone && !spec->forgets;
    fr_sql *select = FR_SQL_NEW(sql->arena, "SELECT ");
    const fr_sql *also = FR_SQL_NEW(sql->arena, "");
    if (rows->query && rows->query->where)
        also = FR_SQL_NEW(sql->arena, " AND %S", rows->query->where);
    if (rows->query) {
        FR_SQL(select, "%S FROM ", rows->query->list);
    } else {
        fr_table_sql_columns(select, spec);
        FR_SQL(select, FR_ROW_ID ", " FR_ROW_VERSION " FROM ");
    }
    FR_SQL(sql, "(");
    if (rows->live || !gone)
        FR_SQL(sql, "%S%S WHERE %V%S", select,
               rows->source ? rows->source : FR_SQL_NEW(sql->arena, FR_LIVE, table->id),
               rows->live ? fr_sql_str(rows->live) : "false", also);
    if (rows->live && gone) FR_SQL(sql, " UNION ALL ");
    if (gone) FR_SQL(sql, "%S" FR_GONE " WHERE %S%S", select, table->id, rows->gone, also);
    FR_SQL(sql, ")");
}

static bool is_bare_name(const char *expression) {
    const char *close = expression[0] == '"' ? strchr(expression + 1, '"') : NULL;
    return close && close[1] == '\0';
}

static void add_slice(fr_sql *sql, const fr_table *table, const slice *rows) {
    const fr_table_spec *spec = table->spec;
    if (!spec->input) {
        add_stored(sql, table, rows);
        return;
    }
    const char *guard = rows->guarded ? "TRY" : "";
    FR_SQL(sql, "(SELECT ");
    for (size_t i = 0; i < spec->columns.count; i++) {
        const char *expression = spec->expressions.items[i];
        FR_SQL(sql, "%V(%V) AS %I, ", is_bare_name(expression) ? "" : guard, expression,
               spec->columns.items[i].name);
    }
    if (spec->stamped) FR_SQL(sql, FR_ROW_WATERMARK ", ");
    FR_SQL(sql, FR_ROW_ID ", " FR_ROW_VERSION " FROM ");
    add_slice(sql, spec->input, rows);
    if (spec->filter) FR_SQL(sql, " WHERE %V(%V)", guard, spec->filter);
    FR_SQL(sql, ")");
}

void fr_table_sql_where(fr_sql *sql, const fr_table *table, const fr_sql *live,
                        const fr_sql *gone) {
    add_slice(sql, table, &(slice){live, gone});
}

const fr_table *fr_table_stored_under(const fr_table *table) {
    while (table->spec->input) table = table->spec->input;
    return table;
}

bool fr_table_has_rows_since(const fr_table *table, int64_t version) {
    table = fr_table_stored_under(table);
    return version >= fr_table_oldest_version(table) || table->last_removal <= version;
}

static bool may_have_removed_after(const fr_conn *conn, const fr_table *table, int64_t version) {
    return !conn || conn->txn == FR_TXN_NONE ||
           fr_table_stored_under(table)->last_removal > version;
}

/* The view of a table that buries rows would go through all of those, for a few new ones. */
static const fr_sql *source_of_added(fr_arena *arena, const fr_conn *conn, const fr_table *table,
                                     int64_t from) {
    if (!conn || conn->txn == FR_TXN_NONE || !table->buries) return NULL;
    if (table->last_removal <= from) return FR_SQL_NEW(arena, FR_STORED, table->id);
    return FR_SQL_NEW(arena,
                      FR_STORED " ANTI JOIN (FROM " FR_BURIED " WHERE " FR_BURIED_VERSION
                                " > %D) ON " FR_ROW_ID " = " FR_BURIED_ID,
                      table->id, table->id, from);
}

static slice slice_of(fr_arena *arena, const fr_conn *conn, const fr_table *table, fr_row_fate fate,
                      int64_t from, int64_t to) {
    const fr_sql *born =
        fate == FR_ROWS_ADDED
            ? FR_SQL_NEW(arena, FR_ROW_VERSION " > %D AND " FR_ROW_VERSION " <= %D", from, to)
            : FR_SQL_NEW(arena, FR_ROW_VERSION " <= %D", from);
    int64_t there_at = fate == FR_ROWS_REMOVED ? from : to;
    slice rows = {.live = fate == FR_ROWS_REMOVED ? NULL : born};
    if (fate == FR_ROWS_ADDED)
        rows.source = source_of_added(arena, conn, fr_table_stored_under(table), from);
    if (!may_have_removed_after(conn, table, there_at)) return rows;
    fr_sql *gone = FR_SQL_NEW(arena, "%S AND " FR_ROW_REMOVED " > %D", born, there_at);
    if (fate == FR_ROWS_REMOVED) FR_SQL(gone, " AND " FR_ROW_REMOVED " <= %D", to);
    rows.gone = gone;
    return rows;
}

void fr_table_sql_query(fr_sql *sql, const fr_conn *conn, const fr_table *table,
                        const fr_table_query *query) {
    slice rows = slice_of(sql->arena, conn, table, query->fate, query->from, query->to);
    if (!table->spec->input) {
        rows.query = query;
        add_stored(sql, table, &rows);
        return;
    }
    FR_SQL(sql, "(SELECT %S FROM ", query->list);
    add_slice(sql, table, &rows);
    if (query->where) FR_SQL(sql, " WHERE %S", query->where);
    FR_SQL(sql, ")");
}

static void add_between(fr_sql *sql, const fr_conn *conn, const fr_table *table, fr_row_fate fate,
                        int64_t from, int64_t to) {
    slice rows = slice_of(sql->arena, conn, table, fate, from, to);
    add_slice(sql, table, &rows);
}

void fr_table_sql_kept(fr_sql *sql, const fr_conn *conn, const fr_table *table, int64_t from,
                       int64_t to) {
    add_between(sql, conn, table, FR_ROWS_KEPT, from, to);
}

void fr_table_sql_at(fr_sql *sql, const fr_conn *conn, const fr_table *table, int64_t version) {
    add_between(sql, conn, table, FR_ROWS_KEPT, version, version);
}

void fr_table_sql_added(fr_sql *sql, const fr_conn *conn, const fr_table *table, int64_t from,
                        int64_t to) {
    add_between(sql, conn, table, FR_ROWS_ADDED, from, to);
}

void fr_table_sql_removed(fr_sql *sql, const fr_conn *conn, const fr_table *table, int64_t from,
                          int64_t to) {
    add_between(sql, conn, table, FR_ROWS_REMOVED, from, to);
}

void fr_table_sql_current(fr_sql *sql, const fr_table *table) {
    slice rows = {.live = FR_SQL_NEW(sql->arena, "true")};
    if (table->spec->input) {
        /* Read from the commits table, so that it belongs to the reader's own snapshot. */
        const fr_sql *reached = FR_SQL_NEW(sql->arena,
                                           "(SELECT max(version) FROM " FR_INTERNAL_SCHEMA
                                           ".commits WHERE table_id = %D)",
                                           table->id);
        rows.live = FR_SQL_NEW(sql->arena, FR_ROW_VERSION " <= %S", reached);
        rows.gone = FR_SQL_NEW(sql->arena, "%S AND " FR_ROW_REMOVED " > %S", rows.live, reached);
        rows.guarded = true;
    }
    add_slice(sql, table, &rows);
}
