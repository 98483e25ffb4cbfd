#!/usr/bin/env bash
# Runs pytest, with any arguments, from the cached virtual environment.
set -euo pipefail
cd "$(dirname "$0")/.."
venv=$(scripts/fetch.sh python)
exec "$venv/bin/python" -m pytest "$@"
