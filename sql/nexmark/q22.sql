-- Every bid, with the three folders of its URL.
CREATE TABLE q22 (
  auction BIGINT, bidder BIGINT, price BIGINT, channel STRING, folder1 STRING, folder2 STRING, folder3 STRING
) WITH (
  'connector' = 'kafka', 'topic' = '${RESULTS:-nexmark}-q22', 'format' = 'debezium-json',
  'properties.bootstrap.servers' = '${BROKERS:-localhost:9092}'
);

INSERT INTO q22
SELECT auction, bidder, price, channel, SPLIT_INDEX(url, '/', 3), SPLIT_INDEX(url, '/', 4), SPLIT_INDEX(url, '/', 5)
FROM bid;
