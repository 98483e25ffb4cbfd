-- People who joined and opened an auction within the same 10 seconds.
CREATE TABLE q8 (
  id BIGINT, name STRING, window_start TIMESTAMP(3)
) WITH (
  'connector' = 'kafka', 'topic' = '${RESULTS:-nexmark}-q8', 'format' = 'debezium-json',
  'properties.bootstrap.servers' = '${BROKERS:-localhost:9092}'
);

INSERT INTO q8
WITH joined AS (
  SELECT window_start, window_end, id, name
  FROM TABLE(TUMBLE(TABLE person, DESCRIPTOR(`dateTime`), INTERVAL '10' SECOND))
  GROUP BY window_start, window_end, id, name
), selling AS (
  SELECT window_start, window_end, seller
  FROM TABLE(TUMBLE(TABLE auction, DESCRIPTOR(`dateTime`), INTERVAL '10' SECOND))
  GROUP BY window_start, window_end, seller
)
SELECT joined.id, joined.name, joined.window_start
FROM joined JOIN selling
ON joined.id = selling.seller AND joined.window_start = selling.window_start AND joined.window_end = selling.window_end;
