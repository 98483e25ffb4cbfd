-- Daily sales from a topic of orders, as a ClickZetta user writes it. An order is sent again, with
-- a higher revision, whenever it changes.
SET 'table.sql-dialect' = 'clickzetta';

CREATE VCLUSTER IF NOT EXISTS sales_vc VCLUSTER_SIZE = 1 VCLUSTER_TYPE = GENERAL;

CREATE TABLE IF NOT EXISTS ods_orders (
  order_id BIGINT,
  revision INT,
  shop STRING,
  status STRING,
  placed_at TIMESTAMP,
  items ARRAY<STRUCT<sku: STRING, quantity: INT, price: DECIMAL(10, 2)>>
);

CREATE PIPE orders_pipe
  VIRTUAL_CLUSTER = 'sales_vc'
  BATCH_INTERVAL_IN_SECONDS = '60'
  RESET_KAFKA_GROUP_OFFSETS = 'earliest'
AS COPY INTO ods_orders FROM (
  SELECT
    j['order_id']::bigint,
    j['revision']::int,
    j['shop']::string,
    j['status']::string,
    j['placed_at']::timestamp,
    from_json(j['items']::string, 'array<struct<sku: string, quantity: int, price: decimal(10, 2)>>')
  FROM (
    SELECT parse_json(value::string) AS j
    FROM read_kafka(
      '${BROKERS:-localhost:9092}', '${TOPIC:-orders}', '', 'daily_sales', '', '', '', '',
      'raw', 'raw', 0, MAP('kafka.security.protocol', 'PLAINTEXT')
    )
  )
);

CREATE DYNAMIC TABLE dwd_order_lines REFRESH INTERVAL 1 MINUTE VCLUSTER sales_vc AS
SELECT
  order_id,
  nvl(upper(trim(shop)), "ONLINE") AS shop,
  date_format(placed_at, 'yyyy-MM-dd') AS sale_day,
  if(dayofweek(placed_at) IN (1, 7), "weekend", "weekday") AS day_kind,
  split(item.sku, '\\.')[0] AS category,
  item.quantity AS quantity,
  item.quantity * item.price AS amount
FROM (
  SELECT *, row_number() OVER (PARTITION BY order_id ORDER BY revision DESC) AS rn
  FROM ods_orders
) o
LATERAL VIEW explode(items) lines AS item
WHERE rn = 1 AND status <> "cancelled";

CREATE DYNAMIC TABLE daily_sales REFRESH INTERVAL 1 MINUTE VCLUSTER sales_vc AS
SELECT
  sale_day,
  day_kind,
  shop,
  category,
  count(DISTINCT order_id) AS orders,
  sum(quantity) AS units,
  sum(quantity) DIV 12 AS full_boxes,
  sum(amount) AS revenue
FROM dwd_order_lines
GROUP BY sale_day, day_kind, shop, category;
