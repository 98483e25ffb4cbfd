#include "support/store_fixture.h"

#include "store/batch_scan.h"

static fr_data_type parsed(store_fixture *f, const char *name, const char *type) {
    fr_data_type out;
    EXPECT_OK(fr_data_type_parse(f->arena, name, type, NULL, &out, &unit_error));
    return out;
}

static void types_come_back_as_duckdb_wrote_them(void **state) {
    static const char *const types[] = {
        "BOOLEAN",
        "UBIGINT",
        "HUGEINT",
        "DECIMAL(4,1)",
        "DECIMAL(38,0)",
        "JSON",
        "UUID",
        "TIME",
        "TIMESTAMP WITH TIME ZONE",
        "TIMESTAMP_NS",
        "INTERVAL",
        "BLOB[][]",
        "MAP(VARCHAR, STRUCT(a JSON, \"b \"\"c\"\",)\" DECIMAL(9,2)[]))",
    };
    store_fixture *f = *state;
    for (size_t i = 0; i < FR_COUNT(types); i++) {
        fr_data_type type = parsed(f, "c", types[i]);
        fr_batch *batch = fr_batch_new(&(fr_schema){&type, 1});
        fr_batch_add_row(batch);
        fr_batch_scan *scan = fr_batch_scan_open(&(const fr_batch *){batch}, 1);
        fr_sql *select = FR_SQL_NEW(f->arena, "SELECT typeof(c) FROM ");
        fr_batch_scan_sql(select, scan);
        assert_string_equal(store_text(f, select), types[i]);
        fr_batch_scan_close(scan);
        fr_batch_free(batch);
    }
    fr_data_type type;
    EXPECT_ERROR(fr_data_type_parse(f->arena, "c", "ENUM('a')", NULL, &type, &unit_error),
                 FR_E_UNSUPPORTED, "column c");
    EXPECT_ERROR(fr_data_type_parse(f->arena, "c", "FLOAT[3]", NULL, &type, &unit_error),
                 FR_E_UNSUPPORTED, "FLOAT[3]");
    EXPECT_OK(fr_data_type_parse(f->arena, "c", "TIMESTAMP", "TIMESTAMP(2)", &type, &unit_error));
    assert_int_equal(type.precision, 2);
}

/* Row i has i, and a list of i % 4 long strings, or NULL for every fifth. */
static void add_numbered_row(fr_arena *arena, fr_batch *batch, int i) {
    size_t row = fr_batch_add_row(batch);
    fr_vector *list = &batch->columns[1];
    FR_VECTOR_SET(&batch->columns[0], int32_t, row, i);
    if (i % 5 == 0) return;
    fr_vector_begin(list, row);
    for (int item = 0; item < i % 4; item++) {
        const char *text = fr_arena_printf(arena, "a string too long to inline %d", i + item);
        fr_vector_set_string(list->children, fr_vector_add_item(list, row), text, strlen(text));
    }
}

static void batches_read_as_one_relation(void **state) {
    enum { ROWS = 5000 };
    store_fixture *f = *state;
    fr_data_type columns[] = {parsed(f, "i", "INTEGER"), parsed(f, "l", "VARCHAR[]")};
    fr_batch *batches[3];
    for (size_t i = 0; i < 3; i++) batches[i] = fr_batch_new(&(fr_schema){columns, 2});
    add_numbered_row(f->arena, batches[0], 3);
    fr_batch_clear(batches[0]);
    for (int i = 0; i < 2 * ROWS; i++) {
        fr_batch *batch = batches[i < ROWS ? 0 : 2];
        add_numbered_row(f->arena, batch, 7);
        fr_batch_truncate(batch, batch->rows - 1);
        add_numbered_row(f->arena, batch, i);
    }
    fr_batch_scan *scan = fr_batch_scan_open((const fr_batch *const *)batches, 3);
    fr_sql *from = FR_SQL_NEW(f->arena, "");
    fr_batch_scan_sql(from, scan);
    EXPECT_ROWS(f, "10000", "SELECT count(*) FROM %S", from);
    EXPECT_ROWS(
        f, "10000",
        "SELECT count(*) FROM %S WHERE i = %I AND l IS NOT DISTINCT FROM CASE WHEN i %% 5 > 0 "
        "THEN ['a string too long to inline ' || (i + k) FOR k IN range(i %% 4)] END",
        from, FR_BATCH_ROW);
    fr_batch_scan_close(scan);
    EXPECT_ERROR(fr_conn_exec(f->conn, FR_SQL_NEW(f->arena, "FROM %S", from), NULL, &unit_error),
                 FR_E_INVALID, "no longer there");
    for (size_t i = 0; i < 3; i++) fr_batch_free(batches[i]);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(types_come_back_as_duckdb_wrote_them),
        cmocka_unit_test(batches_read_as_one_relation),
    };
    return cmocka_run_group_tests(tests, store_setup, store_teardown);
}
