-- The highest bids of each 10 seconds.
CREATE TABLE q7 (
  auction BIGINT, bidder BIGINT, price BIGINT, `dateTime` TIMESTAMP(3), extra STRING
) WITH (
  'connector' = 'kafka', 'topic' = '${RESULTS:-nexmark}-q7', 'format' = 'debezium-json',
  'properties.bootstrap.servers' = '${BROKERS:-localhost:9092}'
);

INSERT INTO q7
WITH highest AS (
  SELECT window_end, MAX(price) AS price
  FROM TABLE(TUMBLE(TABLE bid, DESCRIPTOR(`dateTime`), INTERVAL '10' SECOND))
  GROUP BY window_start, window_end
)
SELECT offer.auction, offer.bidder, offer.price, offer.`dateTime`, offer.extra
FROM bid AS offer JOIN highest ON offer.price = highest.price
WHERE offer.`dateTime` >= highest.window_end - INTERVAL '10' SECOND AND offer.`dateTime` < highest.window_end;
