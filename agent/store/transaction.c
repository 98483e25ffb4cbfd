/* Transactions: writers' turns, and publishing what a commit changed. */
#include "store/damage.h"
#include "store/engine.h"
#include "store/held/columns.h"
#include "store/marks.h"

#include <assert.h>

#define ROLLBACK_PATIENCE FR_MINUTE

fr_write *fr_conn_write_of(const fr_conn *conn, const fr_table *table) {
    FR_EACH (write, conn->writes)
        if (write->table == table) return write;
    return NULL;
}

/* First come, first served: a busy source must not starve a user's DELETE. */
static bool has_turn(const fr_conn *conn) {
    FR_EACH (write, conn->writes) {
        if (write->table->being_written) return false;
        for (fr_conn *earlier = conn->store->waiters; earlier != conn;
             earlier = earlier->next_waiter)
            if (fr_conn_write_of(earlier, write->table)) return false;
    }
    return true;
}

static fr_conn **place_in_line(fr_store *store, const fr_conn *conn) {
    fr_conn **link = &store->waiters;
    while (*link && *link != conn) link = &(*link)->next_waiter;
    return link;
}

/* Takes all of the tables at once, so two writers cannot each hold what the other wants. */
static fr_code take_turn(fr_conn *conn, fr_error *err) {
    fr_store *store = conn->store;
    fr_code rc = FR_OK;
    pthread_mutex_lock(&store->lock);
    conn->next_waiter = NULL;
    *place_in_line(store, conn) = conn;
    while ((rc = fr_conn_check_cancelled(conn, err)) == FR_OK && !has_turn(conn))
        fr_cond_wait_for(&store->turn_over, &store->lock, 100 * FR_MILLISECOND);
    *place_in_line(store, conn) = conn->next_waiter;
    FR_EACH (write, conn->writes) {
        if (rc != FR_OK) break;
        write->table->being_written = true;
        write->table->turn_taken_at = fr_now();
        write->state = write->table->state;
        write->version = write->state.point.version + 1;
    }
    pthread_mutex_unlock(&store->lock);
    return rc;
}

static void publish(fr_conn *conn) {
    bool news = conn->marks.count > 0;
    FR_EACH (write, conn->writes) {
        fr_table *table = write->table;
        table->state.point = write->state.point;
        table->state.buried = write->state.buried;
        if (write->progress_set) {
            table->state.progress = write->state.progress;
            table->progress_unsaved = false;
        }
        if (write->cursors_set) {
            table->state.clock = write->state.clock;
            fr_table_store_cursors(table, &write->state.cursors);
        }
        news = news || write->changed || write->progress_set || write->cursors_set;
    }
    fr_marks_publish(conn);
    if (news) fr_store_note_change(conn->store);
}

static void forget_transaction(fr_conn *conn) {
    conn->txn = FR_TXN_NONE;
    conn->writes = (__typeof__(conn->writes)){0};
    conn->staged = 0;
    conn->sequence = 0;
    fr_holding_free(conn->holding);
    conn->holding = NULL;
    fr_holding_offer(NULL);
    fr_arena_reset(conn->arena);
}

static void leave(fr_conn *conn, bool committed) {
    fr_store *store = conn->store;
    FR_EACH (write, conn->writes) fr_mirrors_end_write(write, committed);
    pthread_mutex_lock(&store->lock);
    if (committed) publish(conn);
    FR_EACH (write, conn->writes) write->table->being_written = false;
    if (store->waiters) pthread_cond_broadcast(&store->turn_over);
    pthread_mutex_unlock(&store->lock);
    fr_gate_leave(&store->gate, &conn->pass);
    forget_transaction(conn);
}

/* Even this needs a little of the engine's memory, and until it gets some the connection is of no
 * use. Any other failure means that DuckDB has rolled back already, or is past use and has said so.
 */
static void roll_back(fr_conn *conn) {
    fr_error err;
    fr_micros deadline = fr_monotonic() + ROLLBACK_PATIENCE;
    while (fr_conn_control(conn, "ROLLBACK", &err) == FR_E_LIMIT) {
        if (fr_monotonic() > deadline) {
            fr_error_context(&err, "cannot roll a transaction back");
            fr_store_fail(conn->store, &err);
            return;
        }
        fr_sleep(10 * FR_MILLISECOND);
    }
}

static fr_code begin(fr_conn *conn, bool writing, fr_error *err) {
    fr_gate_enter(&conn->store->gate, &conn->pass);
    conn->txn = writing ? FR_TXN_WRITE : FR_TXN_READ;
    fr_code rc = fr_conn_control(conn, writing ? "BEGIN" : "BEGIN TRANSACTION READ ONLY", err);
    if (rc == FR_OK) return FR_OK;
    roll_back(conn); /* it may have failed after it had begun */
    leave(conn, false);
    return rc;
}

fr_code fr_conn_begin_read(fr_conn *conn, fr_error *err) {
    assert(conn->txn == FR_TXN_NONE);
    return begin(conn, false, err);
}

fr_code fr_conn_begin_write(fr_conn *conn, fr_table *const *tables, size_t count,
                            const char *operation, fr_error *err) {
    assert(conn->txn == FR_TXN_NONE);
    conn->operation = fr_arena_strdup(conn->arena, operation);
    for (size_t i = 0; i < count; i++)
        for (fr_table *table = tables[i]; table; table = table->spec->timeline)
            if (!fr_conn_write_of(conn, table))
                FR_PUSH(conn->arena, conn->writes, (fr_write){.table = table});
    fr_code rc = take_turn(conn, err);
    if (rc == FR_OK) rc = begin(conn, true, err);
    if (rc != FR_OK) {
        forget_transaction(conn);
        fr_marks_discard(conn);
    }
    return rc;
}

fr_code fr_begin_write_to(fr_conn *conn, const fr_object *object, const char *operation,
                          fr_error *err) {
    FR_TRY(fr_conn_begin_write(conn, &object->table, 1, operation, err));
    /* Asked with the turn held, since a change of columns takes that turn too. */
    if (fr_object_is_current(conn->store, object)) return FR_OK;
    fr_code rc = fr_fail(err, FR_E_CONFLICT, "Nothing was written: try again.",
                         "table %s has just been changed or dropped", object->name);
    return fr_conn_finish(conn, rc, err);
}

/* It is the COMMIT that compresses the last row group, or writes the rows to the log. */
static bool is_large(const fr_conn *conn) {
    FR_EACH (write, conn->writes)
        if (fr_store_weigh(conn->store, write->rows_added) >= FR_ROW_GROUP_ROWS / 4) return true;
    return false;
}

static fr_code commit(fr_conn *conn, fr_error *err) {
    for (size_t i = 0; i < conn->staged; i++) {
        const fr_sql *drop = FR_SQL_NEW(conn->arena, "DROP TABLE temp.main.__fr_stage_%z", i);
        FR_TRY(fr_conn_exec(conn, drop, NULL, err));
    }
    FR_TRY(fr_journal_write(conn, err));
    FR_TRY(fr_marks_write(conn, err));
    FR_TRY(fr_store_check_usable(conn->store, err));
    FR_TRY((is_large(conn) ? fr_conn_control_calmly : fr_conn_control)(conn, "COMMIT", err));
    fr_witness_commit(conn->store, conn->sequence);
    return FR_OK;
}

fr_code fr_conn_finish_then(fr_conn *conn, fr_code outcome, void (*on_commit)(void *context),
                            void *context, fr_error *err) {
    bool writing = conn->txn == FR_TXN_WRITE;
    if (writing && outcome == FR_OK) {
        outcome = commit(conn, err);
        if (outcome != FR_OK) err->sql_pos = -1;
    }
    if (conn->txn != FR_TXN_NONE) {
        bool committed = writing && outcome == FR_OK;
        if (!committed) roll_back(conn);
        if (committed && on_commit) on_commit(context);
        leave(conn, committed);
    }
    if (writing || outcome != FR_OK) fr_marks_discard(conn);
    return outcome;
}

fr_code fr_conn_finish(fr_conn *conn, fr_code outcome, fr_error *err) {
    return fr_conn_finish_then(conn, outcome, NULL, NULL, err);
}

fr_code fr_conn_stage(fr_conn *conn, const fr_sql *select, const fr_sql **relation, int64_t *count,
                      fr_error *err) {
    assert(conn->txn != FR_TXN_NONE);
    *relation = FR_SQL_NEW(conn->arena, "temp.main.__fr_stage_%z", conn->staged);
    fr_sql *create = FR_SQL_NEW(conn->arena, "CREATE TEMP TABLE __fr_stage_%z AS ", conn->staged);
    size_t start = create->size;
    FR_SQL(create, "%S", select);
    int64_t rows = 0;
    if (fr_conn_query_int(conn, create, &rows, err) != FR_OK)
        return fr_error_within(err, start, select);
    conn->staged++;
    if (count) *count = rows;
    return FR_OK;
}
