"""The web console, in a real browser. Every test also fails if the page logs an error, or asks for
anything outside the agent's origin."""

import colorsys
import csv
import itertools
import json
import re
from urllib.parse import unquote

import pytest
from playwright.sync_api import expect

from support.browser import CHROMIUM, Console, chromium
from support.process import free_port

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="there is no chromium on the PATH")

SHOP = """
CREATE TABLE orders (id INT PRIMARY KEY, amount STRING);
INSERT INTO orders VALUES (1, '10'), (2, '32');
CREATE DYNAMIC TABLE totals TARGET_LAG = '2 seconds' AS
SELECT sum(CAST(amount AS INT)) AS total FROM orders;
CREATE TABLE feed (total BIGINT) WITH ('connector' = 'blackhole');
CREATE JOB publish AS INSERT INTO feed SELECT total FROM totals;
"""


@pytest.fixture(scope="module")
def tab():
    """One for all, since a new one costs more than a test does."""
    with chromium() as browser:
        yield browser.new_page(viewport={"width": 1280, "height": 800})


@pytest.fixture
def console(tab, agent):
    with Console(tab, agent) as made:
        yield made


def colour_of(element, style):
    """Hue in degrees, lightness and saturation, as the browser paints it."""
    text = element.evaluate("(element, style) => getComputedStyle(element)[style]", style)
    red, green, blue = re.fullmatch(r"rgb\((\d+), (\d+), (\d+)\)", text).groups()
    hue, lightness, saturation = colorsys.rgb_to_hls(*(int(c) / 255 for c in (red, green, blue)))
    return hue * 360, lightness, saturation


def is_red(element):
    hue, _, saturation = colour_of(element, "borderTopColor")
    return saturation > 0.5 and (hue < 15 or hue > 345)


def test_a_broken_table_turns_red_with_its_cause_and_recovers_once_mended(console, agent):
    agent.start(SHOP)
    page, totals = console.page, console.node("totals")
    console.open()
    expect(totals).to_contain_text(re.compile(r"Fresh.* of 2 s"))
    expect(page.locator(".node .name")).to_have_text(["orders", "totals", "publish", "feed"])
    expect(page.locator(".edges path")).to_have_count(3)
    expect(totals).to_contain_text(re.compile("1 row$"))
    assert not is_red(totals)

    agent.sql("INSERT INTO orders VALUES (3, 'pear')")
    expect(totals).to_contain_text(re.compile("Failing.*pear"))
    assert is_red(totals)
    expect(page.get_by_role("alert", name="Failures")).to_contain_text(re.compile("totals.*pear"))
    expect(console.node("publish")).to_contain_text("waiting for totals")
    expect(console.tile("Failing")).to_have_text("1")

    totals.click()
    expect(page.locator(".tile.late")).to_contain_text(re.compile("Lag.*target 2 s"))
    console.follow("Refreshes")
    expect(console.cells("Refreshes").filter(has_text="pear").first).to_be_visible()
    expect(page.locator(".plot rect.bad").first).to_be_visible()
    console.button("Refresh").click()
    expect(page.locator(".message")).to_contain_text(re.compile("Refresh failed.*pear"))
    console.button("Query").click()
    console.run("UPDATE orders SET amount = '58' WHERE id = 3")
    expect(page.locator(".outcome")).to_contain_text("UPDATE: 1 row")

    console.follow("Pipeline")
    expect(totals).to_contain_text("Fresh")
    assert not is_red(totals)
    expect(console.tile("Failing")).to_have_text("0")
    totals.click()
    console.follow("Sample")
    expect(console.cells("Sample")).to_have_text(["100"])
    console.follow("Plan")
    expect(page.locator(".steps")).to_contain_text(re.compile("additive.*orders"))

    console.open("job/main/publish/sql")
    expect(page.get_by_role("region", name="Definition")).to_contain_text("INSERT INTO feed")
    console.button("Suspend").click()
    agent.wait_for_rows("SELECT state FROM freshet.jobs", [["STOPPED"]])


def test_markup_and_quotes_in_names_values_and_errors_stay_text(console, agent):
    markup = "<img src=x onerror=alert(1)>"
    schema, name = "sch\"é'ma", f"{markup}.`a'); DROP TABLE t; --/%41#表\\"
    quoted = ".".join('"' + part.replace('"', '""') + '"' for part in (schema, name))
    label = f"{schema}.{name}"
    # In this dialect "text" is a string, which must not change what the console's SQL means.
    agent.start(
        f"""SET 'table.sql-dialect' = 'default'; CREATE SCHEMA "sch""é'ma";
        CREATE TABLE t ("<b>v</b>" STRING);
        CREATE DYNAMIC TABLE {quoted} TARGET_LAG = '1 hour' AS
        SELECT "<b>v</b>", CAST(if("<b>v</b>" LIKE '!%', "<b>v</b>", '1') AS INT) AS n FROM t""",
        flags=["--dialect", "hive"],
    )
    page = console.page

    def shows(place, text):
        expect(place).to_contain_text(text)
        assert page.locator("main :is(img, script), main b:text-is('v')").count() == 0

    agent.sql("INSERT INTO t VALUES (?)", f"<script>alert(2)</script>{markup}")
    console.open()
    shows(console.node(label), label)
    console.node(label).click()
    shows(page.locator("h1"), label)
    console.button("Refresh").click()
    shows(page.locator(".message"), f"Refreshed {label}")
    console.follow("Sample")
    shows(console.cells("Sample").first, f"<script>alert(2)</script>{markup}")
    shows(page.locator("th").first, "<b>v</b>")
    console.follow("SQL")
    shows(page.get_by_role("region", name="Definition"), quoted)
    shows(console.cells("Columns").first, "<b>v</b>")
    console.follow("Plan")
    shows(page.locator(".steps"), "Reads")

    agent.sql("INSERT INTO t VALUES (?)", f"!{markup}")
    console.button("Refresh").click()
    shows(page.locator("main .callout.bad"), f"!{markup}")
    console.follow("Refreshes")
    shows(page.get_by_role("region", name="Refreshes"), f"!{markup}")
    console.follow("Pipeline")
    shows(page.get_by_role("alert", name="Failures"), f"!{markup}")
    shows(console.node(label), f"!{markup}")
    console.node(label).click()
    console.button("Suspend").click()
    agent.wait_for_rows("SELECT state FROM freshet.dynamic_tables", [["SUSPENDED"]])
    console.button("Query").click()
    console.button("Run").click()
    shows(console.cells("Result").first, markup)
    console.button("Chart").click()
    shows(page.locator(".x-axis"), markup)
    console.run(f"SELECT error('{markup}')")
    shows(page.locator(".outcome .callout .title"), markup)
    assert agent.value("SELECT count(*) FROM t") == 2

    # Even a slip of ours could not make markup of a string.
    assert page.evaluate("() => { try { document.body.innerHTML = '<i>' } catch { return true } }")
    console.expect_complaint("TrustedHTML")


def test_partitions_show_and_dead_letters_are_replayed(console, agent, kafka):
    topic = kafka.create_topic(partitions=2)
    late = [{"id": 3, "at": 1767225600000}, {"id": 4, "at": 1767225601000}]
    kafka.produce(topic, [{"id": 1}, {"id": 2}, *late], partition=0)
    kafka.produce(topic, [b"<b>\xff", *(f"bad {n}" for n in range(20))], partition=1)
    agent.start(
        f"""CREATE TABLE "it's" (id INT, "at" TIMESTAMP(3)) WITH ('connector' = 'kafka',
        'topic' = '{topic}', 'format' = 'json',
        'properties.bootstrap.servers' = '{kafka.brokers}')"""
    )
    page, ids = console.page, 'SELECT id FROM "it\'s" ORDER BY id'
    console.open("sources")
    expect(console.cells("Partitions")).to_have_text(["0", "4", "0", "", "1", "21", "0", ""])
    console.button("Suspend").click()
    agent.wait_for_rows("SELECT DISTINCT state FROM freshet.sources", [["SUSPENDED"]])
    console.button("Resume").click()

    console.follow("Dead letters")
    expect(page.locator("h2")).to_contain_text("23 dead letters")
    payloads = page.locator(".payload")
    expect(payloads).to_have_count(20)
    seen = payloads.all_inner_texts()
    console.button("Next").click()
    expect(payloads).to_have_count(3)
    expected = [*map(json.dumps, late), r"<b>\xFF", *(f"bad {n}" for n in range(20))]
    assert sorted(seen + payloads.all_inner_texts()) == sorted(expected)

    agent.sql("""ALTER TABLE "it's" SET ('json.timestamp-format.standard' = 'epoch-millis')""")
    if json.dumps(late[1]) in seen:
        console.button("Previous").click()
    console.button(f"Replay {topic}-0@3").click()
    expect(page.locator("h2")).to_contain_text("22 dead letters")
    assert agent.sql(ids) == [[1], [2], [4]]
    console.button("Replay all").click()
    expect(page.locator(".message").last).to_contain_text("1; still failing: 21")
    expect(page.locator("h2")).to_contain_text("21 dead letters")
    assert agent.sql(ids) == [[1], [2], [3], [4]]
    kafka.delete_topic(topic)


def test_the_editor_keeps_digits_places_errors_charts_and_cancels(console, agent):
    agent.start(flags=["--max-queries", "1"])
    page, outcome = console.page, console.page.locator(".outcome")
    console.open("sql")
    exact = [str(2**127 - 1), str(2**53 + 1), "12345678901234567890.1234567890"]
    console.run(
        f"SELECT {exact[0]}, {exact[1]}, {exact[2]}::DECIMAL(30, 10), [{exact[1]}], NULL, 'a,\"b'"
    )
    expect(console.cells("Result")).to_have_text([*exact, f"[{exact[1]}]", "NULL", 'a,"b'])
    with page.expect_download() as saving:
        console.button("Save as CSV").click()
    [_, saved] = csv.reader(saving.value.path().read_text().splitlines())
    assert saved == [*exact, f"[{exact[1]}]", "", 'a,"b']

    wrong = "CREATE SCHEMA s; CREATE TABLE s.orders (id INT); USE s;\nSELECT '🦙', * FROM ordrs"
    console.run(wrong)
    expect(outcome.get_by_role("alert")).to_contain_text(
        re.compile("Did you mean.*3 statements", re.S)
    )
    expect(page.locator(".fault")).to_have_text("ordrs")
    console.button(f"Line 2, column {wrong.splitlines()[1].index('ordrs') + 1}").click()
    page.keyboard.press("Shift+End")
    page.keyboard.insert_text("orders")
    page.keyboard.press("Shift+Home")
    page.keyboard.press("Control+Enter")  # only that line, in the schema that USE chose
    expect(outcome).to_contain_text("0 rows")

    console.run("FROM range(1_000_000_000_000)")
    expect(outcome).to_contain_text("The first 10,000 rows")
    console.button("Next").click()
    expect(console.cells("Result").first).to_have_text("100")

    console.run(f"FROM (VALUES ('a', {2**53 + 1}), ('b', {2**55}), ('c', NULL)) AS v (k, n)")
    console.button("Chart").click()
    expect(page.locator(".plot rect")).to_have_count(2)
    low, high = (bar.bounding_box()["height"] for bar in page.locator(".plot rect").all())
    assert high / low == pytest.approx(4, rel=0.01)
    expect(outcome).to_contain_text("1 of 3 rows are not drawn")
    page.locator(".plot").press("Home")
    expect(page.locator(".readout b")).to_have_text(str(2**53 + 1))

    def has_turn():
        body = json.dumps({"sql": "SELECT 1", "session": {"timeout_ms": 200}})
        return agent.http("POST", "/v1/sql", body).status != 429

    console.editor.fill("SELECT sum(hash(range) % 2) FROM range(1_000_000_000_000)")
    console.button("Run").click()
    agent.wait_until(lambda: not has_turn(), "the query to take the only turn")
    console.await_polls(1)  # which do not wait for it
    page.keyboard.press("Escape")
    expect(outcome).to_contain_text("Cancelled")
    agent.wait_until(has_turn, "the agent to end the query")


def test_the_keyboard_alone_will_do_and_keeps_its_place(console, agent):
    agent.start(SHOP)
    page, press = console.page, console.page.keyboard.press

    def tab_to(element):
        element.wait_for()
        for _ in range(20):
            press("Tab")
            if element.evaluate("element => element === document.activeElement"):
                return
        raise AssertionError(f"Tab does not reach {element}")

    console.open()
    tab_to(console.node("orders"))
    press("ArrowRight")
    agent.sql("CREATE DYNAMIC TABLE newer TARGET_LAG = '1 hour' AS FROM orders")
    console.node("newer").wait_for()
    expect(console.node("totals")).to_be_focused()
    press("ArrowDown")
    expect(console.node("newer")).to_be_focused()

    press("/")
    page.keyboard.type("ne")
    console.await_polls()
    page.keyboard.type("wer")
    expect(page.locator(".node .name")).to_have_text(["orders", "newer"])
    tab_to(console.node("newer"))
    press("Enter")
    expect(page.get_by_role("heading", name="newer")).to_be_focused()
    tab_to(console.button("Suspend"))
    state = "SELECT state FROM freshet.dynamic_tables WHERE name = 'newer'"
    for label, expected in (("Resume", "SUSPENDED"), ("Suspend", "ACTIVE")):
        press("Enter")
        expect(console.button(label)).to_be_focused()
        assert agent.value(state) == expected


def test_a_token_is_asked_for_and_the_read_only_one_is_offered_no_write(console, agent):
    tokens = {"FRESHET_TOKEN": "bøss", "FRESHET_READ_TOKEN": "look", "FRESHET_INGEST_TOKEN": "put"}
    agent.start(SHOP, env=tokens)
    page = console.page

    def sign_in(token):
        page.get_by_label("Token").fill(token)
        page.keyboard.press("Enter")

    console.open("table/main/totals/sample")
    for token, refusal in (("guess", "The token is wrong"), ("put", "ingest-only")):
        sign_in(token)
        expect(page.locator("form")).to_contain_text(refusal)
    sign_in("look")
    expect(console.cells("Sample")).to_have_text(["42"])
    expect(page.locator(".page-head button")).to_have_text(["Query"])
    console.button("Query").click()
    console.run("DELETE FROM orders")
    expect(page.locator(".outcome")).to_contain_text("read-only")
    assert agent.value("SELECT count(*) FROM orders") == 2

    with page.expect_event("load"):
        console.button("Sign out").click()
    sign_in("bøss")
    expect(console.editor).to_be_empty()
    console.open("table/main/totals")
    expect(page.locator(".page-head button")).to_have_text(["Query", "Refresh", "Suspend"])
    assert not [url for url in console.requests if re.search("look|bøss", unquote(url))]
    assert page.evaluate("localStorage.length + document.cookie.length") == 0


@pytest.mark.slow
def test_an_empty_agent_offers_a_start_and_one_that_is_away_does_not_look_fresh(console, agent):
    agent.start(flags=["--http", f"127.0.0.1:{free_port()}"])
    assert f"the console is at {agent.url}/" in agent.log()
    page, body = console.page, console.page.locator("body")
    console.open("table/main/gone")
    expect(body).to_contain_text("There is no such table")
    for section, advice in (("Sources", "No sources"), ("Dead letters", "No dead letters")):
        console.follow(section)
        expect(body).to_contain_text(advice)
    console.follow("Pipeline")
    console.button("Open in the editor").click()
    console.button("Run").click()
    console.follow("Pipeline")
    state = console.node("clicks_by_page").locator(".badge")
    expect(state).to_have_text("Fresh")
    assert colour_of(state, "color")[2] > 0.5

    agent.stop()
    expect(body).to_contain_text("The agent does not answer")
    assert colour_of(state, "color")[2] < 0.2
    agent.restart()
    expect(body).not_to_contain_text("The agent does not answer")

    def is_dark():
        return colour_of(body, "backgroundColor")[1] < 0.5

    assert not is_dark()
    page.emulate_media(color_scheme="dark")
    assert is_dark()
    console.button("Theme: system. Change to light").click()
    page.reload()
    console.button("Theme: light. Change to dark").wait_for()
    assert not is_dark()
    page.emulate_media(color_scheme="light")


@pytest.mark.slow
def test_a_large_pipeline_flows_left_to_right_with_no_overlap(console, agent):
    size = 200
    # Three trees, in which every fourth table also reads the root, across the columns between.
    inputs = {n: {n % 3 + (n // 3 - 1) // 3 * 3, *([n % 3] * (n % 4 == 0))} for n in range(3, size)}
    script = [f"CREATE TABLE t{n} (id INT)" for n in range(3)] + [
        f"CREATE DYNAMIC TABLE t{n} INITIALIZE = ON_SCHEDULE AS "
        + " UNION ALL ".join(f"SELECT id FROM t{read}" for read in reads)
        for n, reads in inputs.items()
    ]
    agent.start(";".join(script))
    page = console.page
    console.open()
    expect(page.locator(".compact .node")).to_have_count(size)
    expect(page.locator(".edges path")).to_have_count(sum(map(len, inputs.values())))
    boxes = dict(
        page.locator(".node").evaluate_all(
            "all => all.map(n => [n.querySelector('.name').textContent, n.getBoundingClientRect()])"
        )
    )
    for n, reads in inputs.items():
        assert all(boxes[f"t{read}"]["right"] < boxes[f"t{n}"]["left"] for read in reads)
    for one, other in itertools.combinations(boxes.values(), 2):
        assert (
            abs(one["x"] - other["x"]) > one["width"] or abs(one["y"] - other["y"]) > one["height"]
        )

    console.await_polls()
    assert f"{agent.url}/v1/script" not in console.requests, "watching the graph ran SQL"
    console.button("List").click()
    expect(page.locator("tbody tr")).to_have_count(size)
