-- How many bids each person made in each 10 seconds of processing time.
CREATE TABLE q12 (
  bidder BIGINT, bids BIGINT, opened TIMESTAMP(3), closed TIMESTAMP(3)
) WITH (
  'connector' = 'kafka', 'topic' = '${RESULTS:-nexmark}-q12', 'format' = 'debezium-json',
  'properties.bootstrap.servers' = '${BROKERS:-localhost:9092}'
);

CREATE VIEW arriving_bid AS SELECT bidder, PROCTIME() AS arrived FROM bid;

INSERT INTO q12
SELECT bidder, COUNT(*), window_start, window_end
FROM TABLE(TUMBLE(TABLE arriving_bid, DESCRIPTOR(arrived), INTERVAL '10' SECOND))
GROUP BY window_start, window_end, bidder;
