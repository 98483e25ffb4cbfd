-- Daily sales from a topic of orders, as a Snowflake user writes it. An order is sent again, with a
-- higher revision, whenever it changes.
SET 'table.sql-dialect' = 'snowflake';

CREATE WAREHOUSE IF NOT EXISTS sales_wh WAREHOUSE_SIZE = 'XSMALL' AUTO_SUSPEND = 60;

-- The WITH takes the place of Snowflake's Kafka connector, which fills such a table from outside.
CREATE TABLE raw_orders (record_content VARIANT) WITH (
  'connector' = 'kafka',
  'topic' = '${TOPIC:-orders}',
  'properties.bootstrap.servers' = '${BROKERS:-localhost:9092}',
  'format' = 'raw'
);

CREATE OR REPLACE DYNAMIC TABLE latest_orders
  TARGET_LAG = DOWNSTREAM
  WAREHOUSE = sales_wh
AS
SELECT
  record_content:order_id::NUMBER AS order_id,
  NVL(UPPER(TRIM(record_content:shop::STRING)), 'ONLINE') AS shop,
  record_content:status::STRING AS status,
  record_content:placed_at::TIMESTAMP_NTZ AS placed_at,
  record_content:items AS items
FROM raw_orders
QUALIFY ROW_NUMBER() OVER (PARTITION BY order_id ORDER BY record_content:revision DESC) = 1;

CREATE OR REPLACE DYNAMIC TABLE daily_sales
  TARGET_LAG = '1 minute'
  WAREHOUSE = sales_wh
  REFRESH_MODE = INCREMENTAL
AS
SELECT
  TO_CHAR(o.placed_at, 'YYYY-MM-DD') AS sale_day,
  IFF(DAYOFWEEK(o.placed_at) IN (0, 6), 'weekend', 'weekday') AS day_kind,
  o.shop,
  SPLIT_PART(item.value:sku::STRING, '.', 1) AS category,
  COUNT(DISTINCT o.order_id) AS orders,
  SUM(item.value:quantity::INT) AS units,
  FLOOR(units / 12) AS full_boxes,
  SUM(item.value:quantity::INT * item.value:price::NUMBER(10, 2)) AS revenue
FROM latest_orders o, LATERAL FLATTEN(INPUT => o.items) item
WHERE o.status <> 'cancelled'
GROUP BY ALL;
