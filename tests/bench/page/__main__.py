"""Keeps each full run in build/bench, and writes the page's table and chart again."""

from bench.options import OUTPUT
from bench.page import chart, records
from bench.page.text import CHART, PAGE, with_figures

for name, record in records.read(OUTPUT).items():
    if objections := records.objections(record):
        print(f"{name}: left out, since {'; '.join(objections)}")
    else:
        records.keep(record)
        print(f"{name}: taken")
kept = records.read(records.KEPT)
PAGE.write_text(with_figures(PAGE.read_text(), kept))
CHART.write_text(chart.draw(records.results(kept)))
