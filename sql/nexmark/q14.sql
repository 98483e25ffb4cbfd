-- Bids from 1 to 50 million euros, with their time of day and how often "c" is in their text.
CREATE TABLE q14 (
  auction BIGINT, bidder BIGINT, euros DECIMAL(23, 3), time_of_day STRING, `dateTime` TIMESTAMP(3), extra STRING, c_count BIGINT
) WITH (
  'connector' = 'kafka', 'topic' = '${RESULTS:-nexmark}-q14', 'format' = 'debezium-json',
  'properties.bootstrap.servers' = '${BROKERS:-localhost:9092}'
);

INSERT INTO q14
SELECT auction, bidder, price * 0.908,
       CASE WHEN HOUR(`dateTime`) BETWEEN 8 AND 18 THEN 'day'
            WHEN HOUR(`dateTime`) IN (7, 19) THEN 'twilight'
            ELSE 'night' END,
       `dateTime`, extra, CHAR_LENGTH(extra) - CHAR_LENGTH(REPLACE(extra, 'c', ''))
FROM bid WHERE price * 0.908 > 1000000 AND price * 0.908 < 50000000;
