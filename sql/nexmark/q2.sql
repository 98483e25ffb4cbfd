-- The bids in a few chosen auctions.
CREATE TABLE q2 (
  auction BIGINT, price BIGINT
) WITH (
  'connector' = 'kafka', 'topic' = '${RESULTS:-nexmark}-q2', 'format' = 'debezium-json',
  'properties.bootstrap.servers' = '${BROKERS:-localhost:9092}'
);

INSERT INTO q2
SELECT auction, price FROM bid WHERE MOD(auction, 123) = 0;
