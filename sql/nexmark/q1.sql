-- Every bid, with its price turned from dollars into euros.
CREATE TABLE q1 (
  auction BIGINT, bidder BIGINT, euros DECIMAL(23, 3), `dateTime` TIMESTAMP(3), extra STRING
) WITH (
  'connector' = 'kafka', 'topic' = '${RESULTS:-nexmark}-q1', 'format' = 'debezium-json',
  'properties.bootstrap.servers' = '${BROKERS:-localhost:9092}'
);

INSERT INTO q1
SELECT auction, bidder, price * 0.908, `dateTime`, extra FROM bid;
