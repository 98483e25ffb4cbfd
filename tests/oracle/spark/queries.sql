-- Queries over the tables of tables.sql. Rows are compared in order where there is an ORDER BY.

SELECT id, tag FROM orders LATERAL VIEW explode(tags) t AS tag;

SELECT id, tag FROM orders LATERAL VIEW OUTER explode(tags) t AS tag;

SELECT o.id, t.n, t.tag FROM orders o LATERAL VIEW posexplode(o.tags) t AS n, tag;

SELECT id, n, tag FROM orders LATERAL VIEW OUTER posexplode(tags) t AS n, tag;

SELECT id, k, v FROM orders LATERAL VIEW explode(counts) t AS k, v;

SELECT id, k, v FROM orders LATERAL VIEW OUTER explode(counts) t AS k, v;

SELECT id, t.col FROM orders LATERAL VIEW explode(tags) t;

SELECT id, tag, part FROM orders
LATERAL VIEW explode(tags) a AS tag
LATERAL VIEW explode(split(note, ',')) b AS part
WHERE part <> 'y';

SELECT id, letter FROM orders
LATERAL VIEW explode(split(note, ',')) a AS part
LATERAL VIEW explode(array(part, upper(part))) b AS letter;

SELECT tag, count(*) AS n, sum(amount) AS total FROM orders LATERAL VIEW explode(tags) t AS tag
GROUP BY tag;

SELECT id, colour, weight FROM orders LATERAL VIEW json_tuple(body, 'colour', 'weight') j AS colour, weight;

SELECT id, a, b FROM orders
LATERAL VIEW inline(array(named_struct('x', id, 'y', note), named_struct('x', 0, 'y', 'z'))) t AS a, b;

SELECT id, explode(tags) AS tag FROM orders;

SELECT id, tags[0] AS first_tag, counts['a'] AS a, size(tags) > 1 AS several FROM orders WHERE id < 4;

SELECT id, amount FROM orders ORDER BY amount, id;

SELECT id, amount FROM orders ORDER BY amount DESC, id;

SELECT id, amount FROM orders ORDER BY amount NULLS LAST, id DESC LIMIT 3;

SELECT id, row_number() OVER (ORDER BY amount, id) AS up, rank() OVER (ORDER BY amount DESC) AS down FROM orders;

SELECT id, sum(amount) OVER (PARTITION BY shop ORDER BY amount ROWS BETWEEN UNBOUNDED PRECEDING AND CURRENT ROW) AS so_far
FROM orders;

SELECT id, lag(note, 1, "none") OVER (ORDER BY id) AS earlier FROM orders;

SELECT shop, avg(amount) AS mean, avg(id) AS mean_id, sum(amount) / count(*) AS each_one FROM orders GROUP BY shop;

SELECT shop, sort_array(collect_list(note)) AS notes, sort_array(collect_set(id % 2)) AS kinds FROM orders GROUP BY shop;

SELECT shop, size(collect_list(amount)) AS n FROM orders GROUP BY shop;

SELECT collect_list(note) AS notes FROM orders WHERE id = 4;

SELECT percentile(id, 0.3) AS p, stddev_pop(id) AS deviation, var_samp(id) AS spread FROM orders;

SELECT count(DISTINCT shop, note) AS pairs FROM orders;

SELECT sum(CAST(id AS STRING)) AS total FROM orders;

SELECT shop, sum(if(amount > 5, 1, 0)) AS large FROM orders GROUP BY shop WITH ROLLUP;

SELECT shop, note, count(*) AS n FROM orders GROUP BY shop, note WITH CUBE;

SELECT shop, note, count(*) AS n FROM orders GROUP BY shop, note GROUPING SETS ((shop), (shop, note), ());

SELECT o.id FROM orders o LEFT SEMI JOIN shops s ON o.shop = s.shop;

SELECT o.id FROM orders o LEFT ANTI JOIN shops s ON o.shop = s.shop;

SELECT o.id, s.city FROM orders o JOIN shops s ON o.shop <=> s.shop;

SELECT id FROM orders DISTRIBUTE BY shop SORT BY id;

SELECT id, amount / (id - 1) AS share FROM orders;

SELECT `id` AS `order id`, "text" AS words FROM orders WHERE note RLIKE '^x';

SELECT col1, col2 FROM VALUES (1, 'a'), (2, 'b');

SELECT v.n FROM (VALUES (1), (2)) AS v(n);

SELECT id, tag FROM orders, LATERAL explode(tags) AS t(tag);

SELECT col FROM explode(array(1, 2));

SELECT max_by(amount, CASE WHEN id = 3 THEN 9 ELSE id END) AS latest, min_by(note, id) AS earliest FROM orders;

SELECT shop, size(array_agg(amount)) AS n FROM orders GROUP BY shop;
