#include "support/binder_fixture.h"

#include "binder/print.h"
#include "core/buffer.h"

static fr_bound_query bind_query(binder_fixture *f, const char *text) {
    fr_bound_query bound;
    if (fr_bind_query(&f->context, text, &bound, &unit_error) != FR_OK)
        fail_msg("%s\n  does not bind: %s", text, unit_error.message);
    return bound;
}

typedef struct survey {
    fr_arena *arena;
    const char *opaque;
    fr_cols defined;
    const char *fault;
} survey;

static void note_definition(survey *s, fr_col *col) {
    if (fr_cols_has(&s->defined, col)) s->fault = "a column is defined twice";
    if (!col->type) s->fault = "a column has no type";
    FR_PUSH(s->arena, s->defined, col);
}

static void survey_node(void *context, fr_rel *rel) {
    survey *s = context;
    if (rel->opaque) s->opaque = rel->opaque->construct;
    FR_EACH (col, rel->columns) note_definition(s, *col);
    FR_EACH (key, rel->keys) note_definition(s, key->col);
    FR_EACH (def, rel->defs)
        if (def->expr->col != def->col) note_definition(s, def->col);
}

static const char *rows_or_error(binder_fixture *f, const char *select) {
    fr_rows rows;
    const fr_sql *sql = FR_SQL_NEW(f->store->arena, "%V", select);
    if (fr_conn_select(f->store->conn, sql, 1 << 20, f->store->arena, &rows, &unit_error) != FR_OK)
        return fr_arena_printf(f->store->arena, "%s in %s", unit_error.message, select);
    return binder_rows(f, select);
}

/* What is wrong with the query's algebra, or NULL. */
static const char *fault_in(binder_fixture *f, const char *line) {
    fr_arena *arena = f->store->arena;
    fr_bound_query bound;
    if (fr_bind_query(&f->context, line, &bound, &unit_error) != FR_OK) return unit_error.message;
    survey s = {.arena = arena};
    fr_rel_visit(bound.root, survey_node, &s);
    const char *allowed = strstr(line, "-- opaque: ");
    if (allowed ? !s.opaque || !strstr(s.opaque, allowed + strlen("-- opaque: ")) : !!s.opaque)
        return fr_arena_printf(arena, "opaque for: %s", s.opaque ? s.opaque : "nothing");
    fr_cols outer = {0};
    fr_rel_outer_columns(arena, bound.root, &outer);
    if (s.fault || outer.count > 0) return s.fault ? s.fault : "a column is never defined";

    fr_sql printed = fr_sql_start(arena);
    fr_print_rel(&printed, bound.root, NULL);
    const char *want = rows_or_error(f, bound.vetted.sql);
    const char *got = rows_or_error(f, fr_sql_str(&printed));
    return strcmp(want, got) == 0 ? NULL : fr_arena_printf(arena, "%s\n  is not %s", got, want);
}

static void algebra_gives_the_rows_of_the_query(void **state) {
    binder_fixture *f = *state;
    fr_buffer file = {0};

    EXPECT_OK(fr_buffer_read_file(&file, UNIT_DATA "/queries.sql", 1 << 20, &unit_error));
    int queries = 0, faults = 0;
    char *rest = NULL;
    for (char *line = strtok_r(file.data, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest)) {
        if (line[0] == '-') continue;
        const char *fault = fault_in(f, line);
        if (fault) print_error("%s\n  %s\n", line, fault);
        faults += fault != NULL;
        queries++;
    }
    fr_buffer_free(&file);
    assert_true(queries > 100);
    assert_int_equal(faults, 0);
}

static void facts_are_found_wherever_they_hide(void **state) {
    enum { ASKED = FR_FACT_CLOCK | FR_FACT_VOLATILE | FR_FACT_ZONE | FR_FACT_ORDER };
    static const struct {
        const char *query;
        unsigned facts;
    } cases[] = {
        {"SELECT lower(b), date_trunc('day', ts), age(ts, ts) FROM t", 0},
        {"SELECT now()", FR_FACT_CLOCK},
        {"SELECT current_date", FR_FACT_CLOCK | FR_FACT_ZONE},
        {"SELECT age(ts) FROM t", FR_FACT_CLOCK | FR_FACT_ZONE},
        {"SELECT a FROM t WHERE recent(ts)", FR_FACT_CLOCK | FR_FACT_ZONE},
        {"SELECT (SELECT count(*) FROM other.w)", FR_FACT_CLOCK | FR_FACT_ZONE},
        {"SELECT current_date FROM (SELECT 1 AS current_date)", 0},
        {"SELECT year(to_timestamp(a)) FROM t", FR_FACT_ZONE},
        {"SELECT plus(random())", FR_FACT_VOLATILE},
        {"SELECT arg_max(a, c) FROM t", FR_FACT_ORDER},
        {"SELECT list(a ORDER BY a), rank() OVER () FROM t", 0},
    };
    for (size_t i = 0; i < FR_COUNT(cases); i++) {
        fr_bound_query bound = bind_query(*state, cases[i].query);
        unsigned facts = fr_rel_facts(bound.root) & ASKED;
        if (facts != cases[i].facts) fail_msg("%s: facts %u", cases[i].query, facts);
        unsigned shared = FR_FACT_CLOCK | FR_FACT_VOLATILE;
        assert_int_equal(bound.vetted.facts & shared, facts & shared);
    }
}

static void a_random_value_taints_only_what_reads_it(void **state) {
    binder_fixture *f = *state;
    const char *inner = "(SELECT a, random() AS r FROM t)";
    for (int filtered = 0; filtered < 2; filtered++) {
        fr_bound_query bound =
            bind_query(f, fr_arena_printf(f->store->arena, "SELECT a, r + 1 FROM %s WHERE %s > 0",
                                          inner, filtered ? "r" : "a"));
        unsigned *by_id =
            fr_arena_alloc(f->store->arena, (size_t)bound.algebra->columns, sizeof(unsigned));
        unsigned rows = fr_rel_trace_facts(bound.root, by_id);
        fr_cols columns = fr_rel_columns(f->store->arena, bound.root);
        assert_int_equal(rows & FR_FACT_VOLATILE, filtered ? FR_FACT_VOLATILE : 0);
        assert_false(by_id[columns.items[0]->id] & FR_FACT_VOLATILE);
        assert_true(by_id[columns.items[1]->id] & FR_FACT_VOLATILE);
    }
}

static void an_opaque_part_leaves_the_rest_understood(void **state) {
    const char *text = "SELECT sum(a) FROM (SELECT a FROM t POSITIONAL JOIN (SELECT d FROM u))";
    const fr_rel *rel = bind_query(*state, text).root->inputs.items[0];
    assert_int_equal(rel->kind, FR_REL_AGGREGATE);
    rel = rel->inputs.items[0];
    assert_int_equal(rel->kind, FR_REL_OPAQUE);
    assert_int_equal(rel->inputs.count, 2);
    assert_int_equal(rel->pos, strstr(text, "POSITIONAL") - text);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(algebra_gives_the_rows_of_the_query),
        cmocka_unit_test(facts_are_found_wherever_they_hide),
        cmocka_unit_test(a_random_value_taints_only_what_reads_it),
        cmocka_unit_test(an_opaque_part_leaves_the_rest_understood),
    };
    return cmocka_run_group_tests(tests, binder_setup, binder_teardown);
}
