#include "store/timeline.h"

#include "core/text.h"
#include "store/engine.h"

fr_table_spec fr_timeline_spec(fr_arena *arena, const fr_table_spec *table) {
    fr_table_spec spec = {0};
    FR_PUSH(arena, spec.columns, (fr_field){FR_TIMELINE_ENDS, "BOOLEAN"});
    FR_PUSH(arena, spec.columns, (fr_field){FR_TIMELINE_LOGGED, "BIGINT"});
    FR_EACH (column, table->columns) FR_PUSH(arena, spec.columns, *column);
    return spec;
}

fr_code fr_table_create_with_timeline(fr_conn *conn, const fr_table_spec *spec, fr_table **out,
                                      fr_error *err) {
    fr_arena *arena = fr_arena_new();
    fr_table_spec own = *spec, timeline = fr_timeline_spec(arena, spec);
    fr_code rc = fr_table_create(conn, &timeline, &own.timeline, err);
    if (rc == FR_OK) rc = fr_table_create(conn, &own, out, err);
    fr_table_release(own.timeline);
    fr_arena_free(arena);
    return rc;
}

fr_code fr_timeline_add(fr_conn *conn, const fr_table *table, const fr_sql *rows, const char *ends,
                        fr_error *err) {
    fr_sql *select = FR_SQL_NEW(conn->arena, "SELECT %V, %D", ends, fr_now());
    FR_EACH (column, table->spec->columns) FR_SQL(select, ", %I", column->name);
    FR_SQL(select, " FROM %S ORDER BY " FR_ROW_ID, rows);
    return fr_table_add_in_order(conn, table->spec->timeline, select, NULL, err);
}

/* A delete may bring nothing but its key, and then takes its times from the row that it ends. */
static const fr_sql *with_times(fr_arena *arena, const fr_table *table, const fr_sql *given,
                                const fr_strings *key) {
    fr_sql *sql = FR_SQL_NEW(arena, "(SELECT given." FR_ROW_ID ", " FR_UPSERT_DELETES);
    FR_EACH (column, table->spec->columns) {
        const char *name = column->name;
        if (!fr_text_starts(column->type, "TIMESTAMP") || fr_type_is_nested(column->type))
            FR_SQL(sql, ", given.%I", name);
        else
            FR_SQL(sql,
                   ", CASE WHEN " FR_UPSERT_DELETES " THEN coalesce(last_value(given.%I IGNORE"
                   " NULLS) OVER earlier, stored.%I) ELSE given.%I END AS %I",
                   name, name, name, name);
    }
    fr_sql keys = fr_sql_start(arena), same = fr_sql_start(arena);
    FR_EACH (name, *key) {
        FR_SQL(&keys, "%Vgiven.%I", keys.size ? ", " : "", *name);
        FR_SQL(&same, "given.%I = stored.%I AND ", *name, *name);
    }
    FR_SQL(sql, " FROM %S AS given LEFT JOIN ", given);
    fr_table_sql_current(sql, table);
    /* The first half of an update ends nothing, unless the update moves the row to another key. */
    FR_SQL(sql,
           " AS stored ON %Strue WINDOW earlier AS (PARTITION BY %S ORDER BY given." FR_ROW_ID
           ") QUALIFY NOT (" FR_UPSERT_UPDATES " AND lead(given." FR_ROW_ID
           ") OVER earlier IS NOT DISTINCT FROM given." FR_ROW_ID " + 1))",
           &same, &keys);
    return sql;
}

fr_code fr_timeline_add_upserts(fr_conn *conn, const fr_table *table, const fr_sql *given,
                                const fr_strings *key, fr_error *err) {
    int64_t deletes = 0;
    const fr_sql *any =
        FR_SQL_NEW(conn->arena, "SELECT bool_or(" FR_UPSERT_DELETES ") FROM %S", given);
    FR_TRY(fr_conn_query_int(conn, any, &deletes, err));
    if (deletes) given = with_times(conn->arena, table, given, key);
    return fr_timeline_add(conn, table, given, FR_UPSERT_DELETES, err);
}

/* The rows that a later one had replaced by `cutoff`, and the ends of keys that stayed away. */
static const fr_sql *replaced_by(fr_arena *arena, const fr_object *object, fr_micros cutoff) {
    fr_sql *sql = FR_SQL_NEW(
        arena,
        FR_ROW_ID " IN (SELECT " FR_ROW_ID " FROM " FR_LIVE " WHERE " FR_TIMELINE_LOGGED
                  " < %D QUALIFY " FR_TIMELINE_ENDS " OR row_number() OVER (PARTITION BY ",
        object->table->spec->timeline->id, cutoff);
    fr_sql_names(sql, &object->primary_key);
    const char *time = fr_settings_get(&object->properties, FR_PROPERTY_WATERMARK_COLUMN);
    FR_SQL(sql, " ORDER BY %I DESC NULLS LAST, " FR_ROW_ID " DESC) > 1)", time ? time : FR_ROW_ID);
    return sql;
}

fr_code fr_timeline_thin(fr_conn *conn, const fr_object *object, fr_error *err) {
    fr_table *timeline = object->table->spec->timeline;
    fr_micros keep = fr_object_duration(object, "retention", -1), now = fr_now();
    keep = fr_object_duration(object, "versions.retention", keep);
    /* It reads the whole timeline, so it waits until a tenth of that may have aged. */
    if (!timeline || keep < 0 || now - timeline->thinned_at < keep / 10) return FR_OK;
    timeline->thinned_at = now;
    FR_TRY(fr_conn_begin_write(conn, &timeline, 1, "EXPIRE", err));
    const fr_sql *old = replaced_by(conn->arena, object, now - keep);
    return fr_conn_finish(conn, fr_table_remove(conn, timeline, old, FR_CAUSE_EXPIRY, NULL, err),
                          err);
}
