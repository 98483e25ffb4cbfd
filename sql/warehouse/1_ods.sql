-- ODS, the operational layer: the warehouse's own copy of each table, which it is free to correct.
CREATE TABLE ods_orders (
  o_orderkey BIGINT PRIMARY KEY, o_custkey BIGINT, o_orderstatus STRING, o_orderdate DATE
);
CREATE TABLE ods_lineitem (
  l_orderkey BIGINT, l_linenumber INT, l_extendedprice DECIMAL(15, 2), l_discount DECIMAL(15, 2),
  l_shipdate DATE, PRIMARY KEY (l_orderkey, l_linenumber)
);
CREATE TABLE ods_customer (c_custkey BIGINT PRIMARY KEY, c_name STRING, c_nationkey INT);
CREATE TABLE ods_nation (n_nationkey INT PRIMARY KEY, n_name STRING);

EXECUTE STATEMENT SET
BEGIN
  INSERT INTO ods_orders SELECT * FROM orders;
  INSERT INTO ods_lineitem SELECT * FROM lineitem;
  INSERT INTO ods_customer SELECT * FROM customer;
  INSERT INTO ods_nation SELECT * FROM nation;
END;
