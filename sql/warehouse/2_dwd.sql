-- DWD, the detail layer: each line item that was shipped within 14 days of its order.
CREATE TABLE dwd_order_items (
  order_key BIGINT, line_number INT, order_date DATE, order_status STRING, revenue DECIMAL(19, 4),
  customer_name STRING, nation_key INT, nation_name STRING,
  PRIMARY KEY (order_key, line_number)
);

-- These inputs update, so the interval is an ordinary condition, and no row is ever late.
-- The two lookups are made once, when an item arrives or changes.
CREATE JOB fill_dwd AS INSERT INTO dwd_order_items
SELECT o_orderkey, l_linenumber, o_orderdate, o_orderstatus, l_extendedprice * (1 - l_discount),
       c_name, n_nationkey, n_name
FROM ods_orders
JOIN ods_lineitem ON l_orderkey = o_orderkey
  AND l_shipdate BETWEEN o_orderdate AND o_orderdate + INTERVAL '14' DAY
JOIN ods_customer FOR SYSTEM_TIME AS OF PROCTIME() ON c_custkey = o_custkey
JOIN ods_nation FOR SYSTEM_TIME AS OF PROCTIME() ON n_nationkey = c_nationkey;
