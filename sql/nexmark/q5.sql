-- Every 2 seconds, the auctions with the most bids in the last 10.
CREATE TABLE q5 (
  auction BIGINT, bids BIGINT
) WITH (
  'connector' = 'kafka', 'topic' = '${RESULTS:-nexmark}-q5', 'format' = 'debezium-json',
  'properties.bootstrap.servers' = '${BROKERS:-localhost:9092}'
);

INSERT INTO q5
WITH counted AS (
  SELECT window_start, window_end, auction, COUNT(*) AS bids
  FROM TABLE(HOP(TABLE bid, DESCRIPTOR(`dateTime`), INTERVAL '2' SECOND, INTERVAL '10' SECOND))
  GROUP BY window_start, window_end, auction
), most AS (
  SELECT window_start, window_end, MAX(bids) AS bids FROM counted GROUP BY window_start, window_end
)
SELECT counted.auction, counted.bids
FROM counted JOIN most
ON counted.window_start = most.window_start AND counted.window_end = most.window_end AND counted.bids >= most.bids;
