"""The README and docs/, as a newcomer would follow them. CONTRIBUTING.md has the marks."""

import re
from contextlib import closing

import pytest

from manual import givens
from manual.pages import DOCS, PAGES, README, Block, anchors_of, blocks_of, links_of, prose_of
from manual.reader import Reader
from manual.shell import flags_of, freshet_commands
from support.agent import SqlError
from support.process import ROOT

# It offers two ways in, which test_tutorial.py takes in turn.
TUTORIAL = ROOT / "docs/tutorial.md"
WITH_EXAMPLES = [page for page in PAGES if blocks_of(page) and page != TUTORIAL]


@pytest.fixture
def reader(agent, kafka, request):
    reader = Reader(agent, kafka, request.getfixturevalue)
    yield reader
    reader.leave()


def nothing_given(_reader):
    yield


@pytest.mark.parametrize("page", WITH_EXAMPLES, ids=lambda page: page.stem)
def test_the_examples_work(page, reader):
    given = getattr(givens, page.stem.lower().replace("-", "_"), nothing_given)
    with closing(given(reader)) as steps:
        next(steps)
        for block in blocks_of(page):
            try:
                reader.follow(block)
            except AssertionError as failure:
                raise AssertionError(f"{block.place}: {failure}") from None
        reader.check_health()
        next(steps, None)


@pytest.mark.parametrize(
    ("language", "mark", "text", "complaint"),
    [
        ("", "", "SELECT 1", "neither run nor marked"),
        ("sql", "skech", "SELECT 1", "neither run nor marked"),
        ("sql", "check", "FROM nowhere", "nowhere"),
        ("sh", "manual", "make nothing\n", "no `make nothing`"),
        ("sh", "manual", "sudo freshet status --wach\n", "--wach"),
        ("console", "", "$ echo 41\n42\n", "it printed"),
        # Were the refusal to fail, these would still reach nothing.
        ("sh", "", "echo http://example.invalid:1234/\n", "not the tests' own"),
        ("sh", "", "echo sudo true\n", "mark it manual"),
    ],
)
def test_a_wrong_example_fails(reader, language, mark, text, complaint):
    with pytest.raises(AssertionError, match=complaint):
        reader.follow(Block("here", language, mark, text))


def test_links_lead_somewhere():
    broken = []
    for page in PAGES:
        for link in links_of(page):
            path, _, anchor = link.partition("#")
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors_of(target)):
                broken.append(f"{page.name}: {link}")
    assert broken == []


def test_the_files_that_pages_name_are_there():
    named = r"`((?:agent|connector|docker|docs|schemas|scripts|sql|tests)/[\w./*-]*)`"
    paths = {(page.name, path) for page in PAGES for path in re.findall(named, prose_of(page))}
    missing = [each for each in paths if "NAME" not in each[1] and not any(ROOT.glob(each[1]))]
    assert missing == []


def test_the_readme_lists_every_page():
    table = "".join(line for line in prose_of(README).splitlines() if line.startswith("|"))
    assert [page.name for page in DOCS if f"(docs/{page.name})" not in table] == []


def test_every_command_and_flag_is_in_the_manual():
    listed = " ".join(re.findall(r"(?m)^\| \[`freshet .*?\]", prose_of(ROOT / "docs/cli.md")))
    manual = "".join(page.read_text() for page in DOCS)
    for command in freshet_commands():
        assert len(re.findall(rf"`(?:freshet )?{command}\b", listed)) == 1, command
        assert [flag for flag in flags_of(command) if flag not in manual] == []


def test_the_table_of_clashes_is_true(agent):
    agent.start()
    rows = re.findall(r"(?m)^\| `([^`]*[ (][^`]*)` \|(.*)\|$", prose_of(ROOT / "docs/dialects.md"))
    assert len(rows) >= 6
    spelt = {"infinity": "inf", "refused": "an error", "2": "2(.0)?", "4.6…": r"4\.6\d+"}
    for expression, cells in rows:
        default, flink, hives, snowflake = (cell.strip(" `") for cell in cells.split("|"))
        claims = {"default": default, "flink": flink, "snowflake": snowflake}
        for dialect, shown in (claims | {"hive": hives, "clickzetta": hives}).items():
            query = f"SELECT coalesce(duckdb(v::STRING), 'NULL') FROM (SELECT {expression} AS v)"
            try:
                value = agent.value(f"SET 'table.sql-dialect' = '{dialect}'; {query}")
            except SqlError:
                value = "an error"
            assert re.fullmatch(spelt.get(shown, shown), value), (expression, dialect)
