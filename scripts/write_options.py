"""Prints docs/options.md from the option tables: scripts/write_options.py build/freshet"""

import json
import subprocess
import sys

Row = dict[str, str]

HEADING = """\
# Options of connectors and formats

`freshet connectors NAME` prints the same. This page is written by `scripts/write_options.py`.

A `*` stands for any text. A secret is never printed, logged or served. In SQL from the network, a
path must lie under an `--allow-path`.
"""


def ask(program: str, *name: str) -> list[Row]:
    command = [program, "connectors", *name, "--format", "json"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    return [json.loads(line) for line in done.stdout.splitlines()]


def table(rows: list[Row], kind: str) -> str:
    def code(text: str) -> str:
        return f"`{text}`" if text and text != "(required)" else text

    def line(*cells: str) -> str:
        return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |\n"

    if kind == "option":
        head = line("option", "type", "default", "") + line(*["---"] * 4)
        body = [
            line(code(r["name"]), r["type"], code(r["default"]), r["description"])
            for r in rows
            if r["kind"] == kind
        ]
    else:
        head = line(kind, "type", "") + line(*["---"] * 3)
        body = [
            line(code(r["name"]), code(r["type"]), r["description"])
            for r in rows
            if r["kind"] == kind
        ]
    return f"\n{head}{''.join(body)}" if body else ""


def reference(program: str) -> str:
    entries = ask(program)
    details = {entry["name"]: ask(program, entry["name"]) for entry in entries}
    text = HEADING
    shared: list[Row] = []
    for title, can in (("Every connector", ""), ("Every source", "read"), ("Every sink", "write")):
        group = [
            details[e["name"]] for e in entries if e["kind"] == "connector" and can in e["can"]
        ]
        common = [r for r in group[0] if r not in shared and all(r in rows for rows in group)]
        text += f"\n## {title}\n{table(common, 'option')}"
        shared += common
    for entry in entries:
        rows = [row for row in details[entry["name"]] if row not in shared]
        text += f"\n## {entry['kind'].capitalize()} `{entry['name']}`\n\n{entry['description']}\n"
        text += "".join(table(rows, kind) for kind in ("option", "metadata", "writable metadata"))
    return text


if __name__ == "__main__":
    print(reference(sys.argv[1]), end="")
