#!/usr/bin/env bash
# install.sh GROUP...: installs what those groups of packages.txt need and this machine lacks.
# shellcheck source=scripts/common.sh
. "$(dirname "$0")/common.sh"

found() {
    case $1 in
    program) have "$2" || have "$2-14" ;; # LLVM's tools carry their version
    duckdb) have "$2" || [ -n "${DuckDB_ROOT:-}" ] ;;
    browser) have "$2" || grep -qw ubuntu /etc/os-release ;; # a snap there, which we leave to you
    library) pkg-config --exists "$2" ;;
    header) c++ -E -x c++ - <<<"#if !__has_include(<$2>)"$'\n#error\n#endif' ;;
    runtime) clang -fsanitize="$2" -x c -o /dev/null - <<<"int LLVMFuzzerTestOneInput() { return 0; }" ;;
    zone) [ -e "${TZDIR:-/usr/share/zoneinfo}/$2" ] ;;
    module) python3 -c "import $2" ;;
    java) [ "$(javac -version | grep -oE '[0-9]+' | sed -n 1p)" -ge "$2" ] ;;
    *) return 1 ;;
    esac >/dev/null 2>&1
}

missing=()
while read -r group how name package; do
    if [[ " $* " == *" $group "* ]] && ! found "$how" "$name"; then missing+=("$package"); fi
done < <(grep -v '^#' scripts/packages.txt)
[ ${#missing[@]} -gt 0 ] || exit 0

if ! can_install; then
    echo "These are missing, by their Debian names. Install them, then run make again:" >&2
    printf '  %s\n' "${missing[@]}" >&2
    exit 1
fi
echo "Installing ${missing[*]%% *}"
update_package_lists
apt_as_root satisfy --yes --no-install-recommends --no-remove "${missing[@]}" >/dev/null
