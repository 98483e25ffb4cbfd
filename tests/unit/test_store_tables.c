#include "support/store_fixture.h"

#include "binder/binder.h"
#include "store/marks.h"

typedef void delta_reader(fr_sql *, const fr_conn *, const fr_table *, int64_t, int64_t);

static const char *values_of(store_fixture *f, delta_reader *read, fr_table *table, int from,
                             int to) {
    fr_sql *sql = FR_SQL_NEW(f->arena, "SELECT n FROM ");
    read(sql, f->conn, table, from, to);
    FR_SQL(sql, " ORDER BY n");
    return store_text(f, sql);
}

static const char *values_at(store_fixture *f, fr_table *table, int version) {
    return values_of(f, fr_table_sql_kept, table, version, version);
}

static void deltas_follow_from_versions(void **state) {
    store_fixture *f = *state;
    fr_table *t = store_make_table(f, "t", "SELECT 0 AS n");
    store_write(f, t, NULL, "VALUES (1), (2), (2)");
    store_write(f, t, "n = 1", "VALUES (3)");
    store_write(f, t, "n = 3 OR " FR_ROW_ID " = 2", "VALUES (4)");
    static const struct {
        int from, to;
        const char *added, *removed, *kept;
    } cases[] = {
        {0, 1, "1;2;2", "", ""}, {1, 2, "3", "1", "2;2"}, {2, 3, "4", "2;3", "2"},
        {1, 3, "4", "1;2", "2"}, {0, 3, "2;4", "", ""},   {3, 3, "", "", "2;4"},
    };
    /* Inside a transaction the SQL leaves out the side table where it can. */
    for (int inside = 0; inside < 2; inside++) {
        if (inside) EXPECT_OK(fr_conn_begin_read(f->conn, &unit_error));
        for (size_t i = 0; i < FR_COUNT(cases); i++) {
            int from = cases[i].from;
            int to = cases[i].to;
            assert_string_equal(values_of(f, fr_table_sql_added, t, from, to), cases[i].added);
            assert_string_equal(values_of(f, fr_table_sql_removed, t, from, to), cases[i].removed);
            assert_string_equal(values_of(f, fr_table_sql_kept, t, from, to), cases[i].kept);
        }
    }
}

static void a_write_that_changes_nothing_makes_no_version(void **state) {
    store_fixture *f = *state;
    fr_table *t = store_make_table(f, "t", "SELECT 0 AS n");
    EXPECT_OK(fr_store_checkpoint(f->store, &unit_error));
    store_write(f, t, "true", "SELECT 1 WHERE false");
    assert_int_equal(fr_table_point(t).version, 0);
    assert_int_equal(fr_store_check_health(f->store).wal_bytes, 0);
}

static void a_failed_write_leaves_no_rows_or_marks(void **state) {
    store_fixture *f = *state;
    fr_table *t = store_make_table(f, "t", "SELECT 0 AS n");
    store_write(f, t, NULL, "VALUES (1)");
    EXPECT_OK(fr_conn_begin_write(f->conn, &t, 1, "INSERT", &unit_error));
    fr_mark_put(f->conn, fr_table_id(t), "position", "9", 1);
    EXPECT_OK(fr_table_remove(f->conn, t, FR_SQL_NEW(f->arena, "true"), FR_CAUSE_CHANGE, NULL,
                              &unit_error));
    fr_code rc = fr_table_add(f->conn, t, FR_SQL_NEW(f->arena, "SELECT 'pear'"), NULL, &unit_error);
    EXPECT_ERROR(fr_conn_finish(f->conn, rc, &unit_error), FR_E_DATA, "pear");
    store_write(f, t, NULL, "VALUES (2)");
    EXPECT_ROWS(f, "1;2", "FROM t ORDER BY n");
    assert_int_equal(fr_table_point(t).version, 2);
    assert_null(fr_mark_get(f->store, fr_table_id(t), "position", f->arena).text);
}

static void a_late_failure_of_an_add_keeps_its_kind(void **state) {
    store_fixture *f = *state;
    fr_table *t = store_make_table(f, "t", "SELECT 0 AS n");
    const fr_sql *rows =
        FR_SQL_NEW(f->arena, "SELECT if(range < 200000, '1', 'pear') FROM range(200001)");
    EXPECT_OK(fr_conn_begin_write(f->conn, &t, 1, "INSERT", &unit_error));
    EXPECT_ERROR(fr_table_add(f->conn, t, rows, NULL, &unit_error), FR_E_DATA, "pear");
    assert_null(strchr(unit_error.message, '{'));
}

static void a_reader_keeps_the_moment_at_which_it_began(void **state) {
    store_fixture *f = *state;
    fr_table *t = store_make_table(f, "t", "SELECT 0 AS n");
    store_write(f, t, NULL, "VALUES (1)");
    store_fixture reader = *f;
    EXPECT_OK(fr_conn_open(f->store, &reader.conn, &unit_error));
    EXPECT_OK(fr_conn_begin_read(reader.conn, &unit_error));
    fr_sql *sql = FR_SQL_NEW(f->arena, "SELECT n FROM ");
    fr_table_sql_at(sql, reader.conn, t, 1);
    store_write(f, t, "true", NULL);
    assert_string_equal(store_text(&reader, sql), "1");
    fr_conn_close(reader.conn);
}

static void row_ids_are_dense_when_threads_share_an_add(void **state) {
    store_fixture *f = *state;
    fr_table *t = store_make_table(f, "t", "SELECT 0 AS n");
    store_write(f, t, NULL, "FROM range(300000)");
    store_write(f, t, NULL, "FROM t");
    fr_sql rows = fr_sql_start(f->arena);
    fr_table_sql_current(&rows, t);
    EXPECT_ROWS(f, "600000,1,600000",
                "SELECT count(DISTINCT " FR_ROW_ID "), min(" FR_ROW_ID "), max(" FR_ROW_ID
                ") FROM %S",
                &rows);
}

static void state_and_marks_survive_a_restart(void **state) {
    store_fixture *f = *state;
    fr_table *input = store_make_table(f, "input", "SELECT 0 AS n");
    fr_table *reader = store_make_table(f, "reader", "SELECT 0 AS n");
    fr_mark_put(f->conn, fr_table_id(input), "it's", "a\0b", 3);
    fr_mark_put(f->conn, fr_table_id(input), "gone", "x", 1);
    store_write(f, input, NULL, "VALUES (1), (2)");
    fr_mark_put(f->conn, fr_table_id(input), "gone", NULL, 0);
    store_write(f, input, "n = 1", NULL);
    EXPECT_OK(fr_conn_begin_write(f->conn, &reader, 1, "REFRESH", &unit_error));
    fr_table_set_cursors(f->conn, reader, &(fr_cursors){&(fr_cursor){input, {1, 2, 0}}, 1}, 77);
    EXPECT_OK(fr_conn_finish(f->conn, FR_OK, &unit_error));
    fr_table_set_progress(f->conn, input, (fr_progress){1234, FR_NO_TIME});

    store_reopen(f);
    fr_capture seen[] = {{store_object(f, "input")->table}, {store_object(f, "reader")->table}};
    fr_store_capture(f->store, seen, 2, f->arena);
    assert_memory_equal(&seen[0].point, (&(fr_point){2, 2, 1}), sizeof(fr_point));
    assert_int_equal(seen[0].progress.data_timestamp, 1234);
    assert_int_equal(seen[0].progress.watermark, FR_NO_TIME);
    assert_int_equal(seen[1].clock, 77);
    assert_int_equal(seen[1].cursors.count, 1);
    assert_ptr_equal(seen[1].cursors.items[0].input, seen[0].table);
    assert_memory_equal(&seen[1].cursors.items[0].point, (&(fr_point){1, 2, 0}), sizeof(fr_point));
    int64_t owner = fr_table_id(seen[0].table);
    assert_memory_equal(fr_mark_get(f->store, owner, "it's", f->arena).text, "a\0b", 4);
    assert_null(fr_mark_get(f->store, owner, "gone", f->arena).text);
    EXPECT_OK(fr_conn_begin_read(f->conn, &unit_error));
    assert_string_equal(values_at(f, seen[0].table, 1), "1;2");
}

static fr_table *make_derived(store_fixture *f, fr_table *input) {
    fr_table_spec spec = {.columns = {&(fr_field){"n", "INTEGER"}, 1},
                          .input = input,
                          .expressions = {&(const char *){"CAST(s AS INTEGER) * 2"}, 1},
                          .filter = "CAST(s AS INTEGER) > 0"};
    fr_object object = {
        .kind = FR_OBJECT_DYNAMIC_TABLE, .name = "d", .columns = {&(fr_column){"n", "INTEGER"}, 1}};
    EXPECT_OK(fr_table_create(f->conn, &spec, &object.table, &unit_error));
    EXPECT_OK(fr_catalog_put(f->conn, &object, &unit_error));
    fr_table_release(object.table);
    return object.table;
}

static void read_up_to_now(store_fixture *f, fr_table *reader, fr_table *input) {
    fr_cursor cursor = {input, fr_table_point(input)};
    EXPECT_OK(fr_conn_begin_write(f->conn, &reader, 1, "REFRESH", &unit_error));
    if (fr_table_get_spec(reader)->input)
        fr_table_advance(f->conn, reader, cursor.point.version, 0, 0);
    fr_table_set_cursors(f->conn, reader, &(fr_cursors){&cursor, 1}, 0);
    EXPECT_OK(fr_conn_finish(f->conn, FR_OK, &unit_error));
}

static void a_derived_table_stays_at_the_version_that_it_reached(void **state) {
    store_fixture *f = *state;
    fr_table *t = store_make_table(f, "t", "SELECT '' AS s");
    store_set_option(f, "t", "time-travel", "0 s");
    fr_table *d = make_derived(f, t);
    store_write(f, t, NULL, "VALUES ('1'), ('-1'), ('2')");
    EXPECT_ROWS(f, "", "FROM d");
    read_up_to_now(f, d, t);
    store_write(f, t, "s = '1'", "VALUES ('pear'), ('5')");
    EXPECT_OK(fr_store_purge(f->store, &unit_error));
    EXPECT_ROWS(f, "2;4", "FROM d ORDER BY n");
    EXPECT_ROWS(f, "4", "FROM d WHERE n > 3");
    assert_string_equal(values_at(f, d, 1), "2;4");
    store_reopen(f);
    EXPECT_ROWS(f, "2;4", "FROM d ORDER BY n");
}

static void a_derived_table_is_stored_before_its_input_is_purged(void **state) {
    store_fixture *f = *state;
    f->config.reader_hold = 1;
    store_reopen(f);
    fr_table *t = store_make_table(f, "t", "SELECT '' AS s");
    store_set_option(f, "t", "time-travel", "0 s");
    store_write(f, t, NULL, "VALUES ('1'), ('2')");
    read_up_to_now(f, make_derived(f, t), t);
    store_write(f, t, "true", NULL);
    for (int round = 0; round < 2; round++) EXPECT_OK(fr_store_purge(f->store, &unit_error));
    assert_int_equal(fr_table_oldest_version(t), 2);
    EXPECT_ROWS(f, "2;4", "FROM d ORDER BY n");
}

static void removed_rows_wait_for_readers_pins_and_time_travel(void **state) {
    store_fixture *f = *state;
    fr_table *t = store_make_table(f, "t", "SELECT 0 AS n");
    fr_table *reader = store_make_table(f, "reader", "SELECT 0 AS n");
    store_write(f, t, NULL, "VALUES (1)");
    store_write(f, t, "true", "VALUES (2)");
    read_up_to_now(f, reader, t);
    store_write(f, t, "true", "VALUES (3)");
    fr_table_pin(t, 3);
    store_write(f, t, "true", "VALUES (4)");
#define EXPECT_AFTER_PURGE(oldest, kept)                                                           \
    EXPECT_OK(fr_store_purge(f->store, &unit_error));                                              \
    assert_int_equal(fr_table_oldest_version(t), oldest);                                          \
    EXPECT_ROWS(f, kept, "SELECT n FROM " FR_INTERNAL_SCHEMA ".t%D_gone ORDER BY n", fr_table_id(t))
    EXPECT_AFTER_PURGE(0, "1;2;3");
    store_set_option(f, "t", "time-travel", "0 s");
    EXPECT_AFTER_PURGE(2, "2;3");
    read_up_to_now(f, reader, t);
    EXPECT_AFTER_PURGE(3, "3");
    fr_table_unpin(t, 3);
    EXPECT_AFTER_PURGE(4, "");
    store_reopen(f);
    assert_int_equal(fr_table_oldest_version(store_object(f, "t")->table), 4);
}

static void a_vetted_query_keeps_the_version_that_it_names(void **state) {
    store_fixture *f = *state;
    fr_table *t = store_make_table(f, "t", "SELECT 0 AS n");
    store_write(f, t, NULL, "VALUES (1)");
    store_write(f, t, "true", NULL);
    fr_bind_context context = {f->conn, fr_catalog_acquire(f->store), f->arena};
    fr_vetted vetted;
    EXPECT_OK(fr_vet_query(&context, "SELECT n FROM t VERSION AS OF 1", &vetted, &unit_error));
    fr_catalog_release(context.catalog);
    store_set_option(f, "t", "time-travel", "0 s");
    EXPECT_OK(fr_store_purge(f->store, &unit_error));
    EXPECT_ROWS(f, "1", "%V", vetted.sql);
    fr_conn_unpin_all(f->conn);
    EXPECT_OK(fr_store_purge(f->store, &unit_error));
    assert_int_equal(fr_table_oldest_version(t), 2);
}

static void a_version_is_found_by_its_time(void **state) {
    store_fixture *f = *state;
    fr_micros before = fr_now() - 1;
    fr_table *t = store_make_table(f, "t", "SELECT 0 AS n");
    store_write(f, t, NULL, "VALUES (1), (2)");
    fr_micros between = fr_now();
    store_write(f, t, "n = 1", NULL);
    int64_t version = 0;
    EXPECT_OK(fr_table_version_at(f->conn, t, between, &version, &unit_error));
    assert_int_equal(version, 1);
    EXPECT_ERROR(fr_table_version_at(f->conn, t, before, &version, &unit_error), FR_E_GAP,
                 "reach back");
    fr_sql history = fr_sql_start(f->arena);
    fr_table_sql_history(&history, t);
    EXPECT_ROWS(f, "0,CREATE,0,NULL,NULL;1,WRITE,2,2,0;2,WRITE,1,0,1",
                "SELECT * EXCLUDE (time) FROM %S ORDER BY 1", &history);
}

static void retention_waits_for_every_reader(void **state) {
    store_fixture *f = *state;
    fr_table *t = store_make_table(f, "t", "SELECT 0 AS n, now()::TIMESTAMP AS seen");
    fr_table *reader = store_make_table(f, "reader", "SELECT 0 AS n");
    store_write(f, t, NULL, "VALUES (1, now() - INTERVAL 8 DAY), (2, now() - INTERVAL 6 DAY)");
    read_up_to_now(f, reader, t);
    store_write(f, t, NULL, "VALUES (3, now() - INTERVAL 9 DAY)");
    store_set_option(f, "t", "retention.column", "seen");
    store_set_option(f, "t", "retention", "7 d");
    EXPECT_OK(fr_store_purge(f->store, &unit_error));
    EXPECT_ROWS(f, "2;3", "SELECT n FROM t ORDER BY n");
    read_up_to_now(f, reader, t);
    store_set_option(f, "t", "retention.column", NULL);
    EXPECT_OK(fr_store_purge(f->store, &unit_error));
    EXPECT_ROWS(f, "2;3", "SELECT n FROM t ORDER BY n");
    store_set_option(f, "t", "retention", "1 ms");
    EXPECT_OK(fr_store_purge(f->store, &unit_error));
    EXPECT_ROWS(f, "", "FROM t");
}

static void old_marks_and_commits_are_compacted(void **state) {
    store_fixture *f = *state;
    fr_table *t = store_make_table(f, "t", "SELECT 0 AS n");
    store_set_option(f, "t", "time-travel", "0 s");
    for (int i = 0; i < 3; i++) store_write(f, t, NULL, "VALUES (1)");
    for (int i = 0; i <= 2000; i++) fr_mark_put(f->conn, fr_table_id(t), "position", &i, sizeof i);
    EXPECT_OK(fr_marks_flush(f->conn, &unit_error));
    EXPECT_OK(fr_store_purge(f->store, &unit_error));
    EXPECT_ROWS(f, "1", "SELECT count(*) FROM " FR_INTERNAL_SCHEMA ".marks WHERE key = 'position'");
    EXPECT_ROWS(f, "3",
                "SELECT max(version) FROM " FR_INTERNAL_SCHEMA ".commits HAVING count(*) <= 2");
    store_reopen(f);
    t = store_object(f, "t")->table;
    assert_int_equal(fr_table_point(t).version, 3);
    assert_memory_equal(fr_mark_get(f->store, fr_table_id(t), "position", f->arena).text,
                        &(int){2000}, sizeof(int));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        STORE_TEST(deltas_follow_from_versions),
        STORE_TEST(a_write_that_changes_nothing_makes_no_version),
        STORE_TEST(a_failed_write_leaves_no_rows_or_marks),
        STORE_TEST(a_late_failure_of_an_add_keeps_its_kind),
        STORE_TEST(a_reader_keeps_the_moment_at_which_it_began),
        STORE_TEST(row_ids_are_dense_when_threads_share_an_add),
        STORE_TEST(state_and_marks_survive_a_restart),
        STORE_TEST(a_derived_table_stays_at_the_version_that_it_reached),
        STORE_TEST(a_derived_table_is_stored_before_its_input_is_purged),
        STORE_TEST(removed_rows_wait_for_readers_pins_and_time_travel),
        STORE_TEST(a_vetted_query_keeps_the_version_that_it_names),
        STORE_TEST(a_version_is_found_by_its_time),
        STORE_TEST(retention_waits_for_every_reader),
        STORE_TEST(old_marks_and_commits_are_compacted),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
