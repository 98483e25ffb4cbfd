-- Step 1, with no Kafka: the same log as a plain table, and a task that adds 1,000 events to it
-- each minute. Use this file in place of 1_log.sql.
CREATE TABLE raw_events (
  event_id BIGINT,
  user_id BIGINT,
  item_id BIGINT,
  category STRING,
  event_type STRING,
  amount DECIMAL(10, 2),
  event_time TIMESTAMP(3)
);

CREATE TASK write_events SCHEDULE = '${INTERVAL:-1 MINUTE}' AS
INSERT INTO raw_events
SELECT epoch_ms(now()) * 1000 + n,
       CASE WHEN n % 50 <> 1 THEN CAST(random() * 500 AS BIGINT) END, -- a guest has no id
       CAST(random() * 10000 AS BIGINT),
       ['books', 'electronics', 'fashion', 'garden', 'toys'][1 + n % 23 % 5],
       CASE WHEN n % 20 = 0 THEN 'purchase' WHEN n % 7 = 0 THEN ' Cart' ELSE 'view' END,
       CASE WHEN n % 20 = 0 THEN CAST(5 + random() * 95 AS DECIMAL(10, 2)) END,
       CAST(now() AS TIMESTAMP)
FROM range(1000) AS numbers (n);
