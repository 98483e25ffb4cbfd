/* Deletes what nothing needs any more: removed rows, dropped tables, old commits and marks. */
#include "core/crash_point.h"
#include "core/log.h"
#include "store/damage.h"
#include "store/engine.h"

/* Commits and marks to let gather between two compactions. */
enum { COMPACTION_STEP = 2000 };

typedef struct candidate {
    fr_table *table;
    const fr_object *object; /* NULL for a hidden table */
    int64_t travel_version;  /* current when its time-travel window starts */
    int64_t hold_version;    /* readers that are behind this have lost their hold */
    int64_t read_by_all, horizon;
    bool is_jobs;    /* a job's result, now or when it last delivered */
    bool is_awaited; /* by a job's delivery, which is still at the result that this replaced */
} candidate;

typedef struct purge {
    fr_conn *conn;
    fr_arena *arena;
    const fr_catalog *catalog;
    FR_LIST(candidate) candidates; /* inputs before derived tables */
} purge;

static candidate *candidate_of(const purge *p, const fr_table *table) {
    if (!table) return NULL;
    FR_EACH (each, p->candidates)
        if (each->table == table) return each;
    return NULL;
}

static fr_code delete_object(const purge *p, int64_t id, fr_error *err) {
    const fr_sql *sql = FR_SQL_NEW(p->arena,
                                   "DELETE FROM " FR_INTERNAL_SCHEMA ".objects WHERE id = %D;"
                                   "DELETE FROM " FR_INTERNAL_SCHEMA ".marks WHERE owner = %D",
                                   id, id);
    FR_TRY(fr_conn_begin_write(p->conn, NULL, 0, "PURGE", err));
    fr_witness_keep_sequence(p->conn);
    FR_TRY(fr_conn_finish(p->conn, fr_conn_exec(p->conn, sql, NULL, err), err));
    FR_CRASH_POINT("purge.object_forgotten");
    return FR_OK;
}

static fr_code forget_dropped_objects(const purge *p, fr_error *err) {
    fr_store *store = p->conn->store;
    fr_code rc = FR_OK;
    pthread_mutex_lock(&store->catalog_turn);
    for (size_t i = store->dropped.count; rc == FR_OK && i-- > 0;) {
        fr_dropped dropped = store->dropped.items[i];
        int64_t id = dropped.object->id;
        if (dropped.at + fr_object_time_travel(dropped.object) > fr_now()) continue;
        rc = delete_object(p, id, err);
        if (rc != FR_OK) break;
        pthread_mutex_lock(&store->lock);
        store->dropped.items[i] = store->dropped.items[--store->dropped.count];
        fr_marks_forget_owner(store, id);
        pthread_mutex_unlock(&store->lock);
        fr_object_release(dropped.object);
    }
    pthread_mutex_unlock(&store->catalog_turn);
    return rc;
}

static fr_code drop_unheld_tables(const purge *p, fr_error *err) {
    fr_tables tables = fr_store_tables(p->conn->store, p->arena);
    /* Readers were mostly made after their inputs, so going backwards frees a chain at once. */
    for (size_t i = tables.count; i-- > 0;)
        if (tables.items[i]->holds == 0) FR_TRY(fr_table_drop(p->conn, tables.items[i], err));
    return FR_OK;
}

static fr_code find_candidates(purge *p, fr_error *err) {
    fr_store *store = p->conn->store;
    fr_tables tables = fr_store_tables(store, p->arena);
    FR_EACH (table, tables) FR_PUSH(p->arena, p->candidates, (candidate){.table = *table});
    FR_EACH (object, p->catalog->objects) {
        candidate *named = candidate_of(p, (*object)->table);
        if (named) named->object = *object;
    }
    if (tables.count == 0) return FR_OK;

    fr_micros now = fr_now();
    fr_sql ids = fr_sql_start(p->arena);
    fr_sql starts = fr_sql_start(p->arena);
    FR_EACH (each, p->candidates) {
        FR_SQL(&ids, "%D,", each->table->id);
        FR_SQL(&starts, "%D,", now - (each->object ? fr_object_time_travel(each->object) : 0));
    }
    /* Lists in strings: with hundreds of tables, parsing VALUES would cost more than the query. */
    const fr_sql *sql = FR_SQL_NEW(
        p->arena,
        "SELECT place, max(version) FILTER (committed_at <= start),"
        " max(version) FILTER (committed_at <= %D) FROM " FR_INTERNAL_SCHEMA ".commits JOIN"
        " (SELECT unnest('[%S0]'::BIGINT[]) AS table_id, unnest('[%S0]'::BIGINT[]) AS start,"
        " unnest(range(%z)) AS place) USING (table_id) GROUP BY place",
        now - store->reader_hold, &ids, &starts, tables.count);
    fr_rows rows;
    FR_TRY(fr_conn_query(p->conn, sql, p->arena, &rows, err));
    for (size_t i = 0; i < rows.count; i++) {
        candidate *each = &p->candidates.items[fr_rows_int(&rows, i, 0)];
        each->travel_version = fr_rows_int(&rows, i, 1);
        each->hold_version = fr_rows_int(&rows, i, 2);
    }
    return FR_OK;
}

static void mark_results_of_jobs(const purge *p) {
    FR_EACH (job, p->catalog->objects) {
        if ((*job)->kind != FR_OBJECT_JOB) continue;
        const fr_cursors *delivered = &(*job)->delivered->state.cursors;
        FR_EACH (each, p->candidates) {
            bool is_current = each->table == (*job)->table;
            each->is_jobs |= is_current;
            each->is_awaited |=
                is_current && delivered->count > 0 && delivered->items[0].input != each->table;
            FR_EACH (cursor, *delivered) each->is_jobs |= each->table == cursor->input;
        }
    }
}

/* Raises each table's oldest version before any row goes, under the lock that pins take, so that
 * a reader either is counted here or sees that it has come too late. */
static void raise_horizons(const purge *p) {
    fr_store *store = p->conn->store;
    pthread_mutex_lock(&store->lock);
    mark_results_of_jobs(p);
    FR_EACH (each, p->candidates)
        each->horizon = each->read_by_all =
            each->is_awaited ? each->hold_version : each->table->state.point.version;
    FR_EACH (reader, store->tables) {
        FR_EACH (cursor, (*reader)->state.cursors) {
            candidate *input = candidate_of(p, cursor->input);
            if (input)
                input->read_by_all =
                    FR_MIN(input->read_by_all, FR_MAX(cursor->point.version, input->hold_version));
        }
    }
    for (size_t i = p->candidates.count; i-- > 0;) {
        candidate *each = &p->candidates.items[i];
        each->horizon = FR_MIN(each->horizon, FR_MIN(each->read_by_all, each->travel_version));
        FR_EACH (pin, each->table->pins) each->horizon = FR_MIN(each->horizon, *pin);
        each->table->oldest = FR_MAX(each->table->oldest, each->horizon);
        /* A derived table's rows are its input's. One that has never been filled needs none. */
        candidate *input = candidate_of(p, each->table->spec->input);
        int64_t version = each->table->state.point.version;
        if (!input || version == 0) continue;
        /* Only its delivery reads a job's result, and that finds out if rows have gone. */
        if (each->is_jobs && version < input->hold_version && each->table->pins.count == 0)
            continue;
        input->horizon = FR_MIN(input->horizon, each->table->oldest);
        input->read_by_all = FR_MIN(input->read_by_all, each->read_by_all);
    }
    pthread_mutex_unlock(&store->lock);
}

static fr_code delete_removed_rows(const purge *p, fr_table *table, fr_error *err) {
    int64_t purged = fr_mark_get_int(table->store, table->id, FR_MARK_OLDEST);
    if (table->spec->forgets || table->oldest <= purged || table->last_removal <= purged)
        return FR_OK;
    const fr_sql *sql =
        FR_SQL_NEW(p->arena, "DELETE FROM " FR_GONE " WHERE " FR_ROW_REMOVED " <= %D", table->id,
                   atomic_load(&table->oldest));
    int64_t deleted = 0;
    FR_TRY(fr_conn_begin_write(p->conn, &table, 1, "PURGE", err));
    fr_code rc = fr_conn_exec(p->conn, sql, &deleted, err);
    if (deleted) fr_mark_put_int(p->conn, table->id, FR_MARK_OLDEST, table->oldest);
    table->store->unsettled_rows += deleted;
    FR_TRY(fr_conn_finish(p->conn, rc, err));
    FR_CRASH_POINT("purge.rows_deleted");
    return FR_OK;
}

static fr_code copy_rows(fr_conn *conn, fr_table *from, fr_table *to, fr_error *err) {
    FR_TRY(fr_conn_begin_write(conn, (fr_table *[]){from, to}, 2, "STORE", err));
    fr_sql *rows = FR_SQL_NEW(conn->arena, ""), *select = FR_SQL_NEW(conn->arena, "");
    fr_table_sql_current(rows, from);
    fr_table_sql_values(select, from, rows);
    fr_table_set_progress(conn, to, fr_table_progress(from));
    return fr_conn_finish(conn, fr_table_add(conn, to, select, NULL, err), err);
}

/* A derived table that has stood still for too long gets rows of its own, so that its input's can
 * go. The copy has no cursors, so its next refresh rebuilds it. */
static fr_code store_if_left_behind(const purge *p, const candidate *each, fr_error *err) {
    const candidate *input = candidate_of(p, each->table->spec->input);
    int64_t version = fr_table_point(each->table).version;
    if (!input || !each->object || each->is_jobs || version == 0 || version >= input->hold_version)
        return FR_OK;
    fr_object *object = fr_object_copy(p->arena, each->object);
    fr_table_spec stored = {each->table->spec->columns, .stamped = each->table->spec->stamped,
                            .stamps_given = each->table->spec->stamps_given};
    FR_TRY(fr_table_create(p->conn, &stored, &object->table, err));
    fr_code rc = copy_rows(p->conn, each->table, object->table, err);
    if (rc == FR_OK) FR_CRASH_POINT("purge.rows_copied");
    if (rc == FR_OK) rc = fr_catalog_put(p->conn, object, err);
    fr_table_release(object->table);
    if (rc == FR_OK)
        fr_log(FR_LOG_WARNING, fr_object_label(p->arena, object),
               "has not read its input for %s, so its next refresh will be FULL",
               fr_format_duration(p->conn->store->reader_hold).text);
    return rc;
}

/* A table keeps its last commit and those of the versions that can be read. Retention by arrival
 * needs older times too, but only one a minute. */
static fr_code compact(const purge *p, fr_error *err) {
    fr_store *store = p->conn->store;
    int64_t sequence = store->last_sequence;
    if (sequence - store->compacted_sequence < COMPACTION_STEP || p->candidates.count == 0)
        return FR_OK;
    fr_sql limits = fr_sql_start(p->arena);
    FR_EACH (each, p->candidates) {
        fr_micros retention = each->object ? fr_object_duration(each->object, "retention", 0) : 0;
        fr_sql_comma(&limits, limits.size);
        FR_SQL(&limits, "(%D, %D, %D)", each->table->id, atomic_load(&each->table->oldest),
               retention ? fr_now() - retention - FR_HOUR : INT64_MAX);
    }
    const fr_sql *sql = FR_SQL_NEW(
        p->arena,
        "DELETE FROM " FR_INTERNAL_SCHEMA ".commits WHERE sequence IN (SELECT sequence"
        " FROM " FR_INTERNAL_SCHEMA ".commits JOIN (VALUES %S) AS l(table_id, oldest, dated_from)"
        " USING (table_id) WHERE version < oldest OR NOT changed"
        " QUALIFY sequence < max(sequence) OVER (PARTITION BY table_id) AND (committed_at < "
        "dated_from"
        " OR sequence < max(sequence) OVER (PARTITION BY table_id, committed_at // 60000000)));"
        "DELETE FROM " FR_INTERNAL_SCHEMA ".marks WHERE sequence NOT IN (SELECT max(sequence)"
        " FROM " FR_INTERNAL_SCHEMA ".marks GROUP BY owner, key"
        " HAVING arg_max_null(value, sequence) IS NOT NULL)",
        &limits);
    FR_TRY(fr_conn_begin_write(p->conn, NULL, 0, "PURGE", err));
    fr_witness_keep_sequence(p->conn);
    FR_TRY(fr_conn_finish(p->conn, fr_conn_exec(p->conn, sql, NULL, err), err));
    store->compacted_sequence = sequence;
    return FR_OK;
}

static fr_code purge_table(const purge *p, const candidate *each, fr_error *err) {
    FR_TRY(delete_removed_rows(p, each->table, err));
    FR_TRY(fr_burial_end_if_idle(p->conn, each->table, err));
    FR_TRY(store_if_left_behind(p, each, err));
    if (each->object) FR_TRY(fr_timeline_thin(p->conn, each->object, err));
    return each->object
               ? fr_retention_apply(p->conn, p->catalog, each->object, each->read_by_all, err)
               : FR_OK;
}

static fr_code run_purge(purge *p, fr_error *err) {
    FR_TRY(forget_dropped_objects(p, err));
    FR_TRY(drop_unheld_tables(p, err));
    p->catalog = fr_catalog_acquire(p->conn->store);
    FR_TRY(find_candidates(p, err));
    raise_horizons(p);
    FR_TRY(compact(p, err));
    /* One table's trouble must not let the others grow. */
    fr_code rc = FR_OK;
    FR_EACH (each, p->candidates)
        if (purge_table(p, each, err) != FR_OK) rc = err->code;
    return rc;
}

fr_code fr_store_purge(fr_store *store, fr_error *err) {
    purge p = {.arena = fr_arena_new()};
    pthread_mutex_lock(&store->purge_turn);
    fr_code rc = fr_conn_open(store, &p.conn, err);
    if (rc == FR_OK) rc = run_purge(&p, err);
    fr_catalog_release(p.catalog);
    fr_conn_close(p.conn);
    pthread_mutex_unlock(&store->purge_turn);
    fr_arena_free(p.arena);
    return rc;
}
