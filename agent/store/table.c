/* Makes, loads, alters and drops physical tables. */
#include "core/crash_point.h"
#include "core/text.h"
#include "store/damage.h"
#include "store/engine.h"
#include "store/marks.h"

#include <stdlib.h>
#include <string.h>

int64_t fr_table_id(const fr_table *table) {
    return table->id;
}

const fr_table_spec *fr_table_get_spec(const fr_table *table) {
    return table->spec;
}

void fr_table_retain(fr_table *table) {
    if (table) table->holds++;
}

void fr_table_release(fr_table *table) {
    if (table) table->holds--;
}

fr_table *fr_store_table(fr_store *store, int64_t id) {
    fr_table *found = NULL;
    pthread_mutex_lock(&store->lock);
    FR_EACH (table, store->tables)
        if ((*table)->id == id && !(*table)->dropped) found = *table;
    pthread_mutex_unlock(&store->lock);
    return found;
}

fr_tables fr_store_tables(fr_store *store, fr_arena *arena) {
    fr_tables tables = {0};
    pthread_mutex_lock(&store->lock);
    FR_EACH (table, store->tables)
        if (!(*table)->dropped) FR_PUSH(arena, tables, *table);
    pthread_mutex_unlock(&store->lock);
    return tables;
}

void fr_table_set_spec(fr_table *table, const fr_table_spec *spec) {
    pthread_mutex_lock(&table->store->lock);
    fr_arena *arena = table->arena;
    fr_table_spec *copy = FR_ARENA_NEW(arena, fr_table_spec);
    *copy = (fr_table_spec){.forgets = spec->forgets,
                            .stamped = spec->stamped,
                            .stamps_given = spec->stamps_given,
                            .input = spec->input,
                            .timeline = spec->timeline,
                            .filter = fr_arena_strdup(arena, spec->filter)};
    FR_EACH (column, spec->columns)
        FR_PUSH(
            arena, copy->columns,
            (fr_field){fr_arena_strdup(arena, column->name), fr_arena_strdup(arena, column->type)});
    FR_EACH (expression, spec->expressions)
        FR_PUSH(arena, copy->expressions, fr_arena_strdup(arena, *expression));
    if (table->spec) table->columns_changed_at = fr_monotonic();
    table->spec = copy;
    pthread_mutex_unlock(&table->store->lock);
}

static fr_table *new_table(fr_store *store, int64_t id, const fr_table_spec *spec) {
    fr_table *table = FR_NEW(fr_table);
    table->store = store;
    table->id = id;
    table->arena = fr_arena_new();
    table->cursor_arena = fr_arena_new();
    table->state.progress = (fr_progress){FR_NO_TIME, FR_NO_TIME};
    table->pass_changes = -1;
    fr_table_set_spec(table, spec);
    return table;
}

static void enlist(fr_table *table) {
    fr_table_retain(fr_table_get_spec(table)->input);
    fr_table_retain(fr_table_get_spec(table)->timeline);
    pthread_mutex_lock(&table->store->lock);
    FR_PUSH(table->store->arena, table->store->tables, table);
    pthread_mutex_unlock(&table->store->lock);
}

void fr_table_free(fr_table *table) {
    fr_arena_free(table->arena);
    fr_arena_free(table->cursor_arena);
    free(table);
}

static fr_code save_spec(fr_conn *conn, int64_t id, const fr_table_spec *spec, fr_error *err) {
    json_t *columns = json_array();
    for (size_t i = 0; i < spec->columns.count; i++)
        json_array_append_new(columns, json_pack("{ss ss ss*}", "name", spec->columns.items[i].name,
                                                 "type", spec->columns.items[i].type, "expression",
                                                 spec->input ? spec->expressions.items[i] : NULL));
    bool whole = json_array_size(columns) == spec->columns.count;
    json_t *json = json_pack(
        "{so sb sb sI ss*}", "columns", columns, "forgets", spec->forgets, "stamped", spec->stamped,
        "input", (json_int_t)(spec->input ? spec->input->id : 0), "filter", spec->filter);
    if (spec->stamps_given) json_object_set_new(json, "stamps_given", json_true());
    if (spec->timeline) json_object_set_new(json, "timeline", json_integer(spec->timeline->id));
    char *text = whole ? json_dumps(json, JSON_COMPACT) : NULL;
    json_decref(json);
    if (!text)
        return fr_fail(err, FR_E_INVALID, "Save the script as UTF-8.",
                       "a table's definition is not valid UTF-8");
    const fr_sql *insert = FR_SQL_NEW(
        conn->arena, "INSERT INTO " FR_INTERNAL_SCHEMA ".tables VALUES (%D, %L)", id, text);
    free(text);
    return fr_conn_exec(conn, insert, NULL, err);
}

static fr_code delete_spec(fr_conn *conn, int64_t id, fr_error *err) {
    const fr_sql *sql =
        FR_SQL_NEW(conn->arena, "DELETE FROM " FR_INTERNAL_SCHEMA ".tables WHERE id = %D", id);
    return fr_conn_exec(conn, sql, NULL, err);
}

static void load_table(fr_store *store, int64_t id, const json_t *json, fr_arena *arena) {
#define TEXT(object, key) json_string_value(json_object_get(object, key))
    fr_table_spec spec = {
        .stamped = json_is_true(json_object_get(json, "stamped")),
        .stamps_given = json_is_true(json_object_get(json, "stamps_given")),
        .forgets = json_is_true(json_object_get(json, "forgets")),
        .input = fr_store_table(store, json_integer_value(json_object_get(json, "input"))),
        .timeline = fr_store_table(store, json_integer_value(json_object_get(json, "timeline"))),
        .filter = TEXT(json, "filter")};
    size_t index = 0;
    json_t *column = NULL;
    json_array_foreach (json_object_get(json, "columns"), index, column) {
        FR_PUSH(arena, spec.columns, (fr_field){TEXT(column, "name"), TEXT(column, "type")});
        if (spec.input) FR_PUSH(arena, spec.expressions, TEXT(column, "expression"));
    }
#undef TEXT
    fr_table *table = new_table(store, id, &spec);
    table->oldest = fr_mark_get_int(store, id, FR_MARK_OLDEST);
    store->last_id = FR_MAX(store->last_id, id);
    enlist(table);
}

fr_code fr_tables_load(fr_conn *conn, fr_arena *arena, fr_error *err) {
    fr_rows rows;
    const fr_sql *all = FR_SQL_NEW(arena, "FROM " FR_INTERNAL_SCHEMA ".tables ORDER BY id");
    FR_TRY(fr_conn_query(conn, all, arena, &rows, err));
    for (size_t i = 0; i < rows.count; i++) {
        json_t *json = json_loads(fr_rows_text(&rows, i, 1), 0, NULL);
        if (!json)
            return fr_fail(err, FR_E_IO, "Restore the data directory from a copy.",
                           "the definition of stored table %s is damaged",
                           fr_rows_text(&rows, i, 0));
        load_table(conn->store, fr_rows_int(&rows, i, 0), json, arena);
        json_decref(json);
    }
    return FR_OK;
}

/* Naming the compression saves DuckDB from trying each kind on every row group. */
static void add_column(fr_sql *sql, const char *name, const char *type) {
    static const char *const packed[] = {"TINYINT", "SMALLINT", "INTEGER",   "BIGINT",
                                         "HUGEINT", "UTINYINT", "USMALLINT", "UINTEGER",
                                         "UBIGINT", "DECIMAL",  "DATE",      "TIMESTAMP"};
    FR_SQL(sql, "%I %V", name, type);
    if (fr_type_is_nested(type)) return;
    if (strcmp(type, "VARCHAR") == 0) FR_SQL(sql, " USING COMPRESSION dict_fsst");
    for (size_t i = 0; i < FR_COUNT(packed); i++)
        if (fr_text_starts(type, packed[i])) FR_SQL(sql, " USING COMPRESSION bitpacking");
}

static const char *physical_name(fr_arena *arena, const fr_table *table, bool gone) {
    return gone ? fr_sql_str(FR_SQL_NEW(arena, FR_GONE, table->id))
                : fr_table_stored_name(arena, table);
}

/* None for a derived table; else the live rows, and the side table unless it forgets. */
static int physical_count(const fr_table_spec *spec) {
    if (spec->input) return 0;
    return spec->forgets ? 1 : 2;
}

static fr_code create_physical(fr_conn *conn, fr_table *table, fr_error *err) {
    const fr_table_spec *spec = table->spec;
    for (int gone = 0; gone < physical_count(spec); gone++) {
        fr_sql *sql =
            FR_SQL_NEW(conn->arena, "CREATE TABLE %V (", physical_name(conn->arena, table, gone));
        FR_EACH (column, spec->columns) {
            add_column(sql, column->name, column->type);
            FR_SQL(sql, ", ");
        }
        if (spec->stamped) {
            add_column(sql, FR_ROW_WATERMARK, "BIGINT");
            FR_SQL(sql, ", ");
        }
        add_column(sql, FR_ROW_ID, "BIGINT");
        FR_SQL(sql, ", ");
        add_column(sql, FR_ROW_VERSION, "BIGINT");
        if (gone) FR_SQL(sql, ", " FR_ROW_REMOVED " BIGINT, " FR_ROW_EXPIRED " BOOLEAN");
        FR_SQL(sql, ")");
        FR_TRY(fr_conn_exec(conn, sql, NULL, err));
    }
    /* A test is over too soon for many tables to start that by themselves. */
    table->buries = conn->store->keys_always_spread && !spec->input && table->id % 3 != 0;
    return table->buries ? fr_burial_start(conn, table->id, err) : FR_OK;
}

fr_code fr_table_create_as(fr_conn *conn, int64_t id, const fr_table_spec *spec, fr_table **out,
                           fr_error *err) {
    fr_table *table = new_table(conn->store, id, spec);
    /* Waiting marks belong to the statement that is making this table, and it may yet fail. */
    fr_waiting_marks *waiting = fr_marks_set_aside(conn);
    fr_code rc = fr_conn_begin_write(conn, &table, 1, "CREATE", err);
    if (rc == FR_OK) rc = create_physical(conn, table, err);
    if (rc == FR_OK) rc = save_spec(conn, id, spec, err);
    if (rc == FR_OK) fr_conn_write_of(conn, table)->changed = true;
    rc = fr_conn_finish(conn, rc, err);
    fr_marks_take_back(conn, waiting);
    *out = rc == FR_OK ? table : NULL;
    if (rc != FR_OK) {
        fr_table_free(table);
        err->sql_pos = -1;
        return rc;
    }
    if (conn->store->directory) FR_CRASH_POINT("table.made");
    fr_table_retain(table);
    enlist(table);
    return FR_OK;
}

fr_code fr_table_create(fr_conn *conn, const fr_table_spec *spec, fr_table **out, fr_error *err) {
    return fr_table_create_as(conn, fr_store_new_id(conn->store), spec, out, err);
}

static fr_code alter_physical(fr_conn *conn, const char *table, const fr_column_change *change,
                              fr_error *err) {
    fr_sql *sql = FR_SQL_NEW(conn->arena, "ALTER TABLE %V ", table);
    switch (change->kind) {
    case FR_COLUMN_ADD: FR_SQL(sql, "ADD COLUMN %I %V", change->name, change->type); break;
    case FR_COLUMN_STAMP: FR_SQL(sql, "ADD COLUMN " FR_ROW_WATERMARK " BIGINT"); break;
    case FR_COLUMN_DROP: FR_SQL(sql, "DROP COLUMN %I", change->name); break;
    case FR_COLUMN_RENAME:
        FR_SQL(sql, "RENAME COLUMN %I TO %I", change->name, change->new_name);
        break;
    }
    FR_TRY(fr_conn_exec(conn, sql, NULL, err));
    if (change->kind != FR_COLUMN_ADD || !change->fill) return FR_OK;
    /* This rewrites the column, where an UPDATE would spoil pruning and checkpoints. */
    sql = FR_SQL_NEW(conn->arena, "ALTER TABLE %V ALTER COLUMN %I TYPE %V USING (%V)", table,
                     change->name, change->type, change->fill);
    return fr_conn_exec(conn, sql, NULL, err);
}

static fr_fields changed_columns(fr_arena *arena, const fr_fields *old,
                                 const fr_column_change *change) {
    fr_fields columns = {0};
    FR_EACH (column, *old) {
        if (!fr_name_equal(column->name, change->name))
            FR_PUSH(arena, columns, *column);
        else if (change->kind == FR_COLUMN_RENAME)
            FR_PUSH(arena, columns, (fr_field){change->new_name, column->type});
    }
    if (change->kind == FR_COLUMN_ADD)
        FR_PUSH(arena, columns, (fr_field){change->name, change->type});
    return columns;
}

fr_code fr_table_alter(fr_conn *conn, const fr_catalog_change *change, fr_arena *arena,
                       fr_table_spec *altered, fr_error *err) {
    int64_t id = change->altered->id;
    *altered = *fr_table_get_spec(change->altered);
    FR_EACH (column, change->column_changes) {
        altered->stamped |= column->kind == FR_COLUMN_STAMP;
        for (int gone = 0; gone < physical_count(altered); gone++)
            FR_TRY(alter_physical(conn, physical_name(arena, change->altered, gone), column, err));
        altered->columns = changed_columns(arena, &altered->columns, column);
    }
    if (altered->timeline) {
        fr_catalog_change same = *change;
        same.altered = altered->timeline;
        FR_TRY(fr_table_alter(conn, &same, arena, &(fr_table_spec){0}, err));
    }
    if (change->altered->buries) FR_TRY(fr_burial_define_view(conn, id, err));
    FR_TRY(delete_spec(conn, id, err));
    return save_spec(conn, id, altered, err);
}

static fr_code drop_physical(fr_conn *conn, const fr_table *table, fr_error *err) {
    if (table->buries) FR_TRY(fr_burial_drop_list(conn, table->id, err));
    for (int gone = 0; gone < physical_count(table->spec); gone++) {
        const char *name = physical_name(conn->arena, table, gone);
        FR_TRY(fr_conn_exec(conn, FR_SQL_NEW(conn->arena, "DROP TABLE %V", name), NULL, err));
    }
    const fr_sql *forget =
        FR_SQL_NEW(conn->arena,
                   "DELETE FROM " FR_INTERNAL_SCHEMA ".commits WHERE table_id = %D;"
                   "DELETE FROM " FR_INTERNAL_SCHEMA ".marks WHERE owner = %D",
                   table->id, table->id);
    FR_TRY(fr_conn_exec(conn, forget, NULL, err));
    fr_mark_put_int(conn, FR_OWNER_STORE, FR_MARK_LAST_ID, conn->store->last_id);
    return delete_spec(conn, table->id, err);
}

fr_code fr_table_drop(fr_conn *conn, fr_table *table, fr_error *err) {
    FR_TRY(fr_conn_begin_write(conn, &table, 1, "DROP", err));
    fr_witness_keep_sequence(conn);
    FR_TRY(fr_conn_finish(conn, drop_physical(conn, table, err), err));
    fr_table_release(fr_table_get_spec(table)->input);
    fr_table_release(fr_table_get_spec(table)->timeline);
    pthread_mutex_lock(&conn->store->lock);
    table->dropped = true;
    fr_table_store_cursors(table, &(fr_cursors){0});
    fr_marks_forget_owner(conn->store, table->id);
    pthread_mutex_unlock(&conn->store->lock);
    conn->store->checkpoint_wanted = true;
    return FR_OK;
}
