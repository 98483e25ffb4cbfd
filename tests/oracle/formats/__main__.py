"""Runs every case on Flink, and records what it wrote in answers.json."""

import json
import subprocess
import tempfile
from pathlib import Path

from bench.flink import LOCAL_SETTINGS, java_command
from oracle.formats.cases import ANSWERS, CASES, written
from oracle.streams.cases import HERE
from support.kafka import QUICK_START, Kafka, shared_or_new


def record(kafka: Kafka, folder: Path) -> None:
    topics = {}
    for name, case in CASES.items():
        topics[name], statements = case.statements(name, kafka, folder)
        (folder / name).write_text("\0".join(each.rstrip(";\n") for each in statements))
    jvm = [*QUICK_START, "-Xmx2g", "-Dfile.encoding=UTF-8", "-Dstdout.encoding=UTF-8"]
    settings = {**LOCAL_SETTINGS, "parallelism.default": "1"}
    java = java_command(folder, HERE / "FlinkScripts.java", jvm, settings)
    output = subprocess.check_output([*java, *(str(folder / name) for name in CASES)]).decode()
    for name in CASES:
        failure = (folder / f"{name}.done").read_text()
        assert not failure, f"{name}: {failure}"
    answers = {name: written(kafka, topic, output) for name, topic in topics.items()}
    ANSWERS.write_text(json.dumps(answers, indent=0, ensure_ascii=False) + "\n")


with tempfile.TemporaryDirectory() as place, shared_or_new(Path(place) / "kafka") as broker:
    record(broker, Path(place))
