-- For each auction and day: its bids in three bands of price, and their range, mean and sum.
CREATE TABLE q17 (
  auction BIGINT, dt STRING, bids BIGINT, low_bids BIGINT, middle_bids BIGINT, high_bids BIGINT,
  lowest BIGINT, highest BIGINT, mean BIGINT, total BIGINT
) WITH (
  'connector' = 'kafka', 'topic' = '${RESULTS:-nexmark}-q17', 'format' = 'debezium-json',
  'properties.bootstrap.servers' = '${BROKERS:-localhost:9092}'
);

INSERT INTO q17
SELECT auction, DATE_FORMAT(`dateTime`, 'yyyy-MM-dd'),
       COUNT(*),
       COUNT(*) FILTER (WHERE price < 10000),
       COUNT(*) FILTER (WHERE price >= 10000 AND price < 1000000),
       COUNT(*) FILTER (WHERE price >= 1000000),
       MIN(price), MAX(price), AVG(price), SUM(price)
FROM bid GROUP BY auction, DATE_FORMAT(`dateTime`, 'yyyy-MM-dd');
