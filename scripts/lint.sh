#!/usr/bin/env bash
# lint.sh [CHECK...]: runs the named checks, or all of them, and fails at the end if any failed.
# `tidy` needs a configured build/. With --reformat, formats the sources instead.
# shellcheck source=scripts/common.sh
. "$(dirname "$0")/common.sh"

python_tools=$(scripts/fetch.sh python)/bin

# Version 14 where there is a choice, since each version formats a little differently.
llvm() { command -v "$1-14" || command -v "$1"; }

files() { find agent connector scripts tests -name build -prune -o -type f "$@" -print; }

clang_format() { files \( -name '*.[ch]' -o -name '*.cpp' \) | xargs "$(llvm clang-format)" "$@"; }

check_format() { clang_format --dry-run --Werror; }

check_layers() { "$python_tools/python" scripts/check_layers.py; }

check_shell() { files -name '*.sh' | xargs shellcheck --external-sources .ci/run packaging/debian/p*; }

check_ruff() { "$python_tools/ruff" check --quiet && "$python_tools/ruff" format --quiet --check; }

# Tests and packaging scripts carry no annotations.
check_mypy() {
    files -name '*.py' ! -name 'test_*' ! -name conftest.py ! -name setup.py |
        xargs "$python_tools/mypy" --no-error-summary
}

console_tool() {
    local modules
    modules=$(scripts/fetch.sh console)/node_modules || return
    NODE_PATH=$modules "$modules/.bin/$1" "${@:2}"
}

prettier() {
    console_tool prettier --config tests/tools/console/package.json --log-level warn "$@" agent/server/console
}

check_console() {
    prettier --check && console_tool tsc --project tests/tools/console &&
        console_tool eslint --config tests/tools/console/eslint.config.cjs agent/server/console
}

check_tidy() {
    files \( -name '*.c' -o -name '*.cpp' \) |
        xargs -n 4 -P "${JOBS:-$(getconf _NPROCESSORS_ONLN)}" "$(llvm clang-tidy)" --quiet -p build \
            2>&1 | sed -E '/^[0-9]+ warnings? generated\.$/d'
}

if [ "${1:-}" = --reformat ]; then
    clang_format -i
    prettier --write
    exec "$python_tools/ruff" format --quiet
fi

[ $# -gt 0 ] || set -- format layers shell ruff mypy console tidy
failed=()
for check in "$@"; do
    echo "lint: $check"
    "check_$check" || failed+=("$check")
done
[ ${#failed[@]} -eq 0 ] || { echo "lint failed: ${failed[*]}" >&2 && exit 1; }
