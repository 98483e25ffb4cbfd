-- Daily sales from a topic of orders, as a Flink user writes it. An order is sent again, with a
-- higher revision, whenever it changes.
SET 'table.sql-dialect' = 'flink';

CREATE TABLE orders (
  order_id BIGINT,
  revision INT,
  shop STRING,
  status STRING,
  placed_at TIMESTAMP(3),
  items ARRAY<ROW<sku STRING, quantity INT, price DECIMAL(10, 2)>>
) WITH (
  'connector' = 'kafka',
  'topic' = '${TOPIC:-orders}',
  'properties.bootstrap.servers' = '${BROKERS:-localhost:9092}',
  'scan.startup.mode' = 'earliest-offset',
  'format' = 'json'
);

CREATE VIEW latest_orders AS
SELECT order_id, COALESCE(UPPER(TRIM(shop)), 'ONLINE') AS shop, status, placed_at, items
FROM (
  SELECT *, ROW_NUMBER() OVER (PARTITION BY order_id ORDER BY revision DESC) AS row_num
  FROM orders
)
WHERE row_num = 1;

CREATE VIEW order_lines AS
SELECT
  o.order_id,
  o.shop,
  DATE_FORMAT(o.placed_at, 'yyyy-MM-dd') AS sale_day,
  IF(DAYOFWEEK(CAST(o.placed_at AS DATE)) IN (1, 7), 'weekend', 'weekday') AS day_kind,
  SPLIT_INDEX(item.sku, '.', 0) AS category,
  item.quantity,
  item.quantity * item.price AS amount
FROM latest_orders AS o
CROSS JOIN UNNEST(o.items) AS item (sku, quantity, price)
WHERE o.status <> 'cancelled';

CREATE MATERIALIZED TABLE daily_sales FRESHNESS = INTERVAL '1' MINUTE AS
SELECT
  sale_day,
  day_kind,
  shop,
  category,
  COUNT(DISTINCT order_id) AS orders,
  SUM(quantity) AS units,
  SUM(quantity) / 12 AS full_boxes,
  SUM(amount) AS revenue
FROM order_lines
GROUP BY sale_day, day_kind, shop, category;
