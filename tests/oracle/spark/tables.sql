-- Spark makes each of these a view, and freshet a table.

orders AS
SELECT 1 AS id, 'north' AS shop, CAST(10.50 AS DECIMAL(10, 2)) AS amount, array('new', 'gift') AS tags,
       map('a', 1, 'b', 2) AS counts, 'x,y' AS note, '{"colour": "red", "weight": 2}' AS body
UNION ALL SELECT 2, 'north', CAST(3.25 AS DECIMAL(10, 2)), array('gift', NULL, 'gift'), map('a', 7), 'x', '{"colour": null}'
UNION ALL SELECT 3, 'south', NULL, CAST(array() AS ARRAY<STRING>), NULL, 'z', 'broken'
UNION ALL SELECT 4, NULL, CAST(-1 AS DECIMAL(10, 2)), NULL, map('c', 3), NULL, NULL
UNION ALL SELECT 5, 'north', CAST(7.01 AS DECIMAL(10, 2)), array('é'), NULL, 'x', '{"weight": {"kg": 1}}';

shops AS
SELECT 'north' AS shop, 'Oslo' AS city
UNION ALL SELECT 'north', 'Turku'
UNION ALL SELECT NULL, 'nowhere';
