-- Step 1: a behaviour log that is written all the time.
-- Each message of the topic becomes one row here, or one row of freshet.dead_letters.
CREATE TABLE raw_events (
  event_id BIGINT,
  user_id BIGINT,
  item_id BIGINT,
  category STRING,
  event_type STRING,
  amount DECIMAL(10, 2),
  event_time TIMESTAMP(3),
  part INT METADATA FROM 'partition' VIRTUAL,
  `offset` BIGINT METADATA VIRTUAL
) WITH (
  'connector' = 'kafka',
  'topic' = '${TOPIC:-user_behavior}',
  'properties.bootstrap.servers' = '${BROKERS:-localhost:9092}',
  'scan.startup.mode' = 'earliest-offset',
  'format' = '${MESSAGES:-json}'
);
