-- Flink keeps the order of VALUES only if they are plain literals.
CREATE VIEW samples AS
SELECT id, grp, NULLIF(small, 0) AS small, CAST(NULLIF(big, 0) AS BIGINT) AS big, CAST(NULLIF(price, 0.00) AS DECIMAL(10, 2)) AS price,
       NULLIF(ratio, 0e0) AS ratio, CAST(NULLIF(label, '-') AS STRING) AS label, ts
FROM (VALUES
  (1, 'a', 7, 10, 1.25, 1.5e0, 'x', TIMESTAMP '2024-01-31 10:00:00.123'),
  (2, 'a', -2, 21, 2.50, 2.5e0, 'é', TIMESTAMP '2024-02-29 23:59:59.999'),
  (3, 'a', 6, 0, -0.10, -1e0, 'x', TIMESTAMP '2024-03-01 00:00:00.000'),
  (4, 'b', -7, -5, 9.99, 0.25e0, '-', TIMESTAMP '2024-03-02 08:30:00.500'),
  (5, 'b', -4, -6, 0, 4e0, 'z', TIMESTAMP '2024-03-03 08:30:00.000'),
  (6, 'c', 0, 0, 0.00, 0e0, '-', TIMESTAMP '2024-03-04 00:00:00.000')
) AS t (id, grp, small, big, price, ratio, label, ts);
CREATE VIEW baskets AS SELECT * FROM (VALUES
  (1, ARRAY[3, 1, 3], MAP['k', 1, 'j', 2]),
  (2, ARRAY[5], MAP['k', 9]),
  (3, CAST(NULL AS ARRAY<INT>), CAST(NULL AS MAP<STRING, INT>))
) AS t (id, items, counts);
CREATE VIEW carts AS
SELECT id, CAST(ARRAY[ROW(id * 10, 'p'), ROW(id * 10 + 1, 'q')] AS ARRAY<ROW<sku INT, kind STRING>>) AS goods FROM baskets;
