/* Copies a store's definitions, without its rows, into memory. */
#include "core/text.h"
#include "store/engine.h"

static fr_code copy_tables(fr_store *original, fr_conn *conn, fr_arena *arena, fr_error *err) {
    fr_tables tables = fr_store_tables(original, arena);
    FR_EACH (table, tables) {
        fr_table_spec spec = *fr_table_get_spec(*table);
        if (spec.input) spec.input = fr_store_table(conn->store, spec.input->id);
        if (spec.timeline) spec.timeline = fr_store_table(conn->store, spec.timeline->id);
        fr_table *copy = NULL;
        FR_TRY(fr_table_create_as(conn, (*table)->id, &spec, &copy, err));
    }
    return FR_OK;
}

static fr_object *copy_object(fr_store *shadow, const fr_object *object, fr_arena *arena) {
    fr_object *copy = fr_object_copy(arena, object);
    copy->revision = 0;
    if (copy->table) copy->table = fr_store_table(shadow, copy->table->id);
    if (copy->delivered) copy->delivered = fr_store_table(shadow, copy->delivered->id);
    FR_EACH (step, copy->steps) *step = fr_store_table(shadow, (*step)->id);
    return copy;
}

static fr_code copy_store(fr_store *original, fr_conn *conn, fr_arena *arena, fr_error *err) {
    fr_store *shadow = conn->store;
    shadow->last_id = atomic_load(&original->last_id);
    FR_TRY(copy_tables(original, conn, arena, err));

    fr_catalog_change change = {0};
    FR_EACH (object, original->catalog->objects)
        FR_PUSH(arena, change.put, copy_object(shadow, *object, arena));
    FR_TRY(fr_catalog_apply(conn, &change, err));
    FR_EACH (dropped, original->dropped) {
        const fr_object *copy = fr_object_share(copy_object(shadow, dropped->object, arena));
        FR_PUSH(shadow->arena, shadow->dropped, (fr_dropped){copy, dropped->at});
    }

    pthread_mutex_lock(&original->lock);
    json_decref(shadow->marks);
    shadow->marks = json_deep_copy(original->marks);
    pthread_mutex_unlock(&original->lock);
    /* The shadow's system views are only outlines, and must be defined again. */
    const char *key = NULL;
    json_t *value = NULL;
    void *next = NULL;
    json_t *own = json_object_get(shadow->marks, "0");
    json_object_foreach_safe(own, next, key, value) {
        if (fr_text_starts(key, FR_MARK_VIEW)) json_object_del(own, key);
    }
    return FR_OK;
}

/* Users' views may read system views, so these must exist before the catalog is copied. */
static fr_code copy_system_views(fr_store *original, fr_conn *conn, fr_arena *arena,
                                 fr_error *err) {
    fr_conn *reader = NULL;
    fr_rows views = {0};
    FR_TRY(fr_conn_open(original, &reader, err));
    fr_code rc = fr_conn_query(
        reader,
        FR_SQL_NEW(arena, "SELECT table_name, string_agg(format('NULL::{} AS \"{}\"', data_type,"
                          " column_name), ', ' ORDER BY column_index) FROM duckdb_columns()"
                          " WHERE schema_name = '" FR_SYSTEM_SCHEMA "' GROUP BY ALL"),
        arena, &views, err);
    fr_conn_close(reader);
    for (size_t i = 0; rc == FR_OK && i < views.count; i++)
        rc = fr_conn_exec(conn,
                          FR_SQL_NEW(arena,
                                     "CREATE VIEW " FR_SYSTEM_SCHEMA ".%I AS SELECT %V LIMIT 0",
                                     fr_rows_text(&views, i, 0), fr_rows_text(&views, i, 1)),
                          NULL, err);
    return rc;
}

static bool has_views(fr_store *store) {
    const fr_catalog *catalog = fr_catalog_acquire(store);
    bool found = false;
    FR_EACH (object, catalog->objects) found = found || (*object)->engine_sql;
    fr_catalog_release(catalog);
    return found;
}

fr_code fr_store_open_shadow(fr_store *original, fr_store **out, fr_error *err) {
    fr_arena *arena = fr_arena_new();
    fr_conn *conn = NULL;
    fr_code rc = fr_store_open(&(fr_store_config){.threads = 1}, out, err);
    if (rc == FR_OK) rc = fr_conn_open(*out, &conn, err);
    if (rc == FR_OK && has_views(original)) rc = copy_system_views(original, conn, arena, err);
    if (rc == FR_OK) {
        pthread_mutex_lock(&original->purge_turn);
        pthread_mutex_lock(&original->catalog_turn);
        rc = copy_store(original, conn, arena, err);
        pthread_mutex_unlock(&original->catalog_turn);
        pthread_mutex_unlock(&original->purge_turn);
    }
    fr_conn_close(conn);
    fr_arena_free(arena);
    if (rc != FR_OK) {
        fr_store_close(*out);
        *out = NULL;
    }
    return rc;
}
