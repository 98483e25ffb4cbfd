-- case interval_join
CREATE TABLE results (order_id BIGINT, carrier STRING, waited INT) WITH (${RESULT});
INSERT INTO results
SELECT o.order_id, s.carrier, TIMESTAMPDIFF(SECOND, o.order_time, s.ship_time) FROM orders o, shipments s
WHERE o.order_id = s.order_id AND s.ship_time BETWEEN o.order_time AND o.order_time + INTERVAL '40' SECOND;

-- case interval_left_join
CREATE TABLE results WITH (${RESULT}) AS
SELECT o.order_id, s.carrier FROM orders o LEFT JOIN shipments s
ON o.order_id = s.order_id AND s.ship_time > o.order_time AND s.ship_time < o.order_time + INTERVAL '30' SECOND;

-- case interval_full_join
CREATE TABLE results WITH (${RESULT}) AS
SELECT o.order_id AS ordered, s.order_id AS shipped FROM orders o FULL JOIN shipments s
ON o.order_id = s.order_id AND o.order_time BETWEEN s.ship_time - INTERVAL '1' MINUTE AND s.ship_time - INTERVAL '10' SECOND;

-- case window_over_an_interval_join
CREATE VIEW shipped AS
SELECT o.order_time, o.price, s.carrier FROM orders o JOIN shipments s
ON o.order_id = s.order_id AND s.ship_time BETWEEN o.order_time AND o.order_time + INTERVAL '1' MINUTE;
CREATE TABLE results WITH (${RESULT}) AS
SELECT window_start, carrier, SUM(price) AS worth
FROM TABLE(TUMBLE(TABLE shipped, DESCRIPTOR(order_time), INTERVAL '1' MINUTE))
GROUP BY window_start, window_end, carrier;

-- case temporal_join
CREATE TABLE results (order_id BIGINT, currency STRING, in_euros DECIMAL(20, 6)) WITH (${RESULT});
INSERT INTO results
SELECT o.order_id, o.currency, o.price * r.rate
FROM orders AS o JOIN rates FOR SYSTEM_TIME AS OF o.order_time AS r ON o.currency = r.currency;

-- case temporal_left_join_with_a_condition
CREATE TABLE results WITH (${RESULT}) AS
SELECT order_id, rate, valid_from FROM orders
LEFT JOIN rates FOR SYSTEM_TIME AS OF orders.order_time ON orders.currency = rates.currency AND rates.rate < orders.price / 40;

-- case temporal_join_to_a_versioned_view
CREATE VIEW latest_rates AS
SELECT currency, rate, valid_from FROM (
  SELECT *, ROW_NUMBER() OVER (PARTITION BY currency ORDER BY valid_from DESC) AS place FROM rate_log)
WHERE place = 1;
CREATE TABLE results WITH (${RESULT}) AS
SELECT o.order_id, r.rate
FROM orders o LEFT JOIN latest_rates FOR SYSTEM_TIME AS OF o.order_time r ON o.currency = r.currency;

-- case temporal_join_to_change_data
CREATE TABLE results WITH (${RESULT}) AS
SELECT o.order_id, u.country, u.credit
FROM orders o LEFT JOIN users FOR SYSTEM_TIME AS OF o.order_time AS u ON o.user_id = u.user_id;

-- case window_over_a_temporal_join
CREATE VIEW priced AS
SELECT o.order_time, o.price * r.rate AS in_euros
FROM orders AS o JOIN rates FOR SYSTEM_TIME AS OF o.order_time AS r ON o.currency = r.currency;
CREATE TABLE results WITH (${RESULT}) AS
SELECT window_start, SUM(in_euros) AS in_euros
FROM TABLE(TUMBLE(TABLE priced, DESCRIPTOR(order_time), INTERVAL '1' MINUTE)) GROUP BY window_start, window_end;

-- case join_to_change_data
CREATE TABLE results WITH (${RESULT}) AS
SELECT u.country, COUNT(*) AS orders, SUM(o.price) AS spent
FROM orders o LEFT JOIN users u ON o.user_id = u.user_id GROUP BY u.country;

-- case unnest
CREATE TABLE results WITH (${RESULT}) AS
SELECT tag, device.os AS os, COUNT(*) AS clicks FROM clicks CROSS JOIN UNNEST(tags) AS t (tag) GROUP BY tag, device.os;

-- case subqueries
CREATE TABLE results WITH (${RESULT}) AS
SELECT order_id FROM orders
WHERE order_id NOT IN (SELECT order_id FROM shipments) AND user_id IN (SELECT user_id FROM users WHERE credit > 30);
