"""Spark as the oracle of the hive and clickzetta dialects."""
