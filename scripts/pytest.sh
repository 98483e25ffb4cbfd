#!/usr/bin/env bash
# Runs pytest, with any arguments, from the cached virtual environment.
# shellcheck source=scripts/common.sh
. "$(dirname "$0")/common.sh"

venv=$(scripts/fetch.sh python)
exec "$venv/bin/python" -m pytest "$@"
