"""Streaming scripts that run unchanged on Flink and on freshet."""
