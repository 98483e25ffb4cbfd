/* Catalog snapshots, and finding things in them. */
#include "core/text.h"
#include "store/engine.h"

#include <stdlib.h>

typedef struct shared_object {
    fr_object object; /* first, so that either pointer gives the other */
    fr_arena *arena;
    atomic_int references;
} shared_object;

typedef struct snapshot {
    fr_catalog catalog; /* first, likewise */
    atomic_int references;
} snapshot;

const fr_object *fr_object_share(const fr_object *object) {
    fr_arena *arena = fr_arena_new();
    shared_object *shared = FR_ARENA_NEW(arena, shared_object);
    shared->object = *fr_object_copy(arena, object);
    shared->arena = arena;
    shared->references = 1;
    fr_table_retain(object->table);
    fr_table_retain(object->delivered);
    FR_EACH (step, object->steps) fr_table_retain(*step);
    return &shared->object;
}

const fr_object *fr_object_retain(const fr_object *shared) {
    ((shared_object *)shared)->references++;
    return shared;
}

void fr_object_release(const fr_object *shared) {
    shared_object *counted = (shared_object *)shared;
    if (--counted->references > 0) return;
    fr_table_release(shared->table);
    fr_table_release(shared->delivered);
    FR_EACH (step, shared->steps) fr_table_release(*step);
    fr_arena_free(counted->arena);
}

static int by_id(const void *a, const void *b) {
    int64_t first = (*(const fr_object *const *)a)->id;
    int64_t second = (*(const fr_object *const *)b)->id;
    return (first > second) - (first < second);
}

const fr_catalog *fr_catalog_new(const fr_objects *objects, uint64_t generation) {
    snapshot *made = FR_NEW(snapshot);
    made->references = 1;
    made->catalog.generation = generation;
    fr_objects *list = &made->catalog.objects;
    list->items = fr_alloc(objects->count, sizeof(fr_object *));
    FR_EACH (object, *objects) list->items[list->count++] = fr_object_retain(*object);
    qsort(list->items, list->count, sizeof(fr_object *), by_id);
    return &made->catalog;
}

const fr_catalog *fr_catalog_retain(const fr_catalog *catalog) {
    ((snapshot *)catalog)->references++;
    return catalog;
}

const fr_catalog *fr_catalog_acquire(fr_store *store) {
    pthread_mutex_lock(&store->lock);
    const fr_catalog *catalog = fr_catalog_retain(store->catalog);
    pthread_mutex_unlock(&store->lock);
    return catalog;
}

void fr_catalog_release(const fr_catalog *catalog) {
    snapshot *counted = (snapshot *)catalog;
    if (!counted || --counted->references > 0) return;
    FR_EACH (object, catalog->objects) fr_object_release(*object);
    free(counted->catalog.objects.items);
    free(counted);
}

static fr_object_kind name_space(fr_object_kind kind) {
    return kind == FR_OBJECT_DYNAMIC_TABLE || kind == FR_OBJECT_VIEW ? FR_OBJECT_TABLE : kind;
}

static bool is_named(const fr_object *object, const char *schema, const char *name) {
    return fr_name_equal(object->name, name) &&
           (object->kind == FR_OBJECT_SCHEMA ||
            fr_name_equal(object->schema, schema ? schema : FR_DEFAULT_SCHEMA));
}

const fr_object *fr_catalog_find(const fr_catalog *catalog, fr_object_kind kind, const char *schema,
                                 const char *name) {
    FR_EACH (object, catalog->objects)
        if (name_space((*object)->kind) == name_space(kind) && is_named(*object, schema, name))
            return *object;
    return NULL;
}

const fr_object *fr_catalog_by_id(const fr_catalog *catalog, int64_t id) {
    const fr_object *wanted = &(fr_object){.id = id};
    const fr_object *const *found = bsearch(&wanted, catalog->objects.items, catalog->objects.count,
                                            sizeof(fr_object *), by_id);
    return found ? *found : NULL;
}

fr_objects fr_catalog_readers(const fr_catalog *catalog, const fr_object *object, fr_arena *arena) {
    fr_objects readers = {0};
    if (object->kind == FR_OBJECT_SCHEMA || object->kind == FR_OBJECT_TASK ||
        object->kind == FR_OBJECT_JOB || object->kind == FR_OBJECT_CONNECTION)
        return readers;
    FR_EACH (reader, catalog->objects) {
        bool reads = false;
        FR_EACH (name, (*reader)->reads)
            reads = reads || is_named(object, name->schema, name->name);
        if (reads && (*reader)->id != object->id) FR_PUSH(arena, readers, *reader);
    }
    return readers;
}

bool fr_objects_have(const fr_objects *objects, int64_t id) {
    FR_EACH (each, *objects)
        if ((*each)->id == id) return true;
    return false;
}

static void add_readers_first(const fr_catalog *catalog, const fr_object *object, fr_arena *arena,
                              fr_objects *seen, fr_objects *out) {
    FR_PUSH(arena, *seen, object);
    fr_objects readers = fr_catalog_readers(catalog, object, arena);
    for (size_t i = readers.count; i-- > 0;) {
        if (fr_objects_have(seen, readers.items[i]->id)) continue;
        add_readers_first(catalog, readers.items[i], arena, seen, out);
        FR_PUSH(arena, *out, readers.items[i]);
    }
}

fr_objects fr_catalog_all_readers(const fr_catalog *catalog, const fr_object *object,
                                  fr_arena *arena) {
    fr_objects last_first = {0};
    fr_objects readers = {0};
    add_readers_first(catalog, object, arena, &(fr_objects){0}, &last_first);
    for (size_t i = last_first.count; i-- > 0;) FR_PUSH(arena, readers, last_first.items[i]);
    return readers;
}

bool fr_object_is_current(fr_store *store, const fr_object *object) {
    const fr_catalog *catalog = fr_catalog_acquire(store);
    const fr_object *now = fr_catalog_by_id(catalog, object->id);
    bool is_current = now && now->revision == object->revision;
    fr_catalog_release(catalog);
    return is_current;
}

fr_object *fr_catalog_find_dropped(fr_store *store, const char *schema, const char *name,
                                   fr_arena *arena) {
    const fr_dropped *last = NULL;
    pthread_mutex_lock(&store->lock);
    FR_EACH (dropped, store->dropped)
        if (is_named(dropped->object, schema, name) && (!last || dropped->at >= last->at) &&
            dropped->at + fr_object_time_travel(dropped->object) > fr_now())
            last = dropped;
    fr_object *copy = last ? fr_object_copy(arena, last->object) : NULL;
    pthread_mutex_unlock(&store->lock);
    if (copy) copy->revision = 0;
    return copy;
}

fr_dropped_objects fr_catalog_dropped(fr_store *store, fr_arena *arena) {
    fr_dropped_objects held = {0};
    pthread_mutex_lock(&store->lock);
    FR_EACH (dropped, store->dropped)
        if (dropped->at + fr_object_time_travel(dropped->object) > fr_now())
            FR_PUSH(arena, held, {fr_object_copy(arena, dropped->object), dropped->at});
    pthread_mutex_unlock(&store->lock);
    return held;
}

fr_code fr_catalog_load(fr_conn *conn, fr_arena *arena, fr_error *err) {
    fr_store *store = conn->store;
    fr_rows rows;
    FR_TRY(fr_conn_query(conn, FR_SQL_NEW(arena, "FROM " FR_INTERNAL_SCHEMA ".objects"), arena,
                         &rows, err));
    fr_objects live = {0};
    fr_code rc = FR_OK;
    for (size_t i = 0; rc == FR_OK && i < rows.count; i++) {
        const fr_object *object = fr_object_from_json(store, fr_rows_text(&rows, i, 1), arena);
        fr_micros dropped_at = fr_rows_int(&rows, i, 2);
        if (!object)
            rc = fr_fail(err, FR_E_IO, "Restore the data directory from a copy.",
                         "a definition in the catalog is damaged: %s", fr_rows_text(&rows, i, 1));
        else if (dropped_at)
            FR_PUSH(store->arena, store->dropped,
                    (fr_dropped){fr_object_share(object), dropped_at});
        else
            FR_PUSH(arena, live, fr_object_share(object));
    }
    store->catalog = fr_catalog_new(&live, 1);
    FR_EACH (object, live) fr_object_release(*object);
    return rc;
}
