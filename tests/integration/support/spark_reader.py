"""spark_reader.py JARS WAREHOUSE STATEMENT...: runs each on the hadoop catalog `lake`, and prints
its rows as a line of JSON. It runs in Spark's own environment."""

import importlib
import json
import os
import sys

os.environ |= {"SPARK_LOCAL_IP": "127.0.0.1", "SPARK_LOCAL_HOSTNAME": "127.0.0.1"}
jars, warehouse, *statements = sys.argv[1:]
settings = {
    "spark.master": "local[1]",
    "spark.ui.enabled": "false",
    "spark.driver.extraClassPath": f"{jars}/*",
    "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
    "spark.sql.shuffle.partitions": "1",
    "spark.sql.session.timeZone": "UTC",
    "spark.sql.extensions": "org.apache.iceberg.spark.extensions.IcebergSparkSessionExtensions",
    "spark.sql.catalog.lake": "org.apache.iceberg.spark.SparkCatalog",
    "spark.sql.catalog.lake.type": "hadoop",
    "spark.sql.catalog.lake.warehouse": warehouse,
}
spark = (
    importlib.import_module("pyspark.sql").SparkSession.builder.config(map=settings).getOrCreate()
)
for statement in statements:
    print("ROWS", json.dumps(spark.sql(statement).collect(), default=str))
