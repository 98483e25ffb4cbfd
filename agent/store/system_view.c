#include "store/system_view.h"

#include "core/text.h"
#include "store/engine.h"
#include "store/marks.h"

#include <stdlib.h>
#include <string.h>

#define ROWS_FUNCTION "__fr_system_rows"

struct fr_provider {
    fr_provider *next;
    const char *name;
    fr_row_provider *provide;
    void *context;
};

typedef struct request {
    char *name;
    size_t columns;
} request;

typedef struct scan {
    fr_arena *arena;
    fr_strings cells;
    size_t next;
} scan;

/* Readers hold it while a provider runs, so that one that is withdrawn is no longer in use. */
static pthread_rwlock_t providers_lock = PTHREAD_RWLOCK_INITIALIZER;

static fr_provider *find_provider(const fr_store *store, const char *name) {
    fr_provider *provider = store->providers;
    while (provider && strcmp(provider->name, name) != 0) provider = provider->next;
    return provider;
}

static void free_request(void *data) {
    duckdb_free(((request *)data)->name);
    free(data);
}

static void bind_rows(duckdb_bind_info info) {
    duckdb_value name = duckdb_bind_get_parameter(info, 0);
    duckdb_value columns = duckdb_bind_get_parameter(info, 1);
    request *asked = FR_NEW(request);
    *asked = (request){duckdb_get_varchar(name), (size_t)duckdb_get_int64(columns)};
    duckdb_destroy_value(&name);
    duckdb_destroy_value(&columns);

    fr_arena *arena = fr_arena_new();
    duckdb_logical_type text = duckdb_create_logical_type(DUCKDB_TYPE_VARCHAR);
    for (size_t i = 0; i < asked->columns; i++)
        duckdb_bind_add_result_column(info, fr_arena_printf(arena, "c%zu", i), text);
    duckdb_destroy_logical_type(&text);
    fr_arena_free(arena);
    duckdb_bind_set_bind_data(info, asked, free_request);
}

static void free_scan(void *data) {
    fr_arena_free(((scan *)data)->arena);
}

static void start_rows(duckdb_init_info info) {
    const request *asked = duckdb_init_get_bind_data(info);
    fr_arena *arena = fr_arena_new();
    scan *rows = FR_ARENA_NEW(arena, scan);
    rows->arena = arena;
    pthread_rwlock_rdlock(&providers_lock);
    const fr_provider *provider = find_provider(duckdb_init_get_extra_info(info), asked->name);
    if (provider && provider->provide) provider->provide(provider->context, arena, &rows->cells);
    pthread_rwlock_unlock(&providers_lock);
    duckdb_init_set_init_data(info, rows, free_scan);
}

static void yield_rows(duckdb_function_info info, duckdb_data_chunk output) {
    size_t columns = ((const request *)duckdb_function_get_bind_data(info))->columns;
    scan *rows = duckdb_function_get_init_data(info);
    idx_t count = 0;
    for (; count < duckdb_vector_size() && rows->next + columns <= rows->cells.count; count++) {
        for (size_t column = 0; column < columns; column++) {
            duckdb_vector vector = duckdb_data_chunk_get_vector(output, column);
            const char *text = rows->cells.items[rows->next++];
            if (text) {
                duckdb_vector_assign_string_element(vector, count, text);
                continue;
            }
            duckdb_vector_ensure_validity_writable(vector);
            duckdb_validity_set_row_invalid(duckdb_vector_get_validity(vector), count);
        }
    }
    duckdb_data_chunk_set_size(output, count);
}

static void provide_objects(void *store, fr_arena *arena, fr_strings *cells) {
    const fr_catalog *catalog = fr_catalog_acquire(store);
    FR_EACH (each, catalog->objects) {
        const fr_object *object = *each;
        const char *row[] = {
            fr_arena_printf(arena, "%lld", (long long)object->id),
            object->table ? fr_arena_printf(arena, "%lld", (long long)object->table->id) : NULL,
            fr_arena_strdup(arena, object->schema),
            fr_arena_strdup(arena, object->name),
            fr_object_label(arena, object),
            fr_object_kind_name(object->kind),
        };
        for (size_t i = 0; i < FR_COUNT(row); i++) FR_PUSH(arena, *cells, row[i]);
    }
    fr_catalog_release(catalog);
}

static void add_select(fr_sql *select, const char *name, const fr_field *fields, size_t count) {
    FR_SQL(select, "SELECT ");
    for (size_t i = 0; i < count; i++) {
        fr_sql_comma(select, i);
        FR_SQL(select, "CAST(c%z AS %V) AS %I", i, fields[i].type, fields[i].name);
    }
    FR_SQL(select, " FROM " ROWS_FUNCTION "(%L, %z)", name, count);
}

void fr_system_sql_objects(fr_sql *sql) {
    static const fr_field fields[] = {{"id", "BIGINT"},           {"table_id", "BIGINT"},
                                      {"schema_name", "VARCHAR"}, {"name", "VARCHAR"},
                                      {"label", "VARCHAR"},       {"kind", "VARCHAR"}};
    FR_SQL(sql, "(");
    add_select(sql, "__fr_objects", fields, FR_COUNT(fields));
    FR_SQL(sql, ")");
}

void fr_store_provide_rows(fr_store *store, const char *name, const fr_field *fields, size_t count,
                           fr_row_provider *provider, void *context, fr_sql *select) {
    pthread_rwlock_wrlock(&providers_lock);
    fr_provider *entry = find_provider(store, name);
    if (!entry) {
        pthread_mutex_lock(&store->lock);
        entry = FR_ARENA_NEW(store->arena, fr_provider);
        *entry = (fr_provider){store->providers, fr_arena_strdup(store->arena, name)};
        pthread_mutex_unlock(&store->lock);
        store->providers = entry;
    }
    entry->provide = provider;
    entry->context = context;
    pthread_rwlock_unlock(&providers_lock);
    if (select) add_select(select, name, fields, count);
}

fr_code fr_providers_register(fr_conn *conn, fr_error *err) {
    duckdb_table_function function = duckdb_create_table_function();
    duckdb_logical_type text = duckdb_create_logical_type(DUCKDB_TYPE_VARCHAR);
    duckdb_logical_type number = duckdb_create_logical_type(DUCKDB_TYPE_BIGINT);
    duckdb_table_function_set_name(function, ROWS_FUNCTION);
    duckdb_table_function_add_parameter(function, text);
    duckdb_table_function_add_parameter(function, number);
    duckdb_table_function_set_extra_info(function, conn->store, NULL);
    duckdb_table_function_set_bind(function, bind_rows);
    duckdb_table_function_set_init(function, start_rows);
    duckdb_table_function_set_function(function, yield_rows);
    duckdb_state state = duckdb_register_table_function(conn->handle, function);
    duckdb_destroy_logical_type(&number);
    duckdb_destroy_logical_type(&text);
    duckdb_destroy_table_function(&function);
    if (state != DuckDBSuccess)
        return fr_fail(err, FR_E_INTERNAL, NULL, "cannot register " ROWS_FUNCTION);
    fr_store_provide_rows(conn->store, "__fr_objects", NULL, 0, provide_objects, conn->store, NULL);
    return FR_OK;
}

fr_code fr_system_view_define(fr_conn *conn, const char *name, const fr_sql *select,
                              fr_error *err) {
    fr_arena *arena = fr_arena_new();
    const char *key = fr_arena_printf(arena, FR_MARK_VIEW "%s", name);
    int64_t hash = (int64_t)fr_hash(FR_HASH_START, fr_sql_str(select), select->size);
    fr_code rc = FR_OK;
    if (fr_mark_get_int(conn->store, FR_OWNER_STORE, key) != hash) {
        const fr_sql *create =
            FR_SQL_NEW(arena, "CREATE OR REPLACE VIEW " FR_SYSTEM_SCHEMA ".%I AS %S", name, select);
        fr_mark_put_int(conn, FR_OWNER_STORE, key, hash);
        rc = fr_conn_begin_write(conn, NULL, 0, "CREATE", err);
        if (rc == FR_OK) rc = fr_conn_exec(conn, create, NULL, err);
        rc = fr_conn_finish(conn, rc, err);
    }
    fr_arena_free(arena);
    return rc;
}
