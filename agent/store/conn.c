/* Opens connections, and runs statements on them. */
#include "core/log.h"
#include "store/engine.h"
#include "store/held/columns.h"

#include <stdlib.h>
#include <string.h>

/* Microseconds; a sleep takes about as long at the least. */
enum { SHORTEST_REST = 100 };

fr_code fr_conn_open(fr_store *store, fr_conn **out, fr_error *err) {
    duckdb_connection handle = NULL;
    *out = NULL;
    if (duckdb_connect(store->database, &handle) != DuckDBSuccess)
        return fr_fail(err, FR_E_FATAL, "Restart freshet.", "cannot connect to the store");
    fr_conn *conn = FR_NEW(fr_conn);
    *conn = (fr_conn){.store = store,
                      .handle = handle,
                      .engine_id = fr_engine_connection_id(handle),
                      .schema = fr_strdup(FR_DEFAULT_SCHEMA),
                      .time_zone = fr_strdup("UTC"),
                      .arena = fr_arena_new(),
                      .mark_arena = fr_arena_new()};
    pthread_mutex_lock(&store->lock);
    conn->next = store->conns;
    store->conns = conn;
    pthread_mutex_unlock(&store->lock);
    *out = conn;
    return FR_OK;
}

void fr_conn_close(fr_conn *conn) {
    if (!conn) return;
    fr_conn_finish(conn, FR_E_CANCELLED, &(fr_error){0});
    fr_conn_unpin_all(conn);
    pthread_mutex_lock(&conn->store->lock);
    fr_conn **link = &conn->store->conns;
    while (*link != conn) link = &(*link)->next;
    *link = conn->next;
    pthread_mutex_unlock(&conn->store->lock);
    duckdb_disconnect(&conn->handle);
    fr_arena_free(conn->arena);
    fr_arena_free(conn->mark_arena);
    free(conn->schema);
    free(conn->time_zone);
    free(conn);
}

fr_store *fr_conn_store(const fr_conn *conn) {
    return conn->store;
}

static fr_code change_setting(fr_conn *conn, char **current, const char *value, const fr_sql *set,
                              fr_error *err) {
    if (strcmp(*current, value) == 0) return FR_OK;
    fr_code rc = fr_conn_exec(conn, set, NULL, err);
    if (rc != FR_OK) {
        err->sql_pos = -1;
        return rc;
    }
    free(*current);
    *current = fr_strdup(value);
    return FR_OK;
}

fr_code fr_conn_use(fr_conn *conn, const char *schema, const char *time_zone, fr_error *err) {
    schema = schema ? schema : FR_DEFAULT_SCHEMA;
    time_zone = time_zone ? time_zone : "UTC";
    fr_arena *arena = fr_arena_new();
    const fr_sql *use =
        FR_SQL_NEW(arena, "SET search_path = %L", fr_sql_str(FR_SQL_NEW(arena, "%I", schema)));
    const fr_sql *zone = FR_SQL_NEW(arena, "SET SESSION TimeZone = %L", time_zone);
    fr_code rc = change_setting(conn, &conn->schema, schema, use, err);
    if (rc == FR_OK) rc = change_setting(conn, &conn->time_zone, time_zone, zone, err);
    fr_arena_free(arena);
    return rc;
}

void fr_conn_set_deadline(fr_conn *conn, fr_micros limit) {
    pthread_mutex_lock(&conn->store->lock);
    conn->limit = limit;
    conn->deadline = limit ? fr_monotonic() + limit : 0;
    conn->cancelled = false;
    pthread_mutex_unlock(&conn->store->lock);
}

void fr_conn_cancel(fr_conn *conn) {
    pthread_mutex_lock(&conn->store->lock);
    conn->cancelled = true;
    if (conn->running) duckdb_interrupt(conn->handle);
    pthread_cond_broadcast(&conn->store->turn_over);
    pthread_mutex_unlock(&conn->store->lock);
}

fr_code fr_conn_check_cancelled(const fr_conn *conn, fr_error *err) {
    if (conn->cancelled) return fr_fail(err, FR_E_CANCELLED, NULL, "the statement was cancelled");
    if (!conn->deadline || fr_monotonic() < conn->deadline) return FR_OK;
    return fr_fail(err, FR_E_CANCELLED,
                   "Narrow the query, or keep its result in a dynamic table and read that.",
                   "the statement ran past its deadline of %s",
                   fr_format_duration(conn->limit).text);
}

/* DuckDB forgets an interrupt that comes just before a statement starts, so it is repeated. */
void fr_store_interrupt_overdue(fr_store *store) {
    fr_error ignored;
    pthread_mutex_lock(&store->lock);
    for (fr_conn *conn = store->conns; conn; conn = conn->next)
        if (conn->running && fr_conn_check_cancelled(conn, &ignored) != FR_OK)
            duckdb_interrupt(conn->handle);
    pthread_mutex_unlock(&store->lock);
}

fr_code fr_error_within(fr_error *err, size_t start, const fr_sql *part) {
    bool inside = err->sql_pos >= 0 && (size_t)err->sql_pos >= start;
    err->sql_pos = inside ? (int32_t)FR_MIN((size_t)err->sql_pos - start, part->size) : -1;
    return err->code;
}

static fr_code query(fr_conn *conn, const char *text, duckdb_result *result, fr_error *err) {
    if (duckdb_query(conn->handle, text, result) == DuckDBSuccess) return FR_OK;
    return fr_conn_engine_error(conn, duckdb_result_error(result), err);
}

/* Left to itself, DuckDB's calling thread spins while another runs the statement's only task. That
 * took a quarter of a load's CPU time, and a core from whatever ran beside it. */
static void work_or_rest(duckdb_pending_result pending) {
    fr_micros idle_since = 0;
    for (duckdb_pending_state state;
         (state = duckdb_pending_execute_task(pending)) != DUCKDB_PENDING_ERROR &&
         state != DUCKDB_PENDING_RESULT_READY;) {
        if (state == DUCKDB_PENDING_RESULT_NOT_READY) {
            idle_since = 0;
            continue;
        }
        fr_micros now = fr_monotonic();
        if (!idle_since) idle_since = now;
        if (now - idle_since > SHORTEST_REST)
            fr_sleep(FR_MIN((now - idle_since) / 8, FR_MILLISECOND));
    }
}

/* Preparing costs a little more than a plain query, so it is kept for what may be large. */
static fr_code query_calmly(fr_conn *conn, const char *text, duckdb_result *result, fr_error *err) {
    duckdb_prepared_statement statement = NULL;
    duckdb_pending_result pending = NULL;
    const char *problem = NULL;
    if (duckdb_prepare(conn->handle, text, &statement) != DuckDBSuccess) {
        problem = duckdb_prepare_error(statement);
    } else {
        if (duckdb_pending_prepared(statement, &pending) == DuckDBSuccess) work_or_rest(pending);
        problem = duckdb_pending_error(pending);
    }
    fr_code rc = FR_OK;
    if (problem && *problem)
        rc = fr_conn_engine_error(conn, problem, err);
    else if (duckdb_execute_pending(pending, result) != DuckDBSuccess)
        rc = fr_conn_engine_error(conn, duckdb_result_error(result), err);
    duckdb_destroy_pending(&pending);
    duckdb_destroy_prepare(&statement);
    return rc;
}

fr_code fr_conn_control(fr_conn *conn, const char *statement, fr_error *err) {
    duckdb_result result;
    fr_code rc = query(conn, statement, &result, err);
    duckdb_destroy_result(&result);
    return rc;
}

fr_code fr_conn_control_calmly(fr_conn *conn, const char *statement, fr_error *err) {
    duckdb_result result = {0};
    fr_code rc = query_calmly(conn, statement, &result, err);
    duckdb_destroy_result(&result);
    return rc;
}

fr_code fr_conn_start_statement(fr_conn *conn, fr_error *err) {
    fr_holding_offer(conn->holding);
    pthread_mutex_lock(&conn->store->lock);
    fr_code rc = fr_conn_check_cancelled(conn, err);
    conn->running = rc == FR_OK;
    pthread_mutex_unlock(&conn->store->lock);
    return rc;
}

void fr_conn_end_statement(fr_conn *conn) {
    pthread_mutex_lock(&conn->store->lock);
    conn->running = false;
    pthread_mutex_unlock(&conn->store->lock);
}

fr_code fr_conn_run(fr_conn *conn, const fr_sql *sql, duckdb_result *result, fr_error *err) {
    *result = (duckdb_result){0};
    bool alone = conn->txn == FR_TXN_NONE;
    if (alone) fr_gate_enter(&conn->store->gate, &conn->pass);
    fr_micros start = fr_monotonic();
    fr_code rc = fr_conn_start_statement(conn, err);
    if (rc == FR_OK) rc = (conn->adding ? query_calmly : query)(conn, fr_sql_str(sql), result, err);
    fr_conn_end_statement(conn);
    if (alone) fr_gate_leave(&conn->store->gate, &conn->pass);
    fr_log(FR_LOG_DEBUG, "store", "%s: %s", fr_format_duration(fr_monotonic() - start).text,
           fr_sql_str(sql));
    return rc;
}

fr_code fr_conn_exec(fr_conn *conn, const fr_sql *sql, int64_t *changed, fr_error *err) {
    duckdb_result result;
    fr_code rc = fr_conn_run(conn, sql, &result, err);
    if (changed) *changed = rc == FR_OK ? (int64_t)duckdb_rows_changed(&result) : 0;
    duckdb_destroy_result(&result);
    return rc;
}
