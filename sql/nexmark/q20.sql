-- Every bid in category 10, with its auction.
CREATE TABLE q20 (
  auction BIGINT, bidder BIGINT, price BIGINT, channel STRING, url STRING, bid_time TIMESTAMP(3), bid_extra STRING,
  itemName STRING, description STRING, initialBid BIGINT, reserve BIGINT, opened TIMESTAMP(3), expires TIMESTAMP(3),
  seller BIGINT, category BIGINT, auction_extra STRING
) WITH (
  'connector' = 'kafka', 'topic' = '${RESULTS:-nexmark}-q20', 'format' = 'debezium-json',
  'properties.bootstrap.servers' = '${BROKERS:-localhost:9092}'
);

INSERT INTO q20
SELECT offer.*, sale.itemName, sale.description, sale.initialBid, sale.reserve, sale.`dateTime`, sale.expires,
       sale.seller, sale.category, sale.extra
FROM bid AS offer JOIN auction AS sale ON offer.auction = sale.id
WHERE sale.category = 10;
