-- case tumble
CREATE TABLE results (
  window_start TIMESTAMP(3), window_end TIMESTAMP(3), page STRING, clicks BIGINT, spent DECIMAL(20, 2)
) WITH (${RESULT});
INSERT INTO results
SELECT window_start, window_end, page, COUNT(*), SUM(amount)
FROM TABLE(TUMBLE(TABLE clicks, DESCRIPTOR(ts), INTERVAL '1' MINUTE))
GROUP BY window_start, window_end, page;

-- case tumble_with_offset
-- Flink flushes its buffer of events at the ends that windows would have without an offset, and
-- loses those whose window has closed by then. So no window closes here before the input ends.
ALTER TABLE clicks MODIFY WATERMARK FOR ts AS ts - INTERVAL '1' DAY;
CREATE TABLE results WITH (${RESULT}) AS
SELECT window_start, window_end, window_time, COUNT(DISTINCT user_id) AS users, AVG(user_id) AS mean_id,
       MAX(amount) FILTER (WHERE page = 'cart') AS top_cart
FROM TUMBLE(TABLE clicks, DESCRIPTOR(ts), INTERVAL '50' SECOND, INTERVAL '-7' SECOND)
GROUP BY window_start, window_end, window_time;

-- case tumble_named_arguments
CREATE TABLE results WITH (${RESULT}) AS
SELECT window_start, window_end, COUNT(amount) AS paid, MIN(page) AS first_page
FROM TABLE(TUMBLE(DATA => TABLE clicks, TIMECOL => DESCRIPTOR(ts), SIZE => INTERVAL '30' SECONDS))
GROUP BY window_start, window_end HAVING COUNT(*) > 5;

-- case tumble_rows_keep_late_events
CREATE TABLE results WITH (${RESULT}) AS
SELECT id, window_start, window_end
FROM TABLE(TUMBLE(TABLE clicks, DESCRIPTOR(ts), INTERVAL '1' MINUTE)) WHERE page = 'cart';

-- case tumble_over_a_view
CREATE TEMPORARY VIEW paid AS SELECT UPPER(page) AS page, amount, ts FROM clicks WHERE amount > 20;
CREATE TABLE results WITH (${RESULT}) AS
SELECT window_start, page, SUM(amount) AS spent
FROM TABLE(TUMBLE(TABLE paid, DESCRIPTOR(ts), INTERVAL '2' MINUTE)) GROUP BY window_start, window_end, page;

-- case tumble_rollup
CREATE TABLE results WITH (${RESULT}) AS
SELECT window_start, page, COUNT(*) AS clicks
FROM TABLE(TUMBLE(TABLE clicks, DESCRIPTOR(ts), INTERVAL '2' MINUTE))
GROUP BY window_start, window_end, ROLLUP (page);

-- case tumble_by_local_day
-- A zone without summer time loses events in Flink as an offset does, hence the long delay.
SET 'table.local-time-zone' = 'Asia/Kathmandu';
CREATE TABLE instants (
  id BIGINT, epoch_ms BIGINT,
  at_time AS TO_TIMESTAMP_LTZ(epoch_ms - 20700000, 3),
  WATERMARK FOR at_time AS at_time - INTERVAL '1' DAY
) WITH (
  'connector' = 'kafka', 'topic' = '${TOPICS}-clicks', 'properties.bootstrap.servers' = '${BROKERS}',
  'scan.startup.mode' = 'earliest-offset', 'scan.bounded.mode' = 'latest-offset',
  'scan.watermark.emit.strategy' = 'on-event', 'format' = 'json'
);
CREATE TABLE results WITH (${RESULT}) AS
SELECT window_start, window_end, COUNT(*) AS clicks
FROM TABLE(TUMBLE(TABLE instants, DESCRIPTOR(at_time), INTERVAL '1' DAY)) GROUP BY window_start, window_end;

-- case cascading_windows
CREATE VIEW by_page AS
SELECT window_time AS closed_at, page, COUNT(*) AS clicks
FROM TABLE(TUMBLE(TABLE clicks, DESCRIPTOR(ts), INTERVAL '20' SECOND))
GROUP BY window_start, window_end, window_time, page;
CREATE TABLE results WITH (${RESULT}) AS
SELECT window_start, window_end, SUM(clicks) AS clicks, MAX(clicks) AS busiest
FROM TABLE(TUMBLE(TABLE by_page, DESCRIPTOR(closed_at), INTERVAL '1' MINUTE)) GROUP BY window_start, window_end;

-- case total_of_windows
CREATE TABLE results WITH (${RESULT}) AS
SELECT page, SUM(clicks) AS clicks, COUNT(*) AS windows
FROM (SELECT page, COUNT(*) AS clicks FROM TABLE(TUMBLE(TABLE clicks, DESCRIPTOR(ts), INTERVAL '10' SECOND))
      GROUP BY window_start, window_end, page)
GROUP BY page;

-- case window_start_alone_is_a_plain_group
CREATE TABLE results WITH (${RESULT}) AS
SELECT window_start, COUNT(*) AS clicks
FROM TABLE(TUMBLE(TABLE clicks, DESCRIPTOR(ts), INTERVAL '1' MINUTE)) GROUP BY window_start;

-- case hop
CREATE TABLE results WITH (${RESULT}) AS
SELECT window_start, window_end, COUNT(*) AS clicks, SUM(amount) AS spent, COUNT(DISTINCT page) AS pages
FROM TABLE(HOP(TABLE clicks, DESCRIPTOR(ts), INTERVAL '20' SECOND, INTERVAL '1' MINUTE))
GROUP BY window_start, window_end;

-- case hop_rows_with_offset
CREATE TABLE results WITH (${RESULT}) AS
SELECT id, window_start, window_end
FROM TABLE(HOP(TABLE clicks, DESCRIPTOR(ts), INTERVAL '25' SECOND, INTERVAL '1' MINUTE, INTERVAL '3' SECOND))
WHERE id <= 30;

-- case cumulate
CREATE TABLE results WITH (${RESULT}) AS
SELECT window_start, window_end, COUNT(*) AS clicks, COUNT(DISTINCT user_id) AS users
FROM TABLE(CUMULATE(TABLE clicks, DESCRIPTOR(ts), INTERVAL '30' SECOND, INTERVAL '3' MINUTE))
GROUP BY window_start, window_end;

-- case session
CREATE TABLE results WITH (${RESULT}) AS
SELECT user_id, window_start, window_end, COUNT(*) AS orders, SUM(price) AS spent
FROM TABLE(SESSION(TABLE orders PARTITION BY user_id, DESCRIPTOR(order_time), INTERVAL '45' SECOND))
GROUP BY user_id, window_start, window_end;

-- case session_of_everything
CREATE TABLE results WITH (${RESULT}) AS
SELECT window_start, window_end, COUNT(*) AS orders
FROM TABLE(SESSION(TABLE orders, DESCRIPTOR(order_time), INTERVAL '8' SECOND)) GROUP BY window_start, window_end;

-- case session_with_late_events
CREATE TABLE results WITH (${RESULT}) AS
SELECT page, window_start, window_end, COUNT(*) AS clicks
FROM TABLE(SESSION(TABLE clicks PARTITION BY page, DESCRIPTOR(ts), INTERVAL '15' SECOND))
GROUP BY page, window_start, window_end;

-- case group_by_tumble
CREATE TABLE results WITH (${RESULT}) AS
SELECT TUMBLE_START(ts, INTERVAL '1' MINUTE) AS opened, TUMBLE_END(ts, INTERVAL '1' MINUTE) AS closed,
       TUMBLE_ROWTIME(ts, INTERVAL '1' MINUTE) AS stamp, device.os AS os, COUNT(*) AS clicks
FROM clicks GROUP BY TUMBLE(ts, INTERVAL '1' MINUTE), device.os;

-- case group_by_hop
CREATE TABLE results WITH (${RESULT}) AS
SELECT HOP_START(ts, INTERVAL '30' SECOND, INTERVAL '90' SECOND) AS opened,
       HOP_END(ts, INTERVAL '30' SECOND, INTERVAL '90' SECOND) AS closed, SUM(amount) AS spent
FROM clicks GROUP BY HOP(ts, INTERVAL '30' SECOND, INTERVAL '90' SECOND);

-- case group_by_session
CREATE TABLE results WITH (${RESULT}) AS
SELECT currency, SESSION_START(order_time, INTERVAL '20' SECOND) AS opened,
       SESSION_END(order_time, INTERVAL '20' SECOND) AS closed, COUNT(*) AS orders
FROM orders GROUP BY currency, SESSION(order_time, INTERVAL '20' SECOND);

-- case top_of_window_totals
CREATE TABLE results WITH (${RESULT}) AS
SELECT * FROM (
  SELECT *, ROW_NUMBER() OVER (PARTITION BY window_start, window_end ORDER BY clicks DESC, page) AS place
  FROM (SELECT window_start, window_end, page, COUNT(*) AS clicks
        FROM TABLE(TUMBLE(TABLE clicks, DESCRIPTOR(ts), INTERVAL '1' MINUTE))
        GROUP BY window_start, window_end, page))
WHERE place <= 2;

-- case top_of_window_rows
CREATE TABLE results WITH (${RESULT}) AS
SELECT window_start, id, amount, place FROM (
  SELECT *, ROW_NUMBER() OVER (PARTITION BY window_start, window_end ORDER BY amount DESC, id) AS place
  FROM TABLE(TUMBLE(TABLE clicks, DESCRIPTOR(ts), INTERVAL '30' SECOND)))
WHERE place <= 3;

-- case last_of_window
CREATE TABLE results WITH (${RESULT}) AS
SELECT window_start, page, id FROM (
  SELECT *, ROW_NUMBER() OVER (PARTITION BY window_start, window_end, page ORDER BY ts DESC) AS place
  FROM TABLE(TUMBLE(TABLE clicks, DESCRIPTOR(ts), INTERVAL '1' MINUTE)))
WHERE place = 1;

-- case window_full_join
CREATE TABLE results WITH (${RESULT}) AS
SELECT COALESCE(o.window_start, s.window_start) AS opened, o.order_id AS ordered, s.order_id AS shipped
FROM (SELECT * FROM TABLE(TUMBLE(TABLE orders, DESCRIPTOR(order_time), INTERVAL '2' MINUTE))) o
FULL JOIN (SELECT * FROM TABLE(TUMBLE(TABLE shipments, DESCRIPTOR(ship_time), INTERVAL '2' MINUTE))) s
ON o.order_id = s.order_id AND o.window_start = s.window_start AND o.window_end = s.window_end;

-- case window_anti_join
CREATE TABLE results WITH (${RESULT}) AS
SELECT window_start, order_id
FROM (SELECT * FROM TABLE(TUMBLE(TABLE orders, DESCRIPTOR(order_time), INTERVAL '2' MINUTE))) o
WHERE NOT EXISTS (
  SELECT * FROM (SELECT * FROM TABLE(TUMBLE(TABLE shipments, DESCRIPTOR(ship_time), INTERVAL '2' MINUTE))) s
  WHERE o.order_id = s.order_id AND o.window_start = s.window_start AND o.window_end = s.window_end);

-- case over_rows
CREATE TABLE results WITH (${RESULT}) AS
SELECT order_id, SUM(price) OVER w AS last_three, COUNT(*) OVER w AS orders FROM orders
WINDOW w AS (PARTITION BY user_id ORDER BY order_time ROWS BETWEEN 2 PRECEDING AND CURRENT ROW);

-- case over_range
CREATE TABLE results WITH (${RESULT}) AS
SELECT order_id, MAX(price) OVER (PARTITION BY currency ORDER BY order_time
                                  RANGE BETWEEN INTERVAL '30' SECOND PRECEDING AND CURRENT ROW) AS highest
FROM orders;

-- case over_everything_before
CREATE TABLE results WITH (${RESULT}) AS
SELECT order_id, SUM(price) OVER (ORDER BY order_time) AS so_far, LAG(order_id) OVER (ORDER BY order_time) AS after_id
FROM orders;

-- case over_drops_late_events
CREATE TABLE results WITH (${RESULT}) AS
SELECT id, COUNT(*) OVER (PARTITION BY page ORDER BY ts) AS nth FROM clicks WHERE page = 'cart';
