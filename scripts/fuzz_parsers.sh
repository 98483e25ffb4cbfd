#!/usr/bin/env bash
# fuzz_parsers.sh [SECONDS [TARGET...]]: runs libFuzzer on each parser that we wrote, under ASan and
# UBSan. With no time it makes a short run that is the same each time. What it learns in a timed run
# stays in build-fuzz/corpus for the next, and a finding is saved in build-fuzz/.
# shellcheck source=scripts/common.sh
. "$(dirname "$0")/common.sh"

seconds=${1:-}
[ $# -gt 1 ] || set -- "$seconds" json csv avro lexer pgwire pgoutput binlog
shift

[ -f build-fuzz/build.ninja ] ||
    CC=clang CXX=clang++ cmake -S . -B build-fuzz -G Ninja --log-level=WARNING -DFRESHET_FUZZ=ON
cmake --build build-fuzz --target fuzzers

for target in "$@"; do
    corpus=build-fuzz/corpus/$target
    length=(-max_total_time="$seconds")
    if [ -z "$seconds" ]; then
        corpus+=-short
        length=(-seed=1 -runs=15000)
        rm -rf "$corpus"
    fi
    mkdir -p "$corpus"
    log=build-fuzz/$target.log
    if ! "build-fuzz/tests/fuzz/parsers/fuzz_$target" "${length[@]}" -timeout=30 -max_len=2048 \
        -artifact_prefix="build-fuzz/$target-" "$corpus" "tests/fuzz/parsers/seeds/$target" 2>"$log"; then
        tail -n 60 "$log" >&2
        exit 1
    fi
    echo "$target: $(tail -n 1 "$log")"
done
