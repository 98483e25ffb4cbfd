"""docs/performance.md shows what the benchmarks recorded, and only from full runs."""

from xml.etree import ElementTree

import pytest

from bench.cases.nexmark import QUERIES
from bench.options import make_parser
from bench.page import chart, records
from bench.page.text import CHART, PAGE, with_figures


def record(*arguments, medians=None, failures=()):
    return {
        "options": vars(make_parser().parse_args(arguments)),
        "machine": {"processor": "P", "cores": "2 cores", "memory": "1 GiB"},
        "medians": medians,
        "failures": failures,
    }


def test_the_page_and_its_chart_are_what_the_records_give():
    kept = records.read(records.KEPT)
    assert kept
    assert [records.objections(each) for each in kept.values()] == [[]] * len(kept)
    assert PAGE.read_text() == with_figures(PAGE.read_text(), kept)
    assert CHART.read_text() == chart.draw(records.results(kept))


@pytest.mark.parametrize(
    ("run", "objection"),
    [
        (record("main", "--events", "1000"), "--events was 1000, not 10000000"),
        (record("main", "--times", "2"), "--times was 2, not 1"),
        (record("latency", "--repeats", "1"), "--repeats was 1, not 3"),
        (record("tpch", "--fraction", "0.000333"), "--scale was 1, not 3.0"),
        (record("memory", "--times", "1"), "--times was 1.0, not 4"),
        (record("tables", failures=["d1 differs"]), "it failed: d1 differs"),
    ],
)
def test_a_lesser_or_wrong_run_is_refused(run, objection):
    assert records.objections(run) == [objection]


def test_nexmark_is_shown_once_runs_of_its_queries_add_up_to_all():
    def part(queries, ratio, processor):
        medians = {query: {"times Flink": ratio} for query in queries}
        run = record("nexmark", "--queries", *queries, medians=medians)
        assert records.objections(run) == []
        return run | {"runs": {}, "machine": {"processor": processor}}

    def shown(run):
        results = records.results({"nexmark": run})
        return [each.value for each in results if each.target.benchmark == "nexmark"]

    first = part(QUERIES[:8], 8, "A")
    assert shown(first) == [None, None]
    both = records.joined(first, part(QUERIES[7:], 1, "B"))
    assert shown(both) == [pytest.approx(2), 1]  # a third of the queries at 8, and the rest at 1
    assert both["machine"] == {"processor": "A or B"}
    assert records.joined(both, part(QUERIES, 1, "C"))["machine"] == {"processor": "C"}


def test_a_loss_is_shown_as_one_whichever_way_is_better():
    medians = {
        "freshet": {"events/s": 200, "peak MB": 10, "first result s": 1},
        "flink": {"events/s": 100, "peak MB": 10, "first result s": 20},
        "freshet, more events": {"events/s": 100, "peak MB": 11},
    }
    kept = {"main": record("main", "--times", "10", medians=medians)}
    rows = [
        line for line in with_figures(PAGE.read_text(), kept).splitlines() if "| `main`" in line
    ]
    assert [row.split(" | ", 2)[2] for row in rows] == [
        "4 or more | 2.00 | **missed** |",
        "0.25 or less |  | not measured |",
        "0.1 or less | 0.05 | met |",
        "11 or less | 20.00 | **missed** |",
        "1.2 or less | 1.10 | met |",
    ]
    svg = ElementTree.fromstring(chart.draw(records.results(kept)))
    half, double, *_ = [
        each.attrib for each in svg if "x" in each.attrib and "width" in each.attrib
    ]
    assert (half["x"], half["fill"]) == (str(chart.AT_TARGET - chart.DOUBLING), chart.MISSED)
    assert (double["x"], double["width"]) == (str(chart.AT_TARGET), str(chart.DOUBLING))
