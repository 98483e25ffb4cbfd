-- Every case starts with these tables. events.py fills their topics, each of one partition.

-- Up to 4 s out of order, and one in twenty is late.
CREATE TABLE clicks (
  id BIGINT, user_id INT, page STRING, amount DECIMAL(10, 2), tags ARRAY<STRING>,
  device ROW<os STRING, width INT>, ts TIMESTAMP(3), epoch_ms BIGINT,
  arrived AS PROCTIME(),
  WATERMARK FOR ts AS ts - INTERVAL '5' SECOND
) WITH (
  'connector' = 'kafka', 'topic' = '${TOPICS}-clicks', 'properties.bootstrap.servers' = '${BROKERS}',
  'scan.startup.mode' = 'earliest-offset', 'scan.bounded.mode' = 'latest-offset',
  'scan.watermark.emit.strategy' = 'on-event', 'format' = 'json'
);

-- These two are out of order but never late: Flink reads two inputs at no fixed pace.
CREATE TABLE orders (
  order_id BIGINT, user_id INT, currency STRING, price DECIMAL(10, 2), order_time TIMESTAMP(3),
  WATERMARK FOR order_time AS order_time - INTERVAL '5' SECOND
) WITH (
  'connector' = 'kafka', 'topic' = '${TOPICS}-orders', 'properties.bootstrap.servers' = '${BROKERS}',
  'scan.startup.mode' = 'earliest-offset', 'scan.bounded.mode' = 'latest-offset',
  'scan.watermark.emit.strategy' = 'on-event', 'format' = 'json'
);

CREATE TABLE shipments (
  order_id BIGINT, carrier STRING, ship_time TIMESTAMP(3),
  WATERMARK FOR ship_time AS ship_time - INTERVAL '5' SECOND
) WITH (
  'connector' = 'kafka', 'topic' = '${TOPICS}-shipments', 'properties.bootstrap.servers' = '${BROKERS}',
  'scan.startup.mode' = 'earliest-offset', 'scan.bounded.mode' = 'latest-offset',
  'scan.watermark.emit.strategy' = 'on-event', 'format' = 'json'
);

-- One topic of exchange rates, read as a versioned table and as a log.
CREATE TABLE rates (
  currency STRING, rate DECIMAL(10, 4), valid_from TIMESTAMP(3),
  WATERMARK FOR valid_from AS valid_from - INTERVAL '5' SECOND,
  PRIMARY KEY (currency) NOT ENFORCED
) WITH (
  'connector' = 'upsert-kafka', 'topic' = '${TOPICS}-rates', 'properties.bootstrap.servers' = '${BROKERS}',
  'scan.bounded.mode' = 'latest-offset', 'key.format' = 'json', 'value.format' = 'json'
);

CREATE TABLE rate_log (
  currency STRING, rate DECIMAL(10, 4), valid_from TIMESTAMP(3),
  WATERMARK FOR valid_from AS valid_from - INTERVAL '5' SECOND
) WITH (
  'connector' = 'kafka', 'topic' = '${TOPICS}-rates', 'properties.bootstrap.servers' = '${BROKERS}',
  'scan.startup.mode' = 'earliest-offset', 'scan.bounded.mode' = 'latest-offset',
  'scan.watermark.emit.strategy' = 'on-event', 'format' = 'json'
);

-- A database's changes: inserts, updates and deletes.
CREATE TABLE users (
  user_id INT, country STRING, credit INT, changed_at TIMESTAMP(3),
  WATERMARK FOR changed_at AS changed_at - INTERVAL '1' HOUR,
  PRIMARY KEY (user_id) NOT ENFORCED
) WITH (
  'connector' = 'kafka', 'topic' = '${TOPICS}-users', 'properties.bootstrap.servers' = '${BROKERS}',
  'scan.startup.mode' = 'earliest-offset', 'scan.bounded.mode' = 'latest-offset',
  'format' = 'debezium-json'
);
