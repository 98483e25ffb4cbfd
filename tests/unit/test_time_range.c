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
        fr_run_time_ranges(&run, table, &(fr_narrowings){.items = &narrowing, .count = 1});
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

int main(void) {
    const struct CMUnitTest tests[] = {
        STORE_TEST(roundings_are_seen_through),
        STORE_TEST(a_repeated_local_hour_loses_no_rows),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
