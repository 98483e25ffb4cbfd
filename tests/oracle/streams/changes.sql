-- case projection
CREATE TABLE results (id BIGINT, label STRING, half INT, whole INT, first_tag STRING, minute_of STRING) WITH (${RESULT});
INSERT INTO results
SELECT id, CONCAT(page, '/', device.os), user_id / 2, CAST(amount AS INT), tags[1], DATE_FORMAT(ts, 'yyyy-MM-dd HH:mm')
FROM clicks WHERE MOD(id, 7) = 0;

-- case columns_in_another_order
CREATE TABLE results (page STRING, note STRING, id BIGINT) WITH (${RESULT});
INSERT INTO results (id, page) SELECT id, page FROM clicks WHERE id < 10;

-- case aggregate
CREATE TABLE results WITH (${RESULT}) AS
SELECT page, COUNT(*) AS clicks, AVG(user_id) AS mean_id, AVG(amount) AS mean_amount, SUM(amount) / COUNT(*) AS per_click,
       COUNT(DISTINCT user_id) FILTER (WHERE amount > 50) AS spenders, MAX(ts) AS latest
FROM clicks GROUP BY page;

-- case aggregate_of_an_aggregate
CREATE TABLE results WITH (${RESULT}) AS
SELECT clicks, COUNT(*) AS users FROM (SELECT user_id, COUNT(*) AS clicks FROM clicks GROUP BY user_id) GROUP BY clicks;

-- case aggregate_of_change_data
CREATE TABLE results WITH (${RESULT}) AS
SELECT country, COUNT(*) AS users, MIN(credit) AS least_credit, SUM(credit) AS credit FROM users GROUP BY country;

-- case cube
CREATE TABLE results WITH (${RESULT}) AS
SELECT currency, MOD(user_id, 2) AS odd, SUM(price) AS spent FROM orders GROUP BY CUBE (currency, MOD(user_id, 2));

-- case top_n
CREATE TABLE results WITH (${RESULT}) AS
SELECT page, id, amount, place FROM (
  SELECT *, ROW_NUMBER() OVER (PARTITION BY page ORDER BY amount, id) AS place FROM clicks)
WHERE place <= 6;

-- case top_n_of_totals
CREATE TABLE results WITH (${RESULT}) AS
SELECT user_id, SUM(price) AS spent FROM orders GROUP BY user_id ORDER BY spent DESC LIMIT 4;

-- case first_by_arrival
CREATE TABLE results WITH (${RESULT}) AS
SELECT user_id, id FROM (SELECT *, ROW_NUMBER() OVER (PARTITION BY user_id ORDER BY arrived) AS place FROM clicks)
WHERE place = 1;

-- case last_by_arrival
CREATE TABLE results WITH (${RESULT}) AS
SELECT page, user_id, id FROM (
  SELECT *, ROW_NUMBER() OVER (PARTITION BY page, user_id ORDER BY arrived DESC) AS place FROM clicks)
WHERE place = 1;

-- case last_by_event_time
CREATE TABLE results WITH (${RESULT}) AS
SELECT user_id, id FROM (SELECT *, ROW_NUMBER() OVER (PARTITION BY user_id ORDER BY ts DESC) AS place FROM clicks)
WHERE place = 1;

-- case set_operations
CREATE TABLE results WITH (${RESULT}) AS
(SELECT user_id FROM clicks EXCEPT SELECT user_id FROM users)
UNION ALL (SELECT user_id FROM orders INTERSECT SELECT user_id FROM users WHERE credit < 50);

-- case upserts
CREATE TABLE results WITH (${RESULT}) AS SELECT currency, rate FROM rates;

-- case statement_set
CREATE TABLE results (kind STRING, total BIGINT) WITH (${RESULT});
EXECUTE STATEMENT SET BEGIN
  INSERT INTO results SELECT 'clicks', COUNT(*) FROM clicks;
  INSERT INTO results SELECT carrier, COUNT(*) FROM shipments GROUP BY carrier;
END;

-- case like_with_metadata_and_a_hint
CREATE TABLE numbered (`offset` BIGINT METADATA VIRTUAL, doubled AS price * 2)
WITH ('scan.startup.mode' = 'specific-offsets', 'scan.startup.specific-offsets' = 'partition:0,offset:110')
LIKE orders (OVERWRITING OPTIONS);
CREATE TABLE results WITH (${RESULT}) AS
SELECT /*+ STATE_TTL('numbered' = '1d') */ `offset`, SUM(doubled) AS doubled FROM numbered GROUP BY `offset`;

-- case databases_and_three_part_names
CREATE DATABASE marts;
USE marts;
CREATE VIEW dear AS
WITH priced AS (SELECT * FROM default_catalog.default_database.orders WHERE price > 80) SELECT order_id, price FROM priced;
CREATE TABLE results WITH (${RESULT}) AS SELECT * FROM default_catalog.marts.dear;
