"""Connectors built outside the tree, and the reference of options."""

import shutil
import subprocess
import sys

import pytest

from support.agent import BINARY, freshet
from support.process import ROOT
from support.sinks import copying, deliver
from support.sources import raw_table, wait_for_numbers, wait_for_state

EXAMPLE = (ROOT / "connector/example/tail.c").read_text()


@pytest.fixture(scope="module")
def headers(tmp_path_factory):
    prefix = tmp_path_factory.mktemp("installed")
    command = ["cmake", "--install", BINARY.parent, "--component", "headers", "--prefix", prefix]
    subprocess.run(command, check=True, capture_output=True)
    return prefix / "include"


@pytest.fixture
def build(headers, tmp_path):
    """Compiles C text into a folder of plugins, and returns the folder."""

    def compile_plugin(source):
        (tmp_path / "plugins").mkdir()
        (tmp_path / "tail.c").write_text(source)
        command = ["cc", "-shared", "-fPIC", "-fvisibility=hidden", "-I", headers, "tail.c"]
        subprocess.run([*command, "-o", "plugins/tail.so"], cwd=tmp_path, check=True)
        return tmp_path / "plugins"

    return compile_plugin


def test_the_example_source_is_exactly_once_and_needs_its_plugin(agent, build, tmp_path):
    flags = ["--plugin-dir", build(EXAMPLE)]
    assert "The file to follow." in freshet("connectors", "tail", *flags).stdout
    log = tmp_path / "events.log"
    log.write_text('{"n": 1}\nbad\n{"n": ')
    options = {"connector": "tail", "path": log, "format": "json"}
    agent.start(raw_table("n INT, `offset` BIGINT METADATA", options), flags=flags)
    wait_for_numbers(agent, [1])
    agent.kill()
    with log.open("a") as file:
        file.write("2}\n")
    agent.restart()
    agent.wait_for_rows("SELECT * FROM t ORDER BY n", [[1, 0], [2, 13]])
    assert agent.sql("SELECT position FROM freshet.dead_letters") == [[f"{log}@9"]]

    agent.start()
    assert "--plugin-dir" in wait_for_state(agent, "FAILED")
    wait_for_numbers(agent, [1, 2])


def test_the_example_sink_is_exactly_once(agent, build, tmp_path):
    flags = ["--plugin-dir", build((ROOT / "connector/example/ledger.c").read_text())]
    options = {"connector": "ledger", "path": tmp_path, "format": "json"}
    agent.start(copying("n INT", options), flags=flags)
    deliver(agent, "INSERT INTO src VALUES (1), (2)")
    agent.kill()
    [ledger] = tmp_path.glob("*.ledger")
    with ledger.open("a") as file:
        file.write('{"n":3}\n{"n"')  # as a crash in the middle of a range leaves it
    agent.restart()
    deliver(agent, "INSERT INTO src VALUES (3)")
    lines = [line for line in ledger.read_text().splitlines() if not line.startswith("#")]
    assert lines == ['{"n":1}', '{"n":2}', '{"n":3}']


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("= FR_CONNECTOR_ABI", "= 99", "ABI version 99, and this freshet has version 1"),
        ("FR_EXPORT const", "const", "exports neither"),
        ('"tail",', '"kafka",', "already a connector called 'kafka'"),
        (".poll = tail_poll,", "", "open, poll, checkpoint and close"),
        ("int64_t now = fr_source_now();", "int absent(void); int64_t now = absent();", "absent"),
    ],
)
def test_a_wrong_plugin_is_refused_by_name(build, old, new, words):
    assert old in EXAMPLE
    failure = freshet("connectors", "--plugin-dir", build(EXAMPLE.replace(old, new)), code=1).stderr
    assert "plugins/tail.so" in failure
    assert words in failure


def test_a_file_that_is_no_library_is_refused_by_name(tmp_path):
    (tmp_path / "broken.so").write_text("not a library")
    assert "broken.so" in freshet("connectors", "--plugin-dir", tmp_path, code=1).stderr
    assert "--plugin-dir" in freshet("connectors", "--plugin-dir", tmp_path / "no", code=1).stderr


def test_a_format_comes_from_a_plugin_too(agent, build, tmp_path):
    plugins = build("""
        #include <freshet/format.h>
        static fr_code start(const void *c, const fr_format_setup *s, void **out, fr_error *e) {
            *out = (void *)s->columns;
            return FR_OK;
        }
        static fr_code decode(void *columns, fr_bytes message, fr_batch *batch, size_t row,
                              fr_error *e) {
            fr_vector *vector = &batch->columns[((fr_format_column *)columns)->index];
            fr_vector_set_integer(vector, fr_batch_add_row(batch), message.size);
            return FR_OK;
        }
        static void end(void *decoder) {}
        FR_EXPORT const fr_format fr_format_entry = {
            FR_FORMAT_ABI, sizeof(fr_format), "length", "A message's length.",
            .open_decoder = start, .decode = decode, .close_decoder = end};
    """)
    shutil.move(plugins, tmp_path / "formats")
    (tmp_path / "words").write_text("pear\nfig\n")
    table = raw_table(
        "n INT", {"connector": "tail", "path": tmp_path / "words", "format": "length"}
    )
    agent.start(table, flags=["--plugin-dir", tmp_path / "formats", "--plugin-dir", build(EXAMPLE)])
    wait_for_numbers(agent, [3, 4])


def test_the_reference_matches_the_option_tables():
    command = [sys.executable, ROOT / "scripts/write_options.py", BINARY]
    written = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    advice = "run: python3 scripts/write_options.py build/freshet > docs/options.md"
    assert (ROOT / "docs/options.md").read_text() == written, advice
