#include "support/store_fixture.h"

#include "store/upsert.h"

static fr_code write_rows(store_fixture *f, fr_table *table, const char *select,
                          fr_upsert *upsert) {
    upsert->select = FR_SQL_NEW(f->arena, "%V", select);
    FR_PUSH(f->arena, upsert->key, "k");
    FR_TRY(fr_conn_begin_write(f->conn, &table, 1, "INSERT", &unit_error));
    return fr_conn_finish(f->conn, fr_table_upsert(f->conn, table, upsert, &unit_error),
                          &unit_error);
}

static void the_last_row_for_a_key_wins(void **state) {
    static const struct {
        const char *rows; /* k, v, and whether it deletes */
        int64_t added, removed;
        const char *table;
    } steps[] = {
        {"(1, 1, false), (2, 2, false), (1, 3, false)", 2, 0, "1,3.0;2,2.0"},
        {"(1, 3, false), (2, NULL, false)", 1, 1, "1,3.0;2,NULL"},
        {"(2, NULL, false), (9, 0, true)", 0, 0, "1,3.0;2,NULL"},
        {"('01', 5, false), ('1', 0, false)", 1, 1, "1,0.0;2,NULL"},
        {"(1, '-0.0', false)", 1, 1, "1,-0.0;2,NULL"},
        {"(1, 7, true), (1, 8, false), (2, 8, false), (2, NULL, true)", 1, 2, "1,8.0"},
    };
    store_fixture *f = *state;
    fr_table *table = store_make_table(f, "t", "SELECT 1 AS k, 1::DOUBLE AS v");
    for (size_t i = 0; i < FR_COUNT(steps); i++) {
        fr_upsert upsert = {.has_deletes = true};
        EXPECT_OK(
            write_rows(f, table, fr_arena_printf(f->arena, "VALUES %s", steps[i].rows), &upsert));
        EXPECT_ROWS(f, steps[i].table, "SELECT * FROM t ORDER BY k");
        assert_int_equal(upsert.added, steps[i].added);
        assert_int_equal(upsert.removed, steps[i].removed);
    }
}

static void order_holds_across_row_groups(void **state) {
    store_fixture *f = *state;
    fr_table *table = store_make_table(f, "t", "SELECT 1 AS k, 1 AS v");
    EXPECT_OK(write_rows(f, table, "SELECT i % 2, i FROM range(400000) r(i)", &(fr_upsert){0}));
    EXPECT_ROWS(f, "0,399998;1,399999", "SELECT * FROM t ORDER BY k");
}

static void columns_may_have_the_names_that_the_write_uses(void **state) {
    store_fixture *f = *state;
    fr_table *table = store_make_table(
        f, "t", "SELECT 1 AS k, 1 AS rowid, 1 AS c0, {'k': 1} AS latest, 1 AS same");
    for (int round = 0; round < 2; round++) {
        const char *rows = fr_arena_printf(
            f->arena, "VALUES (1, 5, 0, {'k': 2}, 0), (1, 4, %d, {'k': 3}, 0)", round);
        EXPECT_OK(write_rows(f, table, rows, &(fr_upsert){0}));
    }
    EXPECT_ROWS(f, "1,4,1", "SELECT k, rowid, c0 FROM t");
}

static void a_null_key_is_refused(void **state) {
    store_fixture *f = *state;
    fr_table *table = store_make_table(f, "t", "SELECT 1 AS k");
    EXPECT_ERROR(write_rows(f, table, "VALUES (1), (NULL)", &(fr_upsert){0}), FR_E_DATA, "\"k\"");
    EXPECT_ROWS(f, "", "SELECT * FROM t");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        STORE_TEST(the_last_row_for_a_key_wins),
        STORE_TEST(order_holds_across_row_groups),
        STORE_TEST(columns_may_have_the_names_that_the_write_uses),
        STORE_TEST(a_null_key_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
