"""Compares dynamic tables, under random queries and changes, with a separate DuckDB."""
