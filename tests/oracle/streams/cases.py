"""The scripts, their input, and their results in one form for either engine."""

import hashlib
import json
import re
import subprocess
import sys
import uuid
from collections import Counter
from dataclasses import dataclass
from decimal import Decimal
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from oracle.streams import events
from support.kafka import Kafka
from support.process import ROOT
from support.wait import PATIENCE_SECONDS

HERE = Path(__file__).parent
NEXMARK = ROOT / "sql/nexmark"
ANSWERS = HERE / "answers.json"
NEXMARK_OPTIONS = ["--events", "20000", "--rate", "250"]  # 80 s, over midnight
MOST_ROWS_RECORDED = 160  # of a larger result, only a digest is

_RESULT_OPTIONS = (
    "'connector' = 'kafka', 'topic' = '${RESULTS}-${CASE}', 'format' = 'debezium-json', "
    "'properties.bootstrap.servers' = '${BROKERS}'"
)

Row = dict[str, Any]


@dataclass(frozen=True)
class Case:
    name: str
    script: str  # with its variables still in it

    @property
    def is_nexmark(self) -> bool:
        return re.fullmatch(r"q\d+", self.name) is not None

    @property
    def is_on_processing_time(self) -> bool:
        """Its windows close by the clock, so its source must not end, and only totals compare."""
        return self.name == "q12"

    def fingerprint(self) -> str:
        """Differs if the script or its input does."""
        generator = NEXMARK / "generate.py" if self.is_nexmark else HERE / "events.py"
        options = " ".join(NEXMARK_OPTIONS) if self.is_nexmark else ""
        return digest([self.script, generator.read_text(), options])


def digest(lines: list[str]) -> str:
    return hashlib.sha256("\n".join(lines).encode()).hexdigest()[:24]


@cache
def all_cases() -> dict[str, Case]:
    cases = []
    sources = (HERE / "sources.sql").read_text()
    for path in sorted(set(HERE.glob("*.sql")) - {HERE / "sources.sql"}):
        parts = re.split(r"^-- case (\w+)\n", path.read_text(), flags=re.MULTILINE)
        for name, body in zip(parts[1::2], parts[2::2], strict=True):
            named = set(re.findall(r"\w+", body))
            used = [
                table
                for table, table_name in re.findall(r"(CREATE TABLE (\w+) .*?;\n)", sources, re.S)
                if table_name in named
            ]
            cases.append(Case(name, "".join(used) + body.replace("${RESULT}", _RESULT_OPTIONS)))
    tables = (NEXMARK / "tables.sql").read_text()
    cases += [Case(f"q{n}", tables + (NEXMARK / f"q{n}.sql").read_text()) for n in range(23)]
    return {case.name: case for case in cases}


def recorded_answers() -> dict[str, dict[str, Any]]:
    return dict(json.loads(ANSWERS.read_text())) if ANSWERS.exists() else {}


def _plain(value: Any) -> Any:
    """Numbers by their value, however they were spelt."""
    if isinstance(value, Decimal):
        return int(value) if value == int(value) else f"{value.normalize():f}"
    return value


def canonical(row: Row) -> str:
    return " | ".join(f"{name}={_plain(value)}" for name, value in row.items())


def summary(rows: list[Row]) -> dict[str, Any]:
    lines = sorted(map(canonical, rows))
    if len(lines) <= MOST_ROWS_RECORDED:
        return {"rows": lines}
    return {"count": len(lines), "digest": digest(lines)}


class Stage:
    """The input topics on one broker, and a place for each case's result."""

    def __init__(self, kafka: Kafka, folder: Path) -> None:
        self.kafka, self.folder = kafka, folder
        self.prefix = f"s{uuid.uuid4().hex[:10]}"
        self.nexmark_events: list[str] = []
        self._has_events = False

    def _fill_topics(self) -> None:
        for name, messages in events.topics().items():
            topic = self.kafka.create_topic(f"{self.prefix}-{name}")
            producer = self.kafka.producer()
            for key, value in messages:
                producer.produce(topic, value, key)
            assert producer.flush(PATIENCE_SECONDS) == 0
        self._has_events = True

    def _fill_nexmark(self) -> None:
        command = [sys.executable, str(NEXMARK / "generate.py"), "--labels", str(self.folder)]
        self.nexmark_events = subprocess.check_output(
            command + NEXMARK_OPTIONS, text=True
        ).splitlines()
        self.kafka.produce(self.kafka.create_topic(f"{self.prefix}-nexmark"), self.nexmark_events)

    def prepare(self, case: Case) -> dict[str, str]:
        """Makes the case's topics, and returns its variables."""
        if case.is_nexmark and not self.nexmark_events:
            self._fill_nexmark()
        if not case.is_nexmark and not self._has_events:
            self._fill_topics()
        self.kafka.create_topic(f"{self.prefix}-out-{case.name}")
        return {
            "BROKERS": self.kafka.brokers,
            "TOPICS": self.prefix,
            "TOPIC": f"{self.prefix}-nexmark",
            "RESULTS": f"{self.prefix}-out",
            "CASE": case.name,
            "FOLDER": str(self.folder),
            "BOUNDED": "unbounded" if case.is_on_processing_time else "latest-offset",
        }

    def _changed_rows(self, topic: str) -> list[Row]:
        rows: dict[str, Row] = {}
        counts: Counter[str] = Counter()
        for message in self.kafka.consume(topic):
            change = json.loads(message.value() or b"", parse_float=Decimal)
            for side, sign in (("before", -1), ("after", 1)):
                if change.get(side) is not None:
                    line = canonical(change[side])
                    rows[line] = change[side]
                    counts[line] += sign
        assert min(counts.values(), default=0) >= 0, "a row was retracted that was never sent"
        return [rows[line] for line in counts.elements()]

    def _filed_rows(self, folder: Path) -> list[Row]:
        rows = []
        for path in folder.rglob("[!._]*"):
            if path.is_file():
                place = dict(unquote(p).split("=") for p in path.parent.relative_to(folder).parts)
                rows += [json.loads(line) | place for line in path.read_text().splitlines()]
        return rows

    def result(self, case: Case) -> list[Row]:
        """What the changes that the case has written add up to."""
        if (self.folder / case.name).is_dir():
            return self._filed_rows(self.folder / case.name)
        rows = self._changed_rows(f"{self.prefix}-out-{case.name}")
        if not case.is_on_processing_time:
            return rows
        totals: Counter[int] = Counter()
        for row in rows:
            totals[row["bidder"]] += row["bids"]
        return [{"bidder": bidder, "bids": bids} for bidder, bids in totals.items()]
