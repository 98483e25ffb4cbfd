-- One query a line, over the tables of support/binder_fixture.h. Its algebra must give the rows
-- that DuckDB gives for the query itself. "-- opaque: words" names what the binder may give up on.

-- Names and stars
SELECT 1, -1, - 1.5, 1e3, 'it''s', NULL, true, x'41', 1_000, -9223372036854775808
SELECT * FROM t
SELECT t.*, U.d FROM t, u
SELECT * EXCLUDE (s, t.l) REPLACE (c * 2 AS c) RENAME (b AS bee) FROM t
SELECT bee FROM (SELECT * RENAME (b AS bee) FROM t)
SELECT s.*, s.x, t.s.y.z, main.t.a, main.t.s.x, (s).y, s['x'] FROM t
SELECT x, y FROM t AS r(x, y)
SELECT a_1, a FROM (SELECT * FROM t, u)
SELECT #2, #7 FROM t, u
SELECT u, to_json(u) FROM u
SELECT a + 1 AS x, x * 2 AS y, alias.y + 1 FROM t WHERE y > 4
SELECT a + 1 AS a, a AS original FROM t WHERE a = 1
SELECT `a`, `t`.`b` FROM `t` /* a comment */ WHERE a > 1;
SELECT x: a FROM y: t WHERE y.a > 1
FROM u SELECT d
TABLE u
SELECT current_user, user, current_schema
SELECT "(a + 1)" FROM (SELECT a + 1 FROM t) -- opaque: made up

-- Expressions
SELECT -a, a // 2, a % 2, a ** 2, a << 1, ~a, b || 'x', b LIKE 'p%', b NOT ILIKE 'P', b SIMILAR TO 'p.*', b GLOB 'p*', b LIKE 'p' ESCAPE '!', a - -1 FROM t
SELECT a IN (1, 2), a NOT IN (1, NULL), a IN l, a BETWEEN 1 AND 2, a IS DISTINCT FROM 1, a IS NULL, (a > 1) IS NOT TRUE, NOT a = 1 OR b = 'p' AND c > 2 FROM t
SELECT CASE a WHEN 1 THEN 'one' END, if(a > 1, c, 0), nullif(a, 1), ifnull(b, '-'), try(b::INT), TRY_CAST(b AS INT) FROM t
SELECT l[1], l[1:1], l[:1], l[2:], l[1:-:2], l[:-:-1], [a, 2], ARRAY[a], {'k': a}, (a, b), MAP {'k': a}, struct_pack(a, b), struct_insert(s, c := c) FROM t
SELECT l::ARRAY<STRING>, CAST(s AS ROW<x BIGINT NOT NULL, y ROW<z STRING>>), a::NUMBER(5, 1), b::BYTES, ts::TIMESTAMP_LTZ(3), ts::TIMESTAMP(3), [1, 2]::INT[2], 'a'::ENUM('a', 'b'), a::DOUBLE PRECISION, a::UNION(n INT), '01:02:03'::TIME WITH TIME ZONE FROM t
SELECT list_transform(l, lambda x, i: x + i + a), [x * 2 FOR x IN l IF x > 1], list_transform([l], lambda a: list_transform(a, lambda b: b + len(a))) FROM t
SELECT e -> 'k', e ->> '$.k', e -> 0 -> 1 FROM u
SELECT b.upper(), t.b.lower().len(), main.lower(b) FROM t
SELECT ts + INTERVAL 5 SECOND, ts - INTERVAL '1 day', extract(day FROM ts), date_trunc('month', ts), ts AT TIME ZONE 'Asia/Tokyo', trim(BOTH 'p' FROM b), substring(b FROM 1 FOR 1), position('p' IN b), ts > '2020-01-02' FROM t
SELECT x FROM (SELECT NULL AS x, [] AS y) WHERE x IS NULL
SELECT b COLLATE nocase = 'P' FROM t -- opaque: COLLATE
SELECT COLUMNS('^[ab]$') FROM t -- opaque: COLUMNS
SELECT * LIKE 'a%' FROM t -- opaque: star

-- The clock
SELECT now() > ts, year(current_date) > 2000, current_timestamp = now(), today() = current_date, localtimestamp = current_localtimestamp(), age(ts) > INTERVAL 1 DAY, recent(ts), typeof(localtime), typeof(current_time) FROM t

-- Joins
SELECT * FROM t JOIN u ON t.a = u.a AND d > 10
SELECT * FROM t LEFT JOIN u USING (a)
SELECT *, t.a, u.a FROM t RIGHT JOIN u USING (a)
SELECT a, t.*, u.* FROM t FULL JOIN u USING (a)
SELECT * EXCLUDE (a) FROM t NATURAL JOIN u
SELECT * FROM t JOIN u USING (a) LEFT JOIN v USING (a)
SELECT * FROM t RIGHT JOIN u USING (a) JOIN v USING (a)
SELECT * FROM t LEFT JOIN u USING (a) FULL JOIN v USING (a)
SELECT * FROM t FULL JOIN u USING (a) FULL JOIN (VALUES (4), (9)) x(a) USING (a)
SELECT * FROM t FULL JOIN u USING (a) JOIN (VALUES (4), (2)) x(a) USING (a)
SELECT * FROM t FULL JOIN u USING (a) LEFT JOIN (VALUES (4), (2)) x(a) USING (a)
SELECT * FROM v JOIN (t RIGHT JOIN u USING (a)) USING (a)
SELECT * FROM t SEMI JOIN u USING (a)
SELECT * FROM t ANTI JOIN u ON t.a = u.a
SELECT * FROM u ASOF LEFT JOIN v USING (a)
SELECT * FROM u ASOF JOIN v ON u.a > v.a
SELECT j.d FROM (t JOIN u ON t.a < u.a) AS j
SELECT b, m FROM t, LATERAL (SELECT max(d) AS m FROM u WHERE u.a = t.a)
SELECT b, d FROM t LEFT JOIN LATERAL (SELECT d FROM u WHERE u.a = t.a ORDER BY d LIMIT 1) ON true
SELECT count(*) FROM t POSITIONAL JOIN u -- opaque: POSITIONAL

-- Table functions and UNNEST
SELECT * FROM range(3), generate_series(1, 2) AS g(n)
SELECT r, range, r.range FROM range(2) AS r
SELECT * FROM range(2) WITH ORDINALITY
SELECT b, n FROM t, range(t.a) AS r(n)
SELECT d, key, value FROM u, json_each(u.e)
SELECT a, x FROM t CROSS JOIN UNNEST(l) AS e(x)
SELECT a, x, i FROM t LEFT JOIN UNNEST(l) WITH ORDINALITY AS e(x, i) ON true
SELECT a, e FROM t JOIN UNNEST(l) AS e ON e > 1
SELECT unnest(l), unnest([7, 8, 9]) + a, generate_subscripts(l, 1) FROM t
SELECT unnest(s) FROM t
SELECT unnest([[s], NULL, [s]], recursive := true) FROM t
SELECT unnest(list(a ORDER BY a)) FROM t
SELECT unnest([l], max_depth := 2) FROM t -- opaque: UNNEST
SELECT * FROM (VALUES (1, 'a'), (2.5, NULL)) WHERE col0 > 0
SELECT * FROM t, (VALUES (t.a), (t.c)) AS x(n)

-- Aggregates
SELECT count(*), count(), count(DISTINCT a), sum(c) FILTER (WHERE a > 1), string_agg(b, '-' ORDER BY b DESC NULLS FIRST) FROM t
SELECT percentile_cont(0.5) WITHIN GROUP (ORDER BY c), percentile_disc(0.3) WITHIN GROUP (ORDER BY c DESC), mode() WITHIN GROUP (ORDER BY a) FROM t
SELECT a + 1, (a + 1) * count(*), 'k' FROM t GROUP BY a + 1
SELECT a % 2 AS odd, sum(c) AS c FROM t GROUP BY odd HAVING c > 5
SELECT a % 2 AS a, count(*) FROM t GROUP BY a HAVING a > 1
SELECT a % 2 AS a, count(*) FROM t GROUP BY 1 HAVING a > 0
SELECT sum(c) AS c, b FROM t GROUP BY 2 HAVING sum(c) > 2 AND c < 5
SELECT b, s.x, 7, max(c) AS m, m + 1 FROM t GROUP BY ALL
SELECT list_transform(l, lambda x: x + 1), count(*) FROM t GROUP BY list_transform(l, lambda x: x + 1)
SELECT a, b, grouping(a, b), sum(a) FROM t GROUP BY CUBE (a, b)
SELECT 'all' AS k, a + 1 AS n, grouping(a + 1), count(*) FROM t GROUP BY ROLLUP (k, n)
SELECT a, count(*) FROM t GROUP BY GROUPING SETS ((a), (a), ())
SELECT count(*) FROM t WHERE false GROUP BY ()
SELECT 1 FROM t HAVING true
SELECT geomean(c), wavg(c, a), total(a), json_group_array(a > 0)::VARCHAR.len() FROM t
SELECT a FROM t GROUP BY a ORDER BY sum(c) DESC LIMIT 2
SELECT list(a) FROM (SELECT a FROM t ORDER BY a DESC) -- opaque: order of a subquery
SELECT arg_max(a, c) FROM (SELECT * FROM t ORDER BY a LIMIT 4)

-- Windows
SELECT a, sum(c) OVER (PARTITION BY a ORDER BY b ROWS BETWEEN 1 PRECEDING AND 1 FOLLOWING EXCLUDE CURRENT ROW), count(*) OVER (), rank() OVER w, lag(c, 1, 0 IGNORE NULLS) OVER w FROM t WINDOW w AS (ORDER BY a DESC NULLS FIRST, b)
SELECT count(*) OVER (ORDER BY ts RANGE BETWEEN INTERVAL 1 DAY PRECEDING AND CURRENT ROW), sum(DISTINCT a) FILTER (b > 'p') OVER (ORDER BY a GROUPS BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING), list(b ORDER BY b) OVER () FROM t
SELECT b, sum(c), sum(sum(c)) OVER (ORDER BY b) FROM t GROUP BY b
SELECT a, row_number() OVER (PARTITION BY a ORDER BY b) AS n FROM t QUALIFY n = 1
SELECT b, rank() OVER (ORDER BY b) AS a FROM t QUALIFY a = 1
SELECT b, sum(c) AS c FROM t GROUP BY b QUALIFY rank() OVER (ORDER BY sum(c)) < 3

-- DISTINCT, ORDER BY and LIMIT
SELECT DISTINCT a FROM t ORDER BY c
SELECT DISTINCT ON (a) b FROM t ORDER BY a, c DESC
SELECT DISTINCT ON (1) a, b FROM t ORDER BY 2 DESC LIMIT 2
SELECT -a AS a FROM t ORDER BY a LIMIT 1
SELECT -a AS a FROM t ORDER BY a + 0 LIMIT 1
SELECT t.a FROM t, u ORDER BY a DESC LIMIT 1 OFFSET 5
SELECT b, a FROM t ORDER BY ALL DESC OFFSET 2
SELECT d FROM u ORDER BY d FETCH FIRST 2 ROWS ONLY
SELECT d FROM u LIMIT ALL
SELECT d FROM u ORDER BY d LIMIT 40% -- opaque: percentage
SELECT * FROM (SELECT d FROM u ORDER BY d DESC) LIMIT 1 -- opaque: order of a subquery

-- Subqueries
SELECT a, (SELECT max(d) FROM u WHERE u.a = t.a), EXISTS (FROM u WHERE u.a = t.a), a IN (SELECT a FROM u), a NOT IN (SELECT a FROM u WHERE d < 40), c > ALL (SELECT a FROM u WHERE d < 40), a = ANY (l) FROM t
SELECT a FROM t WHERE (a, a * 10) IN (SELECT a, d FROM u)
SELECT a, (SELECT count(*) FROM u WHERE u.a = t.a AND EXISTS (FROM v WHERE v.a = u.a AND total > t.c)) FROM t
SELECT a, (SELECT min(d) FROM u WHERE u.a = t.a) FROM t GROUP BY a HAVING sum(c) > (SELECT min(a) FROM u)
SELECT (SELECT max(d) FROM u WHERE u.a = t.a) AS m, count(*) FROM t WHERE m > 0 GROUP BY m
SELECT sum((SELECT max(d) FROM u WHERE u.a = t.a)) FROM t
SELECT a + 1 AS x, (SELECT count(*) FROM u WHERE u.a = x) FROM t
SELECT b, (SELECT d AS c FROM u WHERE c = 10) FROM t
SELECT ARRAY(SELECT d FROM u ORDER BY d DESC)
SELECT (SELECT sum(t.a)) FROM t -- opaque: outer columns
SELECT count(*) AS n, (SELECT n + 1) FROM t -- opaque: aggregate of its outer query

-- Set operations
SELECT a, b FROM t UNION SELECT a, d FROM u UNION ALL SELECT 1.5, NULL
SELECT a FROM t INTERSECT ALL SELECT a FROM u
SELECT a FROM t EXCEPT SELECT a FROM u EXCEPT SELECT 2
SELECT a, b FROM t UNION ALL BY NAME SELECT d, a FROM u
SELECT a AS x FROM t UNION SELECT d FROM u ORDER BY x DESC LIMIT 3
(SELECT a FROM t ORDER BY a LIMIT 1) UNION ALL (SELECT d FROM u ORDER BY 1 LIMIT 1)

-- CTEs, views and macros
WITH x(k) AS (SELECT a FROM t), y AS MATERIALIZED (SELECT k FROM x) SELECT * FROM x, y
WITH t AS (SELECT a + 1 AS a FROM t) SELECT * FROM t, main.t AS real, v
SELECT (WITH x AS (SELECT d FROM u WHERE u.a = t.a) SELECT min(d) FROM x) FROM t
SELECT other.w.total, w.a FROM other.w
SELECT plus(a), plus(a, y := 5), a.plus(2), plus(plus(c)), biggest(a), biggest(a + 2) FROM t
SELECT list_transform(l, lambda y: plus(y)) FROM t
SELECT * FROM above(10), above(30) AS x(p, q)
SELECT b, d FROM t, above(c * 10)
SELECT b, d FROM t, above(a * 10)
WITH RECURSIVE plain AS (SELECT a FROM t UNION SELECT d FROM u) FROM plain
WITH RECURSIVE n(i) AS (SELECT min(a) FROM t UNION ALL SELECT i + 1 FROM n WHERE i < (SELECT max(a) FROM u) AND now() > '2010-01-01') SELECT * FROM n, n AS m -- opaque: recursive
WITH x AS (SELECT random() AS r) SELECT a.r = b.r FROM x a, x b -- opaque: read twice
SELECT p.*, d FROM (PIVOT (SELECT a, b, c FROM t) ON b IN ('p', 'q') USING sum(c)) AS p JOIN u USING (a) -- opaque: PIVOT
WITH long AS (UNPIVOT (SELECT a, d, d + 1 AS f FROM u) ON d, f) SELECT name, sum(value) FROM long GROUP BY 1 -- opaque: UNPIVOT
SELECT count(*), max(biggest(a)), bool_or(recent(ts)), year(current_date) > 0 FROM t TABLESAMPLE 100 PERCENT (bernoulli), other.w AS w(k), above(k) AS z(m) -- opaque: sample

-- Where a name could mean two things, and other corners
SELECT a AS b, b AS a FROM t ORDER BY a, b LIMIT 2
SELECT b AS a, count(*) FROM t GROUP BY a, b
SELECT a AS x, c AS x FROM t ORDER BY x DESC LIMIT 1
SELECT a AS x, c AS x, x + 1 FROM t
SELECT a AS x, c AS x FROM t WHERE x > 2
SELECT a AS x, c AS x, count(*) FROM t GROUP BY x, a, c
SELECT a + 1 AS a, sum(c) FROM t GROUP BY a + 1 HAVING a + 1 > 2
SELECT a + 1 AS a, sum(c) FROM t GROUP BY a + 1 HAVING a > 2
SELECT a + 1 AS a, sum(c) FROM t GROUP BY ALL HAVING a > 2
SELECT -a AS a, sum(c) FROM t GROUP BY a HAVING a > 1
SELECT -a AS a, sum(c) FROM t GROUP BY t.a HAVING a > 1
SELECT -a AS a, sum(c) FROM t GROUP BY a ORDER BY a LIMIT 1
SELECT b, -sum(a) AS a FROM t GROUP BY b ORDER BY sum(a), b LIMIT 1
SELECT -a AS a, rank() OVER (ORDER BY a) FROM t
SELECT -a AS z, rank() OVER (ORDER BY z) FROM t
SELECT -a AS a FROM t QUALIFY rank() OVER (ORDER BY a) = 1
SELECT DISTINCT ON (a) -a AS a, b FROM t ORDER BY a, b
SELECT DISTINCT ON (a) a % 2 AS a, b FROM t ORDER BY b, c
SELECT -a AS a FROM t ORDER BY (a) LIMIT 1
SELECT -a AS a FROM t ORDER BY t.a LIMIT 1
SELECT -a AS a FROM t ORDER BY alias.a LIMIT 1
SELECT c, a FROM t ORDER BY #2 DESC LIMIT 1
SELECT t.a FROM t, (SELECT {'a': 9} AS t)
SELECT u.x FROM u, (SELECT {'x': 9} AS u)
SELECT u FROM u, (SELECT 9 AS u)
SELECT 5 AS u, u FROM u
SELECT (SELECT t FROM u LIMIT 1) FROM t WHERE a = 2
SELECT (SELECT s.x FROM u AS s LIMIT 1) FROM t
SELECT (SELECT t.b FROM u AS t LIMIT 1) FROM t
SELECT (SELECT max(d) + c FROM u) FROM t
SELECT (SELECT max(d + c) FROM u) FROM t
SELECT (SELECT d AS b FROM u ORDER BY b LIMIT 1) FROM t
SELECT (SELECT sum(d) AS c FROM u HAVING c > 10) FROM t
SELECT (SELECT count(*) FROM u GROUP BY b LIMIT 1) FROM t
SELECT (SELECT count(*) FROM (SELECT d, c, count(*) FROM u GROUP BY ALL)) FROM t
SELECT b, (SELECT count(*) FROM (SELECT c, count(*) FROM u WHERE false GROUP BY ALL)) FROM t
SELECT (SELECT list(z ORDER BY z) FROM (SELECT d AS c, c + 0 AS z FROM u)) FROM t
SELECT 1 AS k, 1 + a, count(*) FROM t GROUP BY ROLLUP (k), a
SELECT a, sum(a), a + 1 FROM t GROUP BY ROLLUP (a)
SELECT a, (SELECT count(*) FROM u WHERE u.a = t.a) FROM t GROUP BY ROLLUP (a)
SELECT a, b, grouping(b) AS g FROM t GROUP BY ROLLUP (a, b) HAVING g = 1
SELECT a, count(*) FROM t GROUP BY a, a, 1
SELECT a, b, count(*) FROM t GROUP BY (a, b)
SELECT count(*) FROM t WHERE false GROUP BY 'x'::TEXT
SELECT s.x, count(*) FROM t GROUP BY s
SELECT s.*, count(*) FROM t GROUP BY ALL
SELECT count(t.*) FROM t -- opaque: star
SELECT count(t), count(1), count(NULL), sum(NULL) FROM t
SELECT '2020-01-02' AS x, count(*) FROM t WHERE ts > x GROUP BY x
SELECT x > 1 FROM (SELECT 'a' AS y, 2 AS x) UNION SELECT 'true'
SELECT 1::TINYINT UNION SELECT 1000
SELECT typeof(x) FROM (SELECT 1::TINYINT AS x UNION SELECT 1)
SELECT typeof(x) FROM (SELECT ts AS x FROM t UNION SELECT '2020-01-01')
SELECT typeof(x) FROM (SELECT 1 AS x UNION SELECT 1.5 UNION SELECT 'a')
SELECT x FROM (SELECT 1 AS x UNION SELECT 1.0 UNION ALL SELECT 'a')
SELECT x FROM (SELECT 1 AS x UNION SELECT 1.0 UNION SELECT 'a')
SELECT typeof(x), x FROM (VALUES (1::TINYINT), (2), (NULL)) v(x)
SELECT * FROM (SELECT {'a': 1} AS x UNION ALL SELECT {'b': 2})
SELECT a FROM t WHERE ts IN (SELECT '2020-01-02'::DATE)
SELECT a FROM t WHERE '1' IN (SELECT a FROM u)
SELECT a FROM t WHERE (a, c) = (1, 1.5) OR (a, b) IN ((2, 'p'))
SELECT unnest(l) AS x, x + 1 FROM t
SELECT unnest(l) AS x FROM t ORDER BY x LIMIT 2
SELECT DISTINCT unnest(l) % 2 FROM t
SELECT unnest(l), count(*) OVER () FROM t
SELECT unnest([1, 2]::INT[2]), unnest([])
SELECT unnest(map_entries(MAP {'a': 1})), regexp_split_to_table('a b', ' ')
SELECT e.x, e.e.x FROM t, unnest([s]) AS e
SELECT * FROM t, unnest(l) AS p(x), unnest([x, x]) AS q(y)
SELECT * FROM u, t JOIN unnest([d]) AS q(y) ON y > t.a
SELECT * FROM u, t LEFT JOIN v ON v.a = u.a
SELECT * FROM t NATURAL LEFT JOIN v NATURAL JOIN u
SELECT * REPLACE (a + 1 AS a) FROM t JOIN u USING (a)
SELECT * RENAME (a AS z) FROM t FULL JOIN u USING (a)
SELECT * EXCLUDE (u.a) FROM t JOIN u ON t.a = u.a
SELECT a, count(*) FROM t FULL JOIN u USING (a) GROUP BY a
SELECT t.a, count(*) FROM t JOIN u USING (a) GROUP BY a
SELECT #1, #7 FROM t RIGHT JOIN u USING (a)
SELECT list_transform(l, lambda a: a + t.a) FROM t
SELECT list_transform(l, lambda t: t + 1), list_transform([s], lambda t: t.x) FROM t
SELECT list_transform([1], lambda x: x + sum(a)) FROM t
SELECT list_transform([1], lambda x: x + a) FROM t GROUP BY a
SELECT plus(sum(a)), plus(y := 2, x := 1), plus(1, 2) FROM t
SELECT total(a) OVER (), geomean(c) OVER () FROM t -- opaque: OVER
SELECT a, biggest(a) FROM t GROUP BY a
SELECT plus(unnest(l)) FROM t
SELECT to_json(struct_pack(x)) FROM t AS r(x)
SELECT to_json((a, b)), row_to_json(t), json_object('a', a) FROM t
SELECT to_json(x) FROM (SELECT A, B AS "Bb" FROM t) x
SELECT to_json(x) FROM (SELECT t.A, S.X FROM t) x
SELECT INTERVAL '1' MONTH, INTERVAL 1.5 SECOND, 5 ! , -2 ** 2, - - a, @ -3, 2 ^ 3, 'a' ^@ 'a', 'a' ~ 'a', l && [1], l @> [1] FROM t
SELECT -(-128)::TINYINT::INT, -2147483648, -(2147483648), typeof(-(2147483648)), -0.0::DOUBLE, -0e0
SELECT switch(a, MAP {1: 'one'}, 'other'), overlay(b PLACING 'z' FROM 1) FROM t
SELECT sum(a) OVER (ORDER BY 1), first_value(b ORDER BY c) OVER (), fill(c) OVER (ORDER BY ts) FROM t
SELECT string_agg(DISTINCT b, ',' ORDER BY b), list(DISTINCT a ORDER BY a) FROM t
WITH a AS (SELECT 1 AS x) SELECT * FROM (WITH a AS (SELECT x + 1 AS x FROM a) FROM a), a
WITH RECURSIVE r AS (SELECT 1 AS i UNION SELECT i + 0.4 FROM r WHERE i < 3) SELECT * FROM r -- opaque: recursive
WITH RECURSIVE r AS (SELECT 1 AS i UNION ALL SELECT r.i + 1 FROM r, v WHERE v.a = r.i) SELECT * FROM r -- opaque: recursive
SELECT (WITH x AS (SELECT c AS z) SELECT max(z) FROM x, (SELECT 100 AS c)) FROM t
SELECT (WITH x AS (SELECT c AS z) SELECT (SELECT z FROM x) FROM (SELECT 100 AS c)) FROM t
SELECT column_name FROM (DESCRIBE t) -- opaque: DESCRIBE
SELECT column_name, max FROM (SUMMARIZE SELECT a FROM t) -- opaque: SUMMARIZE
SELECT a + 1 AS a, b, sum(c) FROM t GROUP BY a + 1, b HAVING a + 1 > 2 AND sum(a) > 0
SELECT max(a) AS b, min(c) AS c FROM t GROUP BY t.b HAVING b = 'p' AND c > 1
SELECT a + 1 AS a, count(*) AS n FROM t GROUP BY a + 1 QUALIFY rank() OVER (ORDER BY a + 1) = 1
SELECT a + 1 AS a, count(*) FROM t GROUP BY a + 1 ORDER BY -(a + 1) LIMIT 1
SELECT 1 AS b, count(*) FROM t GROUP BY a HAVING plus(b) = 2
