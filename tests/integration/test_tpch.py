import pytest

from support.tpch import QUERIES, Tpch

ROUNDS = 10


def change_suppliers(tpch, number):
    """Three of the queries read no orders."""
    nation = (3, 7, 20)[number // 3]  # Canada, Germany and Saudi Arabia, which the queries ask for
    tpch.write(
        "UPDATE partsupp SET ps_supplycost = 1001 - ps_supplycost, ps_availqty = ps_availqty // 50"
        f" WHERE (ps_partkey + ps_suppkey) % 10 = {number}"
    )
    tpch.write(
        f"UPDATE supplier SET s_nationkey = {nation},"
        f" s_comment = 'Customer Complaints' WHERE s_suppkey % 10 = {number}"
    )


@pytest.mark.acceptance
def test_all_22_queries_stay_incremental_and_right(agent, sized):
    tpch = Tpch(agent, scale=sized(0.02, 0.2))
    assert len(QUERIES) == 22
    # Full-size data has such suppliers. The first row of q16's NOT IN would be an announced FULL.
    tpch.write("UPDATE supplier SET s_comment = 'Customer Complaints' WHERE s_suppkey = 2")
    for name in QUERIES:
        tpch.create(name)
    first = {name: tpch.expected(name) for name in QUERIES}
    modes = "SELECT DISTINCT refresh_mode, refresh_mode_reason FROM freshet.dynamic_tables"
    assert agent.sql(modes) == [["INCREMENTAL", None]]

    for number in range(ROUNDS):
        tpch.change_orders(0.06, scattered=True)
        if number % 3 == 1:
            change_suppliers(tpch, number)
        for name in QUERIES:
            agent.sql(f"REFRESH DYNAMIC TABLE {name}")
            assert tpch.difference(name) is None, f"round {number}"

    assert [name for name in QUERIES if tpch.expected(name) in (first[name], [])] == []
    full = "SELECT count(*) FROM freshet.refresh_history WHERE refresh_mode = 'FULL'"
    assert agent.value(full) == len(QUERIES)  # the first fills
