-- The same warehouse as dynamic tables, after 0_sources.sql, whose tables serve as its ODS layer.
-- These are plain joins, so a change to a customer or a nation revises the rows that it is in.
CREATE DYNAMIC TABLE order_items TARGET_LAG = DOWNSTREAM REFRESH_MODE = INCREMENTAL AS
SELECT o_orderkey AS order_key, l_linenumber AS line_number, o_orderdate AS order_date,
       o_orderstatus AS order_status, l_extendedprice * (1 - l_discount) AS revenue,
       c_name AS customer_name, n_nationkey AS nation_key, n_name AS nation_name
FROM orders
JOIN lineitem ON l_orderkey = o_orderkey
  AND l_shipdate BETWEEN o_orderdate AND o_orderdate + INTERVAL '14' DAY
JOIN customer ON c_custkey = o_custkey
JOIN nation ON n_nationkey = c_nationkey;

CREATE DYNAMIC TABLE gmv TARGET_LAG = '2 seconds' REFRESH_MODE = INCREMENTAL AS
SELECT year(order_date) AS order_year, nation_name, sum(revenue) AS gmv
FROM order_items GROUP BY ALL;
