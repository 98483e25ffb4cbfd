/* A range of rounded times must become a range of the stored column: refreshes are right without
 * it, so only this notices when they start to scan whole tables. */
#include "support/plan_fixture.h"

#include "refresh/steps/run.h"

/* The rows of t that are read for the key 2026-03-02 10:00, given a derived table's expression. */
static const char *rows_near(store_fixture *f, const char *expression) {
    fr_object *definition =
        plan_definition(f, fr_arena_printf(f->arena, "SELECT n, %s AS key FROM t", expression));
    definition->schedule.kind = FR_SCHEDULE_DOWNSTREAM;
    kept_query *kept = plan_start_with(f, definition, NULL);
    fr_run run = {.conn = f->conn, .arena = f->arena, .algebra = {f->arena}, .plan = kept->plan};
    fr_keys keys = {0};
    FR_PUSH(f->arena, keys.parts,
            (fr_key_part){
                .type = "TIMESTAMP", .low = "2026-03-02 10:00:00", .high = "2026-03-02 10:00:00"});
    fr_narrowing narrowing = {&keys};
    FR_PUSH(f->arena, narrowing.values,
            fr_expr_column(&run.algebra, fr_col_new(&run.algebra, "key", "TIMESTAMP")));
    const fr_table *table = kept->state.result;
    const fr_sql *ranges =
        fr_run_key_ranges(&run, table, &(fr_narrowings){.items = &narrowing, .count = 1});
    const char *rows = "all";
    if (ranges)
        rows = store_text(f, FR_SQL_NEW(f->arena, "SELECT n FROM %S ORDER BY n",
                                        fr_run_rows_within(&run, table, 1, 1, ranges)));
    plan_stop(kept);
    return rows;
}

static void roundings_are_seen_through(void **state) {
    static const struct {
        const char *expression, *rows;
    } cases[] = {
        {"ts", "0"},
        {"date_trunc('minute', ts)", "0;59"},
        {"date_trunc('HOUR', ts)", "0;59;500;3599"},
        {"date_trunc('quarter', ts)", "0;59;500;3599;80000;7000000"},
        {"time_bucket(INTERVAL 5 MINUTE, ts)", "0;59;500"},
        {"time_bucket('5 minutes', ts)", "0;59;500"},
        {"ts::DATE", "0;59;500;3599;80000"},
        {"date_trunc('minute', ts + INTERVAL 1 DAY)", "all"},
        {"time_bucket(to_minutes(abs(n) + 1), ts)", "all"},
        {"time_bucket(INTERVAL 1 DAY, ts, INTERVAL 1 HOUR)", "all"},
        {"date_trunc('minute', ts::VARCHAR::TIMESTAMP)", "all"},
    };
    static const char rows[] =
        "SELECT n, TIMESTAMP '2026-03-02 10:00:00' + to_seconds(n) AS ts FROM "
        "unnest([-1, 0, 59, 500, 3599, 80000, 7000000, 9000000]) AS u(n)";
    store_write(*state, store_make_table(*state, "t", rows), NULL, rows);
    for (size_t i = 0; i < FR_COUNT(cases); i++) {
        const char *got = rows_near(*state, cases[i].expression);
        if (strcmp(got, cases[i].rows) != 0) fail_msg("%s: %s", cases[i].expression, got);
    }
}

/* New York's clocks went back at 06:00 UTC, so 01:00 to 02:00 happened twice. */
static void a_repeated_local_hour_loses_no_rows(void **state) {
    store_fixture *f = *state;
    static const char rows[] =
        "SELECT TIMESTAMPTZ '2025-11-02 03:00:00+00' + to_minutes(i * 10) AS ts, "
        "i FROM range(36) r(i)";
    fr_table *t = store_make_table(f, "t", rows);
    store_write(f, t, NULL, rows);
    EXPECT_OK(fr_conn_use(f->conn, NULL, "America/New_York", &unit_error));
    fr_object *definition = plan_definition(
        f, "SELECT date_trunc('hour', ts::TIMESTAMP) h, median(i) m, count(*) n FROM t GROUP BY h");
    definition->time_zone = "America/New_York";
    kept_query *kept = plan_start_with(f, definition, NULL);
    store_write(f, t, "i = 14", NULL);
    plan_refresh(kept, 0);
    plan_expect_right(kept);
    plan_stop(kept);
}

static void the_widest_gaps_are_left_out(void **state) {
    store_fixture *f = *state;
    fr_keys keys = {FR_SQL_NEW(
        f->arena,
        "(SELECT i FROM range(100) r(i) UNION ALL FROM (VALUES (5000), (NULL), (900000)))")};
    FR_PUSH(f->arena, keys.parts, (fr_key_part){"i", FR_SAME_KEY, "BIGINT"});
    EXPECT_OK(fr_keys_measure(f->conn, f->arena, &keys, &unit_error));
    EXPECT_OK(fr_keys_find_gaps(f->conn, f->arena, &keys, 1000000, &unit_error));
    fr_sql *ranges = FR_SQL_NEW(f->arena, "true");
    fr_key_sql_ranges(ranges, keys.parts.items,
                      &(fr_key_column){&(fr_field){"k", "BIGINT"}, "", ""});
    EXPECT_ROWS(
        f, "99;5000;900000;NULL",
        "SELECT k FROM unnest([99, 100, 4999, 5000, 5001, 899999, 900000, NULL]) u(k) WHERE %S",
        ranges);
}

static void gaps_lose_no_rows_of_a_large_table(void **state) {
    static const char *const queries[] = {
        "SELECT date_trunc('hour', ts) h, count(DISTINCT i % 5000) n, median(i) m FROM t GROUP BY "
        "h",
        "SELECT count(*) n, sum(x.i) s FROM t x JOIN t y USING (pair)",
        "SELECT sum(m) s FROM (SELECT pair, max(i) m FROM t GROUP BY pair)",
    };
    store_fixture *f = *state;
    static const char rows[] =
        "SELECT i, nullif(i - i % 2 * (i % 20 = 1)::INT, 0) pair, TIMESTAMP '2026-01-01' + "
        "to_seconds(nullif(i, 7)) ts FROM range(600000) r(i)";
    fr_table *t = store_make_table(f, "t", rows);
    store_write(f, t, NULL, rows);
    kept_query *kept[FR_COUNT(queries)];
    for (size_t i = 0; i < FR_COUNT(queries); i++) kept[i] = plan_start(f, queries[i]);
    store_write(f, t, "i IN (0, 7, 21, 300001, 599981)", "SELECT 5, 599980, '2026-01-01 00:59:59'");
    for (size_t i = 0; i < FR_COUNT(queries); i++) {
        plan_refresh(kept[i], 0);
        plan_expect_right(kept[i]);
        plan_stop(kept[i]);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        STORE_TEST(roundings_are_seen_through),
        STORE_TEST(a_repeated_local_hour_loses_no_rows),
        STORE_TEST(the_widest_gaps_are_left_out),
        STORE_TEST(gaps_lose_no_rows_of_a_large_table),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
