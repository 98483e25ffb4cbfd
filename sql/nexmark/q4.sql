-- The mean winning price in each category.
CREATE TABLE q4 (
  category BIGINT, mean_price BIGINT
) WITH (
  'connector' = 'kafka', 'topic' = '${RESULTS:-nexmark}-q4', 'format' = 'debezium-json',
  'properties.bootstrap.servers' = '${BROKERS:-localhost:9092}'
);

INSERT INTO q4
WITH won AS (
  SELECT sale.category, MAX(offer.price) AS price
  FROM auction AS sale JOIN bid AS offer ON offer.auction = sale.id
  WHERE offer.`dateTime` BETWEEN sale.`dateTime` AND sale.expires
  GROUP BY sale.id, sale.category
)
SELECT category, AVG(price) FROM won GROUP BY category;
