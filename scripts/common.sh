# shellcheck shell=bash
# Sourced by the other scripts, which then run from the top of the tree.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

have() { command -v "$1" >/dev/null; }

can_install() { have apt-get && { [ "$(id -u)" = 0 ] || have sudo; }; }

apt_as_root() {
    local command=(env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300 "$@")
    if [ "$(id -u)" = 0 ]; then "${command[@]}"; else sudo "${command[@]}"; fi
}

# One unreachable third-party source must not stop an install that does not need it.
update_package_lists() { apt_as_root update || echo "Going on with the old package lists" >&2; }
