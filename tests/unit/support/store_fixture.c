#include "support/store_fixture.h"

#include <ftw.h>
#include <stdio.h>

static void open_store(store_fixture *f) {
    EXPECT_OK(fr_store_open(&f->config, &f->store, &unit_error));
    EXPECT_OK(fr_conn_open(f->store, &f->conn, &unit_error));
}

static void close_store(store_fixture *f) {
    fr_conn_close(f->conn);
    fr_store_close(f->store);
}

int store_setup(void **state) {
    fr_arena *arena = fr_arena_new();
    store_fixture *f = *state = FR_ARENA_NEW(arena, store_fixture);
    const char *scratch = getenv("TMPDIR");
    f->arena = arena;
    f->config.directory =
        mkdtemp(fr_arena_printf(arena, "%s/freshet-XXXXXX", scratch ? scratch : "/tmp"));
    assert_non_null(f->config.directory);
    open_store(f);
    return 0;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place) {
    (void)status, (void)kind, (void)place;
    return remove(path);
}

int store_teardown(void **state) {
    store_fixture *f = *state;
    close_store(f);
    int removed = nftw(f->config.directory, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
    fr_arena_free(f->arena);
    return removed;
}

void store_reopen(store_fixture *f) {
    close_store(f);
    open_store(f);
}

fr_table *store_make_table(store_fixture *f, const char *name, const char *select) {
    fr_table_spec spec = {0};
    fr_object object = {.kind = FR_OBJECT_TABLE, .schema = FR_DEFAULT_SCHEMA, .name = name};
    EXPECT_OK(fr_conn_describe(f->conn, FR_SQL_NEW(f->arena, "%V", select), f->arena, &spec.columns,
                               &unit_error));
    FR_EACH (field, spec.columns)
        FR_PUSH(f->arena, object.columns, (fr_column){field->name, field->type});
    EXPECT_OK(fr_table_create(f->conn, &spec, &object.table, &unit_error));
    EXPECT_OK(fr_catalog_put(f->conn, &object, &unit_error));
    fr_table_release(object.table);
    return object.table;
}

fr_object *store_object(store_fixture *f, const char *name) {
    const fr_catalog *catalog = fr_catalog_acquire(f->store);
    const fr_object *found = fr_catalog_find(catalog, FR_OBJECT_TABLE, FR_DEFAULT_SCHEMA, name);
    fr_object *copy = found ? fr_object_copy(f->arena, found) : NULL;
    fr_catalog_release(catalog);
    return copy;
}

void store_set_option(store_fixture *f, const char *name, const char *key, const char *value) {
    fr_object *object = store_object(f, name);
    fr_settings_set(f->arena, &object->options, key, value);
    EXPECT_OK(fr_catalog_put(f->conn, object, &unit_error));
}

void store_write(store_fixture *f, fr_table *table, const char *condition, const char *select) {
    EXPECT_OK(fr_conn_begin_write(f->conn, &table, 1, "WRITE", &unit_error));
    if (condition)
        EXPECT_OK(fr_table_remove(f->conn, table, FR_SQL_NEW(f->arena, "%V", condition),
                                  FR_CAUSE_CHANGE, NULL, &unit_error));
    if (select)
        EXPECT_OK(
            fr_table_add(f->conn, table, FR_SQL_NEW(f->arena, "%V", select), NULL, &unit_error));
    EXPECT_OK(fr_conn_finish(f->conn, FR_OK, &unit_error));
}

const char *store_text(store_fixture *f, const fr_sql *select) {
    fr_rows rows;
    EXPECT_OK(fr_conn_select(f->conn, select, 1 << 20, f->arena, &rows, &unit_error));
    fr_sql text = fr_sql_start(f->arena);
    for (size_t i = 0; i < rows.cells.count; i++) {
        const char *cell = rows.cells.items[i].text;
        if (i > 0) FR_SQL(&text, "%V", i % rows.fields.count ? "," : ";");
        FR_SQL(&text, "%V", cell ? cell : "NULL");
    }
    return fr_sql_str(&text);
}
