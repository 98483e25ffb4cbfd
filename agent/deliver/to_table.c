#include "deliver/to_table.h"

#include <string.h>

#include "core/text.h"
#include "deliver/delta.h"
#include "store/marks.h"
#include "store/merge_rules.h"
#include "store/replace.h"
#include "store/upsert.h"
#include "store/watermark.h"
#include "store/whole_rows.h"

/* The stored table that the cursor is about. A replaced target starts empty, and gets everything.
 */
#define MARK_TARGET "deliver.target"
#define DELETES FR_HIDDEN_PREFIX "deletes"

enum { MOST_TRIES = 8 };

typedef struct transfer {
    fr_conn *conn;
    fr_arena *arena;
    const fr_object *job, *target;
    fr_delta_request request;
    fr_error *err;
} transfer;

static fr_columns settable_columns(const transfer *t) {
    fr_columns columns = {0};
    FR_EACH (column, t->target->columns)
        if (!column->computed_sql) FR_PUSH(t->arena, columns, *column);
    return columns;
}

/* A merge engine is told of every row: first of those that go, with NULL for half of an update. */
static const fr_sql *all_changes(const transfer *t, const fr_delta *delta) {
    fr_sql key = fr_sql_start(t->arena);
    fr_sql_names(&key, &t->target->primary_key);
    return FR_SQL_NEW(t->arena,
                      "(SELECT *, CASE WHEN " FR_DELTA_ADDS
                      " THEN false WHEN NOT bool_or(" FR_DELTA_ADDS
                      ") OVER (PARTITION BY %S) THEN true END AS " DELETES
                      " FROM %S ORDER BY " FR_DELTA_ADDS ", " FR_DELTA_ARRIVAL ")",
                      &key, fr_delta_net(delta));
}

static const fr_sql *last_changes(const transfer *t, const fr_delta *delta) {
    return FR_SQL_NEW(
        t->arena,
        "(SELECT *, NOT " FR_DELTA_ADDS " AS " DELETES " FROM %S ORDER BY " FR_DELTA_ARRIVAL ")",
        delta->removed ? fr_delta_by_key(delta, &t->target->primary_key) : fr_delta_net(delta));
}

static fr_code put_by_key(const transfer *t) {
    fr_delta delta = fr_delta_make(&t->request, t->arena);
    const fr_sql *rows = delta.removed && fr_object_merges(t->target) ? all_changes(t, &delta)
                                                                      : last_changes(t, &delta);
    fr_upsert upsert = {.select = fr_whole_rows_of(t->arena, t->target, rows, DELETES),
                        .key = t->target->primary_key,
                        .has_deletes = true};
    return fr_object_put_rows(t->conn, t->target, &upsert, t->err);
}

/* One of the target's rows goes for each of `going`. Only the columns that the job wrote are
 * compared, since a default such as uuid() would not come out the same again. */
static fr_code remove_equal_rows(const transfer *t, const fr_sql *going) {
    fr_sql names = fr_sql_start(t->arena), held = fr_sql_start(t->arena);
    fr_sql *same = FR_SQL_NEW(t->arena, "true");
    FR_EACH (field, fr_table_get_spec(t->request.from.input)->columns) {
        if (!fr_object_column(t->target, field->name)) continue;
        FR_SQL(&names, "%I, ", field->name);
        FR_SQL(same, " AND held.%I " FR_SAME_KEY " going.%I", field->name, field->name);
    }
    const fr_sql *counted = NULL;
    int64_t kinds = 0, wanted = 0, removed = 0;
    FR_TRY(fr_conn_stage(t->conn,
                         FR_SQL_NEW(t->arena,
                                    "SELECT %Smin(" FR_ROW_ID ") AS __fr_kind, count(*) AS "
                                    "__fr_copies FROM %S GROUP BY ALL HAVING count(*) > 0",
                                    &names, going),
                         &counted, &kinds, t->err));
    if (kinds == 0) return FR_OK;
    FR_TRY(fr_conn_query_int(
        t->conn, FR_SQL_NEW(t->arena, "SELECT sum(__fr_copies)::BIGINT FROM %S", counted), &wanted,
        t->err));
    fr_table_sql_current(&held, t->target->table);
    const fr_sql *condition = FR_SQL_NEW(
        t->arena,
        FR_TARGET "." FR_ROW_ID " IN (SELECT held." FR_ROW_ID " FROM %S AS held JOIN %S AS going "
                  "ON %S QUALIFY row_number() OVER (PARTITION BY __fr_kind) <= __fr_copies)",
        &held, counted, same);
    FR_TRY(
        fr_table_remove(t->conn, t->target->table, condition, FR_CAUSE_CHANGE, &removed, t->err));
    /* Rows that have expired from the target are not missed. */
    if (!fr_settings_get(&t->target->options, "retention"))
        fr_delivery_note_unapplied(t->conn, t->job, wanted - removed,
                                   "something else has changed them in the target, which has no "
                                   "PRIMARY KEY to find them by");
    return FR_OK;
}

static fr_code put_by_value(const transfer *t) {
    fr_delta delta = fr_delta_make(&t->request, t->arena);
    const fr_sql *changes = fr_delta_net(&delta);
    if (delta.removed) {
        FR_TRY(fr_conn_stage(t->conn, FR_SQL_NEW(t->arena, "FROM %S", changes), &changes, NULL,
                             t->err));
        FR_TRY(remove_equal_rows(
            t, FR_SQL_NEW(t->arena, "(FROM %S WHERE NOT " FR_DELTA_ADDS ")", changes)));
    }
    const fr_sql *coming =
        FR_SQL_NEW(t->arena, "(FROM %S WHERE " FR_DELTA_ADDS " ORDER BY " FR_ROW_ID ")", changes);
    fr_upsert rows = {fr_whole_rows_of(t->arena, t->target, coming, NULL)};
    return fr_object_put_rows(t->conn, t->target, &rows, t->err);
}

static fr_code write_changes(transfer *t, const fr_delivery *after) {
    fr_store *store = fr_conn_store(t->conn);
    /* Asked with the turn held, since ALTER TABLE and STOP JOB take that turn too. */
    if (!fr_object_is_current(store, t->job) || !fr_object_is_current(store, t->target))
        return fr_fail(t->err, FR_E_CONFLICT, NULL, "its definition kept changing");
    fr_cursor from = t->request.from, to = t->request.to;
    bool moved = from.input != to.input || from.point.added != to.point.added ||
                 from.point.removed != to.point.removed;
    if (moved) {
        FR_TRY(t->target->primary_key.count > 0 ? put_by_key(t) : put_by_value(t));
        FR_TRY(fr_delta_check_held(&t->request, t->err));
    }
    fr_delivery_write(t->conn, t->job, after);
    return FR_OK;
}

static fr_code deliver(transfer *t, fr_cursor to, fr_progress progress) {
    fr_store *store = fr_conn_store(t->conn);
    int64_t owner = fr_table_id(t->job->delivered);
    const char *table = fr_arena_printf(t->arena, "%lld", (long long)fr_table_id(t->target->table));
    const char *known = fr_mark_get(store, owner, MARK_TARGET, t->arena).text;
    fr_cursor from = fr_delivery_read(store, t->job).done;
    if (known && !fr_text_equal(known, table)) from = (fr_cursor){0};
    if (fr_cursor_equal(from, to)) {
        fr_table_set_progress(t->conn, t->job->delivered, progress);
        return FR_OK;
    }
    t->request =
        (fr_delta_request){store, t->job, settable_columns(t),
                           from,  to,     .keeps_expired = !fr_object_has(t->job, FR_JOB_UPDATES)};
    FR_TRY(fr_conn_use(t->conn, NULL, t->target->time_zone, t->err));
    FR_TRY(fr_conn_begin_write(t->conn, (fr_table *[]){t->target->table, t->job->delivered}, 2,
                               "JOB", t->err));
    if (!fr_text_equal(known, table))
        fr_mark_put(t->conn, owner, MARK_TARGET, table, strlen(table));
    return fr_conn_finish(t->conn, write_changes(t, &(fr_delivery){to, to, progress}), t->err);
}

fr_code fr_deliver_to_table(fr_conn *conn, int64_t job_id, fr_cursor to, fr_progress progress,
                            fr_error *err) {
    fr_code rc = FR_E_CONFLICT;
    for (int tries = 0; rc == FR_E_CONFLICT && tries < MOST_TRIES; tries++) {
        const fr_catalog *catalog = fr_catalog_acquire(fr_conn_store(conn));
        transfer t = {conn, fr_arena_new(), fr_catalog_by_id(catalog, job_id), .err = err};
        t.target = t.job && !t.job->suspended ? fr_job_target(catalog, t.job) : NULL;
        rc = t.target && !fr_object_has_connector(t.target) ? deliver(&t, to, progress) : FR_OK;
        fr_arena_free(t.arena);
        fr_catalog_release(catalog);
    }
    return rc;
}
