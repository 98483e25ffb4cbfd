-- What data.tar.xz was given first. A test runs it again, which must change nothing.
-- The long times keep the rows' history for whichever year the folder is opened in.
CREATE TABLE orders (id INT PRIMARY KEY, customer INT, amount DECIMAL(10, 2), status STRING DEFAULT 'open')
COMMENT 'what was bought' WITH ('time-travel' = '36500 d');
CREATE TABLE customers (id INT PRIMARY KEY, tier STRING) WITH ('time-travel' = '36500 d');
CREATE TABLE numbers (n INT, digit AS n % 10) WITH ('time-travel' = '36500 d');
CREATE TABLE clicks (page STRING, ts TIMESTAMP(3), WATERMARK FOR ts AS ts) WITH ('time-travel' = '36500 d');
CREATE TABLE prices (page STRING PRIMARY KEY, price INT, since TIMESTAMP(3), WATERMARK FOR since AS since);
CREATE TABLE pushed (n INT);
CREATE TABLE dropped (n INT) WITH ('time-travel' = '36500 d');

CREATE SCHEMA "Größen";
CREATE TABLE "Größen".nested (
  person ROW<name STRING, scores ARRAY<INT>>, tags MAP<STRING, DECIMAL(4, 1)>, document JSON,
  bytes BYTES, wide DECIMAL(38, 6), ratio DOUBLE, day DATE, moment TIMESTAMP_LTZ(6), flag BOOLEAN);

CREATE MACRO doubled(x) AS x * 2;
CREATE VIEW open_orders AS SELECT id, doubled(amount) AS twice FROM orders WHERE status = 'open';

INSERT INTO orders VALUES (1, 1, 10.00, 'open'), (2, 1, 20.50, 'paid'), (3, 2, 5.25, 'open'),
  (4, 2, 40.00, 'paid'), (5, 3, 7.00, 'open'), (6, 9, 1.00, 'open');
INSERT INTO customers VALUES (1, 'gold'), (2, 'silver'), (3, 'gold');
INSERT INTO numbers SELECT * FROM range(1000);
INSERT INTO prices VALUES ('a', 1, '2026-01-01 00:00:00'), ('b', 5, '2026-01-01 00:00:00');
INSERT INTO prices VALUES ('a', 2, '2026-01-01 00:00:10');
INSERT INTO clicks VALUES ('a', '2026-01-01 00:00:01'), ('b', '2026-01-01 00:00:02'),
  ('a', '2026-01-01 00:00:04'), ('a', '2026-01-01 00:00:12');
INSERT INTO "Größen".nested VALUES ({'name': 'Zoë', 'scores': [1, NULL, 3]}, MAP {'k': 1.5}, '{"a":[true]}',
  unhex('00ff'), 12345678901234567890123456789012.345678, 0.25, '1999-12-31', '2026-01-01 08:00:00.000001+08', true);
INSERT INTO dropped VALUES (42);
DROP TABLE dropped;

-- A table for each kind of step. Those named plain_ are ordinary SQL, which DuckDB can answer alone.
-- None has a schedule, so they move only when they are told to.
CREATE DYNAMIC TABLE plain_derived TARGET_LAG = DOWNSTREAM AS SELECT id, customer, amount FROM orders WHERE amount > 1;
CREATE DYNAMIC TABLE plain_join AS SELECT o.id, tier FROM plain_derived o JOIN customers c ON customer = c.id;
CREATE DYNAMIC TABLE plain_view AS SELECT id, twice FROM open_orders;
CREATE DYNAMIC TABLE plain_totals AS SELECT customer, count(*) AS n, sum(amount) AS total, max(amount) AS most FROM orders GROUP BY customer;
CREATE DYNAMIC TABLE plain_distinct AS SELECT count(DISTINCT digit) AS digits, count(DISTINCT n) AS kinds FROM numbers;
CREATE DYNAMIC TABLE plain_except AS SELECT customer FROM orders EXCEPT SELECT id FROM customers;
CREATE DYNAMIC TABLE plain_median AS SELECT customer, median(amount) AS usual FROM orders GROUP BY customer;
CREATE DYNAMIC TABLE plain_first AS SELECT customer, id FROM orders QUALIFY row_number() OVER (PARTITION BY customer ORDER BY amount DESC) = 1;
CREATE DYNAMIC TABLE plain_outer AS SELECT o.id, tier FROM orders o LEFT JOIN customers c ON customer = c.id;
CREATE DYNAMIC TABLE plain_top AS SELECT n FROM numbers ORDER BY n DESC LIMIT 3;
CREATE DYNAMIC TABLE plain_ranked AS SELECT customer, rank() OVER (ORDER BY sum(amount)) AS place FROM orders GROUP BY customer;
CREATE DYNAMIC TABLE plain_closure AS WITH RECURSIVE down(n) AS (SELECT customer FROM orders UNION SELECT n - 2 FROM down WHERE n > 2) SELECT n FROM down;
CREATE DYNAMIC TABLE plain_full REFRESH_MODE = FULL AS SELECT count(*) AS n FROM orders;

CREATE DYNAMIC TABLE tokens AS SELECT id, uuid() AS token FROM orders;
CREATE DYNAMIC TABLE frozen IMMUTABLE WHERE (customer = 2) AS SELECT customer, sum(amount) AS total FROM orders GROUP BY customer;
CREATE DYNAMIC TABLE priced AS SELECT second(ts) AS s, price FROM clicks c JOIN prices FOR SYSTEM_TIME AS OF c.ts AS p ON p.page = c.page;
CREATE DYNAMIC TABLE tumbling AS SELECT second(window_end) AS s, page, count(*) AS n
  FROM TUMBLE(TABLE clicks, DESCRIPTOR(ts), INTERVAL '10' SECOND) GROUP BY window_start, window_end, page EMIT ON WINDOW CLOSE;
CREATE DYNAMIC TABLE hopping AS SELECT second(window_end) AS s, count(*) AS n
  FROM HOP(TABLE clicks, DESCRIPTOR(ts), INTERVAL '1' SECOND, INTERVAL '10' SECOND) GROUP BY window_start, window_end EMIT ON WINDOW CLOSE;
CREATE DYNAMIC TABLE visits AS SELECT second(window_start) AS s, page, count(*) AS n
  FROM SESSION(TABLE clicks PARTITION BY page, DESCRIPTOR(ts), INTERVAL '5' SECOND) GROUP BY window_start, window_end, page EMIT ON WINDOW CLOSE;
CREATE DYNAMIC TABLE running AS SELECT second(ts) AS s,
  count(*) OVER (PARTITION BY page ORDER BY ts ROWS UNBOUNDED PRECEDING) AS n FROM clicks EMIT ON WINDOW CLOSE;

CREATE TABLE takings (tier STRING PRIMARY KEY, total DECIMAL(20, 2))
WITH ('merge-engine' = 'aggregation', 'fields.total.aggregate-function' = 'sum');
CREATE JOB adding AS INSERT INTO takings SELECT tier, amount FROM orders o JOIN customers c ON customer = c.id;
CREATE TABLE archive (page STRING, s BIGINT) WITH ('connector' = 'filesystem', 'path' = 'archive', 'format' = 'csv');
CREATE JOB archiving AS INSERT INTO archive SELECT page, second(ts) FROM clicks;

CREATE TABLE sizes (orders BIGINT);
CREATE TASK note_size SCHEDULE = 'CRON 0 2 1 1 *' AS INSERT INTO sizes SELECT count(*) FROM orders;
ALTER TASK note_size SUSPEND;
