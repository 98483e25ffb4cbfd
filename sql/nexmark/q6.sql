-- At each sale, the mean winning price of the last ten by that seller. Flink cannot run this one.
CREATE TABLE q6 (
  seller BIGINT, auction BIGINT, mean_price BIGINT
) WITH (
  'connector' = 'kafka', 'topic' = '${RESULTS:-nexmark}-q6', 'format' = 'debezium-json',
  'properties.bootstrap.servers' = '${BROKERS:-localhost:9092}'
);

INSERT INTO q6
WITH won AS (
  SELECT sale.id, sale.seller, sale.expires, MAX(offer.price) AS price
  FROM auction AS sale JOIN bid AS offer ON offer.auction = sale.id
  WHERE offer.`dateTime` BETWEEN sale.`dateTime` AND sale.expires
  GROUP BY sale.id, sale.seller, sale.expires
)
SELECT seller, id, AVG(price) OVER (PARTITION BY seller ORDER BY expires, id ROWS BETWEEN 9 PRECEDING AND CURRENT ROW)
FROM won;
