#include "support/store_fixture.h"

#include "refresh/refresher.h"

typedef struct pipeline {
    store_fixture *f;
    fr_refresher *refresher;
    fr_table *t;
} pipeline;

static const fr_schedule by_hand = {FR_SCHEDULE_MANUAL};
static const fr_schedule downstream = {FR_SCHEDULE_DOWNSTREAM};
static const fr_schedule at_once = {FR_SCHEDULE_LAG, 100 * FR_MILLISECOND};

static int setup(void **state) {
    store_setup(state);
    store_fixture *f = *state;
    pipeline *p = *state = FR_ARENA_NEW(f->arena, pipeline);
    *p = (pipeline){f, .t = store_make_table(f, "t", "SELECT 0 AS k, '' AS s")};
    EXPECT_OK(fr_refresher_open(f->store, NULL, &p->refresher, &unit_error));
    return 0;
}

static int teardown(void **state) {
    pipeline *p = *state;
    fr_refresher_close(p->refresher);
    *state = p->f;
    return store_teardown(state);
}

static void restart(pipeline *p) {
    fr_refresher_close(p->refresher);
    store_reopen(p->f);
    p->t = store_object(p->f, "t")->table;
    EXPECT_OK(fr_refresher_open(p->f->store, NULL, &p->refresher, &unit_error));
}

static fr_code try_define(pipeline *p, const char *name, fr_schedule schedule, const char *query) {
    const fr_object *old = store_object(p->f, name);
    fr_object definition = {old ? old->id : 0,
                            old ? old->revision : 0,
                            FR_OBJECT_DYNAMIC_TABLE,
                            FR_DEFAULT_SCHEMA,
                            name,
                            .body = query,
                            .schedule = schedule};
    return fr_refresher_create(p->refresher, p->f->conn, &definition, p->f->arena, NULL,
                               &unit_error);
}

static void define(pipeline *p, const char *name, fr_schedule schedule, const char *query) {
    EXPECT_OK(try_define(p, name, schedule, query));
}

static fr_code refresh(pipeline *p, const char *name) {
    return fr_refresher_refresh(p->refresher, store_object(p->f, name)->id, false, &unit_error);
}

static void set_suspended(pipeline *p, const char *name, bool suspended) {
    fr_object *object = store_object(p->f, name);
    object->suspended = suspended;
    EXPECT_OK(fr_catalog_put(p->f->conn, object, &unit_error));
}

static void wait_for(pipeline *p, const char *want, const char *query) {
    const fr_sql *sql = FR_SQL_NEW(p->f->arena, "%V", query);
    fr_micros deadline = fr_monotonic() + FR_MINUTE;
    while (strcmp(store_text(p->f, sql), want) != 0 && fr_monotonic() < deadline)
        fr_sleep(50 * FR_MILLISECOND);
    assert_string_equal(store_text(p->f, sql), want);
}

static const char *modes_of(pipeline *p, const char *name) {
    return store_text(p->f,
                      FR_SQL_NEW(p->f->arena,
                                 "SELECT refresh_mode, refreshes FROM freshet.refresh_history "
                                 "WHERE name = %L ORDER BY start_time",
                                 name));
}

static void idle_refreshes_write_nothing_and_share_a_row(void **state) {
    pipeline *p = *state;
    store_write(p->f, p->t, NULL, "SELECT range, 'x' FROM range(100)");
    define(p, "total", by_hand, "SELECT sum(k) FROM t");
    fr_table *total = store_object(p->f, "total")->table;
    fr_micros stamp = fr_table_progress(total).data_timestamp;
    EXPECT_OK(fr_store_checkpoint(p->f->store, &unit_error));
    for (int i = 0; i < 3; i++) EXPECT_OK(refresh(p, "total"));
    assert_int_equal(fr_store_check_health(p->f->store).wal_bytes, 0);
    assert_true(fr_table_progress(total).data_timestamp > stamp);

    store_write(p->f, p->t, NULL, "VALUES (50, 'y')");
    restart(p);
    EXPECT_OK(refresh(p, "total"));
    for (int i = 0; i < 2; i++) EXPECT_OK(refresh(p, "total"));
    EXPECT_ROWS(p->f, "5000", "FROM total");
    assert_string_equal(modes_of(p, "total"), "FULL,1;INCREMENTAL,1;NO_DATA,2");
}

static void a_join_with_its_own_aggregate_sees_one_moment(void **state) {
    pipeline *p = *state;
    define(p, "counts", downstream, "SELECT k, count(*) AS n FROM t GROUP BY k");
    define(p, "joined", at_once, "SELECT k, n FROM t JOIN counts USING (k)");
    define(p, "eager", at_once, "SELECT sum(n) FROM counts");
    fr_refresher_start(p->refresher);
    fr_table *joined = store_object(p->f, "joined")->table;
    int64_t writes = 0;
    for (; fr_table_point(joined).version < 12; writes++) {
        store_write(p->f, p->t, NULL, "SELECT range, 'x' FROM range(3)");
        EXPECT_ROWS(p->f, "", "SELECT k FROM joined GROUP BY k, n HAVING count(*) <> n");
    }
    wait_for(p, fr_arena_printf(p->f->arena, "%lld", (long long)writes * 3),
             "SELECT count(*) FROM joined");
}

static void a_failure_holds_back_only_its_readers_and_heals(void **state) {
    pipeline *p = *state;
    store_write(p->f, p->t, NULL, "VALUES (1, '5')");
    define(p, "parsed", downstream, "SELECT CAST(s AS INT) AS n FROM t");
    define(p, "total", at_once, "SELECT sum(n) FROM parsed");
    define(p, "beside", at_once, "SELECT count(*) FROM t");
    store_write(p->f, p->t, NULL, "VALUES (2, 'pear'), (3, '7')");
    EXPECT_ERROR(refresh(p, "total"), FR_E_DATA, "refreshing parsed");
    restart(p);
    EXPECT_ROWS(p->f, "beside,ACTIVE,NULL,NULL;parsed,FAILING,true,NULL;total,ACTIVE,NULL,parsed",
                "SELECT name, state, last_error LIKE '%%pear%%', waiting_for FROM "
                "freshet.dynamic_tables ORDER BY name");
    fr_refresher_start(p->refresher);
    wait_for(p, "3", "FROM beside");
    EXPECT_ROWS(p->f, "5,5", "FROM parsed, total");

    store_write(p->f, p->t, "s = 'pear'", NULL);
    wait_for(p, "12", "FROM total");
    restart(p);
    EXPECT_ROWS(p->f, "ACTIVE", "SELECT DISTINCT state FROM freshet.dynamic_tables");
}

static void a_suspended_table_holds_back_its_readers(void **state) {
    pipeline *p = *state;
    define(p, "a", at_once, "SELECT k FROM t");
    define(p, "b", at_once, "SELECT count(*) FROM a");
    define(p, "beside", at_once, "SELECT count(*) FROM t");
    set_suspended(p, "a", true);
    fr_refresher_start(p->refresher);
    store_write(p->f, p->t, NULL, "VALUES (1, 'x')");
    wait_for(p, "1", "FROM beside");
    EXPECT_ROWS(p->f, "0", "FROM b");
    EXPECT_ERROR(refresh(p, "b"), FR_E_INVALID, "a, which is upstream, is suspended");
    set_suspended(p, "a", false);
    wait_for(p, "1", "FROM b");
}

static void a_replaced_table_leaves_its_readers_incremental(void **state) {
    pipeline *p = *state;
    store_write(p->f, p->t, NULL, "SELECT range, 'x' FROM range(100)");
    define(p, "a", by_hand, "SELECT k FROM t");
    define(p, "b", by_hand, "SELECT sum(k) FROM a");
    define(p, "a", by_hand, "SELECT k FROM t WHERE k <> 50");
    EXPECT_OK(refresh(p, "b"));
    EXPECT_ROWS(p->f, "4900", "FROM b");
    assert_string_equal(modes_of(p, "b"), "FULL,1;INCREMENTAL,1");
    EXPECT_ERROR(try_define(p, "a", by_hand, "SELECT 1 AS k FROM b"), FR_E_INVALID, "cycle");
    EXPECT_ERROR(try_define(p, "a", by_hand, "SELECT CAST(s AS INT) AS k FROM t"), FR_E_DATA,
                 "'x'");
    EXPECT_OK(refresh(p, "b"));
    EXPECT_ROWS(p->f, "99,4900", "SELECT (SELECT count(*) FROM a), * FROM b");
}

/* As after a crash between the fill of a new definition and its entry in the catalog. */
static void rows_of_a_definition_that_was_never_stored_are_rebuilt(void **state) {
    pipeline *p = *state;
    store_write(p->f, p->t, NULL, "VALUES (1, 'x')");
    define(p, "a", by_hand, "SELECT k FROM t");
    fr_object *old = store_object(p->f, "a");
    define(p, "a", by_hand, "SELECT -k AS k FROM t");
    old->revision = store_object(p->f, "a")->revision;
    EXPECT_OK(fr_catalog_put(p->f->conn, old, &unit_error));
    EXPECT_OK(refresh(p, "a"));
    EXPECT_ROWS(p->f, "1", "FROM a");
}

static void new_columns_upstream_flow_down(void **state) {
    pipeline *p = *state;
    store_write(p->f, p->t, NULL, "VALUES (1, 'x')");
    define(p, "a", downstream, "SELECT k FROM t");
    define(p, "b", downstream, "SELECT * FROM a");
    define(p, "c", by_hand, "SELECT * FROM b");
    define(p, "a", downstream, "SELECT s, k FROM t");
    EXPECT_ROWS(p->f, "1", "FROM b");
    EXPECT_OK(refresh(p, "c"));
    EXPECT_ROWS(p->f, "x,1", "SELECT s, k FROM c");
}

static void a_table_is_as_old_as_its_stalest_source(void **state) {
    pipeline *p = *state;
    store_make_table(p->f, "plain", "SELECT 0 AS k");
    store_set_option(p->f, "t", "connector", "kafka");
    define(p, "a", by_hand, "SELECT k FROM t UNION ALL FROM plain");
    static const char stamp[] = "SELECT epoch(data_timestamp)::BIGINT FROM freshet.dynamic_tables";
    EXPECT_ROWS(p->f, "NULL", "%V", stamp);
    fr_table_set_progress(p->f->conn, p->t, (fr_progress){1000 * FR_SECOND, FR_NO_TIME});
    EXPECT_OK(refresh(p, "a"));
    restart(p);
    EXPECT_ROWS(p->f, "1000", "%V", stamp);

    store_write(p->f, p->t, NULL, "VALUES (1, 'x')");
    fr_table_set_progress(p->f->conn, p->t,
                          (fr_progress){FR_NO_TIME, FR_NO_TIME, .snapshotting = true});
    EXPECT_OK(refresh(p, "a"));
    EXPECT_ROWS(p->f, "", "FROM a");
    EXPECT_ROWS(p->f, "1000", "%V", stamp);
}

static void downstream_takes_the_lag_of_its_most_demanding_reader(void **state) {
    pipeline *p = *state;
    define(p, "a", downstream, "SELECT k FROM t");
    define(p, "b", downstream, "SELECT k FROM a");
    define(p, "c", (fr_schedule){FR_SCHEDULE_INTERVAL, 20 * FR_SECOND}, "SELECT k FROM b");
    define(p, "d", (fr_schedule){FR_SCHEDULE_LAG, 30 * FR_SECOND}, "SELECT k FROM a");
    define(p, "e", downstream, "SELECT k FROM a");
    EXPECT_ROWS(p->f, "30;40;40;30;NULL",
                "SELECT target_lag_seconds::INT FROM freshet.dynamic_tables ORDER BY name");
}

static void a_large_backlog_is_refreshed_early(void **state) {
    pipeline *p = *state;
    define(p, "a", (fr_schedule){FR_SCHEDULE_LAG, FR_DAY}, "SELECT count(*) FROM t");
    fr_refresher_start(p->refresher);
    store_write(p->f, p->t, NULL, "SELECT 1, 'x' FROM range(1000000)");
    wait_for(p, "1000000", "FROM a");
}

static void rows_freeze_and_events_expire_by_the_data_timestamp(void **state) {
    pipeline *p = *state;
    fr_table *events = store_make_table(p->f, "events", "SELECT DATE '2000-01-01' AS day");
    store_set_option(p->f, "events", "connector", "kafka");
    store_set_option(p->f, "events", "retention.column", "day");
    store_set_option(p->f, "events", "retention", "5 d");
    fr_object daily = {.kind = FR_OBJECT_DYNAMIC_TABLE,
                       .schema = FR_DEFAULT_SCHEMA,
                       .name = "daily",
                       .body = "SELECT day, count(*) FROM events GROUP BY day",
                       .frozen_where = "day < now() - INTERVAL 2 DAY"};
    EXPECT_OK(
        fr_refresher_create(p->refresher, p->f->conn, &daily, p->f->arena, NULL, &unit_error));
    static const struct {
        int days_since_1970; /* the source's data timestamp; 0 while it is catching up */
        const char *count, *events;
    } steps[] = {{0, "1", "1"}, {0, "2", "2"}, {1, "3", "3"}, {4, "4", "4"},
                 {4, "4", "5"}, {9, "4", "0"}, {9, "4", "0"}};
    for (size_t i = 0; i < FR_COUNT(steps); i++) {
        store_write(p->f, events, NULL, "SELECT DATE '1970-01-01'");
        if (steps[i].days_since_1970)
            fr_table_set_progress(p->f->conn, events,
                                  (fr_progress){steps[i].days_since_1970 * FR_DAY, FR_NO_TIME});
        EXPECT_OK(refresh(p, "daily"));
        EXPECT_OK(fr_store_purge(p->f->store, &unit_error));
        EXPECT_ROWS(p->f, steps[i].count, "SELECT #2 FROM daily");
        EXPECT_ROWS(p->f, steps[i].events, "SELECT count(*) FROM events");
    }
    assert_int_equal(fr_refresher_status(p->refresher, p->f->arena).items[0].counters.late_rows, 3);
}

static void *fill_for_ever(void *argument) {
    pipeline *p = argument;
    try_define(p, "big", by_hand, "SELECT max(hash(a.k, b.k, c.k)) FROM t a, t b, t c");
    return NULL;
}

static void a_long_fill_shows_its_progress_and_stalls_no_other(void **state) {
    pipeline *p = *state;
    store_write(p->f, p->t, NULL, "SELECT range, 'x' FROM range(100000)");
    define(p, "live", at_once, "SELECT count(*) FROM t");
    fr_refresher_start(p->refresher);
    store_fixture own = {fr_arena_new(), .store = p->f->store};
    EXPECT_OK(fr_conn_open(own.store, &own.conn, &unit_error));
    pipeline filler = {&own, p->refresher};
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, fill_for_ever, &filler), 0);
    wait_for(p, "big,the first fill,1,true",
             "SELECT name, reason, step, percent >= 0 FROM freshet.fills");
    store_write(p->f, p->t, NULL, "VALUES (1, 'x')");
    wait_for(p, "100001", "FROM live");
    fr_conn_cancel(own.conn);
    pthread_join(thread, NULL);
    fr_conn_close(own.conn);
    fr_arena_free(own.arena);
    assert_null(store_object(p->f, "big"));
    EXPECT_ROWS(p->f, "", "FROM freshet.fills");
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, setup, teardown)

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(idle_refreshes_write_nothing_and_share_a_row),
        TEST(a_join_with_its_own_aggregate_sees_one_moment),
        TEST(a_failure_holds_back_only_its_readers_and_heals),
        TEST(a_suspended_table_holds_back_its_readers),
        TEST(a_replaced_table_leaves_its_readers_incremental),
        TEST(rows_of_a_definition_that_was_never_stored_are_rebuilt),
        TEST(new_columns_upstream_flow_down),
        TEST(a_table_is_as_old_as_its_stalest_source),
        TEST(downstream_takes_the_lag_of_its_most_demanding_reader),
        TEST(a_large_backlog_is_refreshed_early),
        TEST(a_long_fill_shows_its_progress_and_stalls_no_other),
        TEST(rows_freeze_and_events_expire_by_the_data_timestamp),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
