import subprocess
import sys

import pytest

from support.process import ROOT


@pytest.mark.parametrize(
    ("file", "header", "objection"),
    [
        ("agent/session/a.c", '"refresh/refresher.h"', None),
        ("agent/store/a.c", "<duckdb.h>", None),
        ("agent/cli/a.c", '"kafka/producer.h"', None),
        ("connector/kafka/a.c", '"core/log.h"', None),
        ("agent/ingest/a.c", '"refresh/refresher.h"', "not below"),
        ("agent/store/deep/a.h", '"binder/binder.h"', "not below"),
        ("agent/binder/a.c", "<duckdb.h>", "only agent/store"),
        ("agent/ingest/a.c", '"kafka/producer.h"', "only agent/cli"),
        ("agent/ingest/a.c", '"../refresh/refresher.h"', "from its layer's folder"),
        ("agent/extra/a.c", '"core/log.h"', "no place"),
        ("connector/kafka/a.c", '"store/sql.h"', "never includes agent/"),
        ("connector/core/a.c", '"kafka/producer.h"', "no connector"),
        ("connector/include/freshet/a.h", '"core/memory.h"', "only public headers"),
    ],
)
def test_the_layering_check(tmp_path, file, header, objection):
    (tmp_path / "connector/kafka").mkdir(parents=True)
    (tmp_path / file).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / file).write_text(f"#include <stdio.h>\n#include {header}\n")
    command = [sys.executable, ROOT / "scripts/check_layers.py", tmp_path]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == (1 if objection else 0)
    assert not objection or (objection in done.stderr and f"{file}:2:" in done.stderr)
