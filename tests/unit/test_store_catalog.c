#include "support/store_fixture.h"

#include "store/system_view.h"

#include <stdio.h>

static void drop(store_fixture *f, const fr_object *object) {
    EXPECT_OK(fr_catalog_apply(f->conn, &(fr_catalog_change){.drop = {&object, 1}}, &unit_error));
}

static fr_object view_of(const char *name, const char *select, fr_name *reads) {
    return (fr_object){
        .kind = FR_OBJECT_VIEW, .name = name, .engine_sql = select, .reads = {reads, 1}};
}

static void a_definition_comes_back_whole(void **state) {
    store_fixture *f = *state;
    store_make_table(f, "订单 \"x\"", "SELECT 0 AS \"a b\"");
    fr_object *given = store_object(f, "订单 \"X\"");
    given->comment = "it's\nfine";
    given->columns.items[0].not_null = true;
    given->schedule =
        (fr_schedule){FR_SCHEDULE_INTERVAL, FR_MINUTE, .pool = "etl", .mode = FR_MODE_FULL};
    FR_PUSH(f->arena, given->primary_key, "a b");
    fr_settings_set(f->arena, &given->options, "topic", "a;b");
    EXPECT_OK(fr_catalog_put(f->conn, given, &unit_error));

    store_reopen(f);
    const fr_object *got = store_object(f, given->name);
    assert_string_equal(got->comment, "it's\nfine");
    assert_true(got->columns.items[0].not_null);
    assert_null(got->columns.items[0].comment);
    assert_int_equal(got->schedule.kind, FR_SCHEDULE_INTERVAL);
    assert_int_equal(got->schedule.period, FR_MINUTE);
    assert_int_equal(got->schedule.mode, FR_MODE_FULL);
    assert_string_equal(got->schedule.pool, "etl");
    assert_string_equal(got->primary_key.items[0], "a b");
    assert_string_equal(fr_settings_get(&got->options, "topic"), "a;b");
    assert_true(fr_store_new_id(f->store) > got->revision);
}

static void a_change_is_all_or_nothing(void **state) {
    store_fixture *f = *state;
    store_make_table(f, "t", "SELECT 0 AS n");
    const fr_object *table = store_object(f, "t");
    fr_object broken = view_of("v", "SELECT nothing FROM range(1)", &(fr_name){"main", "t"});
    fr_catalog_change change = {.drop = {&table, 1}, .put = {&(const fr_object *){&broken}, 1}};
    EXPECT_ERROR(fr_catalog_apply(f->conn, &change, &unit_error), FR_E_INVALID, "nothing");
    EXPECT_ROWS(f, "0", "SELECT count(*) FROM t");
    assert_non_null(store_object(f, "t"));
    assert_null(store_object(f, "v"));
}

static void stale_copies_and_taken_names_are_refused(void **state) {
    store_fixture *f = *state;
    store_make_table(f, "t", "SELECT 0 AS n");
    fr_object *stale = store_object(f, "t");
    store_set_option(f, "t", "retention", "1 d");
    EXPECT_ERROR(fr_catalog_put(f->conn, stale, &unit_error), FR_E_CONFLICT, "table t was changed");
    fr_object view = view_of("T", "SELECT 1", &(fr_name){"main", "x"});
    EXPECT_ERROR(fr_catalog_put(f->conn, &view, &unit_error), FR_E_EXISTS,
                 "table t already exists");
    stale = store_object(f, "t");
    drop(f, stale);
    EXPECT_ERROR(fr_catalog_put(f->conn, stale, &unit_error), FR_E_CONFLICT, "dropped");
}

static void a_dropped_table_lasts_as_long_as_its_time_travel(void **state) {
    store_fixture *f = *state;
    store_write(f, store_make_table(f, "t", "SELECT 0 AS n"), NULL, "VALUES (7)");
    drop(f, store_object(f, "t"));
    EXPECT_OK(fr_store_purge(f->store, &unit_error));
    store_reopen(f);
    EXPECT_OK(fr_catalog_put(f->conn, fr_catalog_find_dropped(f->store, "main", "t", f->arena),
                             &unit_error));
    EXPECT_ROWS(f, "7", "FROM t");

    store_set_option(f, "t", "time-travel", "0 s");
    drop(f, store_object(f, "t"));
    assert_null(fr_catalog_find_dropped(f->store, "main", "t", f->arena));
    EXPECT_OK(fr_store_purge(f->store, &unit_error));
    EXPECT_ROWS(f, "0",
                "SELECT count(*) FROM duckdb_tables() WHERE table_name SIMILAR TO 't[0-9].*'");
    store_reopen(f);
}

static void columns_change_under_stored_rows(void **state) {
    store_fixture *f = *state;
    fr_table *t = store_make_table(f, "t", "SELECT 0 AS a, 0 AS b");
    store_write(f, t, NULL, "VALUES (1, 2), (3, 4)");
    store_write(f, t, "a = 3", NULL);
    fr_object *object = store_object(f, "t");
    object->columns.items[0].name = "first";
    object->columns.items[1].name = "total";
    fr_column_change changes[] = {{FR_COLUMN_ADD, "total", "INTEGER", "a + b"},
                                  {FR_COLUMN_DROP, "b"},
                                  {FR_COLUMN_RENAME, "a", .new_name = "first"}};
    fr_catalog_change change = {
        .put = {&(const fr_object *){object}, 1}, .altered = t, .column_changes = {changes, 3}};
    EXPECT_OK(fr_catalog_apply(f->conn, &change, &unit_error));
    store_write(f, t, NULL, "VALUES (5, 0)");
    store_reopen(f);
    EXPECT_ROWS(f, "1,3;5,0", "SELECT first, total FROM t ORDER BY 1");
    fr_sql before = fr_sql_start(f->arena);
    fr_table_sql_at(&before, NULL, store_object(f, "t")->table, 1);
    EXPECT_ROWS(f, "1,3;3,7", "SELECT first, total FROM %S ORDER BY 1", &before);
}

static void schemas_and_macros_come_and_go(void **state) {
    store_fixture *f = *state;
    fr_object schema = {.kind = FR_OBJECT_SCHEMA, .schema = "a.b", .name = "a.b"};
    fr_object macro = {
        .kind = FR_OBJECT_MACRO, .schema = "a.b", .name = "twice", .engine_sql = "(x) AS x * 2"};
    fr_object rows = {.kind = FR_OBJECT_MACRO,
                      .schema = "a.b",
                      .name = "one",
                      .engine_sql = "() AS TABLE SELECT 1"};
    EXPECT_ERROR(fr_catalog_put(f->conn, &macro, &unit_error), FR_E_NOT_FOUND, "needs the schema");
    fr_catalog_change change = {.put = {(const fr_object *[]){&macro, &rows, &schema}, 3}};
    EXPECT_OK(fr_catalog_apply(f->conn, &change, &unit_error));
    EXPECT_OK(fr_conn_use(f->conn, "a.b", "Asia/Shanghai", &unit_error));
    EXPECT_ROWS(f, "4,1970-01-01 08:00:00+08", "SELECT twice(2), %T FROM one()", (fr_micros)0);
    const fr_catalog *catalog = fr_catalog_acquire(f->store);
    EXPECT_OK(
        fr_catalog_apply(f->conn, &(fr_catalog_change){.drop = catalog->objects}, &unit_error));
    fr_catalog_release(catalog);
    EXPECT_OK(fr_conn_use(f->conn, NULL, NULL, &unit_error));
    EXPECT_ROWS(f, "0", "SELECT count(*) FROM duckdb_schemas() WHERE schema_name = 'a.b'");
}

static void provide_two(void *context, fr_arena *arena, fr_strings *cells) {
    FR_PUSH(arena, *cells, "41");
    FR_PUSH(arena, *cells, NULL);
}

static void a_shadow_has_the_definitions_but_no_rows(void **state) {
    store_fixture *f = *state;
    fr_sql provided = fr_sql_start(f->arena);
    fr_store_provide_rows(f->store, "two", &(fr_field){"n", "INTEGER"}, 1, provide_two, NULL,
                          &provided);
    EXPECT_OK(fr_system_view_define(f->conn, "two", &provided, &unit_error));
    store_write(f, store_make_table(f, "t", "SELECT 0 AS n"), NULL, "VALUES (7)");
    fr_object view =
        view_of("v", "FROM t UNION ALL SELECT n + 1 FROM freshet.two", &(fr_name){"main", "t"});
    EXPECT_OK(fr_catalog_put(f->conn, &view, &unit_error));

    store_fixture shadow = {.arena = f->arena};
    EXPECT_OK(fr_store_open_shadow(f->store, &shadow.store, &unit_error));
    EXPECT_OK(fr_conn_open(shadow.store, &shadow.conn, &unit_error));
    store_write(&shadow, store_object(&shadow, "t")->table, NULL, "VALUES (8)");
    EXPECT_ROWS(&shadow, "8", "FROM v");
    fr_conn_close(shadow.conn);
    fr_store_close(shadow.store);
    EXPECT_ROWS(f, "7;42;NULL", "FROM v ORDER BY n");
}

static void a_directory_has_one_owner_and_a_known_format(void **state) {
    store_fixture *f = *state;
    fr_store *second = NULL;
    EXPECT_ERROR(fr_store_open(&f->config, &second, &unit_error), FR_E_CONFLICT,
                 "in use by another freshet");
    fr_store_config newer = {.directory = fr_arena_printf(f->arena, "%s/a/b", f->config.directory)};
    EXPECT_OK(fr_store_open(&newer, &second, &unit_error));
    fr_store_close(second);
    FILE *format = fopen(fr_arena_printf(f->arena, "%s/format", newer.directory), "we");
    assert_non_null(format);
    fputs("999\n", format);
    fclose(format);
    EXPECT_ERROR(fr_store_open(&newer, &second, &unit_error), FR_E_UNSUPPORTED, "has format 999");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        STORE_TEST(a_definition_comes_back_whole),
        STORE_TEST(a_change_is_all_or_nothing),
        STORE_TEST(stale_copies_and_taken_names_are_refused),
        STORE_TEST(a_dropped_table_lasts_as_long_as_its_time_travel),
        STORE_TEST(columns_change_under_stored_rows),
        STORE_TEST(schemas_and_macros_come_and_go),
        STORE_TEST(a_shadow_has_the_definitions_but_no_rows),
        STORE_TEST(a_directory_has_one_owner_and_a_known_format),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
