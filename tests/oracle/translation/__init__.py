"""Runs what `freshet flink` prints on Flink, and keeps its answers."""
