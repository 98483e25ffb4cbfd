#!/usr/bin/env bash
# fetch.sh TOOL: puts a tool that the tests need in the cache, unless it is already there as pinned,
# and prints its folder.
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

fetch_flink-cluster() {
    fetch_kafka
}

fetch_pgjdbc() {
    fetch_kafka
}

fetch_console() {
    rm -rf "$folder" && mkdir "$folder" && cp "${pins[@]}" "$folder"
    npm ci --prefix "$folder" --ignore-scripts --no-audit --no-fund --no-update-notifier --loglevel error
}

fetch_spark() {
    fetch_python
}

# A database's folder gets `server`, which starts it, and `empty`, a store for each test to copy.
write_launcher() {
    printf '#!/bin/sh\nLD_LIBRARY_PATH=%q exec %q --no-defaults --basedir=%q "$@"\n' \
        "$folder/lib" "$1" "$folder/package/usr" >"$folder/server"
    chmod +x "$folder/server"
}

unpack_mariadb() {
    local package missing
    missing=$(apt-get --simulate --no-install-recommends install mariadb-server-core) || return
    for package in mariadb-{server-core,client-core,client} $(awk '/^Inst lib/ {print $2}' <<<"$missing"); do
        unpack_package "$package" || return
    done
}

fetch_mariadb() {
    rm -rf "$folder" && mkdir -p "$folder/package" "$folder/lib"
    local prefix=$folder/package/usr server
    if have apt-get; then
        unpack_mariadb || { update_package_lists && unpack_mariadb; }
        find "$folder/package" -name 'lib*.so.*' -exec ln -s {} "$folder/lib" \;
        server=$prefix/sbin/mariadbd
    else
        server=$(command -v mariadbd) || { echo "Put mariadbd on the PATH, then run this again" && exit 1; }
        ln -s "$(dirname "$(dirname "$(realpath "$server")")")" "$prefix"
    fi
    write_launcher "$server"
    LD_LIBRARY_PATH=$folder/lib "$prefix/bin/mariadb-install-db" --no-defaults --basedir="$prefix" \
        --datadir="$folder/empty" --innodb-log-file-size=16M --skip-test-db --skip-name-resolve >/dev/null
}

fetch_mysql() {
    rm -rf "$folder" && mkdir -p "$folder/package"
    micromamba create --quiet --yes --prefix "$folder/package/usr" --override-channels \
        --channel conda-forge --file "${pins[0]}"
    write_launcher "$folder/package/usr/bin/mysqld"
    "$folder/server" --initialize-insecure --datadir="$folder/empty" --innodb-redo-log-capacity=16M \
        --log-error-verbosity=1 --user="$(id -un)"
    rm "$folder/empty/auto.cnf" # each copy makes up an identity of its own
}

unpack_postgres() {
    local server package missing
    server=$(apt-cache depends postgresql | awk '/Depends: postgresql-[0-9]/ {print $2}')
    missing=$(apt-get --simulate --no-install-recommends install "$server") || return
    for package in "$server" $(awk '/^Inst lib/ && !/llvm|perl|z3/ {print $2}' <<<"$missing"); do
        unpack_package "$package" || return
    done
}

# Its links are relative, since the tests move a copy to where a user other than root can run it.
fetch_postgres() {
    rm -rf "$folder" && mkdir -p "$folder/package" "$folder/lib"
    if ! have apt-get; then
        have initdb || { echo "Put PostgreSQL's initdb on the PATH, then run this again" && exit 1; }
        ln -s "$(dirname "$(realpath "$(command -v initdb)")")" "$folder/bin"
        return
    fi
    unpack_postgres || { update_package_lists && unpack_postgres; }
    rm -rf "$folder"/package/usr/{lib/postgresql/*/lib/bitcode,share/locale}
    find "$folder/package" -name 'lib*.so.*' -exec ln -sr {} "$folder/lib" \;
    ln -sr "$folder"/package/usr/lib/postgresql/*/bin "$folder/bin"
}

fetch_minio() {
    rm -rf "$folder"
    if have minio; then
        mkdir -p "$folder/bin" && ln -s "$(command -v minio)" "$folder/bin"
    elif have micromamba; then
        micromamba create --quiet --yes --prefix "$folder" --override-channels --channel conda-forge \
            --file "${pins[0]}"
    else
        echo "Put minio or micromamba on the PATH, then run this again" && exit 1
    fi
}

fetch_iceberg() {
    rm -rf "$folder"
    copy_jars "${pins[0]}"
}

fetch_iceberg-spark() {
    fetch_python
    copy_jars "${pins[1]}"
}

# A Debian with nothing but apt, for the tests to copy. Only root can make one.
fetch_debian() {
    rm -rf "$folder"
    debootstrap --variant=minbase "$release" "$folder/root" >/dev/null
    rm "$folder"/root/var/cache/apt/archives/*.deb
}

tool=${1:-}
case $tool in
debian) release=${2:?name a release, such as trixie} folder=$cache/debian-$release pins=(/dev/null) ;;
python) folder=$cache/venv pins=("tests/requirements.txt") ;;
kafka) folder=$cache/kafka pins=("tests/tools/kafka/pom.xml") ;;
pgjdbc) folder=$cache/pgjdbc pins=("tests/tools/pgjdbc/pom.xml") ;;
console) folder=$cache/console pins=(tests/tools/console/package{,-lock}.json) ;;
prometheus) folder=$cache/prometheus pins=(/dev/null) ;;
spark) folder=$cache/spark pins=("tests/tools/spark/requirements.txt") ;;
flink) folder=$cache/flink pins=(tests/tools/flink/{pom.xml,requirements.txt}) ;;
flink-cdc) folder=$cache/flink-cdc pins=(tests/tools/flink-cdc/{pom.xml,requirements.txt}) ;;
flink-cluster) folder=$cache/flink-cluster pins=("tests/tools/flink-cluster/pom.xml") ;;
mariadb) folder=$cache/mariadb pins=(/dev/null) ;;
mysql) folder=$cache/mysql pins=("tests/tools/mysql/packages.txt") ;;
postgres) folder=$cache/postgres pins=(/dev/null) ;;
minio) folder=$cache/minio pins=("tests/tools/minio/packages.txt") ;;
iceberg) folder=$cache/iceberg pins=("tests/tools/iceberg/pom.xml") ;;
iceberg-spark) folder=$cache/iceberg-spark pins=(tests/tools/iceberg-spark/{requirements.txt,pom.xml}) ;;
*) echo "usage: $0 debian RELEASE|python|kafka|pgjdbc|console|prometheus|flink|flink-cdc|flink-cluster|spark|mariadb|mysql|postgres|minio|iceberg|iceberg-spark" >&2 && exit 2 ;;
esac

mkdir -p "$cache"
exec 9>"$folder.lock"
if have flock; then flock 9; fi # parallel test runs share the cache
if ! cat "${pins[@]}" | cmp -s - "$folder/.pinned"; then
    echo "Fetching $tool for the tests into $folder" >&2
    "fetch_${tool%-cdc}" >&2
    cat "${pins[@]}" >"$folder/.pinned"
fi
echo "$folder"
