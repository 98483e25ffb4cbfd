/* Mirrors and buried rows, which tables of any size get under FRESHET_TEST_MIRROR_BYTES. */
#include "support/store_fixture.h"

#include "store/engine.h"
#include "store/replace.h"
#include "store/upsert.h"

#include <stdlib.h>

#define LONG_TEXT "'too long to lie inside its row: ' || "

static fr_table *make_table(store_fixture *f) {
    fr_table *table = store_make_table(f, "t", "SELECT 1 AS k, '' AS v");
    store_write(f, table, NULL, "SELECT nullif(i % 500, 0), " LONG_TEXT "i FROM range(1000) r(i)");
    return table;
}

/* The numbers in the rows that have these keys, or NULL if no mirror answered. */
static const char *mirrored(store_fixture *f, fr_key_read read, const char *keys) {
    const fr_sql *rows = NULL;
    EXPECT_OK(fr_conn_begin_read(f->conn, &unit_error));
    fr_conn_start_holding(f->conn);
    EXPECT_OK(fr_conn_hold(f->conn, FR_SQL_NEW(f->arena, "SELECT unnest(%V)::INT AS wanted", keys),
                           &read.keys, &unit_error));
    FR_PUSH(f->arena, read.on, (fr_held_key){"k", "wanted", true});
    FR_PUSH(f->arena, read.columns, "v");
    if (!read.born_by) read.born_by = read.at.version;
    EXPECT_OK(fr_mirror_read(f->conn, &read, &rows, &unit_error));
    const char *text =
        rows ? store_text(f, FR_SQL_NEW(f->arena, "SELECT v[33:]::INT FROM %S ORDER BY 1", rows))
             : NULL;
    EXPECT_OK(fr_conn_finish(f->conn, FR_OK, &unit_error));
    return text;
}

static fr_key_read now(fr_table *table) {
    return (fr_key_read){table, fr_table_point(table)};
}

static void upsert(store_fixture *f, fr_table *table, const char *select, fr_code outcome) {
    fr_upsert rows = {FR_SQL_NEW(f->arena, "%V", select)};
    FR_PUSH(f->arena, rows.key, "k");
    EXPECT_OK(fr_conn_begin_write(f->conn, &table, 1, "INSERT", &unit_error));
    EXPECT_OK(fr_table_upsert(f->conn, table, &rows, &unit_error));
    assert_int_equal(fr_conn_finish(f->conn, outcome, &unit_error), outcome);
}

static void a_mirror_answers_for_each_version(void **state) {
    store_fixture *f = *state;
    fr_table *table = make_table(f);
    fr_key_read first = now(table);
    assert_string_equal(mirrored(f, first, "[7, 7, NULL, 777]"), "0;7;500;507");
    store_write(f, table, "v LIKE '% 507'", "SELECT 7, " LONG_TEXT "1007");
    fr_key_read second = now(table), kept = second;
    kept.born_by = first.at.version;
    assert_string_equal(mirrored(f, second, "[7]"), "7;1007");
    assert_string_equal(mirrored(f, first, "[7]"), "7;507");
    assert_string_equal(mirrored(f, kept, "[7]"), "7");

    /* It never learns of a row that came and went between two reads, and so does not answer. */
    store_write(f, table, NULL, "SELECT 7, " LONG_TEXT "2007");
    fr_key_read skipped = now(table);
    store_write(f, table, "v LIKE '% 2007'", NULL);
    assert_string_equal(mirrored(f, now(table), "[7]"), "7;1007");
    assert_null(mirrored(f, skipped, "[7]"));
}

static void a_write_that_fails_leaves_nothing_in_a_mirror(void **state) {
    store_fixture *f = *state;
    fr_table *table = make_table(f);
    upsert(f, table, "SELECT 8, " LONG_TEXT "1", FR_OK);
    assert_true(fr_table_is_mirrored(table));
    upsert(f, table, "SELECT 8, " LONG_TEXT "2", FR_E_CANCELLED);
    upsert(f, table, "SELECT 9, " LONG_TEXT "3", FR_OK);
    fr_mirrors_tidy(f->store->mirrors, false);
    assert_string_equal(mirrored(f, now(table), "[8, 9]"), "1;3");
}

static void a_filter_that_fails_ends_only_the_mirror(void **state) {
    store_fixture *f = *state;
    fr_table *table = make_table(f);
    fr_key_read read = now(table);
    read.filter = "v[33:]::INT >= 500";
    assert_string_equal(mirrored(f, read, "[7, 8]"), "507;508");
    store_write(f, table, NULL, "SELECT 9, " LONG_TEXT "'not a number'");
    read.at = fr_table_point(table);
    assert_null(mirrored(f, read, "[7, 8]"));
}

static bool engine_has(store_fixture *f, const char *limit) {
    const fr_sql *setting =
        FR_SQL_NEW(f->arena, "SELECT current_setting('max_memory') < %L", limit);
    for (int tries = 0; tries < 1000; tries++, fr_sleep(20 * FR_MILLISECOND))
        if (*store_text(f, setting) == 't') return true;
    return false;
}

static void mirrors_take_their_memory_from_the_engine(void **state) {
    store_fixture *f = *state;
    f->config.memory_bytes = INT64_C(96) << 20;
    store_reopen(f);
    fr_table *table = store_make_table(f, "t", "SELECT 1 AS k, '' AS v");
    store_write(f, table, NULL, "SELECT i, " LONG_TEXT "i FROM range(200000) r(i)");
    assert_string_equal(mirrored(f, now(table), "[7]"), "7");
    /* Each row has 40 bytes of text, and 36 of key, id, version and the text's place. */
    assert_true(engine_has(f, "82"));

    store_write(f, table, NULL, "SELECT i, " LONG_TEXT "i FROM range(200000, 700000) r(i)");
    assert_null(mirrored(f, now(table), "[7]"));
    assert_int_equal(fr_mirrors_bytes(f->store->mirrors), 0);
    upsert(f, table, "SELECT 7, 'scanned for'", FR_OK);
    EXPECT_ROWS(f, "scanned for", "SELECT v FROM t WHERE k = 7");
}

#define BURIED(f, table) FR_SQL_NEW((f)->arena, "SELECT count(*) FROM " FR_BURIED, (table)->id)

static void buried_rows_are_gone_for_every_reader(void **state) {
    store_fixture *f = *state;
    fr_table *table = make_table(f);
    upsert(f, table, "SELECT 1, 'a'", FR_OK);
    upsert(f, table, "SELECT 1, 'b'", FR_OK);
    EXPECT_OK(fr_store_checkpoint(f->store, &unit_error));
    assert_true(table->buries);
    int64_t before = fr_table_point(table).version;
    upsert(f, table, "SELECT 1, 'c'", FR_OK);
    store_write(f, table, "k IN (1, 2)", "SELECT 1, 'd'");
    assert_string_not_equal(store_text(f, BURIED(f, table)), "0");

    store_reopen(f);
    table = store_object(f, "t")->table;
    EXPECT_ROWS(f, "d", "SELECT v FROM t WHERE k IN (1, 2)");
    EXPECT_OK(fr_conn_begin_read(f->conn, &unit_error));
    fr_sql added = fr_sql_start(f->arena), earlier = fr_sql_start(f->arena);
    fr_table_sql_added(&added, f->conn, table, before, before + 2);
    fr_table_sql_at(&earlier, f->conn, table, before + 1);
    EXPECT_ROWS(f, "d", "SELECT v FROM %S", &added);
    EXPECT_ROWS(f, "c", "SELECT v FROM %S WHERE k = 1", &earlier);
    EXPECT_OK(fr_conn_finish(f->conn, FR_OK, &unit_error));

    store_write(f, table, "k >= 400", NULL);
    assert_string_equal(store_text(f, BURIED(f, table)), "0");
    EXPECT_ROWS(f, "797", "SELECT count(*) FROM " FR_STORED, table->id);
}

static void a_table_left_alone_stops_burying(void **state) {
    store_fixture *f = *state;
    fr_table *table = make_table(f);
    for (int round = 0; round < 3; round++) {
        upsert(f, table, fr_arena_printf(f->arena, "SELECT 1, 'round %d'", round), FR_OK);
        if (round == 1) EXPECT_OK(fr_store_checkpoint(f->store, &unit_error));
    }
    assert_true(table->buries);
    table->buried_at -= FR_HOUR;
    EXPECT_OK(fr_store_purge(f->store, &unit_error));
    EXPECT_OK(fr_store_checkpoint(f->store, &unit_error));
    assert_false(table->buries);
    store_reopen(f);
    EXPECT_ROWS(f, "999,round 2", "SELECT count(*), min(v) FROM t");
}

int main(void) {
    setenv("FRESHET_TEST_MIRROR_BYTES", "1000000000", 1);
    const struct CMUnitTest tests[] = {
        STORE_TEST(a_mirror_answers_for_each_version),
        STORE_TEST(a_write_that_fails_leaves_nothing_in_a_mirror),
        STORE_TEST(a_filter_that_fails_ends_only_the_mirror),
        STORE_TEST(mirrors_take_their_memory_from_the_engine),
        STORE_TEST(buried_rows_are_gone_for_every_reader),
        STORE_TEST(a_table_left_alone_stops_burying),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
