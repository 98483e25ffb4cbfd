"""The table and the chart of docs/performance.md, from the records of full runs."""
