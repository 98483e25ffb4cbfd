/* 'retention': old rows leave a table as an ordinary removal, so that readers follow. */
#include "store/engine.h"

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

fr_code fr_retention_apply(fr_conn *conn, const fr_object *object, int64_t read_by_all,
                           fr_error *err) {
    fr_micros retention = fr_object_duration(object, "retention", 0);
    if (!retention || object->kind != FR_OBJECT_TABLE) return FR_OK;
    fr_arena *arena = fr_arena_new();
    const fr_sql *condition = FR_SQL_NEW(
        arena,
        FR_ROW_ID " IN (SELECT " FR_ROW_ID " FROM " FR_LIVE " WHERE " FR_ROW_VERSION
                  " <= %D AND %S LIMIT %d)",
        object->table->id, read_by_all, is_old(arena, object, fr_now() - retention), MOST_AT_ONCE);
    fr_code rc = fr_conn_use(conn, NULL, object->time_zone, err);
    for (int64_t removed = MOST_AT_ONCE; rc == FR_OK && removed == MOST_AT_ONCE;) {
        rc = fr_conn_begin_write(conn, &object->table, 1, "EXPIRE", err);
        if (rc == FR_OK)
            rc = fr_table_remove(conn, object->table, condition, FR_CAUSE_EXPIRY, &removed, err);
        rc = fr_conn_finish(conn, rc, err);
    }
    if (rc != FR_OK) fr_error_context(err, "retention of %s", fr_object_label(arena, object));
    fr_arena_free(arena);
    return rc;
}
