/* Changes the catalog, and with it the schemas, views and macros that DuckDB knows users' names by.
 */
#include "core/crash_point.h"
#include "core/text.h"
#include "store/engine.h"
#include "store/marks.h"

#include <stdlib.h>

typedef struct edit {
    fr_conn *conn;
    fr_arena *arena;
    const fr_catalog *before, *after;
    fr_objects put;     /* shared copies, with their new ids and revisions */
    fr_objects dropped; /* from `before` */
    bool *installed;    /* for each of `put` */
    fr_table *altered_table;
    fr_table_spec altered;
    fr_micros now;
} edit;

static fr_code changed_meanwhile(const edit *e, const fr_object *object, fr_error *err) {
    return fr_fail(err, FR_E_CONFLICT, "Look at it again, and repeat the statement.",
                   "%s %s was changed or dropped by another statement",
                   fr_object_kind_name(object->kind), fr_object_label(e->arena, object));
}

static void take_changed(const edit *e, const fr_object *was, const fr_object *now,
                         const fr_settings *keys, fr_object *job) {
    FR_EACH (each, *keys) {
        const char *value = fr_settings_get(&now->properties, each->key);
        if (!fr_text_equal(value, fr_settings_get(&was->properties, each->key)))
            fr_settings_set(e->arena, &job->properties, each->key, value);
    }
}

static void follow_rebuild(const edit *e, const fr_object *was, const fr_object *now,
                           fr_object *job) {
    job->revision = now->revision;
    if (job->table == was->table) {
        job->table = now->table;
        job->steps = now->steps;
    }
    if (!fr_text_equal(job->body, was->body)) return;
    job->reads = now->reads;
    take_changed(e, was, now, &was->properties, job);
    take_changed(e, was, now, &now->properties, job);
}

static fr_code plan_put(edit *e, const fr_object *given, const fr_catalog *based_on,
                        fr_error *err) {
    fr_store *store = e->conn->store;
    fr_object object = *given;
    const fr_object *old = fr_catalog_by_id(e->before, object.id);
    const fr_object *was = based_on ? fr_catalog_by_id(based_on, object.id) : NULL;
    if (old && was && was != old && old->kind == FR_OBJECT_JOB && was->revision == object.revision)
        follow_rebuild(e, was, old, &object);
    if (old && old->revision != object.revision) return changed_meanwhile(e, old, err);
    if (!old && object.revision != 0) return changed_meanwhile(e, given, err);
    if (!object.id) object.id = fr_store_new_id(store);
    if (!object.schema) object.schema = FR_DEFAULT_SCHEMA;
    if (!object.created_at) object.created_at = old ? old->created_at : e->now;
    object.revision = fr_store_new_id(store);
    FR_PUSH(e->arena, e->put, fr_object_share(&object));
    return FR_OK;
}

static fr_code check_names(const edit *e, fr_error *err) {
    FR_EACH (put, e->put) {
        const fr_object *object = *put;
        FR_EACH (other, e->after->objects) {
            fr_catalog just_it = {.objects = {other, 1}};
            if ((*other)->id != object->id &&
                fr_catalog_find(&just_it, object->kind, object->schema, object->name))
                return fr_fail(err, FR_E_EXISTS, "Choose another name, or drop that one first.",
                               "%s %s already exists", fr_object_kind_name((*other)->kind),
                               fr_object_label(e->arena, *other));
        }
    }
    FR_EACH (object, e->after->objects) {
        const char *schema = (*object)->schema;
        if (!fr_name_equal(schema, FR_DEFAULT_SCHEMA) &&
            !fr_catalog_find(e->after, FR_OBJECT_SCHEMA, schema, schema))
            return fr_fail(err, FR_E_NOT_FOUND,
                           "Make it with CREATE SCHEMA, or drop what is in it.",
                           "%s needs the schema %s", fr_object_label(e->arena, *object), schema);
    }
    return FR_OK;
}

static fr_code plan(edit *e, const fr_catalog_change *change, fr_error *err) {
    FR_EACH (object, change->drop) {
        const fr_object *old = fr_catalog_by_id(e->before, (*object)->id);
        if (!old) return changed_meanwhile(e, *object, err);
        if (!fr_objects_have(&e->dropped, old->id)) FR_PUSH(e->arena, e->dropped, old);
    }
    FR_EACH (object, change->put) FR_TRY(plan_put(e, *object, change->based_on, err));
    e->installed = fr_arena_alloc(e->arena, e->put.count, sizeof(bool));

    fr_objects all = {0};
    FR_EACH (object, e->before->objects)
        if (!fr_objects_have(&e->dropped, (*object)->id) &&
            !fr_objects_have(&e->put, (*object)->id))
            FR_PUSH(e->arena, all, *object);
    FR_EACH (object, e->put) FR_PUSH(e->arena, all, *object);
    e->after = fr_catalog_new(&all, e->before->generation + 1);
    return check_names(e, err);
}

static fr_code run(const edit *e, const fr_sql *sql, fr_error *err) {
    fr_code rc = fr_conn_exec(e->conn, sql, NULL, err);
    if (rc != FR_OK) err->sql_pos = -1;
    return rc;
}

static fr_code uninstall(const edit *e, const fr_object *object, fr_error *err) {
    if (object->kind == FR_OBJECT_TASK || object->kind == FR_OBJECT_JOB ||
        object->kind == FR_OBJECT_CONNECTION)
        return FR_OK;
    if (object->kind == FR_OBJECT_SCHEMA)
        return run(e, FR_SQL_NEW(e->arena, "DROP SCHEMA IF EXISTS %I CASCADE", object->name), err);
    const char *what = object->kind == FR_OBJECT_MACRO ? "MACRO" : "VIEW";
    return run(e,
               FR_SQL_NEW(e->arena, "DROP %V IF EXISTS %I.%I", what, object->schema, object->name),
               err);
}

static const fr_sql *definition(const edit *e, const fr_object *object) {
    if (object->kind == FR_OBJECT_SCHEMA)
        return FR_SQL_NEW(e->arena, "CREATE SCHEMA IF NOT EXISTS %I", object->name);
    if (object->kind == FR_OBJECT_MACRO)
        return FR_SQL_NEW(e->arena, "CREATE OR REPLACE MACRO %I.%I%V", object->schema, object->name,
                          object->engine_sql);
    fr_sql columns = fr_sql_start(e->arena);
    for (size_t i = 0; i < object->columns.count; i++) {
        fr_sql_comma(&columns, i);
        FR_SQL(&columns, "%I", object->columns.items[i].name);
    }
    fr_sql *sql =
        FR_SQL_NEW(e->arena, "CREATE OR REPLACE VIEW %I.%I ", object->schema, object->name);
    if (object->kind == FR_OBJECT_VIEW) {
        if (columns.size) FR_SQL(sql, "(%S) ", &columns);
        FR_SQL(sql, "AS %V", object->engine_sql);
        return sql;
    }
    if (!object->table || object->kind == FR_OBJECT_JOB) return NULL;
    FR_SQL(sql, "AS SELECT %S FROM ", &columns);
    if (fr_table_get_spec(object->table)->input)
        fr_table_sql_current(sql, object->table);
    else
        FR_SQL(sql, FR_LIVE, object->table->id);
    return sql;
}

static bool needs(const fr_object *object, const fr_object *other) {
    if (other->kind == FR_OBJECT_SCHEMA) return fr_name_equal(object->schema, other->name);
    FR_EACH (name, object->reads)
        if (fr_name_equal(name->schema, other->schema) && fr_name_equal(name->name, other->name))
            return true;
    return false;
}

/* DuckDB binds a view as it is made, so what it reads goes in first. */
static fr_code install(edit *e, size_t index, fr_error *err) {
    if (e->installed[index]) return FR_OK;
    e->installed[index] = true;
    const fr_object *object = e->put.items[index];
    for (size_t i = 0; i < e->put.count; i++)
        if (needs(object, e->put.items[i])) FR_TRY(install(e, i, err));
    const fr_sql *sql = definition(e, object);
    return sql ? run(e, sql, err) : FR_OK;
}

static bool can_undrop(const edit *e, const fr_object *object) {
    return object->table && object->kind != FR_OBJECT_JOB && !fr_objects_have(&e->put, object->id);
}

static fr_code save(const edit *e, const fr_object *object, bool keep, fr_micros dropped_at,
                    fr_error *err) {
    FR_TRY(run(e,
               FR_SQL_NEW(e->arena, "DELETE FROM " FR_INTERNAL_SCHEMA ".objects WHERE id = %D",
                          object->id),
               err));
    if (!keep) return FR_OK;
    char *json = fr_object_to_json(object);
    if (!json)
        return fr_fail(err, FR_E_INVALID, "Save the script as UTF-8.",
                       "the definition is not valid UTF-8");
    const fr_sql *insert = FR_SQL_NEW(
        e->arena, "INSERT INTO " FR_INTERNAL_SCHEMA ".objects VALUES (%D, %L, nullif(%D, 0))",
        object->id, json, dropped_at);
    free(json);
    return run(e, insert, err);
}

static bool same_place(const fr_object *a, const fr_object *b) {
    return fr_text_equal(a->schema, b->schema) && fr_text_equal(a->name, b->name);
}

static fr_code write_change(edit *e, const fr_catalog_change *change, fr_error *err) {
    FR_EACH (object, e->dropped) {
        FR_TRY(uninstall(e, *object, err));
        FR_TRY(save(e, *object, can_undrop(e, *object), e->now, err));
    }
    FR_EACH (object, e->put) {
        const fr_object *old = fr_catalog_by_id(e->before, (*object)->id);
        if (old && !same_place(old, *object)) FR_TRY(uninstall(e, old, err));
    }
    if (change->altered && fr_table_alter(e->conn, change, e->arena, &e->altered, err) != FR_OK) {
        err->sql_pos = -1;
        return err->code;
    }
    for (size_t i = 0; i < e->put.count; i++) {
        FR_TRY(install(e, i, err));
        FR_TRY(save(e, e->put.items[i], true, 0, err));
    }
    fr_mark_put_int(e->conn, FR_OWNER_STORE, FR_MARK_LAST_ID, e->conn->store->last_id);
    return FR_OK;
}

/* Runs while an altered table's turn is still ours, so that its next writer sees the change. */
static void publish(void *context) {
    edit *e = context;
    fr_store *store = e->conn->store;
    if (e->altered_table) fr_table_set_spec(e->altered_table, &e->altered);
    if (e->altered.timeline) {
        fr_table_spec timeline = fr_timeline_spec(e->arena, &e->altered);
        fr_table_set_spec(e->altered.timeline, &timeline);
    }
    pthread_mutex_lock(&store->lock);
    size_t kept = 0;
    FR_EACH (dropped, store->dropped) {
        if (fr_objects_have(&e->put, dropped->object->id))
            fr_object_release(dropped->object);
        else
            store->dropped.items[kept++] = *dropped;
    }
    store->dropped.count = kept;
    FR_EACH (object, e->dropped)
        if (can_undrop(e, *object))
            FR_PUSH(store->arena, store->dropped, (fr_dropped){fr_object_retain(*object), e->now});
    store->catalog = e->after;
    e->after = e->before; /* now the one to release */
    fr_store_note_change(store);
    pthread_mutex_unlock(&store->lock);
    store->checkpoint_wanted = true;
}

fr_code fr_catalog_apply(fr_conn *conn, const fr_catalog_change *change, fr_error *err) {
    fr_store *store = conn->store;
    pthread_mutex_lock(&store->catalog_turn);
    edit e = {.conn = conn, .arena = fr_arena_new(), .before = store->catalog, .now = fr_now()};
    e.altered_table = change->altered;
    fr_code rc = plan(&e, change, err);
    if (rc == FR_OK)
        rc = fr_conn_begin_write(conn, &change->altered, change->altered ? 1 : 0, "ALTER", err);
    if (rc == FR_OK) rc = write_change(&e, change, err);
    rc = fr_conn_finish_then(conn, rc, publish, &e, err);
    pthread_mutex_unlock(&store->catalog_turn);

    if (rc == FR_OK && store->directory) FR_CRASH_POINT("catalog.changed");
    fr_catalog_release(e.after);
    FR_EACH (object, e.put) fr_object_release(*object);
    fr_arena_free(e.arena);
    return rc;
}

fr_code fr_catalog_put(fr_conn *conn, const fr_object *object, fr_error *err) {
    return fr_catalog_apply(conn, &(fr_catalog_change){.put = {&object, 1}}, err);
}
