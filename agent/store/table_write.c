/* The two writes that every change to a table comes down to: add rows, and remove rows. */
#include "core/text.h"
#include "store/engine.h"
#include "store/expiry.h"
#include "store/held.h"

#include <assert.h>

static void new_row_ids(duckdb_function_info info, duckdb_data_chunk input, duckdb_vector output) {
    fr_store *store = duckdb_scalar_function_get_extra_info(info);
    int64_t count = (int64_t)duckdb_data_chunk_get_size(input);
    if (count == 0) return;
    const int64_t *table_id = duckdb_vector_get_data(duckdb_data_chunk_get_vector(input, 0));
    fr_table *table = fr_store_table(store, *table_id);
    if (!table) {
        duckdb_scalar_function_set_error(info, "the table was dropped");
        return;
    }
    int64_t last = atomic_fetch_add(&table->last_row_id, count);
    int64_t *ids = duckdb_vector_get_data(output);
    for (int64_t i = 0; i < count; i++) ids[i] = last + 1 + i;
}

/* A function of ours, since row_number() would run an INSERT on one thread, and nextval() takes a
 * lock for each row. */
fr_code fr_row_ids_register(fr_conn *conn, fr_error *err) {
    duckdb_scalar_function function = duckdb_create_scalar_function();
    duckdb_logical_type bigint = duckdb_create_logical_type(DUCKDB_TYPE_BIGINT);
    duckdb_scalar_function_set_name(function, FR_NEW_ROW_ID);
    duckdb_scalar_function_add_parameter(function, bigint);
    duckdb_scalar_function_set_return_type(function, bigint);
    duckdb_scalar_function_set_volatile(function);
    duckdb_scalar_function_set_extra_info(function, conn->store, NULL);
    duckdb_scalar_function_set_function(function, new_row_ids);
    duckdb_state state = duckdb_register_scalar_function(conn->handle, function);
    duckdb_destroy_logical_type(&bigint);
    duckdb_destroy_scalar_function(&function);
    if (state == DuckDBSuccess) return FR_OK;
    return fr_fail(err, FR_E_INTERNAL, NULL, "cannot register " FR_NEW_ROW_ID);
}

static fr_write *claimed(const fr_conn *conn, const fr_table *table) {
    fr_write *write = fr_conn_write_of(conn, table);
    assert(write && "a table is written only by a transaction that has its turn");
    return write;
}

static void record(fr_write *write, int64_t added, int64_t removed) {
    if (added == 0 && removed == 0) return;
    write->changed = true;
    write->state.point.version = write->version;
    write->rows_added += added;
    write->state.point.added += added;
    write->state.point.removed += removed;
    write->table->store->unsettled_rows += added + removed;
}

static fr_code check_disk(fr_store *store, fr_error *err) {
    pthread_mutex_lock(&store->lock);
    bool low = store->health.disk_low;
    int64_t free_bytes = store->health.disk_free_bytes;
    pthread_mutex_unlock(&store->lock);
    if (!low) return FR_OK;
    return fr_fail(err, FR_E_BUSY, "Free some space; writing then resumes by itself.",
                   "the disk under %s is nearly full (%lld MB free)", store->directory,
                   (long long)(free_bytes >> 20));
}

static bool must_write_timeline(const fr_write *write) {
    return write->table->spec->timeline && !write->upserting;
}

typedef enum { ANY_ORDER, IN_ORDER, STAMPED } manner;

static fr_code add(fr_conn *conn, fr_table *table, const fr_sql *select, manner given,
                   int64_t *count, fr_error *err) {
    bool in_order = given != ANY_ORDER;
    fr_write *write = claimed(conn, table);
    int64_t last_id = write->state.point.added;
    table->last_row_id = last_id;
    const fr_sql *id = in_order ? FR_SQL_NEW(conn->arena, "%D + row_number() OVER ()", last_id)
                                : FR_SQL_NEW(conn->arena, FR_NEW_ROW_ID "(%D)", table->id);
    FR_TRY(check_disk(conn->store, err));
    fr_sql *sql =
        FR_SQL_NEW(conn->arena, "INSERT INTO %V (", fr_table_stored_name(conn->arena, table));
    fr_table_sql_columns(sql, table->spec);
    FR_SQL(sql, FR_ROW_ID ", " FR_ROW_VERSION ") SELECT *, ");
    if (table->spec->stamped && given != STAMPED)
        FR_SQL(sql, "nullif(%D, %D), ", write->state.progress.watermark, FR_NO_TIME);
    FR_SQL(sql, "%S, %D::BIGINT FROM (", id, write->version);
    size_t start = sql->size;
    FR_SQL(sql, "%S\n)", select);
    int64_t added = 0;
    conn->adding = !fr_conn_is_holding(conn);
    fr_code rc = fr_conn_exec(conn, sql, &added, err);
    conn->adding = false;
    if (rc != FR_OK) return fr_error_within(err, start, select);
    if (!in_order && table->last_row_id != last_id + added)
        return fr_fail(err, FR_E_INTERNAL, "Nothing was changed. Please report this.",
                       "%lld rows were added, but took %lld ids", (long long)added,
                       (long long)(table->last_row_id - last_id));
    record(write, added, 0);
    if (count) *count = added;
    if (!must_write_timeline(write)) return FR_OK;
    const fr_sql *rows =
        FR_SQL_NEW(conn->arena, "(FROM " FR_LIVE " WHERE " FR_ROW_ID " > %D)", table->id, last_id);
    return fr_timeline_add(conn, table, rows, "false", err);
}

fr_code fr_table_add(fr_conn *conn, fr_table *table, const fr_sql *select, int64_t *count,
                     fr_error *err) {
    return add(conn, table, select, ANY_ORDER, count, err);
}

fr_code fr_table_add_in_order(fr_conn *conn, fr_table *table, const fr_sql *select, int64_t *count,
                              fr_error *err) {
    return add(conn, table, select, IN_ORDER, count, err);
}

fr_code fr_table_add_stamped(fr_conn *conn, fr_table *table, const fr_sql *select, int64_t *count,
                             fr_error *err) {
    return add(conn, table, select, STAMPED, count, err);
}

fr_code fr_table_add_held(fr_conn *conn, fr_table *table, const fr_sql *rows, const fr_sql **stored,
                          fr_error *err) {
    fr_write *write = claimed(conn, table);
    *stored = NULL;
    if (table->spec->stamped || must_write_timeline(write)) return FR_OK;
    *stored =
        fr_held_with_numbers(fr_held_with_numbers(rows, FR_ROW_ID, write->state.point.added + 1, 1),
                             FR_ROW_VERSION, write->version, 0);
    if (fr_held_count(*stored) <= 0) return FR_OK;
    FR_TRY(check_disk(conn->store, err));
    const fr_sql *insert = FR_SQL_NEW(conn->arena, "INSERT INTO %V BY NAME FROM %S",
                                      fr_table_stored_name(conn->arena, table), *stored);
    FR_TRY(fr_conn_exec(conn, insert, NULL, err));
    record(write, fr_held_count(rows), 0);
    return FR_OK;
}

static fr_code run_where(fr_conn *conn, fr_sql *sql, const fr_table *table, const fr_sql *condition,
                         int64_t *count, fr_error *err) {
    FR_SQL(sql, " FROM " FR_LIVE " AS " FR_TARGET " WHERE ", table->id);
    size_t start = sql->size;
    FR_SQL(sql, "%S", condition);
    if (fr_conn_exec(conn, sql, count, err) == FR_OK) return FR_OK;
    return fr_error_within(err, start, condition);
}

static fr_code delete_where(fr_conn *conn, fr_write *write, const fr_sql *condition,
                            int64_t *deleted, fr_error *err) {
    fr_table *table = write->table;
    table->last_removal = write->version;
    if (table->buries) {
        fr_sql *select = FR_SQL_NEW(conn->arena,
                                    "SELECT " FR_ROW_ID ", " FR_ROW_VERSION " FROM " FR_LIVE
                                    " AS " FR_TARGET " WHERE %S",
                                    table->id, condition);
        return fr_burial_add(conn, write, select, deleted, err);
    }
    return run_where(conn, FR_SQL_NEW(conn->arena, "DELETE"), table, condition, deleted, err);
}

static fr_code check_deleted(int64_t moved, int64_t deleted, fr_error *err) {
    if (deleted == moved) return FR_OK;
    return fr_fail(err, FR_E_INTERNAL, "Nothing was changed. Please report this.",
                   "%lld rows were to be removed, but %lld have their ids", (long long)moved,
                   (long long)deleted);
}

static fr_code move_to_side(fr_conn *conn, fr_write *write, const fr_sql *condition, fr_cause cause,
                            int64_t *moved, fr_error *err) {
    fr_table *table = write->table;
    fr_sql columns = fr_sql_start(conn->arena);
    fr_table_sql_columns(&columns, table->spec);
    FR_SQL(&columns, FR_ROW_ID ", " FR_ROW_VERSION);
    fr_sql *copy = FR_SQL_NEW(
        conn->arena,
        "INSERT INTO " FR_GONE " (%S, " FR_ROW_REMOVED ", " FR_ROW_EXPIRED ") SELECT %S, %D, %d",
        table->id, &columns, &columns, write->version, cause == FR_CAUSE_EXPIRY);
    FR_TRY(run_where(conn, copy, table, condition, moved, err));
    if (*moved == 0) return FR_OK;
    const fr_sql *copied = FR_SQL_NEW(conn->arena,
                                      FR_ROW_ID " IN (SELECT " FR_ROW_ID " FROM " FR_GONE
                                                " WHERE " FR_ROW_REMOVED " = %D)",
                                      table->id, write->version);
    int64_t deleted = 0;
    FR_TRY(delete_where(conn, write, copied, &deleted, err));
    return check_deleted(*moved, deleted, err);
}

/* The held `rows` as the side table has them; NULL if there is no room. */
static const fr_sql *as_gone(const fr_conn *conn, const fr_write *write, const fr_sql *rows) {
    fr_strings columns = fr_table_stored_columns(write->table, conn->arena);
    return fr_held_with_flag(
        fr_held_with_numbers(fr_held_pick(rows, &columns, NULL), FR_ROW_REMOVED, write->version, 0),
        FR_ROW_EXPIRED, fr_text_equal(conn->operation, FR_OPERATION_EXPIRE));
}

fr_code fr_table_remove_known(fr_conn *conn, fr_table *table, const fr_sql *condition,
                              const fr_sql *rows, fr_error *err) {
    fr_write *write = claimed(conn, table);
    const fr_sql *gone = must_write_timeline(write) ? NULL : as_gone(conn, write, rows);
    if (!gone) return fr_table_remove(conn, table, condition, FR_CAUSE_CHANGE, NULL, err);
    if (!table->spec->forgets)
        FR_TRY(fr_conn_exec(
            conn,
            FR_SQL_NEW(conn->arena, "INSERT INTO " FR_GONE " BY NAME FROM %S", table->id, gone),
            NULL, err));
    int64_t deleted = 0;
    table->last_removal = write->version;
    if (table->buries) {
        FR_TRY(fr_burial_add(
            conn, write,
            FR_SQL_NEW(conn->arena, "SELECT " FR_ROW_ID ", " FR_ROW_VERSION " FROM %S", gone),
            &deleted, err));
    } else {
        fr_scan_meter meter = fr_scan_meter_start(conn);
        FR_TRY(delete_where(conn, write, condition, &deleted, err));
        fr_burial_note_delete(conn, table, meter, deleted);
    }
    record(write, 0, deleted);
    return check_deleted(fr_held_count(gone), deleted, err);
}

/* A condition may run only once, so it gives way to the ids that it has picked. */
static fr_code end_in_timeline(fr_conn *conn, const fr_table *table, const fr_sql **condition,
                               fr_error *err) {
    fr_sql *select = FR_SQL_NEW(conn->arena, "FROM " FR_LIVE " AS " FR_TARGET " WHERE ", table->id);
    size_t start = select->size;
    FR_SQL(select, "%S", *condition);
    const fr_sql *rows = NULL;
    if (fr_conn_stage(conn, select, &rows, NULL, err) != FR_OK)
        return fr_error_within(err, start, *condition);
    *condition = FR_SQL_NEW(conn->arena, FR_ROW_ID " IN (SELECT " FR_ROW_ID " FROM %S)", rows);
    return fr_timeline_add(conn, table, rows, "true", err);
}

fr_code fr_table_remove(fr_conn *conn, fr_table *table, const fr_sql *condition, fr_cause cause,
                        int64_t *count, fr_error *err) {
    fr_write *write = claimed(conn, table);
    int64_t removed = 0;
    if (fr_text_equal(conn->operation, FR_OPERATION_EXPIRE)) cause = FR_CAUSE_EXPIRY;
    if (must_write_timeline(write)) FR_TRY(end_in_timeline(conn, table, &condition, err));
    if (table->spec->forgets)
        FR_TRY(delete_where(conn, write, condition, &removed, err));
    else
        FR_TRY(move_to_side(conn, write, condition, cause, &removed, err));
    record(write, 0, removed);
    if (count) *count = removed;
    return FR_OK;
}

void fr_table_advance(fr_conn *conn, fr_table *table, int64_t input_version, int64_t added,
                      int64_t removed) {
    fr_write *write = claimed(conn, table);
    fr_point *point = &write->state.point;
    assert(table->spec->input && input_version >= point->version);
    write->changed = write->changed || input_version > point->version;
    *point = (fr_point){input_version, point->added + added, point->removed + removed};
}
