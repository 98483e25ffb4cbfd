"""Runs every expression and query on Spark, and records its answers in answers.json."""

import json
import math
import os
import tempfile
import time
from datetime import date
from decimal import Decimal
from typing import Any

from pyspark.errors import PySparkException
from pyspark.sql import Row, SparkSession

from oracle.spark.cases import ANSWERS, expressions, statements

EXPRESSIONS_A_QUERY = 60
SETTINGS = {
    "spark.sql.ansi.enabled": "false",  # Hive's rules, which are also ClickZetta's defaults
    "spark.sql.session.timeZone": "UTC",
    "spark.sql.shuffle.partitions": "1",
    "spark.sql.codegen.wholeStage": "false",
    "spark.ui.enabled": "false",
    "spark.driver.host": "127.0.0.1",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
}


def plain(value: Any) -> Any:
    """As JSON can hold it: decimals and times as text, and bytes in hexadecimal."""
    if isinstance(value, Row):
        value = value.asDict()
    if isinstance(value, dict):
        return {str(key): plain(each) for key, each in value.items()}
    if isinstance(value, list):
        return [plain(each) for each in value]
    if isinstance(value, bytes | bytearray):
        return value.hex()
    if isinstance(value, Decimal):
        return f"{value:f}"
    if isinstance(value, date) or (isinstance(value, float) and not math.isfinite(value)):
        return str(value)
    return value


def answer(spark: SparkSession, query: str) -> dict[str, Any]:
    frame = spark.sql(query)
    rows = [[plain(value) for value in row] for row in frame.collect()]
    return {"types": [kind for _, kind in frame.dtypes], "rows": rows}


def answer_expressions(spark: SparkSession, batch: list[str]) -> dict[str, Any]:
    try:
        columns = ", ".join(f"{sql} AS c{number}" for number, sql in enumerate(batch))
        whole = answer(spark, f"SELECT {columns}")
    except PySparkException as error:
        if len(batch) == 1:
            print(f"Spark refuses {batch[0]}: {str(error).splitlines()[0]}")
            return {}
        half = len(batch) // 2
        return answer_expressions(spark, batch[:half]) | answer_expressions(spark, batch[half:])
    return {
        sql: {"types": [kind], "rows": [[value]]}
        for sql, kind, value in zip(batch, whole["types"], whole["rows"][0], strict=True)
    }


def record(spark: SparkSession) -> None:
    answers: dict[str, Any] = {}
    texts = [each.sql for each in expressions()]
    for start in range(0, len(texts), EXPRESSIONS_A_QUERY):
        answers |= answer_expressions(spark, texts[start : start + EXPRESSIONS_A_QUERY])
    for table in statements("tables.sql"):
        spark.sql(f"CREATE TEMPORARY VIEW {table}")
    for query in statements("queries.sql"):
        answers[query] = answer(spark, query)
    lines = [json.dumps({sql: each}, ensure_ascii=False)[1:-1] for sql, each in answers.items()]
    ANSWERS.write_text("{\n" + ",\n".join(lines) + "\n}\n")
    print(f"Recorded {len(answers)} answers of Spark {spark.version}")


def main() -> None:
    os.environ["TZ"] = "UTC"  # collect() gives timestamps in the machine's zone
    time.tzset()
    os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
    with tempfile.TemporaryDirectory() as folder:
        builder = SparkSession.builder.master("local[1]").config(map=SETTINGS)
        spark = builder.config("spark.sql.warehouse.dir", folder).getOrCreate()
        spark.sparkContext.setLogLevel("OFF")
        try:
            record(spark)
        finally:
            spark.stop()


main()
