#!/usr/bin/env bash
# fetch.sh python|kafka|prometheus|flink|spark: puts a tool that the tests need in the cache, unless it is
# already there as pinned, and prints its folder.
# shellcheck source=scripts/common.sh
. "$(dirname "$0")/common.sh"

cache=${FRESHET_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/freshet}

copy_jars() {
    mvn --quiet --batch-mode --file "$1" -DincludeScope=runtime -DoutputDirectory="$folder" \
        org.apache.maven.plugins:maven-dependency-plugin:3.6.1:copy-dependencies
}

fetch_python() {
    "$folder/bin/python" -m pip --version >/dev/null 2>&1 || python3 -m venv --clear "$folder"
    "$folder/bin/pip" install --quiet --requirement "${pins[0]}"
}

fetch_kafka() {
    rm -rf "$folder"
    copy_jars "${pins[0]}"
}

# Unpacked, not installed: installing it would start a service that listens on every address.
unpack_package() {
    (cd "$folder" && apt-get -qq -o APT::Sandbox::User="$(id -un)" download "$1") &&
        dpkg-deb --extract "$folder/$1"_*.deb "$folder/package" && rm "$folder/$1"_*.deb
}

fetch_prometheus() {
    rm -rf "$folder" && mkdir "$folder"
    if have prometheus && have promtool; then
        ln -s "$(command -v prometheus)" "$(command -v promtool)" "$folder"
        return
    fi
    if ! have apt-get; then
        echo "Put prometheus and promtool on the PATH, then run this again" && exit 1
    fi
    unpack_package prometheus || { update_package_lists && unpack_package prometheus; }
    [ -e "$folder/package/usr/bin/promtool" ] || unpack_package promtool # apart since Debian 13
    mv "$folder"/package/usr/bin/{prometheus,promtool} "$folder"
    rm -rf "$folder/package"
}

fetch_flink() {
    rm -rf "$folder"
    copy_jars "${pins[0]}"
    "$(scripts/fetch.sh python)/bin/pip" install --quiet --no-deps --no-cache-dir --target "$folder/package" \
        --requirement "${pins[1]}"
    mv "$folder"/package/pyflink/lib/*.jar "$folder"
    rm -rf "$folder/package"
}

fetch_spark() {
    fetch_python
}

tool=${1:-}
case $tool in
python) folder=$cache/venv pins=("tests/requirements.txt") ;;
kafka) folder=$cache/kafka pins=("tests/tools/kafka/pom.xml") ;;
prometheus) folder=$cache/prometheus pins=(/dev/null) ;;
spark) folder=$cache/spark pins=("tests/tools/spark/requirements.txt") ;;
flink) folder=$cache/flink pins=(tests/tools/flink/{pom.xml,requirements.txt}) ;;
*) echo "usage: $0 python|kafka|prometheus|flink|spark" >&2 && exit 2 ;;
esac

mkdir -p "$cache"
exec 9>"$folder.lock"
if have flock; then flock 9; fi # parallel test runs share the cache
if ! cat "${pins[@]}" | cmp -s - "$folder/.pinned"; then
    echo "Fetching $tool for the tests into $folder" >&2
    "fetch_$tool" >&2
    cat "${pins[@]}" >"$folder/.pinned"
fi
echo "$folder"
