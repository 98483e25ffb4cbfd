/* Keeps many queries fresh under random changes to all their inputs, and after each refresh
 * compares each with its own text run by DuckDB. FRESHET_TEST_ROUNDS and FRESHET_TEST_SEED vary the
 * run. */
#include "support/plan_fixture.h"

#include "core/text.h"

/* The sanitizers make each of DuckDB's allocations slow. The first round changes every table in
 * every way, and so reaches the same code. */
#ifdef __SANITIZE_ADDRESS__
enum { ROUNDS = 1 };
#else
enum { ROUNDS = 4 };
#endif

static const char *const linear[] = {
    "SELECT k, v + 1 AS w, upper(s) AS s FROM a WHERE v > 1",
    "SELECT f, [f] AS l, {'s': s, 'v': v} AS r FROM a",
    "SELECT 1 AS one FROM a",
    "SELECT k, unnest([v, k, NULL]) AS u FROM a",
    "SELECT k, u FROM a, unnest(range(v)) AS t(u) WHERE k > 0",
    "SELECT k, s FROM a UNION ALL SELECT v, 'b' FROM b UNION ALL SELECT 7, 'constant'",
    "SELECT a.k, a.s, b.v FROM a JOIN b ON a.k = b.k",
    "SELECT x.v, y.s FROM a x JOIN a y ON x.k = y.v AND x.v <= y.k",
    "SELECT a.s, b.v, c.d FROM a, b, c WHERE a.k = b.k AND b.v = c.v AND c.s <> 'x'",
    "SELECT a.v, b.s FROM a JOIN b ON a.k IS NOT DISTINCT FROM b.k AND a.s = b.s",
    "SELECT a.k, b.v FROM a JOIN b ON a.k < b.v AND b.k = 1",
    "SELECT a.k, b.s FROM a, b WHERE a.v = 1 AND b.v = 2",
    "SELECT a.k, n FROM a JOIN (VALUES (1, 'one'), (2, 'two')) t(k, n) USING (k)",
    "SELECT u.k, c.s FROM (SELECT k FROM a UNION ALL SELECT v + 1 FROM b) u JOIN c USING (k)",
    "SELECT a.s FROM a, b WHERE (a.k = b.k AND a.v = 1) OR (a.k = b.k AND b.v = 2)",
    "SELECT a.k, b.v FROM a JOIN b ON date_trunc('minute', a.ts) = date_trunc('minute', b.ts)",
    "SELECT 1 AS one, 'x' AS x",
};

static const char *const additive[] = {
    "SELECT k, count(*) n, count(v) c, sum(v) s, round(avg(v), 9) a, sum(d) sd FROM a GROUP BY k",
    "SELECT count(*) n, sum(d) s, round(avg(d), 9) a, min(s) lo, max(ts) hi FROM a",
    "SELECT s, k % 2 AS odd, min(v) lo, max(d) hi, sum(f) sf, avg(f) af FROM a GROUP BY ALL",
    "SELECT k, count(DISTINCT v) dv, sum(DISTINCT v) sv, count(DISTINCT s) ds FROM a GROUP BY k",
    "SELECT count(DISTINCT k) AS n, count(DISTINCT (v, s)) AS pairs FROM a",
    "SELECT k, count(DISTINCT k) n, count(DISTINCT v) FILTER (s = 'x') x FROM a GROUP BY k",
    "SELECT s, count(*) FILTER (v > 1) n, sum(d) FILTER (k = 1) d FROM a GROUP BY s",
    "SELECT k, bool_and(v > 0) al, bool_or(s = 'x') an, count_if(v = 2) n FROM a GROUP BY k",
    "SELECT k FROM a GROUP BY k HAVING count(*) > 2 AND max(v) < 4",
    "SELECT date_trunc('minute', ts) m, s, count(DISTINCT v) n FROM a GROUP BY ALL",
    "SELECT n, count(*) c FROM (SELECT k, count(*) n FROM a GROUP BY k) GROUP BY n",
    "SELECT b.s, sum(a.d) d, max(a.v) v, count(DISTINCT a.s) n FROM a JOIN b USING (k) GROUP BY 1",
    "SELECT a.s, t.n FROM a JOIN (SELECT k, max(v) n FROM a GROUP BY k) t USING (k)",
    "SELECT k, s, count(*) n, sum(v) v, grouping(k, s) g FROM a GROUP BY CUBE (k, s)",
    "SELECT k, max(v) v FROM a GROUP BY GROUPING SETS ((k), (k), ())",
    "SELECT u, count(DISTINCT s) n, min(d) d FROM (SELECT *, unnest([k, v]) u FROM a) GROUP BY u",
    "SELECT k, arg_max(-v, v) hi, min_by(nullif(v, 0), v) FILTER (s < 'z') lo FROM a GROUP BY k",
    "SELECT DISTINCT k, s FROM a",
    "SELECT count(*) n FROM (SELECT DISTINCT [k, v] FROM a)",
    "SELECT k FROM a UNION SELECT v FROM b",
    "SELECT k, s FROM a INTERSECT SELECT k, s FROM b",
    "SELECT k FROM a INTERSECT ALL SELECT v FROM b",
    "SELECT k, s FROM a EXCEPT SELECT k, s FROM b EXCEPT SELECT v, s FROM c",
    "SELECT k FROM a EXCEPT ALL SELECT k FROM b",
    "SELECT 1 AS one FROM a HAVING count(*) > 8",
};

static const char *const keyed[] = {
    "WITH RECURSIVE r(n) AS (SELECT v FROM a UNION SELECT n - 1 FROM r WHERE n > 0) FROM r",
    /* Rows in a cycle must not hold each other up. */
    "WITH RECURSIVE r(k, n) AS (SELECT k, v FROM a UNION SELECT k, (n + 1) % 3 FROM r) FROM r",
    ("WITH RECURSIVE r(k, n) AS (SELECT k, count(*)::INT FROM a GROUP BY k UNION SELECT k, "
     "unnest([n % 2, n - 1]) FROM r WHERE n > 1) SELECT n, count(*) c FROM r GROUP BY n"),
    ("WITH RECURSIVE r(s, n) AS (SELECT s, a.v FROM a LEFT JOIN b USING (k, s) UNION ALL "
     "SELECT s || '.', n - 2 FROM r WHERE n > 0) SELECT s, max(n) m FROM r GROUP BY s"),
    ("WITH RECURSIVE r(n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM r WHERE n < 5) "
     "SELECT n, count(k) c FROM r LEFT JOIN a ON k = n GROUP BY n"),
    "SELECT median(v) m FROM (FROM a ORDER BY v LIMIT 7)",
    "SELECT v, sum(v) OVER (ORDER BY v) running FROM (FROM a ORDER BY v DESC LIMIT 5)",
    "SELECT k, median(v) m, string_agg(s, '' ORDER BY s) t, count(*) n FROM a GROUP BY k",
    "SELECT s, k + 1 AS j, list(DISTINCT v ORDER BY v) l FROM a GROUP BY ALL HAVING count(*) > 1",
    "SELECT quantile_disc(v, 0.5) q FROM a GROUP BY k",
    "SELECT b.s, median(a.d) m FROM a JOIN b ON a.k = b.v GROUP BY b.s, a.s",
    "SELECT k, s, median(v) m FROM a GROUP BY k, ROLLUP (s)",
    "SELECT DISTINCT ON (k) k, v, s FROM a ORDER BY k, v DESC, s",
    "SELECT k, v, sum(d) OVER (PARTITION BY k ORDER BY v) r FROM a",
    "SELECT v, rank() OVER (PARTITION BY k ORDER BY v) r, count(*) OVER (PARTITION BY s) n FROM a",
    ("SELECT k, v, lag(v) OVER w p, lead(v) OVER w n FROM a WINDOW w AS (PARTITION BY k % 2 ORDER "
     "BY k, v)"),
    "SELECT k, v, s FROM a QUALIFY row_number() OVER (PARTITION BY k ORDER BY v DESC, s) <= 2",
    "SELECT k, v FROM a QUALIFY row_number() OVER (ORDER BY v, k) <= 3",
    "SELECT k, v, s FROM a ORDER BY v DESC NULLS FIRST, k, s LIMIT 3 OFFSET 1",
    "SELECT k, sum(v) t FROM a GROUP BY k ORDER BY t DESC, k LIMIT 2",
    "SELECT count(*) n FROM (SELECT * FROM a LIMIT 9)",
    "SELECT k FROM a LIMIT 0",
    "SELECT k, s FROM a QUALIFY rank() OVER (PARTITION BY k ORDER BY v) < 3 AND s = 'x'",
    "FROM (SELECT k, v, dense_rank() OVER (PARTITION BY s ORDER BY v) r FROM a) WHERE r = 2",
    "SELECT s FROM (SELECT DISTINCT ON (k) * FROM a ORDER BY k, v, s) WHERE v > 0",
};

static const char *const looked_up[] = {
    "SELECT a.k, a.s, b.v FROM a LEFT JOIN b ON a.k = b.k AND b.v > 1 AND a.v < 3",
    "SELECT a.v, b.s FROM a RIGHT JOIN b ON a.k = b.v WHERE b.k > 0",
    "SELECT k, a.v AS av, b.v AS bv FROM a FULL JOIN b USING (k)",
    "SELECT a.k, b.s, c.s AS cs FROM a LEFT JOIN b ON a.k = b.k LEFT JOIN c ON b.v = c.v",
    "SELECT count(*) n, count(c.k) c FROM (a FULL JOIN b ON a.k = b.v) FULL JOIN c ON b.k = c.k",
    "SELECT a.k, b.v FROM a LEFT JOIN b ON a.k > b.v + 1",
    "SELECT a.k, b.v FROM a LEFT JOIN b ON a.k + b.v = 7",
    "SELECT k, v FROM a SEMI JOIN b USING (k, s)",
    "SELECT k, v FROM a ANTI JOIN b ON a.k = b.v",
    "SELECT a.k, a.ts, b.ts AS seen FROM a ASOF LEFT JOIN b ON a.k = b.k AND a.ts >= b.ts",
    "SELECT u.k, b.s FROM (SELECT k FROM a UNION ALL SELECT v FROM c) u LEFT JOIN b USING (k)",
    "SELECT k, n FROM a LEFT JOIN (VALUES (1, 'one')) t(k, n) USING (k)",
    "SELECT k, s FROM a WHERE k IN (SELECT v FROM b WHERE s = 'x')",
    "SELECT k, s FROM a WHERE k NOT IN (SELECT v FROM b WHERE s = 'x' AND k = 1)",
    "SELECT k, v IN (SELECT k FROM b WHERE v = 2) AS found FROM a",
    "SELECT k, v FROM a WHERE (k, v) IN (SELECT k, v FROM b) OR s = 'x'",
    "SELECT k, v > ALL (SELECT v FROM b WHERE k = 2) AS above FROM a",
    "SELECT k, v FROM a WHERE v NOT IN (SELECT v FROM b WHERE b.k = a.k)",
    ("SELECT k, v FROM a WHERE EXISTS (FROM b WHERE b.k = a.k AND b.v <> a.v) AND NOT EXISTS "
     "(FROM c WHERE c.v = a.v AND c.s = 'y')"),
    "SELECT k FROM a WHERE EXISTS (FROM b WHERE v = 1 AND s = 'x')",
    "SELECT k, (SELECT count(*) FROM b WHERE b.k = a.k) n, (SELECT max(v) FROM c) m FROM a",
    "SELECT k, v FROM a WHERE v >= (SELECT avg(v) FROM a i WHERE i.k = a.k)",
    "SELECT k, v FROM a WHERE v < (SELECT max(v) - 1 FROM b WHERE k = 1)",
    "SELECT k FROM a WHERE EXISTS (FROM b, c WHERE b.k = a.k AND c.v = b.v AND c.s = a.s)",
    ("SELECT k FROM a WHERE EXISTS (FROM b WHERE b.k = a.k AND b.v IN (SELECT v FROM c WHERE c.s = "
     "a.s))"),
    "SELECT a.k, t.v FROM a, LATERAL (SELECT v FROM b WHERE b.k = a.k ORDER BY v LIMIT 2) t",
    ("SELECT a.k, t.n FROM a LEFT JOIN LATERAL (SELECT s, sum(v) n FROM b WHERE b.k = a.v GROUP BY "
     "s) t ON true"),
    "SELECT k, sum((SELECT count(*) FROM b WHERE b.v = a.v)) n FROM a GROUP BY k",
    "SELECT k, sum(v) t FROM a GROUP BY k HAVING sum(v) > (SELECT count(*) / 3 FROM b)",
    "SELECT (SELECT count(*) FROM a) n, (SELECT min(s) FROM b) s",
    ("WITH t AS (SELECT k, sum(v) n FROM a GROUP BY k) SELECT k FROM t WHERE n = (SELECT max(n) "
     "FROM t)"),
    "SELECT k, (SELECT sum(u) FROM unnest([k, v]) t(u)) n FROM a",
};

static const char *const clocked[] = {
    "SELECT k, ts FROM a WHERE ts > now() - INTERVAL 40 SECOND",
    ("SELECT k, count(DISTINCT v) n, max(v) m FROM a WHERE ts BETWEEN now() - INTERVAL 1 MINUTE "
     "AND "
     "now() + INTERVAL 10 SECOND GROUP BY k"),
    "SELECT s, count(*) FILTER (ts < now()) past, count(*) n FROM a GROUP BY s",
    "SELECT k, CASE WHEN ts < now() THEN 'past' ELSE 'future' END AS era FROM a",
    "SELECT k FROM a WHERE now() - ts::TIMESTAMPTZ < INTERVAL 30 SECOND OR v = 1",
    "SELECT k FROM a WHERE date_trunc('minute', ts) = date_trunc('minute', now())",
    "SELECT a.k, b.v FROM a JOIN b ON a.k = b.k AND b.ts < now() WHERE a.ts > now()",
    "SELECT a.k, b.v FROM a JOIN b ON a.k = b.k AND greatest(a.ts, b.ts) < now()",
    "SELECT a.k, b.v FROM a LEFT JOIN b ON a.k = b.k AND b.ts < now()",
    "SELECT k FROM a WHERE NOT EXISTS (FROM b WHERE b.k = a.k AND b.ts > now())",
    "SELECT a.k, b.v FROM a LEFT JOIN b ON a.k = b.k AND a.ts < now()",
    "SELECT a.k, b.v FROM a FULL JOIN b ON a.k = b.k AND (a.ts < now() OR b.ts > now())",
    "SELECT k FROM a WHERE ts < now() OR EXISTS (FROM b WHERE b.k = a.k AND b.v > 2)",
    "SELECT k, (SELECT count(*) FILTER (b.ts < now()) FROM b WHERE b.k = a.k) past FROM a",
    "SELECT k, u FROM a LEFT JOIN unnest([k, v]) t(u) ON a.ts < now()",
    "SELECT k FROM a WHERE ts > (SELECT now() - INTERVAL 20 SECOND)",
    "SELECT date_diff('minute', ts, now()::TIMESTAMP) age, count(*) n FROM a GROUP BY age",
};

/* Each has a step that is recomputed, among others that are not. */
static const char *const partly_recomputed[] = {
    "SELECT k, n, rank() OVER (ORDER BY n) r FROM (SELECT k, count(*) n FROM a GROUP BY k)",
    "SELECT k FROM a WHERE v > (SELECT median(v) FROM b)",
    ("WITH RECURSIVE r(n) AS (SELECT 1 UNION SELECT v FROM b JOIN r ON k = n) SELECT n, count(*) c "
     "FROM r JOIN a ON k = n GROUP BY n"),
};

static const char *const fully_recomputed[] = {
    "WITH RECURSIVE r(x) AS (SELECT v::DOUBLE FROM a UNION SELECT x - 1 FROM r WHERE x > 0) FROM r",
    "SELECT median(v) m FROM a",
    "SELECT k, v, sum(v) OVER (ORDER BY k) r FROM a",
    "SELECT k FROM a ORDER BY k OFFSET 2",
    "SELECT a.k, b.v FROM a LEFT JOIN b ON a.k = b.k AND greatest(a.ts, b.ts) < now()",
    "SELECT k FROM a SEMI JOIN b ON a.k = b.k AND now() - a.ts::TIMESTAMPTZ < INTERVAL 1 HOUR",
    /* The clock flips this for rows that the inner LEFT JOIN pads, and for no row of b. */
    ("SELECT k FROM a WHERE EXISTS (FROM b c LEFT JOIN b ON b.k = a.k AND b.v = c.v "
     "WHERE coalesce(b.ts, TIMESTAMP '2026-01-01 00:00:30') < now())"),
};

static int64_t setting(const char *name, int64_t fallback) {
    const char *text = getenv(name);
    int64_t value = 0;
    return text && fr_parse_int(text, &value) ? value : fallback;
}

/* Few values and many NULLs, so that keys collide, rows repeat and groups empty. The floats add up
 * exactly in any order. */
static const char *random_rows(fr_arena *arena, int64_t seed, int count) {
    return fr_sql_str(FR_SQL_NEW(
        arena,
        "SELECT nullif(h %% 5, 4)::INT k, nullif(h // 5 %% 6, 5)::INT v, "
        "['x', 'y', 'z', NULL][1 + h // 30 %% 4] s, (nullif(h // 120 %% 4, 0) * 1.25)::DECIMAL(6, "
        "2) d, "
        "['0.5', '2.25', NULL, 'nan', 'inf', '-8', '4', '1'][1 + h // 480 %% 8]::DOUBLE f, "
        "TIMESTAMP '2026-01-01' + to_seconds(nullif(h // 3840 %% 16, 0) * 10 - 30) ts "
        "FROM (SELECT (hash(i * 7919 + %D * 104729) // 1000 %% 1000000007)::BIGINT h FROM "
        "range(%d) t(i))",
        seed, count));
}

/* By turns: all three kinds of change, an update, only inserts, only deletes, nothing. */
static void change(store_fixture *f, fr_table *table, const char *name, int64_t seed,
                   int64_t turn) {
    const char *some = fr_sql_str(FR_SQL_NEW(f->arena, "hash(k, v, s, ts, %D) %% 3 = 0", seed));
    const char *fresh = random_rows(f->arena, seed, 5);
    switch (turn % 5) {
    case 0: store_write(f, table, some, fresh); break;
    case 1:
        store_write(f, table, NULL,
                    fr_sql_str(FR_SQL_NEW(f->arena, "SELECT * REPLACE (3 AS d) FROM %I WHERE %V",
                                          name, some)));
        store_write(f, table, fr_sql_str(FR_SQL_NEW(f->arena, "%V AND d IS DISTINCT FROM 3", some)),
                    random_rows(f->arena, seed, 1));
        break;
    case 2: store_write(f, table, NULL, fresh); break;
    case 3: store_write(f, table, seed % 4 == 0 ? "true" : some, NULL); break;
    default: break;
    }
}

typedef enum { INCREMENTAL, PARTLY, FULL } expected_mode;

static void keep_fresh(store_fixture *f, const char *const *queries, size_t count,
                       expected_mode mode) {
    static const char *const names[] = {"a", "b", "c"};
    int64_t seed = setting("FRESHET_TEST_SEED", 1) * 1000;
    fr_table *tables[FR_COUNT(names)];
    for (size_t i = 0; i < FR_COUNT(names); i++) {
        tables[i] = store_make_table(f, names[i], random_rows(f->arena, 0, 0));
        store_write(f, tables[i], NULL, random_rows(f->arena, seed++, 9));
    }
    kept_query **kept = fr_arena_alloc(f->arena, count, sizeof(kept_query *));
    for (size_t i = 0; i < count; i++) {
        kept[i] = plan_start(f, queries[i]);
        const fr_plan_facts *facts = kept[i]->facts;
        expected_mode is = facts->partial_reason ? PARTLY : INCREMENTAL;
        if ((facts->full_reason ? FULL : is) != mode)
            fail_msg("%s\nhas the steps: %s", queries[i], plan_explained(kept[i], "computes"));
        assert_int_equal(facts->uses_clock, strstr(queries[i], "now()") != NULL);
    }
    for (int64_t round = 0; round < setting("FRESHET_TEST_ROUNDS", ROUNDS); round++) {
        for (size_t i = 0; i < FR_COUNT(names); i++)
            change(f, tables[i], names[i], seed++, round + round / 2 * (int64_t)i + round / 7);
        for (size_t i = 0; i < count; i++) {
            plan_refresh(kept[i], 20 * FR_SECOND);
            plan_expect_right(kept[i]);
            /* Healing would hide a wrong delta. */
            const char *recomputed = kept[i]->report.recomputed;
            if (recomputed && strstr(recomputed, "stored rows"))
                fail_msg("%s diverged", queries[i]);
        }
    }
    for (size_t i = 0; i < count; i++) plan_stop(kept[i]);
}

#define STAYS_RIGHT(queries, mode)                                                                 \
    static void queries##_queries_stay_right(void **state) {                                       \
        keep_fresh(*state, queries, FR_COUNT(queries), mode);                                      \
    }
STAYS_RIGHT(linear, INCREMENTAL)
STAYS_RIGHT(additive, INCREMENTAL)
STAYS_RIGHT(keyed, INCREMENTAL)
STAYS_RIGHT(looked_up, INCREMENTAL)
STAYS_RIGHT(clocked, INCREMENTAL)
STAYS_RIGHT(partly_recomputed, PARTLY)
STAYS_RIGHT(fully_recomputed, FULL)

int main(void) {
    const struct CMUnitTest tests[] = {
        STORE_TEST(linear_queries_stay_right),
        STORE_TEST(additive_queries_stay_right),
        STORE_TEST(keyed_queries_stay_right),
        STORE_TEST(looked_up_queries_stay_right),
        STORE_TEST(clocked_queries_stay_right),
        STORE_TEST(partly_recomputed_queries_stay_right),
        STORE_TEST(fully_recomputed_queries_stay_right),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
