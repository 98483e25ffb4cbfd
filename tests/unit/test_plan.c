/* What the compiler says about a query before anything is refreshed. */
#include "support/plan_fixture.h"

#include "core/text.h"

static int setup(void **state) {
    store_setup(state);
    store_make_table(*state, "t", "SELECT 1 k, 1 v, 'x' s, now() z");
    return 0;
}
#define PLAN_TEST(test) cmocka_unit_test_setup_teardown(test, setup, store_teardown)

static const char *fingerprint(store_fixture *f, const char *query, const char *time_zone) {
    fr_object *definition = plan_definition(f, query);
    definition->time_zone = time_zone;
    fr_plan *plan = NULL;
    EXPECT_OK(plan_compile(f, definition, &plan));
    const char *text = fr_arena_strdup(f->arena, fr_plan_get_facts(plan)->fingerprint);
    fr_plan_free(plan);
    return text;
}

static void the_fingerprint_follows_the_meaning(void **state) {
    static const char base[] = "SELECT k, sum(v) n FROM t WHERE s = 'c1' GROUP BY k";
    static const struct {
        const char *query;
        bool same;
    } cases[] = {
        {"select k, SUM(x.v) AS n -- again\nFROM t AS x WHERE (s = 'c1') GROUP BY 1", true},
        {"SELECT k, sum(v) n FROM t WHERE s = 'c2' GROUP BY k", false},
        {"SELECT k, sum(k) n FROM t WHERE s = 'c1' GROUP BY k", false},
        {"SELECT v k, sum(k) n FROM t WHERE s = 'c1' GROUP BY v", false},
        {"SELECT k, sum(DISTINCT v) n FROM t WHERE s = 'c1' GROUP BY k", false},
        {"SELECT k, sum(v) m FROM t WHERE s = 'c1' GROUP BY k", false},
    };
    const char *want = fingerprint(*state, base, NULL);
    for (size_t i = 0; i < FR_COUNT(cases); i++)
        if (fr_text_equal(fingerprint(*state, cases[i].query, NULL), want) != cases[i].same)
            fail_msg("%s", cases[i].query);
    assert_string_equal(fingerprint(*state, base, "Asia/Tokyo"), want);
    assert_string_not_equal(fingerprint(*state, "SELECT z::DATE d FROM t", "Asia/Tokyo"),
                            fingerprint(*state, "SELECT z::DATE d FROM t", NULL));
}

static void columns_that_are_not_read_leave_the_fingerprint_alone(void **state) {
    store_make_table(*state, "wider", "SELECT 0 extra, 1 k, 1 v, 'x' s, now() z");
    assert_string_equal(
        fingerprint(*state, "SELECT k, max(apply([v], lambda x: x + 1)) v FROM t GROUP BY k", NULL),
        fingerprint(*state, "SELECT k, max(apply([v], lambda x: x + 1)) v FROM wider GROUP BY k",
                    NULL));
}

static void a_full_plan_names_its_construct(void **state) {
    static const struct {
        const char *query, *construct, *at;
    } cases[] = {
        {"SELECT count(*), median(v) FROM t", "median() without GROUP BY", "median"},
        {"SELECT k, rank() OVER (ORDER BY v) FROM t", "rank() OVER without PARTITION BY", "rank"},
    };
    for (size_t i = 0; i < FR_COUNT(cases); i++) {
        kept_query *kept = plan_start(*state, cases[i].query);
        assert_string_equal(kept->facts->full_reason, cases[i].construct);
        assert_non_null(kept->facts->full_hint);
        assert_int_equal(kept->facts->full_pos,
                         strstr(cases[i].query, cases[i].at) - cases[i].query);
        assert_int_equal(kept->state.steps.count, 0);
        plan_stop(kept);
    }
}

static void full_on_request_keeps_no_state(void **state) {
    fr_object *definition = plan_definition(*state, "SELECT k, count(*) FROM t GROUP BY k");
    definition->schedule.mode = FR_MODE_FULL;
    kept_query *kept = plan_start_with(*state, definition, NULL);
    assert_string_equal(plan_explained(kept, "kind"), "recomputed");
    plan_stop(kept);
}

static void explain_shows_each_step(void **state) {
    static const struct {
        const char *query, *kinds, *reads, *keys;
    } cases[] = {
        {"SELECT upper(s), sum(v) FROM t GROUP BY 1", "additive linear", "t step 1", "upper(s) -"},
        {"SELECT * FROM t QUALIFY row_number() OVER (PARTITION BY k ORDER BY z) = 1", "keyed", "t",
         "k"},
        {"SELECT x.s FROM t x JOIN t y ON x.k = y.v", "linear", "t", "k = v"},
        {"SELECT s FROM t ORDER BY v LIMIT 3", "top bounded", "t step 1", "- -"},
        {"WITH c AS (SELECT k, count(*) n FROM t GROUP BY k) SELECT x.k FROM c x JOIN c y ON x.k = "
         "y.n AND y.k = x.n",
         "additive linear", "t step 1", "k k = n, n = k"},
    };
    for (size_t i = 0; i < FR_COUNT(cases); i++) {
        kept_query *kept = plan_start(*state, cases[i].query);
        assert_string_equal(plan_explained(kept, "kind"), cases[i].kinds);
        assert_string_equal(plan_explained(kept, "reads"), cases[i].reads);
        assert_string_equal(plan_explained(kept, "key"), cases[i].keys);
        plan_stop(kept);
    }
}

static void a_column_list_renames_and_casts(void **state) {
    store_fixture *f = *state;
    fr_object *definition = plan_definition(f, "SELECT k, k FROM t");
    fr_plan *plan = NULL;
    EXPECT_ERROR(plan_compile(f, definition, &plan), FR_E_INVALID, "two columns called k");
    FR_PUSH(f->arena, definition->columns, (fr_column){"a"});
    FR_PUSH(f->arena, definition->columns, (fr_column){"b", "VARCHAR", "STRING"});
    EXPECT_OK(plan_compile(f, definition, &plan));
    const fr_field *columns = fr_plan_get_facts(plan)->columns.items;
    assert_string_equal(columns[0].name, "a");
    assert_string_equal(columns[0].type, "INTEGER");
    assert_string_equal(columns[1].type, "VARCHAR");
    fr_plan_free(plan);
    FR_PUSH(f->arena, definition->columns, (fr_column){"c"});
    EXPECT_ERROR(plan_compile(f, definition, &plan), FR_E_INVALID, "its query has 2");
    definition->columns.items[2].inferred = true;
    EXPECT_OK(plan_compile(f, definition, &plan));
    fr_plan_free(plan);
}

static void what_depends_on_order_is_marked(void **state) {
    kept_query *ties = plan_start(*state, "SELECT k, arg_max(s, v) FROM t GROUP BY k");
    kept_query *exact = plan_start(*state, "SELECT k, max(v) FROM t WHERE z < now() GROUP BY k");
    assert_non_null(ties->facts->order_dependent);
    assert_null(exact->facts->order_dependent);
    assert_int_equal(exact->facts->evaluated_once.count, 0);
    plan_stop(ties);
    plan_stop(exact);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        PLAN_TEST(the_fingerprint_follows_the_meaning),
        PLAN_TEST(columns_that_are_not_read_leave_the_fingerprint_alone),
        PLAN_TEST(a_full_plan_names_its_construct),
        PLAN_TEST(full_on_request_keeps_no_state),
        PLAN_TEST(explain_shows_each_step),
        PLAN_TEST(a_column_list_renames_and_casts),
        PLAN_TEST(what_depends_on_order_is_marked),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
