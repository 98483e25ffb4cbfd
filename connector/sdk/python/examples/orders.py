"""Keeps a table of orders up to date in the agent at $FRESHET_URL, and reads a total over it."""

from decimal import Decimal

import freshet

with freshet.connect() as client:
    client.query("""
        CREATE TABLE IF NOT EXISTS orders (id INT PRIMARY KEY, city STRING, total DECIMAL(10, 2));
        CREATE DYNAMIC TABLE IF NOT EXISTS sales TARGET_LAG = '1 second' AS
        SELECT city, sum(total) AS total FROM orders GROUP BY city
    """)

    with client.stream("orders") as orders:  # leaving the block waits until all is durable
        orders.append({"id": n, "city": "Oslo", "total": Decimal("9.50")} for n in range(1000))
        orders.upsert({"id": 7, "city": "Lima", "total": 120})
        orders.delete({"id": 8})

    client.query("REFRESH DYNAMIC TABLE sales")
    for city, total in client.query("SELECT * FROM sales WHERE total > ? ORDER BY city", 100):
        print(city, total)
