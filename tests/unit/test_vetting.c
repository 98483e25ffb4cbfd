#include "support/binder_fixture.h"

#include "binder/functions.h"

#define BINDER_TEST(test) cmocka_unit_test_setup_teardown(test, binder_setup, binder_teardown)

typedef struct refusal {
    const char *text;
    fr_code code;
    const char *words; /* in the message or the hint */
    const char *at;    /* the text at the error's position, or NULL */
} refusal;

static void expect_refusal(const refusal *want, fr_code got) {
    if (got != want->code ||
        !(strstr(unit_error.message, want->words) || strstr(unit_error.hint, want->words)))
        fail_msg("%s: %s: %s (%s)", want->text, fr_code_name(got), unit_error.message,
                 unit_error.hint);
    if (want->at && unit_error.sql_pos != strstr(want->text, want->at) - want->text)
        fail_msg("%s: error at %d", want->text, unit_error.sql_pos);
}

static const char *vetted_rows(binder_fixture *f, const char *text) {
    fr_vetted vetted;
    if (fr_vet_query(&f->context, text, &vetted, &unit_error) != FR_OK)
        fail_msg("%s: %s", text, unit_error.message);
    return binder_rows(f, vetted.sql);
}

/* Vetting runs nothing, so these never reach the engine as statements. */
static void queries_cannot_reach_past_the_tables(void **state) {
    static const refusal cases[] = {
        {"COPY (SELECT 1) TO 'out.csv'", FR_E_UNSUPPORTED, "only a query"},
        {"WITH d AS (COPY (SELECT 1) TO 'out.csv') SELECT 1", FR_E_DENIED, "COPY"},
        {"WITH d AS (DELETE FROM t RETURNING *) SELECT 1", FR_E_DENIED, "DELETE"},
        {"FROM (WITH d AS (INSERT INTO t FROM t) SELECT 1)", FR_E_DENIED, "INSERT"},
        {"SELECT 1; DROP VIEW t", FR_E_SYNTAX, "one statement", ";"},
        {"FROM read_blob('x')", FR_E_DENIED, "read_blob", "read_blob"},
        {"FROM system.main.READ_TEXT('x')", FR_E_DENIED, "read_text", "system"},
        {"FROM query('SELECT 1')", FR_E_DENIED, "query"},
        {"FROM checkpoint()", FR_E_DENIED, "checkpoint"},
        {"FROM histogram(t, a)", FR_E_NOT_FOUND, "no table function"},
        {"DESCRIBE FROM read_csv('x')", FR_E_DENIED, "read_csv"},
        {"SUMMARIZE 'x.csv'", FR_E_NOT_FOUND, "cannot read a file"},
        {"PIVOT glob('*') ON file IN ('a')", FR_E_DENIED, "glob"},
        {"PIVOT t ON b IN ('p') USING max((FROM glob('*')))", FR_E_DENIED, "glob"},
        {"PIVOT t ON b", FR_E_UNSUPPORTED, "must list its values"},
        {"FROM t LIMIT (SELECT count(*) FROM glob('*'))", FR_E_DENIED, "glob"},
        {"SELECT sum(a) OVER (ROWS (FROM glob('*')) PRECEDING) FROM t", FR_E_DENIED, "glob"},
        {"SELECT * REPLACE ((FROM glob('*')) AS a) FROM t", FR_E_DENIED, "glob"},
        {"FROM range((SELECT count(*) FROM duckdb_tables))", FR_E_NOT_FOUND, "duckdb_tables"},
        {"FROM t VERSION AS OF (SELECT count(*) FROM glob('*'))", FR_E_DENIED, "glob"},
        {"FROM 'x.parquet'", FR_E_NOT_FOUND, "cannot read a file"},
        {"FROM freshet.duckdb", FR_E_NOT_FOUND, "freshet.duckdb"},
        {"WITH \"x.csv\" AS (SELECT 1) FROM \"x.csv\"", FR_E_DENIED, "reads as a file"},
        {"WITH x AS (FROM x) FROM x", FR_E_NOT_FOUND, "table x"},
        {"FROM information_schema.tables", FR_E_NOT_FOUND, "SHOW TABLES"},
        {"FROM (SHOW ALL TABLES)", FR_E_DENIED, "SHOW"},
        {"FROM __fr_store.commits", FR_E_DENIED, "freshet's own", "__fr"},
        {"SELECT `__FR_id` FROM t", FR_E_DENIED, "freshet's own", "`"},
        {"SELECT 1 AS '__fr_id'", FR_E_DENIED, "freshet's own"},
        {"SELECT current_setting('threads')", FR_E_DENIED, "current_setting"},
        {"SELECT b.json_serialize_plan() FROM t", FR_E_DENIED, "json_serialize_plan"},
        {"SELECT pg_get_viewdef(1)", FR_E_DENIED, "pg_get_viewdef"},
    };
    binder_fixture *f = *state;
    fr_vetted vetted;
    for (size_t i = 0; i < FR_COUNT(cases); i++)
        expect_refusal(&cases[i], fr_vet_query(&f->context, cases[i].text, &vetted, &unit_error));

    static const refusal macros[] = {
        {"(p) AS (FROM read_text(p))", FR_E_DENIED, "read_text", "read_text"},
        {"(p) AS TABLE FROM query_table(p)", FR_E_DENIED, "query_table", "query_table"},
        {"(p := current_setting('threads')) AS p", FR_E_DENIED, "current_setting", "current_"},
        {"(p) AS p, (q) AS q", FR_E_SYNTAX, "syntax error"},
        {"(p, P) AS p", FR_E_INVALID, "two parameters", "P"},
    };
    for (size_t i = 0; i < FR_COUNT(macros); i++)
        expect_refusal(&macros[i], fr_vet_macro(&f->context, macros[i].text, &vetted, &unit_error));
    EXPECT_ERROR(fr_vet_expression(&f->context, "1) FROM t WHERE (true", &vetted, &unit_error),
                 FR_E_SYNTAX, "closes nothing");
}

static void mistakes_say_where_and_what_to_do(void **state) {
    static const refusal cases[] = {
        {"SELECT 'é', /* x */ `a`, totl FROM v", FR_E_INVALID, "Did you mean total?", "totl"},
        {"SELECT l::ARRAY<INT>, t.tss FROM t", FR_E_INVALID, "Did you mean ts?", "t.tss"},
        {"SELECT z.a FROM t", FR_E_INVALID, "is called z", "z.a"},
        {"SELECT 1\n-- note\nFROM w", FR_E_NOT_FOUND, "Did you mean other.w?", "w"},
        {"SELECT lowr(b) FROM t", FR_E_NOT_FOUND, "Did you mean lower?", "lowr"},
        {"SELECT bigest(a) FROM t", FR_E_NOT_FOUND, "Did you mean biggest?", "bigest"},
        {"SELECT above(1)", FR_E_INVALID, "FROM clause", "above"},
        {"SELECT `a`, b, count(*) FROM t GROUP BY a", FR_E_INVALID, "GROUP BY", "b,"},
        {"SELECT  a   FROM t WHERE ORDER BY a", FR_E_SYNTAX, "syntax error", "ORDER"},
        {"SELECT (a + 1 FROM t", FR_E_SYNTAX, "never closed", "("},
        {"SELECT CAST(l AS ARRAY<INT) FROM t", FR_E_SYNTAX, "expected >", ") FROM"},
        {"SELECT ?", FR_E_INVALID, "no value", "?"},
        {"FROM t VERSION AS OF 1", FR_E_UNSUPPORTED, "part of a definition", "t V"},
        {" ", FR_E_SYNTAX, "expected a query"},
    };
    binder_fixture *f = *state;
    fr_bound_query bound;
    for (size_t i = 0; i < FR_COUNT(cases); i++)
        expect_refusal(&cases[i], fr_bind_query(&f->context, cases[i].text, &bound, &unit_error));
}

static void reads_are_direct_and_tables_are_not(void **state) {
    binder_fixture *f = *state;
    fr_vetted vetted;
    EXPECT_OK(fr_vet_query(&f->context, "WITH u AS (FROM other.w) SELECT biggest(1) FROM u, u x",
                           &vetted, &unit_error));
    assert_int_equal(vetted.reads.count, 2);
    assert_string_equal(vetted.reads.items[0].name, "w");
    assert_string_equal(vetted.reads.items[1].name, "biggest");
    assert_int_equal(vetted.tables.count, 2);
    EXPECT_OK(fr_vet_expression(&f->context, "total(a) -- note", &vetted, &unit_error));
    assert_string_equal(vetted.sql, "(total(a))");
    assert_true(vetted.has_aggregate);
    EXPECT_OK(fr_vet_expression(&f->context, "biggest(a)", &vetted, &unit_error));
    assert_false(vetted.has_aggregate);
}

static void a_moment_reaches_through_views_and_macros(void **state) {
    static const char *const queries[] = {
        "SELECT main.t.a, t.b FROM main.t",
        "SELECT * FROM v, x: u",
        "SELECT w.total FROM other.w",
        "SELECT a, biggest(a), a.biggest(), biggest(k := plus(a, 2)) FROM t",
        "SELECT biggest(biggest(1) // 10), biggest(a + 2) FROM t",
        "SELECT b, d FROM t, above(a * 10)",
        "WITH u AS (SELECT 0 AS a, 0 AS d) SELECT biggest(1), * FROM u, (TABLE t)",
    };
    binder_fixture *f = *state;
    const char *before[FR_COUNT(queries)];
    for (size_t i = 0; i < FR_COUNT(queries); i++) before[i] = binder_rows(f, queries[i]);
    fr_moment moment = {0};
    FR_EACH (object, f->context.catalog->objects) {
        if (!(*object)->table) continue;
        FR_PUSH(f->store->arena, moment.cursors, {(*object)->table, {1}});
        store_write(f->store, (*object)->table, "a = 1 OR a = 3", NULL);
    }
    for (size_t i = 0; i < FR_COUNT(queries); i++) {
        assert_string_not_equal(binder_rows(f, queries[i]), before[i]);
        f->context.moment = &moment;
        assert_string_equal(vetted_rows(f, queries[i]), before[i]);
    }
    moment.clock = 3 * FR_DAY + 2 * FR_HOUR;
    assert_string_equal(
        vetted_rows(f, "SELECT current_date, localtimestamp, localtime, epoch(now())::INT,"
                       " age(TIMESTAMP '1970-01-02'), recent(DATE '1970-01-04'),"
                       " (SELECT count(*) FROM other.w)"),
        "1970-01-04,1970-01-04 02:00:00,02:00:00,266400,2 days,true,0");
    f->context.moment = NULL;
}

static void old_versions_and_changes_can_be_read(void **state) {
    binder_fixture *f = *state;
    fr_table *u = store_object(f->store, "u")->table;
    fr_sleep(2 * FR_MILLISECOND);
    fr_time_text between = fr_format_instant(fr_now());
    fr_sleep(2 * FR_MILLISECOND);
    store_write(f->store, u, "d = 10", "SELECT 1, 11, NULL");
    store_write(f->store, u, "d = 11", NULL);
    FR_PUSH(f->store->arena, f->context.parameters,
            fr_arena_printf(f->store->arena, "'%s'", between.text));
    static const char *const cases[][2] = {
        {"SELECT min(d) FROM u VERSION AS OF 1", "10"},
        {"SELECT min(x.d), min(u.d) FROM u VERSION AS OF 1 + 1 AS x, u", "11,30"},
        {"SELECT min(x.d) FROM main.u x AT (VERSION => 2)", "11"},
        {"SELECT count(*) FROM u FOR VERSION AS OF 0", "0"},
        {"SELECT min(d) FROM u TIMESTAMP AS OF ? WHERE true", "10"},
        {"SELECT min(d) FROM u TIMESTAMP AS OF now() - INTERVAL 0 SECOND x", "30"},
        {"SELECT __commit_version, __change_type, d FROM table_changes('u', 1)",
         "2,DELETE,10;2,INSERT,11;3,DELETE,11"},
        {"SELECT c.d FROM table_changes('main.u', $1, 2) c WHERE __commit_timestamp <= now()",
         "10;11"},
    };
    for (size_t i = 0; i < FR_COUNT(cases); i++)
        assert_string_equal(vetted_rows(f, cases[i][0]), cases[i][1]);

    static const refusal refusals[] = {
        {"FROM u VERSION AS OF 4", FR_E_INVALID, "its latest is 3"},
        {"FROM u VERSION AS OF NULL", FR_E_INVALID, "is NULL"},
        {"FROM u VERSION AS OF", FR_E_SYNTAX, "expected a version"},
        {"FROM u TIMESTAMP AS OF '2001-01-01'", FR_E_INVALID, "before the table was created"},
        {"FROM u TIMESTAMP AS OF now() + INTERVAL 1 DAY", FR_E_INVALID, "in the future"},
        {"FROM t, u TIMESTAMP AS OF t.ts", FR_E_INVALID, "depend on a column"},
        {"FROM v VERSION AS OF 1", FR_E_INVALID, "is a view"},
        {"WITH x AS (FROM u) FROM x VERSION AS OF 1", FR_E_SYNTAX, "name of a table"},
        {"FROM table_changes('u', 2, 1)", FR_E_INVALID, "earlier version first"},
        {"FROM table_changes(u, 1)", FR_E_INVALID, "in quotes"},
    };
    fr_vetted vetted;
    for (size_t i = 0; i < FR_COUNT(refusals); i++)
        expect_refusal(&refusals[i],
                       fr_vet_query(&f->context, refusals[i].text, &vetted, &unit_error));
}

static void types_are_translated(void **state) {
    static const char *const cases[][2] = {
        {"string", "VARCHAR"},
        {"CHARACTER VARYING(20)", "VARCHAR"},
        {"VARBINARY(8)", "BLOB"},
        {"NUMBER", "DECIMAL(38,0)"},
        {"NUMBER(10, 2)", "DECIMAL(10,2)"},
        {"TIMESTAMP(3)", "TIMESTAMP"},
        {"TIMESTAMP(9) WITHOUT TIME ZONE", "TIMESTAMP_NS"},
        {"TIMESTAMP_LTZ(3)", "TIMESTAMP WITH TIME ZONE"},
        {"TIMESTAMP(3) WITH LOCAL TIME ZONE", "TIMESTAMP WITH TIME ZONE"},
        {"TIME(0)", "TIME"},
        {"INTERVAL DAY(2) TO SECOND(3)", "INTERVAL"},
        {"VARIANT", "JSON"},
        {"INT NOT NULL ARRAY", "INTEGER[]"},
        {"MULTISET<STRING>", "MAP(VARCHAR, INTEGER)"},
        {"MAP<STRING NOT NULL, ARRAY<ARRAY<BYTES>>>", "MAP(VARCHAR, BLOB[][])"},
        {"ROW<`a b` INT NOT NULL 'note', c ROW(d DOUBLE)>",
         "STRUCT(\"a b\" INTEGER, c STRUCT(d DOUBLE))"},
        {"struct<a:int>[]", "STRUCT(a INTEGER)[]"},
    };
    binder_fixture *f = *state;
    const char *type;
    for (size_t i = 0; i < FR_COUNT(cases); i++) {
        EXPECT_OK(fr_bind_type(f->store->conn, cases[i][0], f->store->arena, &type, &unit_error));
        assert_string_equal(type, cases[i][1]);
    }
    static const refusal refusals[] = {
        {"ARRAY<STRNG>", FR_E_INVALID, "Did you mean STRING?", "STRNG"},
        {"TIMESTAMP(12)", FR_E_INVALID, "0 to 9"},
        {"DECIMAL(50, 2)", FR_E_INVALID, "38"},
        {"MAP<INT>", FR_E_SYNTAX, "expected ,", ">"},
        {"INT) FROM t", FR_E_SYNTAX, "not part of this type", ")"},
    };
    for (size_t i = 0; i < FR_COUNT(refusals); i++)
        expect_refusal(&refusals[i], fr_bind_type(f->store->conn, refusals[i].text, f->store->arena,
                                                  &type, &unit_error));
}

/* A new DuckDB fails this until each of its new functions has been judged. */
static void every_function_of_the_engine_is_classified(void **state) {
    binder_fixture *f = *state;
    fr_rows rows;
    EXPECT_OK(fr_conn_query(
        f->store->conn,
        FR_SQL_NEW(f->store->arena,
                   "SELECT DISTINCT lower(function_name), function_type, stability = 'VOLATILE',"
                   " regexp_matches(macro_definition,"
                   " 'current_timestamp|SELECT|\\b(unnest|sum|avg|list|string_agg)\\(')"
                   " FROM duckdb_functions() WHERE internal AND NOT contains(function_name, ' ')"
                   " AND function_type IN ('scalar', 'macro', 'aggregate', 'window')"),
        f->store->arena, &rows, &unit_error));
    assert_true(rows.count > 500);
    for (size_t i = 0; i < rows.count; i++) {
        const char *name = fr_rows_text(&rows, i, 0), *type = fr_rows_text(&rows, i, 1);
        fr_function_class class = fr_function_classify(name);
        if (class == FR_FUNCTION_REFUSED) continue;
        fr_function_class want = strcmp(type, "aggregate") == 0 ? FR_FUNCTION_AGGREGATE
                                 : strcmp(type, "window") == 0  ? FR_FUNCTION_WINDOW
                                                                : FR_FUNCTION_SCALAR;
        if (class != want) fail_msg("%s is a %s", name, type);
        bool is_volatile = fr_rows_int(&rows, i, 2) && strcmp(name, "error") != 0;
        if (is_volatile != !!(fr_function_facts(name) & FR_FACT_VOLATILE))
            fail_msg("%s: volatility", name);
        if (fr_rows_int(&rows, i, 3) && !fr_function_definition(name, 1) &&
            !fr_function_definition(name, 2))
            fail_msg("%s hides something", name);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        BINDER_TEST(queries_cannot_reach_past_the_tables),
        BINDER_TEST(mistakes_say_where_and_what_to_do),
        BINDER_TEST(reads_are_direct_and_tables_are_not),
        BINDER_TEST(a_moment_reaches_through_views_and_macros),
        BINDER_TEST(old_versions_and_changes_can_be_read),
        BINDER_TEST(types_are_translated),
        BINDER_TEST(every_function_of_the_engine_is_classified),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
