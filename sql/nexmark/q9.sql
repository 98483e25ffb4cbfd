-- Each auction with its winning bid: the highest, and of those the earliest.

-- Without mini-batches, Flink 2.2 never takes back a bid that has been beaten.
SET 'table.exec.mini-batch.enabled' = 'true';
SET 'table.exec.mini-batch.allow-latency' = '1 s';
SET 'table.exec.mini-batch.size' = '50000';

CREATE TABLE q9 (
  id BIGINT, itemName STRING, description STRING, initialBid BIGINT, reserve BIGINT, `dateTime` TIMESTAMP(3),
  expires TIMESTAMP(3), seller BIGINT, category BIGINT, extra STRING,
  bidder BIGINT, price BIGINT, bid_time TIMESTAMP(3), bid_extra STRING
) WITH (
  'connector' = 'kafka', 'topic' = '${RESULTS:-nexmark}-q9', 'format' = 'debezium-json',
  'properties.bootstrap.servers' = '${BROKERS:-localhost:9092}'
);

INSERT INTO q9
SELECT id, itemName, description, initialBid, reserve, `dateTime`, expires, seller, category, extra,
       bidder, price, bid_time, bid_extra
FROM (
  SELECT sale.*, offer.bidder, offer.price, offer.`dateTime` AS bid_time, offer.extra AS bid_extra,
         ROW_NUMBER() OVER (PARTITION BY sale.id ORDER BY offer.price DESC, offer.`dateTime`) AS place
  FROM auction AS sale JOIN bid AS offer ON offer.auction = sale.id
  WHERE offer.`dateTime` BETWEEN sale.`dateTime` AND sale.expires
)
WHERE place = 1;
