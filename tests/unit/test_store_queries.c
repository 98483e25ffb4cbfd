#include "support/store_fixture.h"

static fr_code run_select(store_fixture *f, const char *select) {
    fr_rows rows;
    return fr_conn_select(f->conn, FR_SQL_NEW(f->arena, "%V", select), 1 << 24, f->arena, &rows,
                          &unit_error);
}

static void users_text_stays_text(void **state) {
    store_fixture *f = *state;
    const char *texts[] = {"it's", "a\"b", "'; DROP TABLE t; --", "\\", "%I %L", "订单"};
    for (size_t i = 0; i < FR_COUNT(texts); i++) {
        EXPECT_ROWS(f, texts[i], "SELECT %L", texts[i]);
        EXPECT_ROWS(f, texts[i], "SELECT column_name FROM (DESCRIBE SELECT 1 AS %I)", texts[i]);
    }
    fr_sql bytes = fr_sql_start(f->arena);
    fr_sql_blob(&bytes, "a\0'", 3);
    EXPECT_ROWS(f, "610027,7,-9223372036854775808", "SELECT hex(%S), 5 -%d, %D", &bytes, -2,
                INT64_MIN);
}

static void values_keep_their_digits_and_order(void **state) {
    store_fixture *f = *state;
    EXPECT_ROWS(f, "12345678901234567890.10,{\"a\":[1,null]},NULL",
                "SELECT 12345678901234567890.10, {a: [1, NULL]}, NULL -- a comment");
    EXPECT_ROWS(f, "10,10;9,9",
                "SELECT range AS a, range AS a FROM range(9, 11) ORDER BY range DESC");
}

static void errors_point_into_the_select(void **state) {
    store_fixture *f = *state;
    EXPECT_ERROR(run_select(f, "SELECT 'é', rnage FROM range(1)"), FR_E_INVALID, "rnage");
    assert_int_equal(unit_error.sql_pos, strlen("SELECT 'é', "));
    assert_non_null(strstr(unit_error.hint, "range"));
}

static void a_late_error_is_not_taken_for_the_end(void **state) {
    store_fixture *f = *state;
    EXPECT_ERROR(
        run_select(f, "SELECT CAST(if(range < 400000, '1', 'pear') AS INT) FROM range(400001)"),
        FR_E_DATA, "pear");
}

static void a_huge_result_is_refused_before_it_is_made(void **state) {
    EXPECT_ERROR(run_select(*state, "FROM range(1000000000000)"), FR_E_LIMIT, "larger than");
}

static void a_query_ends_at_its_deadline(void **state) {
    store_fixture *f = *state;
    fr_conn_set_deadline(f->conn, 50 * FR_MILLISECOND);
    EXPECT_ERROR(run_select(f, "SELECT max(hash(range)) FROM range(1000000000000)"), FR_E_CANCELLED,
                 "deadline of 50 ms");
    fr_conn_set_deadline(f->conn, 0);
    EXPECT_ROWS(f, "1", "SELECT 1");
}

static void a_writer_waits_for_its_turn_until_its_deadline(void **state) {
    store_fixture *f = *state;
    fr_table *t = store_make_table(f, "t", "SELECT 0 AS n");
    fr_conn *other = NULL;
    EXPECT_OK(fr_conn_open(f->store, &other, &unit_error));
    EXPECT_OK(fr_conn_begin_write(f->conn, &t, 1, "INSERT", &unit_error));
    fr_conn_set_deadline(other, 50 * FR_MILLISECOND);
    EXPECT_ERROR(fr_conn_begin_write(other, &t, 1, "DELETE", &unit_error), FR_E_CANCELLED,
                 "deadline");
    EXPECT_OK(fr_conn_finish(f->conn, FR_OK, &unit_error));
    fr_conn_set_deadline(other, 0);
    EXPECT_OK(fr_conn_begin_write(other, &t, 1, "DELETE", &unit_error));
    fr_conn_close(other);
}

static void staged_rows_last_one_transaction(void **state) {
    store_fixture *f = *state;
    for (int round = 0; round < 4; round++) {
        const fr_sql *staged = NULL;
        int64_t count = 0;
        EXPECT_OK(round % 2 ? fr_conn_begin_read(f->conn, &unit_error)
                            : fr_conn_begin_write(f->conn, NULL, 0, "TEST", &unit_error));
        EXPECT_OK(fr_conn_stage(f->conn, FR_SQL_NEW(f->arena, "FROM range(5, 8)"), &staged, &count,
                                &unit_error));
        assert_int_equal(count, 3);
        EXPECT_ROWS(f, "5;6;7", "FROM %S ORDER BY rowid", staged);
        EXPECT_OK(fr_conn_finish(f->conn, FR_OK, &unit_error));
    }
    EXPECT_ROWS(f, "0", "SELECT count(*) FROM duckdb_tables() WHERE temporary");
}

static void the_engine_reaches_no_other_file(void **state) {
    store_fixture *f = *state;
    const char *read =
        fr_arena_printf(f->arena, "FROM read_text('%s/format')", f->config.directory);
    EXPECT_ERROR(run_select(f, read), FR_E_DENIED, "disabled");
    const fr_sql *unlock = FR_SQL_NEW(f->arena, "SET enable_external_access = true");
    EXPECT_ERROR(fr_conn_exec(f->conn, unlock, NULL, &unit_error), FR_E_DATA, "locked");
}

static void a_large_step_spills_to_disk(void **state) {
    store_fixture *f = *state;
    f->config.memory_bytes = 64 << 20;
    f->config.threads = 1;
    store_reopen(f);
    EXPECT_ROWS(
        f, "3000000",
        "SELECT count(*) FROM (SELECT DISTINCT range, -range, range * 2 FROM range(3000000))");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        STORE_TEST(users_text_stays_text),
        STORE_TEST(values_keep_their_digits_and_order),
        STORE_TEST(errors_point_into_the_select),
        STORE_TEST(a_late_error_is_not_taken_for_the_end),
        STORE_TEST(a_huge_result_is_refused_before_it_is_made),
        STORE_TEST(a_query_ends_at_its_deadline),
        STORE_TEST(a_writer_waits_for_its_turn_until_its_deadline),
        STORE_TEST(staged_rows_last_one_transaction),
        STORE_TEST(the_engine_reaches_no_other_file),
        STORE_TEST(a_large_step_spills_to_disk),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
