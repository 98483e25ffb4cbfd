-- ADS, the application layer: gross merchandise value by year and nation.
CREATE TABLE ads_gmv (
  order_year INT, nation_name STRING, gmv DECIMAL(38, 4), PRIMARY KEY (order_year, nation_name)
);

CREATE JOB fill_ads AS INSERT INTO ads_gmv
SELECT year(order_date), nation_name, sum(revenue) FROM dwd_order_items GROUP BY ALL;
