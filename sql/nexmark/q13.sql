-- Every bid, with a label looked up in a file. Flink cannot look rows up in a file.
CREATE TABLE q13 (
  auction BIGINT, bidder BIGINT, price BIGINT, `dateTime` TIMESTAMP(3), label STRING
) WITH (
  'connector' = 'kafka', 'topic' = '${RESULTS:-nexmark}-q13', 'format' = 'debezium-json',
  'properties.bootstrap.servers' = '${BROKERS:-localhost:9092}'
);

CREATE TABLE labels (id BIGINT, label STRING)
WITH ('connector' = 'filesystem', 'path' = '${FOLDER:-/tmp/nexmark}/labels.csv', 'format' = 'csv');

INSERT INTO q13
SELECT offer.auction, offer.bidder, offer.price, offer.`dateTime`, labels.label
FROM (SELECT *, PROCTIME() AS arrived FROM bid) AS offer
JOIN labels FOR SYSTEM_TIME AS OF offer.arrived ON labels.id = MOD(offer.auction, 10000);
