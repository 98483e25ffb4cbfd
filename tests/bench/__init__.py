"""Benchmarks. Each module in bench.cases is one `make bench NAME=...`: see docs/benchmarks.md."""
