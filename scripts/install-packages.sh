#!/usr/bin/env bash
# Installs those of the named Debian packages that are missing.
set -euo pipefail

if ! command -v apt-get >/dev/null; then
    echo "This is not Debian, so install these yourself, under your system's names for them: $*" >&2
    exit 0
fi

missing=()
for package in "$@"; do
    [[ $(dpkg-query --show --showformat='${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] ||
        missing+=("$package")
done
[ ${#missing[@]} -gt 0 ] || exit 0

as_root=(env)
if [ "$(id -u)" != 0 ]; then
    if ! command -v sudo >/dev/null || ! sudo true; then
        echo "Ask an administrator to run: apt-get install ${missing[*]}" >&2
        exit 3
    fi
    as_root=(sudo env)
fi
apt=("${as_root[@]}" DEBIAN_FRONTEND=noninteractive apt-get -qq --yes -o DPkg::Lock::Timeout=600)

# One source that cannot be reached fails the update, though the others may have all that is needed.
"${apt[@]}" update >&2 || true
available=()
for package in "${missing[@]}"; do
    if [[ $(LC_ALL=C apt-cache policy "$package") =~ Candidate:\ [0-9] ]]; then
        available+=("$package")
    else
        echo "This system's package sources have no $package. Install it another way." >&2
    fi
done
[ ${#available[@]} -gt 0 ] || exit 0
echo "Installing system packages: ${available[*]}" >&2
"${apt[@]}" install --no-install-recommends "${available[@]}" >/dev/null

# The tests start a Caddy of their own. Debian's package would leave another on port 80.
if [[ " ${available[*]} " == *" caddy "* && -d /run/systemd/system ]]; then
    "${as_root[@]}" systemctl disable --now caddy.service >&2
fi
