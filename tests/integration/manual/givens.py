"""What each page takes for granted. A function has its page's name, and goes up to its `yield`
before the page is followed. What comes after checks what the examples have done."""

import json
import re
import shutil
from collections.abc import Iterator
from contextlib import suppress
from decimal import Decimal

from manual.reader import Reader
from support.agent import sanitizer_flags
from support.certificates import make_certificates
from support.database import Database
from support.lake import hadoop_table, rows_of
from support.registry import Registry
from support.shop import Shop

Given = Iterator[None]

PIPELINE = """
    CREATE TABLE raw_events (event_id BIGINT, user_id BIGINT, category STRING, event_type STRING,
                             amount DECIMAL(10, 2), event_time TIMESTAMP(3));
    INSERT INTO raw_events VALUES (1, 7, 'books', 'purchase', 12.50, now()),
                                  (2, 8, 'books', 'purchase', 30.00, now());"""


def _tutorial(reader: Reader) -> None:
    reader.sql(PIPELINE)
    reader.shell("freshet sql sql/tutorial/2_transform.sql sql/tutorial/3_aggregate.sql")


def _database(reader: Reader, server: str) -> Database:
    database: Database = reader.fixture("database_server")(server).new_database()
    reader.fixture("running_agents").callback(database.drop)
    address, password = f"127.0.0.1:{database.server.port}", database.options("")["password"]
    reader.replace("'localhost',", f"'127.0.0.1', 'port' = '{database.server.port}',")
    reader.replace("'shop'", f"'{database.name}'")
    reader.replace("localhost:5432/shop", f"{address}/{database.name}", address)
    reader.env |= dict.fromkeys(("MYSQL_PASSWORD", "PG_PASSWORD"), str(password))
    reader.database = database
    return database


def _own_user(reader: Reader, database: Database) -> None:
    """The page makes it, so it must not be the one that other tests share."""
    reader.replace("freshet", database.name)
    reader.replace("'…'", f"'{database.options('')['password']}'")


def readme(reader: Reader) -> Given:
    event = {"user_id": 7, "category": "books", "amount": 12.5, "event_time": "2026-01-05 09:00:30"}
    reader.kafka.produce(reader.topic("user_behavior"), [event, event])
    yield
    expected = [["2026-01-05 09:00:00", "books", 1, 25]]
    reader.agent.wait_for_rows("FROM revenue_by_minute", expected)


def access(reader: Reader) -> Given:
    make_certificates(reader.folder)
    reader.write("pipeline.sql", PIPELINE)
    yield
    assert reader.agent.http("GET", "/v1/status").status == 401


def backups(reader: Reader) -> Given:
    reader.sql(PIPELINE)
    reader.replace("$(date +%F)", "2026-01-31")
    for folder in ("backups", "var/lib"):
        (reader.root / folder).mkdir(parents=True)
    yield


def catalogs(reader: Reader) -> Given:
    reader.sql("CREATE TABLE shops (shop STRING)")
    yield


def cdc(reader: Reader) -> Given:
    database = _database(reader, "mariadb")
    for table in ("orders", "orders_1", "orders_2"):
        database.create_table(
            table, "id bigint PRIMARY KEY, total decimal(15, 2), placed timestamp"
        )
        database.run(f"INSERT INTO {table} (id) VALUES (1)")
    reader.replace("CREATE USER freshet", "CREATE USER docs")
    reader.replace("TO freshet", "TO docs")
    reader.replace("shop.*", f"{database.name}.*")
    yield
    reader.agent.wait_for_rows("SELECT id FROM orders", [[1]])
    reader.agent.wait_for_rows(
        "SELECT shard FROM all_orders ORDER BY 1", [["orders_1"], ["orders_2"]]
    )
    database.run("DROP USER docs")


def cli(reader: Reader) -> Given:
    _tutorial(reader)
    reader.write(
        "report.sql", "-- A report.\nSELECT categry, count(*) FROM clean_events GROUP BY ALL;"
    )
    yield


def dynamic_tables(reader: Reader) -> Given:
    reader.sql(PIPELINE)
    yield
    assert reader.agent.sql("FROM revenue") == [["books", Decimal("42.50")]]


def files(reader: Reader) -> Given:
    reader.sql("CREATE TABLE sales (day DATE)")
    reader.write("sales.csv", "day\n03/04/2026\n")
    reader.write("orders.csv", "id,city,amount\n1,Oslo,9.5\n2,Lima,120\n")
    yield


def files_and_datagen(reader: Reader) -> Given:
    reader.write("/data/orders/day=2026-01-05/a.csv", "id,total\n1,9.50\n")
    yield
    reader.agent.wait_for_rows("FROM orders", [[1, Decimal("9.50"), "2026-01-05", "a.csv"]])


def formats(reader: Reader) -> Given:
    topic = reader.topic("orders")
    reader.kafka.produce(topic, [{"id": 1}])
    with Registry() as registry:
        reader.replace("http://localhost:8081", registry.url, registry.url.removeprefix("http://"))
        reader.replace("infer orders", f"infer {topic}")
        yield
    assert re.search(r"id\W+BIGINT", (reader.folder / "orders.sql").read_text())


def from_clickzetta(reader: Reader) -> Given:
    topic = reader.topic("orders")
    reader.kafka.produce(topic, [{"id": 1, "tags": "a,b"}, {"id": 2, "tags": "b"}])
    reader.replace("'orders', '', 'feed'", f"'{topic}', '', '{topic}'")
    yield
    reader.agent.sql("REFRESH DYNAMIC TABLE by_tag")
    assert reader.agent.sql("FROM by_tag ORDER BY tag") == [["a", 1], ["b", 2]]


def from_flink(reader: Reader) -> Given:
    times = ("2026-01-05 09:00:30", "2026-01-05 09:01:05")
    clicks = [{"user_id": 7, "url": "https://example.org/a", "ts": time} for time in times]
    reader.kafka.produce(reader.topic("clicks"), clicks)
    yield
    assert "+I[09:00, example.org, 1]" in reader.agent.log()


def from_snowflake(reader: Reader) -> Given:
    order = {"items": [{"sku": "pear", "quantity": 2}, {"sku": "pear", "quantity": 3}]}
    reader.kafka.produce(reader.topic("orders"), [order])
    yield
    reader.agent.sql("REFRESH DYNAMIC TABLE by_sku")
    assert reader.agent.sql("FROM by_sku") == [["pear", 5]]


def iceberg(reader: Reader) -> Given:
    _tutorial(reader)
    lake = "'connector' = 'iceberg', 'catalog-type' = 'hadoop', 'warehouse' = '/lake'"
    reader.sql(f"""
        CREATE TABLE orders (id BIGINT PRIMARY KEY, total INT, note STRING);
        INSERT INTO orders VALUES (1, 5, 'gift');
        CREATE TABLE lake_orders (id BIGINT PRIMARY KEY, total INT) WITH ({lake});
        CREATE JOB to_lake AS INSERT INTO lake_orders SELECT id, total FROM orders;""")
    yield
    assert rows_of(hadoop_table(reader.root / "lake", "lake_orders")) == [[1, 5, "gift"]]


def jdbc(reader: Reader) -> Given:
    database = _database(reader, "postgres")
    database.run(
        "CREATE TABLE customers (id bigint PRIMARY KEY, name text, nation int)",
        "INSERT INTO customers VALUES (7, 'Ada', 1)",
        "CREATE TABLE totals (shop text PRIMARY KEY, amount bigint)",
    )
    database.allow_writing()
    reader.sql("""CREATE TABLE orders AS SELECT 1 AS id, 7 AS customer_id;
                  CREATE TABLE sales AS SELECT 'Oslo' AS shop, unnest([2, 3]) AS amount;""")
    yield
    assert reader.agent.sql("FROM named_orders") == [[1, 7, "Ada"]]
    assert database.run("SELECT * FROM totals") == [["Oslo", 5]]


def jobs(reader: Reader) -> Given:
    reader.kafka.produce(reader.topic("orders"), [{"id": 1, "shop": "Oslo", "fee": 2.5}])
    yield
    [taking] = reader.kafka.consume(reader.topic("takings"))
    assert json.loads(taking.value() or "") == {"shop": "Oslo", "fees": 2.5}


def kafka(reader: Reader) -> Given:
    reader.write("/run/secrets/kafka", "a password")
    reader.kafka.produce(reader.topic("clicks"), [{"user_id": 7, "url": "https://example.org/a"}])
    yield
    reader.agent.wait_for_rows("SELECT host FROM clicks", [["example.org"]])


def plugins(reader: Reader) -> Given:
    log = reader.write("events.log", '{"n": 1}\n')
    options = f"'connector' = 'tail', 'path' = '{log}', 'format' = 'json'"
    reader.write("pipeline.sql", f"CREATE TABLE events (n INT) WITH ({options})")
    yield
    reader.agent.wait_for_rows("FROM events", [[1]])


def postgres_cdc(reader: Reader) -> Given:
    database = _database(reader, "postgres")
    _own_user(reader, database)
    database.run(
        f"DROP PUBLICATION {database.name}",
        "CREATE TABLE orders (id bigint PRIMARY KEY, total numeric(15, 2), placed timestamptz)",
        "INSERT INTO orders (id) VALUES (1)",
    )
    try:
        yield
        reader.agent.wait_for_rows("SELECT id FROM orders", [[1]])
    finally:
        with suppress(*database.errors):
            database.run("ALTER SYSTEM RESET ALL")


def postgres_clients(reader: Reader) -> Given:
    _tutorial(reader)
    yield


def queries(reader: Reader) -> Given:
    reader.sql(
        "CREATE TABLE orders (id BIGINT, amount INT);" + 15 * "INSERT INTO orders VALUES (7, 1);"
    )
    reader.replace("INTERVAL 10 MINUTE", "INTERVAL 1 MILLISECOND")  # the table is not so old
    yield


def scripts(reader: Reader) -> Given:
    reader.write("pipeline.sql", PIPELINE)
    yield
    assert reader.agent.value("SELECT count(*) FROM raw_events") == 2


def sdk(reader: Reader) -> Given:
    reader.sql("""CREATE TABLE orders (id BIGINT PRIMARY KEY, city STRING, total DECIMAL(10, 2));
                  CREATE TABLE clicks (id BIGINT, page STRING);""")
    reader.write("orders.jsonl", '{"id": 9, "city": "Rome", "total": 1}\n')
    prefix = reader.root / "usr/local"
    compiler = f'#!/bin/sh\nexec {shutil.which("cc")} {" ".join(sanitizer_flags())} "$@"\n'
    reader.write("/usr/local/bin/cc", compiler).chmod(0o755)
    reader.env |= {
        "PATH": f"{prefix}/bin:{reader.env['PATH']}",
        "PYTHONPATH": str(reader.fixture("python_sdk")),
        "PKG_CONFIG_PATH": str(prefix / "lib/pkgconfig"),
        "LD_LIBRARY_PATH": str(prefix / "lib"),
        "FRESHET_URL": reader.agent.url,
    }
    reader.python_preamble = """import json, freshet
client, cursor, save = freshet.connect(), None, print
"""
    yield
    assert reader.agent.sql("SELECT id FROM orders ORDER BY id") == [[1], [2], [9]]
    assert reader.agent.sql("FROM clicks") == [[1, "/home"]]


def sinks(reader: Reader) -> Given:
    reader.sql(PIPELINE)
    reader.env |= {"HOOK_URL": "https://hooks.invalid/alerts", "TOKEN": "a-token"}  # only compiled
    yield
    [total] = reader.kafka.consume(reader.topic("totals"))
    assert json.loads(total.value() or "") == {"category": "books", "revenue": 42.5}


def tasks(reader: Reader) -> Given:
    reader.sql("""CREATE TABLE revenue AS SELECT 'books' AS category, 5 AS revenue;
                  CREATE TABLE revenue_by_day (day DATE, category STRING, revenue INT);""")
    yield
    reader.agent.sql("EXECUTE TASK nightly_snapshot")
    assert reader.agent.sql("SELECT category FROM revenue_by_day") == [["books"]]


def temporal_joins(reader: Reader) -> Given:
    reader.sql("""CREATE TABLE customers (id INT, name STRING);
                  CREATE TABLE orders (id INT, customer_id INT, amount INT, currency STRING,
                                       placed TIMESTAMP(3), WATERMARK FOR placed AS placed);""")
    yield


def time(reader: Reader) -> Given:
    timed = "ts TIMESTAMP(3), WATERMARK FOR ts AS ts"
    reader.sql(f"""CREATE TABLE orders (id INT, {timed});
                   CREATE TABLE shipments (order_id INT, carrier STRING, {timed});""")
    yield


def warehouse(reader: Reader) -> Given:
    database = _database(reader, "mariadb")
    shop = Shop(database, reader.folder / "tpch", 0.001)  # type: ignore[arg-type]
    flags = " ".join(f"--set {name}={value}" for name, value in shop.variables().items())
    reader.replace("--set HOST=db1 --set PASSWORD=…", flags)
    yield
    reader.agent.wait_for_rows("SELECT count(*) FROM gmv", [[len(shop.gmv())]])
