-- How many bids each person made in each of their sessions, which end after 10 quiet seconds.
CREATE TABLE q11 (
  bidder BIGINT, bids BIGINT, opened TIMESTAMP(3), closed TIMESTAMP(3)
) WITH (
  'connector' = 'kafka', 'topic' = '${RESULTS:-nexmark}-q11', 'format' = 'debezium-json',
  'properties.bootstrap.servers' = '${BROKERS:-localhost:9092}'
);

INSERT INTO q11
SELECT bidder, COUNT(*), SESSION_START(`dateTime`, INTERVAL '10' SECOND), SESSION_END(`dateTime`, INTERVAL '10' SECOND)
FROM bid GROUP BY bidder, SESSION(`dateTime`, INTERVAL '10' SECOND);
