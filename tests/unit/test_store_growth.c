/* The store stays level under churn. FRESHET_TEST_LONG=1 runs these at full length. */
#include "support/store_fixture.h"

#include <stdatomic.h>

static int sized(int usual, int full) {
    const char *wanted = getenv("FRESHET_TEST_LONG");
    return wanted && *wanted && strcmp(wanted, "0") != 0 ? full : usual;
}

typedef struct reader {
    fr_store *store;
    pthread_t thread;
    atomic_bool *stop;
    int reads, failures;
} reader;

/* Holds one snapshot after another, with no pause between. */
static void *keep_reading(void *argument) {
    reader *r = argument;
    fr_arena *arena = fr_arena_new();
    const fr_sql *count = FR_SQL_NEW(arena, "SELECT count(*) FROM t");
    fr_conn *conn = NULL;
    fr_error err;
    fr_code rc = fr_conn_open(r->store, &conn, &err);
    for (; rc == FR_OK && !*r->stop; r->reads++) {
        int64_t rows = 0;
        rc = fr_conn_begin_read(conn, &err);
        if (rc == FR_OK) rc = fr_conn_query_int(conn, count, &rows, &err);
        fr_sleep(40 * FR_MILLISECOND);
        rc = fr_conn_finish(conn, rc, &err);
        r->failures += rows != 1000;
    }
    r->failures += rc != FR_OK;
    fr_conn_close(conn);
    fr_arena_free(arena);
    return NULL;
}

static void churn_levels_off_beside_overlapping_readers(void **state) {
    /* Hashes do not compress: a file that kept them all would grow by 64 kB a round. */
    static const char rows[] =
        "SELECT range, md5(random()::VARCHAR), md5(random()::VARCHAR) FROM range(1000)";
    store_fixture *f = *state;
    fr_table *t = store_make_table(f, "t", "SELECT 0 AS key, '' AS a, '' AS b");
    store_set_option(f, "t", "time-travel", "0 s");
    store_write(f, t, NULL, rows);
    atomic_bool stop = false;
    reader readers[2];
    for (size_t i = 0; i < FR_COUNT(readers); i++) {
        readers[i] = (reader){f->store, .stop = &stop};
        assert_int_equal(pthread_create(&readers[i].thread, NULL, keep_reading, &readers[i]), 0);
        fr_sleep(20 * FR_MILLISECOND);
    }

    int rounds = sized(400, 20000);
    int64_t peaks[4] = {0};
    for (int round = 0; round < rounds; round++) {
        store_write(f, t, "true", rows);
        if (round % 20 != 19) continue;
        EXPECT_OK(fr_store_purge(f->store, &unit_error));
        EXPECT_OK(fr_store_checkpoint(f->store, &unit_error));
        fr_store_health health = fr_store_check_health(f->store);
        int64_t *peak = &peaks[round * 4 / rounds];
        *peak = FR_MAX(*peak, health.storage_bytes + health.wal_bytes);
    }
    stop = true;
    for (size_t i = 0; i < FR_COUNT(readers); i++) {
        pthread_join(readers[i].thread, NULL);
        assert_true(readers[i].reads > 0);
        assert_int_equal(readers[i].failures, 0);
    }
    print_message("peak MB by quarter: %.1f %.1f %.1f %.1f\n", (double)peaks[0] / 1e6,
                  (double)peaks[1] / 1e6, (double)peaks[2] / 1e6, (double)peaks[3] / 1e6);
    assert_true(peaks[3] <= peaks[1] * 5 / 4);
}

static void a_long_reader_keeps_the_gate_open(void **state) {
    store_fixture *f = *state;
    fr_table *t = store_make_table(f, "t", "SELECT 0 AS n");
    fr_conn *slow = NULL;
    EXPECT_OK(fr_conn_open(f->store, &slow, &unit_error));
    EXPECT_OK(fr_conn_begin_read(slow, &unit_error));
    EXPECT_ERROR(fr_store_checkpoint(f->store, &unit_error), FR_E_BUSY, "long transaction");
    store_write(f, t, NULL, "VALUES (1)");
    fr_conn_close(slow);
    EXPECT_OK(fr_store_checkpoint(f->store, &unit_error));
    assert_int_equal(fr_store_check_health(f->store).wal_bytes, 0);
}

static void a_change_of_definition_is_soon_checkpointed(void **state) {
    store_fixture *f = *state;
    store_make_table(f, "t", "SELECT 0 AS n");
    for (int tries = 0; tries < 600 && fr_store_check_health(f->store).wal_bytes > 0; tries++)
        fr_sleep(50 * FR_MILLISECOND);
    assert_int_equal(fr_store_check_health(f->store).wal_bytes, 0);
}

static int64_t cached_megabytes(store_fixture *f) {
    const fr_sql *sum =
        FR_SQL_NEW(f->arena, "SELECT sum(memory_usage_bytes)::BIGINT >> 20 FROM duckdb_memory()");
    return strtoll(store_text(f, sum), NULL, 10);
}

static void a_backlog_does_not_stay_in_memory(void **state) {
    store_fixture *f = *state;
    const fr_sql *limit = FR_SQL_NEW(f->arena, "SELECT current_setting('max_memory')");
    const char *limit_before = store_text(f, limit);
    fr_table *t = store_make_table(f, "t", "SELECT 0::BIGINT AS n, hash(0) AS a, hash(0) AS b");
    EXPECT_OK(fr_store_checkpoint(f->store, &unit_error));
    store_write(f, t, NULL, "SELECT range, hash(range), hash(-range) FROM range(7900000)");
    EXPECT_ROWS(f, "7899999", "SELECT max(n) FROM t WHERE a <> b");
    assert_true(cached_megabytes(f) > 100);

    store_write(f, t, NULL, "SELECT range, 0, 1 FROM range(7900000, 8000000)");
    for (int tries = 0; tries < 600 && cached_megabytes(f) > 64; tries++)
        fr_sleep(50 * FR_MILLISECOND);
    assert_true(cached_megabytes(f) <= 64);
    assert_string_equal(store_text(f, limit), limit_before);
    EXPECT_ROWS(f, "7999999", "SELECT max(n) FROM t WHERE a <> b");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        STORE_TEST(churn_levels_off_beside_overlapping_readers),
        STORE_TEST(a_long_reader_keeps_the_gate_open),
        STORE_TEST(a_change_of_definition_is_soon_checkpointed),
        STORE_TEST(a_backlog_does_not_stay_in_memory),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
