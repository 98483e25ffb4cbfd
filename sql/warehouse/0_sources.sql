-- The shop's tables, copied and then followed. They share one reader of its log, so an order and
-- its line items always show together. Each declares only the columns that the warehouse uses.
CREATE TABLE orders (
  o_orderkey BIGINT PRIMARY KEY, o_custkey BIGINT, o_orderstatus STRING, o_orderdate DATE
) WITH (
  'connector' = 'mysql-cdc', 'table-name' = 'orders', 'database-name' = '${DATABASE:-tpch}',
  'hostname' = '${HOST:-localhost}', 'port' = '${PORT:-3306}',
  'username' = '${USERNAME:-freshet}', 'password' = '${PASSWORD}'
);

CREATE TABLE lineitem (
  l_orderkey BIGINT, l_linenumber INT, l_extendedprice DECIMAL(15, 2), l_discount DECIMAL(15, 2),
  l_shipdate DATE, PRIMARY KEY (l_orderkey, l_linenumber)
) WITH (
  'connector' = 'mysql-cdc', 'table-name' = 'lineitem', 'database-name' = '${DATABASE:-tpch}',
  'hostname' = '${HOST:-localhost}', 'port' = '${PORT:-3306}',
  'username' = '${USERNAME:-freshet}', 'password' = '${PASSWORD}'
);

CREATE TABLE customer (
  c_custkey BIGINT PRIMARY KEY, c_name STRING, c_nationkey INT
) WITH (
  'connector' = 'mysql-cdc', 'table-name' = 'customer', 'database-name' = '${DATABASE:-tpch}',
  'hostname' = '${HOST:-localhost}', 'port' = '${PORT:-3306}',
  'username' = '${USERNAME:-freshet}', 'password' = '${PASSWORD}'
);

CREATE TABLE nation (
  n_nationkey INT PRIMARY KEY, n_name STRING
) WITH (
  'connector' = 'mysql-cdc', 'table-name' = 'nation', 'database-name' = '${DATABASE:-tpch}',
  'hostname' = '${HOST:-localhost}', 'port' = '${PORT:-3306}',
  'username' = '${USERNAME:-freshet}', 'password' = '${PASSWORD}'
);
