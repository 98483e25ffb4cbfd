/* What a refresh writes, reads and says, case by case. Expected rows are worked out by hand. */
#include "support/plan_fixture.h"

#define EXPECT_KEPT(kept, want) assert_string_equal(plan_rows(kept), want)

static fr_table *table_of(store_fixture *f, const char *name, const char *select) {
    fr_table *table = store_make_table(f, name, select);
    store_write(f, table, NULL, select);
    return table;
}

/* Changes the table, refreshes, and returns the rows. */
static const char *after(kept_query *kept, fr_table *table, const char *remove, const char *add) {
    store_write(kept->f, table, remove, add);
    plan_refresh(kept, FR_SECOND);
    return plan_rows(kept);
}

static void null_keys_are_one_group(void **state) {
    fr_table *t = table_of(*state, "t", "FROM (VALUES (NULL::TEXT, 4), (NULL, 5)) v(region, n)");
    kept_query *kept = plan_start(*state, "SELECT region, sum(n) FROM t GROUP BY region");
    assert_string_equal(after(kept, t, "n = 5", "SELECT NULL, 8"), "NULL,12");
    plan_stop(kept);
}

static void a_full_join_pads_and_unpads(void **state) {
    fr_table *a = store_make_table(*state, "a", "SELECT 0 x");
    fr_table *b = store_make_table(*state, "b", "SELECT 0 y");
    kept_query *kept = plan_start(*state, "SELECT x, y FROM a FULL JOIN b ON x = y");
    assert_string_equal(after(kept, b, NULL, "SELECT 9"), "NULL,9");
    assert_string_equal(after(kept, b, "true", NULL), "");
    assert_string_equal(after(kept, a, NULL, "SELECT 9"), "9,NULL");
    assert_string_equal(after(kept, b, NULL, "SELECT 9"), "9,9");
    plan_stop(kept);
}

static void a_group_of_only_nulls_has_no_sum(void **state) {
    fr_table *t = table_of(*state, "t", "FROM (VALUES (1, 7), (1, NULL)) v(k, v)");
    kept_query *kept =
        plan_start(*state, "SELECT sum(v), avg(v), count(*), count(v) FROM t GROUP BY k");
    assert_string_equal(after(kept, t, "v = 7", NULL), "NULL,NULL,1,0");
    assert_string_equal(after(kept, t, "true", NULL), "");
    plan_stop(kept);
}

static void float_sums_are_never_subtracted(void **state) {
    static const char *const extremes[] = {"SELECT 1, 1e17", "SELECT 1, 'inf'", "SELECT 1, 'nan'"};
    fr_table *t = table_of(*state, "t", "SELECT 1 k, 1::DOUBLE v");
    kept_query *kept = plan_start(*state, "SELECT sum(v), avg(v) FROM t GROUP BY k");
    for (size_t i = 0; i < FR_COUNT(extremes); i++) {
        assert_string_not_equal(after(kept, t, NULL, extremes[i]), "1.0,1.0");
        assert_string_equal(after(kept, t, "v <> 1", NULL), "1.0,1.0");
    }
    plan_stop(kept);
}

static void extreme_integers_can_be_taken_back(void **state) {
    fr_table *t = table_of(*state, "t",
                           "FROM (VALUES (-128, 18446744073709551615::UBIGINT), (1, 2)) v(i, u)"
                           " SELECT i::TINYINT i, u");
    kept_query *kept = plan_start(*state, "SELECT sum(i), sum(u), sum(DISTINCT i) FROM t");
    assert_string_equal(after(kept, t, "i < 0", NULL), "1,2,1");
    plan_stop(kept);
}

static void equal_values_that_look_different_are_a_change(void **state) {
    static const char *const queries[] = {
        "SELECT f, i FROM t", "SELECT DISTINCT f, i FROM t",
        "SELECT min(f), max(i) FROM t GROUP BY k",
        "SELECT f, i FROM t QUALIFY rank() OVER (PARTITION BY k) = 1"};
    fr_table *t = store_make_table(*state, "t", "SELECT 1 k, 0::DOUBLE f, INTERVAL 1 MONTH i");
    for (size_t i = 0; i < FR_COUNT(queries); i++) {
        store_write(*state, t, "true", "SELECT 1, 0, INTERVAL 1 MONTH");
        kept_query *kept = plan_start(*state, queries[i]);
        assert_string_equal(after(kept, t, "true", "SELECT 1, '-0.0', '1 month'"), "-0.0,1 month");
        assert_string_equal(after(kept, t, "true", "SELECT 1, '-0.0', '30 days'"), "-0.0,30 days");
        assert_null(kept->report.recomputed);
        plan_stop(kept);
    }
}

static void an_unchanged_result_is_not_written(void **state) {
    static const char *const queries[] = {
        "SELECT k FROM t",
        "SELECT k, max(v) FROM t GROUP BY k",
        "SELECT k, median(v) FROM t GROUP BY k",
        "SELECT x.k, y.v FROM t x LEFT JOIN t y ON x.k = y.v",
        "SELECT k FROM t ORDER BY v LIMIT 1",
        "SELECT median(v) FROM t",
    };
    fr_table *t =
        table_of(*state, "t", "FROM (VALUES (1, 1, 'old'), (1, 2, 'other')) v(k, v, note)");
    for (size_t i = 0; i < FR_COUNT(queries); i++) {
        kept_query *kept = plan_start(*state, queries[i]);
        after(kept, t, "v = 1", "SELECT 1, 1, uuid()");
        if (kept->added + kept->removed != 0) fail_msg("%s wrote rows", queries[i]);
        plan_stop(kept);
    }
}

static void one_of_two_equal_rows_goes(void **state) {
    fr_table *t = table_of(*state, "t", "SELECT i, [1, NULL] l FROM range(3) r(i)");
    kept_query *kept = plan_start(*state, "SELECT len(l), l[2], l::TEXT = 'x', l FROM t");
    store_write(*state, t, "i = 1", NULL);
    plan_refresh(kept, 0);
    assert_int_equal(kept->removed, 1);
    assert_int_equal(fr_point_rows(fr_table_point(kept->state.result)), 2);
    plan_stop(kept);
}

static void rows_that_never_coexisted_do_not_meet(void **state) {
    store_fixture *f = *state;
    fr_table *a = table_of(f, "a", "SELECT 1 k, 5 x");
    fr_table *b = table_of(f, "b", "SELECT 1 k, 3 y");
    kept_query *kept = plan_start(f, "SELECT 8 // (x - y) FROM a JOIN b USING (k)");
    store_write(f, a, "true", "SELECT 1, 3");
    assert_string_equal(after(kept, b, "true", "SELECT 1, 5"), "-4");
    plan_stop(kept);
}

static void a_filter_guards_the_key_above_it(void **state) {
    static const char *const queries[] = {
        "SELECT s::INT k, median(v) FROM t WHERE s SIMILAR TO '[0-9]+' GROUP BY k",
        "SELECT s::INT k, count(DISTINCT v) FROM t WHERE s SIMILAR TO '[0-9]+' GROUP BY k",
        "SELECT s::INT k, median(t.v) FROM t JOIN (SELECT DISTINCT v FROM t WHERE v < 9) USING (v) "
        "GROUP BY k",
        "SELECT k, u.v FROM (SELECT s::INT k FROM t WHERE v < 9) JOIN t u ON k = u.v",
    };
    fr_table *t = table_of(*state, "t", "FROM (VALUES ('1', 1), ('pear', 9)) v(s, v)");
    for (size_t i = 0; i < FR_COUNT(queries); i++) {
        kept_query *kept = plan_start(*state, queries[i]);
        after(kept, t, NULL, "SELECT '1', 1");
        plan_expect_right(kept);
        plan_stop(kept);
    }
}

static void a_row_leaves_as_the_clock_moves(void **state) {
    table_of(*state, "t", "SELECT TIMESTAMPTZ '2026-01-01 00:00:00+00' ts, 1 n");
    kept_query *kept = plan_start(*state, "SELECT n FROM t WHERE ts > now() - INTERVAL 5 SECOND");
    plan_refresh(kept, 4 * FR_SECOND);
    EXPECT_KEPT(kept, "1");
    assert_int_equal(kept->report.rows_read, 0);
    plan_refresh(kept, 6 * FR_SECOND);
    EXPECT_KEPT(kept, "");
    assert_null(kept->report.recomputed);
    plan_stop(kept);
}

static void a_shown_clock_is_evaluated_once(void **state) {
    fr_table *t = table_of(*state, "t", "SELECT 1 id, 'x' s");
    kept_query *kept = plan_start(*state, "SELECT s, second(now()) AS seen FROM t");
    assert_false(kept->facts->uses_clock);
    assert_int_equal(kept->facts->evaluated_once.count, 1);
    assert_string_equal(kept->facts->evaluated_once.items[0], "seen");
    assert_string_equal(after(kept, t, NULL, "SELECT 2, 'x'"), "x,0;x,1");
    assert_string_equal(after(kept, t, NULL, "SELECT 3, 'x'"), "x,0;x,1;x,2");
    /* The rows differ only in what was evaluated, and it is row 2's that goes. */
    assert_string_equal(after(kept, t, "id = 2", NULL), "x,0;x,2");
    plan_stop(kept);
}

static void random_values_stay_and_are_taken_back(void **state) {
    store_fixture *f = *state;
    fr_table *t = table_of(f, "t", "FROM range(50) r(i)");
    kept_query *ids = plan_start(f, "SELECT uuid() AS id, i FROM t");
    kept_query *sample = plan_start(f, "SELECT count(*) n FROM t WHERE random() < 0.5");
    assert_null(ids->facts->not_comparable);
    assert_non_null(sample->facts->not_comparable);
    const char *before = plan_rows(ids);
    after(ids, t, NULL, "SELECT 50");
    assert_string_equal(after(ids, t, "i = 50", NULL), before);
    assert_string_equal(after(sample, t, "true", NULL), "0");
    plan_stop(ids);
    plan_stop(sample);
}

static kept_query *start_downstream(store_fixture *f, const char *query) {
    fr_object *definition = plan_definition(f, query);
    definition->schedule.kind = FR_SCHEDULE_DOWNSTREAM;
    return plan_start_with(f, definition, NULL);
}

static void row_by_row_tables_are_derived(void **state) {
    static const struct {
        const char *query, *kinds;
    } cases[] = {
        {"SELECT lower(s) s, n + 1 n, z FROM (FROM t WHERE n > 0) WHERE s <> ''", "derived"},
        {"SELECT list_transform([n], lambda x: x + n) l FROM t", "derived"},
        {"SELECT z::DATE d FROM t", "linear"},
        {"SELECT n FROM t WHERE z > now()", "linear"},
        {"SELECT n, uuid() u FROM t", "keyed linear"},
        {"SELECT unnest([n]) n FROM t", "linear"},
    };
    fr_table *t = table_of(*state, "t", "SELECT 'A' s, 1 n, TIMESTAMPTZ '2030-01-01' z");
    for (size_t i = 0; i < FR_COUNT(cases); i++) {
        kept_query *kept = start_downstream(*state, cases[i].query);
        assert_string_equal(plan_explained(kept, "kind"), cases[i].kinds);
        after(kept, t, "n = 2", "FROM (VALUES ('B', 2, NULL), ('C', 0, NULL))");
        if (kept->facts->evaluated_once.count == 0) plan_expect_right(kept);
        plan_stop(kept);
    }
}

static void a_bad_value_fails_the_refresh_of_a_derived_table(void **state) {
    fr_table *t = table_of(*state, "t", "FROM (VALUES ('1', true), ('skipped', false)) v(s, ok)");
    kept_query *kept = start_downstream(*state, "SELECT s::INT n FROM t WHERE ok");
    store_write(*state, t, NULL, "FROM (VALUES ('pear', true), ('2', true))");
    EXPECT_ERROR(plan_try_refresh(kept, 0), FR_E_DATA, "'pear'");
    EXPECT_KEPT(kept, "1");
    assert_string_equal(after(kept, t, "s = 'pear'", NULL), "1;2");
    assert_int_equal(fr_point_rows(fr_table_point(kept->state.result)), 2);
    plan_stop(kept);
}

static const char events_query[] = "SELECT date_trunc('minute', ts) m, kind, count(*) n, "
                                   "count(DISTINCT who) people FROM t GROUP BY ALL";

/* 20,000 events a minute, a few without a time, by as many `people`. */
static const char *events(store_fixture *f, int first, int count, int people) {
    return fr_sql_str(FR_SQL_NEW(f->arena,
                                 "SELECT i, TIMESTAMP '2026-01-01' + to_milliseconds(CASE WHEN i "
                                 "%% 999 > 0 THEN i * 3 END) ts,"
                                 " i %% 3 kind, hash(i) %% %d who FROM range(%d, %d) r(i)",
                                 people, first, first + count));
}

static void the_size_of_a_delta_picks_the_rule(void **state) {
    store_fixture *f = *state;
    fr_table *t = table_of(f, "t", events(f, 0, 50000, 30000));
    kept_query *kept = plan_start(f, events_query);
    after(kept, t, "i BETWEEN 45000 AND 45100", events(f, 50000, 25000, 30000));
    plan_expect_right(kept);
    assert_string_equal(plan_explained(kept, "last_rule"),
                        "recompute touched groups apply changes");
    assert_null(kept->report.recomputed);
    assert_in_range(kept->report.rows_read, 25000, 36000); /* not the first two minutes */

    after(kept, t, "i = 7", events(f, 75000, 100, 30000));
    plan_expect_right(kept);
    assert_string_equal(plan_explained(kept, "last_rule"), "merge apply changes");
    assert_in_range(kept->report.rows_read, 101, 200);
    /* Four minutes and NULL, of three kinds; NULL times have only one. No value is counted. */
    assert_string_equal(plan_explained(kept, "stored_rows"), "13 13");
    plan_stop(kept);
}

static void integers_are_counted_exactly(void **state) {
    store_fixture *f = *state;
    EXPECT_ROWS(
        f, "0,0;1,3;2,1000;3,1",
        "SELECT g, __fr_count_distinct(v) FROM (SELECT 0 g, NULL::BIGINT v UNION ALL SELECT 1, "
        "unnest([0, 0, -9223372036854775808, 9223372036854775807, NULL]) UNION ALL SELECT 2, "
        "(i %% 1000) << 32 FROM range(300000) r(i) UNION ALL SELECT 3, 7 FROM range(5000)) "
        "GROUP BY g ORDER BY g");
}

static void repeated_values_come_to_be_counted(void **state) {
    store_fixture *f = *state;
    fr_table *t = table_of(f, "t", events(f, 1, 3, 5));
    kept_query *kept = plan_start(f, events_query);
    for (int first = 4; first < 4000; first += 1500)
        after(kept, t, NULL, events(f, first, 1500, 5));
    after(kept, t, "who = 2 AND kind = 1 OR i = 5", NULL);
    plan_expect_right(kept);
    after(kept, t, NULL, events(f, 5000, 10, 7));
    plan_expect_right(kept);
    assert_in_range(kept->report.rows_read, 10, 40);
    after(kept, t, "true", NULL);
    after(kept, t, NULL, events(f, 1, 9, 2));
    plan_expect_right(kept);
    plan_stop(kept);
}

static void counting_stops_once_values_seldom_repeat(void **state) {
    fr_table *t = table_of(*state, "t", "SELECT 1 k, 0::BIGINT v FROM range(500)");
    kept_query *kept = plan_start(*state, "SELECT count(DISTINCT v) FROM t GROUP BY k");
    assert_string_equal(after(kept, t, NULL, "SELECT 1, i FROM range(20000) r(i)"), "20000");
    assert_string_equal(plan_explained(kept, "stored_rows"), "20001 1");
    assert_string_equal(after(kept, t, NULL, "SELECT 1, i FROM range(15000, 25000) r(i)"), "25000");
    assert_string_equal(plan_explained(kept, "stored_rows"), "1 1");
    assert_string_equal(after(kept, t, "v IN (0, 24999)", NULL), "24998");
    plan_stop(kept);
}

static void the_latest_row_of_a_key_is_found_without_the_others(void **state) {
    static const char *const queries[] = {
        "SELECT arg_max(s, i) FROM t GROUP BY k",
        "SELECT s FROM t QUALIFY row_number() OVER (PARTITION BY k ORDER BY i DESC) = 1",
        "SELECT DISTINCT ON (k) s FROM t ORDER BY k, i DESC",
    };
    fr_table *t = store_make_table(*state, "t", "SELECT 1 k, 1 i, 'x' s");
    for (size_t i = 0; i < FR_COUNT(queries); i++) {
        store_write(*state, t, "true", "SELECT 1, i, 'n' || i FROM range(100) r(i)");
        kept_query *kept = plan_start(*state, queries[i]);
        assert_string_equal(after(kept, t, "i = 5", "SELECT 1, 200, 'new'"), "new");
        assert_in_range(kept->report.rows_read, 2, 5);
        assert_string_equal(after(kept, t, "i = 200", "SELECT 1, 200, 'mended'"), "mended");
        assert_string_equal(after(kept, t, "i = 200", "SELECT 1, 50, 'late'"), "n99");
        plan_stop(kept);
    }
}

static void a_limit_looks_again_only_when_it_runs_out(void **state) {
    fr_table *t = table_of(*state, "t", "FROM range(1000) r(i)");
    kept_query *kept = plan_start(*state, "SELECT i FROM t ORDER BY i LIMIT 2");
    /* 104 rows are held. 500 must not join them, for 104 to 499 come first. */
    assert_string_equal(after(kept, t, "i < 100", "FROM (VALUES (-1), (500))"), "-1;100");
    assert_string_equal(after(kept, t, "i < 102", NULL), "102;103");
    assert_null(kept->report.recomputed);
    assert_string_equal(after(kept, t, "i = 102", "SELECT 600"), "103;104");
    assert_non_null(kept->report.recomputed);
    plan_stop(kept);
}

static void reading_everything_is_announced(void **state) {
    static const struct {
        const char *query, *reason;
    } cases[] = {
        {"SELECT max(i) FROM t", "min, max"},
        {"SELECT i, (SELECT count(*) FROM t) FROM t", "every row depends on"},
        {"SELECT x.i, y.i j FROM t x JOIN t y ON x.i + y.i = 30", "all of t"},
        {"SELECT i FROM u WHERE i < (SELECT median(i) FROM t)", "median() without GROUP BY"},
    };
    fr_table *t = table_of(*state, "t", "FROM range(20) r(i)");
    table_of(*state, "u", "FROM range(20) r(i)");
    for (size_t i = 0; i < FR_COUNT(cases); i++) {
        kept_query *kept = plan_start(*state, cases[i].query);
        after(kept, t, fr_arena_printf(kept->f->arena, "i = %zu", 19 - i), NULL);
        plan_expect_right(kept);
        const char *said = kept->report.recomputed;
        if (!said || !strstr(said, cases[i].reason)) fail_msg("%s: %s", cases[i].query, said);
        plan_stop(kept);
    }
}

static void touching_every_group_of_a_median_is_announced(void **state) {
    fr_table *t = table_of(*state, "t", "FROM range(30000) r(i)");
    kept_query *kept = plan_start(*state, "SELECT median(i) FROM t GROUP BY i % 2");
    after(kept, t, "i = 1", NULL);
    assert_null(kept->report.recomputed);
    after(kept, t, "i IN (2, 3)", NULL);
    assert_non_null(kept->report.recomputed);
    plan_stop(kept);
}

static void a_change_of_most_rows_starts_a_join_again(void **state) {
    fr_table *t = table_of(*state, "t", "FROM range(10) r(i)");
    kept_query *kept = plan_start(*state, "SELECT count(*) FROM t JOIN t u USING (i)");
    assert_string_equal(after(kept, t, NULL, "FROM range(10, 150000)"), "150000");
    assert_non_null(kept->report.recomputed);
    assert_string_equal(after(kept, t, NULL, "SELECT 5"), "150003");
    assert_null(kept->report.recomputed);
    plan_stop(kept);
}

static void a_missing_stored_row_is_healed_and_announced(void **state) {
    fr_table *t = table_of(*state, "t", "FROM range(3) r(i)");
    kept_query *kept = plan_start(*state, "SELECT i FROM t");
    store_write(*state, kept->state.result, "i > 0", NULL);
    assert_string_equal(after(kept, t, "i = 1", NULL), "0;2");
    assert_non_null(kept->report.recomputed);
    plan_stop(kept);
}

static void a_rebuild_writes_only_the_difference(void **state) {
    store_fixture *f = *state;
    table_of(f, "t", "FROM range(100) r(i)");
    kept_query *old = plan_start(f, "SELECT i FROM t WHERE i < 50");
    kept_query *same = plan_start_with(
        f, plan_definition(f, "SELECT DISTINCT i FROM t WHERE i < 52"), old->state.result);
    assert_ptr_equal(same->state.result, old->state.result);
    assert_int_equal(same->added, 2);
    assert_int_equal(same->removed, 0);
    kept_query *other =
        plan_start_with(f, plan_definition(f, "SELECT i::INT i FROM t"), old->state.result);
    assert_ptr_not_equal(other->state.result, old->state.result);
    plan_stop(old);
    plan_stop(same);
    plan_stop(other);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        STORE_TEST(null_keys_are_one_group),
        STORE_TEST(a_full_join_pads_and_unpads),
        STORE_TEST(a_group_of_only_nulls_has_no_sum),
        STORE_TEST(float_sums_are_never_subtracted),
        STORE_TEST(extreme_integers_can_be_taken_back),
        STORE_TEST(equal_values_that_look_different_are_a_change),
        STORE_TEST(an_unchanged_result_is_not_written),
        STORE_TEST(one_of_two_equal_rows_goes),
        STORE_TEST(rows_that_never_coexisted_do_not_meet),
        STORE_TEST(a_filter_guards_the_key_above_it),
        STORE_TEST(a_row_leaves_as_the_clock_moves),
        STORE_TEST(a_shown_clock_is_evaluated_once),
        STORE_TEST(random_values_stay_and_are_taken_back),
        STORE_TEST(row_by_row_tables_are_derived),
        STORE_TEST(a_bad_value_fails_the_refresh_of_a_derived_table),
        STORE_TEST(the_size_of_a_delta_picks_the_rule),
        STORE_TEST(integers_are_counted_exactly),
        STORE_TEST(repeated_values_come_to_be_counted),
        STORE_TEST(the_latest_row_of_a_key_is_found_without_the_others),
        STORE_TEST(a_limit_looks_again_only_when_it_runs_out),
        STORE_TEST(reading_everything_is_announced),
        STORE_TEST(touching_every_group_of_a_median_is_announced),
        STORE_TEST(counting_stops_once_values_seldom_repeat),
        STORE_TEST(a_change_of_most_rows_starts_a_join_again),
        STORE_TEST(a_missing_stored_row_is_healed_and_announced),
        STORE_TEST(a_rebuild_writes_only_the_difference),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
