-- Every bid, unchanged: the cost of reading and writing alone.
CREATE TABLE q0 (
  auction BIGINT, bidder BIGINT, price BIGINT, `dateTime` TIMESTAMP(3), extra STRING
) WITH (
  'connector' = 'kafka', 'topic' = '${RESULTS:-nexmark}-q0', 'format' = 'debezium-json',
  'properties.bootstrap.servers' = '${BROKERS:-localhost:9092}'
);

INSERT INTO q0
SELECT auction, bidder, price, `dateTime`, extra FROM bid;
