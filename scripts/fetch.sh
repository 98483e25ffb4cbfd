#!/usr/bin/env bash
# fetch.sh python|kafka|flink: puts a tool that the tests need in the cache, unless it is already
# there as pinned, and prints its folder.
set -euo pipefail

root=$(cd "$(dirname "$0")/.." && pwd)
cache=${FRESHET_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/freshet}

copy_jars() {
    mvn --quiet --batch-mode --file "$1" -DincludeScope=runtime -DoutputDirectory="$folder" \
        org.apache.maven.plugins:maven-dependency-plugin:3.6.1:copy-dependencies
}

fetch_python() {
    [ -x "$folder/bin/pip" ] && "$folder/bin/python" -c '' || python3 -m venv --clear "$folder"
    "$folder/bin/pip" install --quiet --requirement "${pins[0]}"
}

fetch_kafka() {
    rm -rf "$folder"
    copy_jars "${pins[0]}"
}

fetch_flink() {
    rm -rf "$folder"
    copy_jars "${pins[0]}"
    "$("$0" python)/bin/pip" install --quiet --no-deps --no-cache-dir --target "$folder/package" \
        --requirement "${pins[1]}"
    mv "$folder"/package/pyflink/lib/*.jar "$folder"
    rm -rf "$folder/package"
}

tool=${1:-}
case $tool in
python) folder=$cache/venv pins=("$root/tests/requirements.txt") ;;
kafka) folder=$cache/kafka pins=("$root/tests/tools/kafka/pom.xml") ;;
flink) folder=$cache/flink pins=("$root"/tests/tools/flink/{pom.xml,requirements.txt}) ;;
*) echo "usage: $0 python|kafka|flink" >&2 && exit 2 ;;
esac

mkdir -p "$cache"
exec 9>"$folder.lock"
if command -v flock >/dev/null; then flock 9; fi # parallel test runs share the cache
if ! cat "${pins[@]}" | cmp -s - "$folder/.pinned"; then
    echo "Fetching $tool for the tests into $folder" >&2
    "fetch_$tool" >&2
    cat "${pins[@]}" >"$folder/.pinned"
fi
echo "$folder"
