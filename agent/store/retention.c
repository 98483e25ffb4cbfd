/* 'retention': old rows leave a table as an ordinary removal, so that readers follow. */
#include "core/crash_point.h"
#include "store/engine.h"
#include "store/expiry.h"

/* Rows that one transaction expires, so that a long backlog does not hold up the table's writers.
 */
enum { MOST_AT_ONCE = 1000000 };

static const fr_sql *is_old(fr_arena *arena, const fr_object *object, fr_micros cutoff) {
    const char *column = fr_settings_get(&object->options, "retention.column");
    if (column) {
        /* Compared in the column's own type, which lets DuckDB skip whole row groups. */
        const fr_column *found = fr_object_column(object, column);
        return FR_SQL_NEW(arena, "%I < CAST(%T AS %V)", column, cutoff,
                          found ? found->type : "TIMESTAMPTZ");
    }
    return FR_SQL_NEW(arena,
                      FR_ROW_VERSION " <= (SELECT max(version) FROM " FR_INTERNAL_SCHEMA
                                     ".commits WHERE table_id = %D AND committed_at < %D)",
                      object->table->id, cutoff);
}

/* Idle refreshes advance a data timestamp only in memory. If a crash took it back, the expiry
 * would reach rows that were frozen by then. */
static fr_code save_progress(fr_conn *conn, fr_table *table, fr_error *err) {
    FR_TRY(fr_conn_begin_write(conn, &table, 1, FR_OPERATION_EXPIRE, err));
    fr_table_set_progress(conn, table, fr_table_progress(table));
    return fr_conn_finish(conn, FR_OK, err);
}

static fr_code expire(fr_conn *conn, const fr_objects *readers, const fr_object *object,
                      int64_t read_by_all, fr_arena *arena, fr_error *err) {
    /* Ours is ahead once the machine's clock has been set back, and would age others' times. */
    bool by_column = fr_settings_get(&object->options, "retention.column") != NULL;
    fr_micros now = by_column ? fr_machine_time() : fr_now();
    /* A table freezes rows by its data timestamp, so its events must age by that too. */
    FR_EACH (reader, *readers)
        if ((*reader)->frozen_where)
            now = FR_MIN(now, fr_table_progress((*reader)->table).data_timestamp);
    if (now == FR_NO_TIME) return FR_OK;
    const fr_sql *ids = FR_SQL_NEW(
        arena, "SELECT " FR_ROW_ID " FROM " FR_LIVE " WHERE " FR_ROW_VERSION " <= %D AND %S",
        object->table->id, read_by_all,
        is_old(arena, object, now - fr_object_duration(object, "retention", 0)));
    const char *time = fr_settings_get(&object->properties, FR_PROPERTY_WATERMARK_COLUMN);
    fr_micros needed_from = fr_table_needed_from(object->table);
    if (time && needed_from != INT64_MAX) /* windows that are still open read their events later */
        ids = FR_SQL_NEW(arena, "%S AND coalesce(epoch_us(%I) < %D, true)", ids, time, needed_from);
    int64_t removed = 0;
    FR_TRY(fr_conn_use(conn, NULL, object->time_zone, err));
    FR_TRY(fr_conn_query_int(conn, FR_SQL_NEW(arena, "SELECT EXISTS (%S)", ids), &removed, err));
    if (!removed) return FR_OK;
    FR_EACH (reader, *readers)
        if ((*reader)->frozen_where) FR_TRY(save_progress(conn, (*reader)->table, err));

    FR_CRASH_POINT("purge.expiry_due");
    const fr_sql *condition = FR_SQL_NEW(arena, FR_ROW_ID " IN (%S LIMIT %d)", ids, MOST_AT_ONCE);
    do {
        FR_TRY(fr_conn_begin_write(conn, &object->table, 1, FR_OPERATION_EXPIRE, err));
        fr_code rc =
            fr_table_remove(conn, object->table, condition, FR_CAUSE_EXPIRY, &removed, err);
        FR_TRY(fr_conn_finish(conn, rc, err));
        FR_CRASH_POINT("purge.rows_expired");
    } while (removed == MOST_AT_ONCE);
    return FR_OK;
}

fr_code fr_retention_apply(fr_conn *conn, const fr_catalog *catalog, const fr_object *object,
                           int64_t read_by_all, fr_error *err) {
    if (object->kind != FR_OBJECT_TABLE || !fr_object_duration(object, "retention", 0))
        return FR_OK;
    fr_arena *arena = fr_arena_new();
    fr_objects readers = fr_catalog_all_readers(catalog, object, arena);
    fr_code rc = expire(conn, &readers, object, read_by_all, arena, err);
    if (rc != FR_OK) fr_error_context(err, "retention of %s", fr_object_label(arena, object));
    fr_arena_free(arena);
    return rc;
}
