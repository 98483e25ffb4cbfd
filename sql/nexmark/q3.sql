-- Who is selling in category 10 from Oregon, Idaho or California, and in which auctions.
CREATE TABLE q3 (
  name STRING, city STRING, state STRING, auction BIGINT
) WITH (
  'connector' = 'kafka', 'topic' = '${RESULTS:-nexmark}-q3', 'format' = 'debezium-json',
  'properties.bootstrap.servers' = '${BROKERS:-localhost:9092}'
);

INSERT INTO q3
SELECT seller.name, seller.city, seller.state, sale.id
FROM person AS seller JOIN auction AS sale ON sale.seller = seller.id
WHERE seller.state IN ('OR', 'ID', 'CA') AND sale.category = 10;
