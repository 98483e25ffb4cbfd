"""`freshet flink --submit`, against a stand-in that answers as Flink 2.2's SQL Gateway does."""

import base64
import csv
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from support.agent import freshet
from support.process import free_port

JOB, OLDER, ENDED = "a" * 32, "b" * 32, "c" * 32
SECRET = "it's-a-secret"
PIPELINE = """
CREATE TABLE orders (id INT PRIMARY KEY, shop INT) WITH (
  'connector' = 'mysql-cdc', 'hostname' = '127.0.0.1', 'username' = 'reader',
  'password' = '${PASSWORD}', 'database-name' = 'shop', 'table-name' = 'orders');
CREATE DYNAMIC TABLE counts TARGET_LAG = '5 seconds' AS
SELECT shop, count(*) AS n FROM orders GROUP BY shop;
"""


def trace(cause):
    frames = "\tat org.apache.flink.Some.method(Some.java:1)\n" * 40
    return [
        "Internal server error.",
        "<Exception on server side:\norg.apache.flink.table.gateway.api.utils.SqlGatewayException: "
        f"Failed to fetchResults.\n{frames}Caused by: java.lang.RuntimeException: outer\n{frames}"
        f"Caused by: org.apache.flink.table.api.{cause}\n{frames}\t... 7 more\n\n"
        "End of exception on server side>",
    ]


class Gateway(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.statements, self.asked, self.logins, self.is_open = [], set(), set(), False
        self.replies = {}  # in place of the usual, by the start of a path or of a statement
        self.jobs = [[JOB, "freshet", "RUNNING"], [ENDED, "freshet", "CANCELED"]]

    def special(self, text):
        return next(
            (reply for start, reply in self.replies.items() if text.startswith(start)), None
        )

    def answer(self, method, path, body):
        match method, path.split("/")[2:]:
            case "GET", ["info"]:
                return 200, {"productName": "Apache Flink", "version": "2.2.0"}
            case "POST", ["sessions"]:
                self.is_open = True
                return 200, {"sessionHandle": "s"}
            case "DELETE", ["sessions", "s"]:
                self.is_open = False
                return 200, {"status": "CLOSED"}
            case "POST", ["sessions", "s", "statements"]:
                self.statements.append(json.loads(body)["statement"])
                return 200, {"operationHandle": str(len(self.statements) - 1)}
            case "GET", ["sessions", "s", "operations", number, "result", "0"]:
                return self.result(self.statements[int(number)])
        return 404, {"errors": [f"Not found: {path}"]}

    def result(self, statement):
        if statement not in self.asked:
            self.asked.add(statement)
            return 200, {"resultType": "NOT_READY"}
        rows = self.jobs if statement == "SHOW JOBS" else [["OK"]]
        page = {"resultType": "PAYLOAD", "results": {"data": [{"fields": row} for row in rows]}}
        usual = 200, page | ({"jobID": JOB} if statement.startswith("EXECUTE") else {})
        return self.special(statement) or usual


class Handler(BaseHTTPRequestHandler):
    def serve(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.logins.add(self.headers.get("Authorization"))
        status, reply = self.server.special(self.path) or self.server.answer(
            self.command, self.path, body
        )
        if status:  # else it hangs up
            self.send_response(status)
            self.end_headers()
            self.wfile.write((reply if isinstance(reply, str) else json.dumps(reply)).encode())

    do_GET = do_POST = do_DELETE = serve

    def log_message(self, *_details):
        pass


@pytest.fixture
def gateway():
    with Gateway() as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def translate(tmp_path):
    (tmp_path / "pipeline.sql").write_text(PIPELINE)

    def run(*flags, code=0):
        arguments = ["flink", "pipeline.sql", "--brokers", "127.0.0.1:9092", *flags]
        done = freshet(*arguments, code=code, cwd=tmp_path, env={"PASSWORD": SECRET})
        assert "a-secret" not in done.stdout + done.stderr
        return done

    return run


def test_it_sends_the_printed_script_with_its_secrets_and_reports_the_job(gateway, translate):
    gateway.jobs += [[OLDER, "freshet", "RESTARTING"], ["d" * 32, "another", "RUNNING"]]
    url = gateway.url.replace("//", "//me:also-a-secret@") + "/"
    done = translate("--submit", url, "--format", "csv")
    assert list(csv.DictReader(done.stdout.splitlines())) == [
        {"job_id": JOB, "name": "freshet", "state": "RUNNING"}
    ]
    assert OLDER in done.stderr and done.stderr.count("has the same name") == 1
    printed = translate().stdout.replace("${PASSWORD}", SECRET.replace("'", "''"))
    assert "a-secret" in printed
    assert " ".join(f"{each};" for each in gateway.statements[:-1]).split() == printed.split()
    assert gateway.logins == {"Basic " + base64.b64encode(b"me:also-a-secret").decode()}
    assert not gateway.is_open


def test_a_cluster_that_lists_no_jobs_still_gives_the_id(gateway, translate):
    gateway.replies["SHOW JOBS"] = 500, {"errors": trace("TableException: no cluster id")}
    assert translate("--submit", gateway.url, "--format", "csv").stdout.split()[1] == f"{JOB},,"


QUOTING = f"ValidationException: Bad options:\n\n'key'='{SECRET}' in 'it''s-a-secret'"


@pytest.mark.parametrize(
    ("start", "reply", "words"),
    [
        (
            "CREATE",
            (500, {"errors": trace(QUOTING)}),
            "`orders`: ValidationException: Bad options: 'key'='******' in '******'\n",
        ),
        (
            "EXECUTE",
            (500, {"errors": trace("ValidationException: Could not find any factory for 'x'")}),
            "jar in the lib folder",
        ),
        ("EXECUTE", (None, None), "The job may have started"),
        ("EXECUTE", (200, {"resultType": "EOS"}), "named no job"),
        ("SET", (502, "<html>"), "Nothing has started"),
        ("SHOW", (200, {"results": {"data": [{"fields": [JOB, "j", "FAILED"]}]}}), "has failed"),
        ("/v2/info", (404, {"errors": ["Not found"]}), "not the JobManager's"),
        ("/v2/info", (200, "<html>"), "does not answer as a SQL Gateway"),
        ("/v2/info", (401, ""), "refuses access"),
        ("/v2/sessions", (200, {"sessionHandle": 7}), "opens no session"),
    ],
)
def test_a_failure_is_short_and_has_no_secret(gateway, translate, start, reply, words):
    gateway.replies[start] = reply
    done = translate("--submit", gateway.url.replace("//", "//me:also-a-secret@"), code=1)
    assert words in done.stderr and "Some.java" not in done.stderr
    assert done.stdout == ""
    assert gateway.is_open == (reply[0] is None)
    if start in ("SET", "CREATE"):
        assert gateway.statements[-1].startswith(start)


def test_a_wrong_address_is_named(translate):
    closed = f"127.0.0.1:{free_port()}"
    for flags, words in [
        ([f"http://me:a-secret@{closed}"], f"cannot reach the SQL Gateway at http://{closed}"),
        ([closed], "takes an http:// or https:// address"),
        (["http://"], "takes an http:// or https:// address"),
        ([f"http://{closed}", "--serve"], "does not go with --serve"),
    ]:
        assert words in translate("--submit", *flags, code=1).stderr
