#!/usr/bin/env bash
# Installs all that a checkout needs and does not have yet. PYTHON chooses the interpreter for a new .venv.
set -euo pipefail
cd "$(dirname "$0")/.."

packages=(bubblewrap ca-certificates $(<sandboxes/toolchain/debian-packages.txt))
packages+=(git iproute2 caddy firefox-esr xvfb libxtst6 libgl1 libegl1 libgl1-mesa-dri) # For the tests.
python=${PYTHON:-python3}
[ -x .venv/bin/uv ] || "$python" -c 'import ensurepip' 2>/dev/null || packages+=(python3 python3-venv)
[ "$(uname)" != Linux ] || scripts/install-packages.sh "${packages[@]}"

if [ ! -x .venv/bin/uv ]; then
    if ! "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))'; then
        echo "Paragone needs Python 3.11 or later. Name one with: make setup PYTHON=python3.11" >&2
        exit 3
    fi
    echo "Making .venv with $("$python" --version)" >&2
    "$python" -m venv .venv
    .venv/bin/python -m pip install --quiet --disable-pip-version-check "$(grep '^uv==' requirements-dev.txt)"
fi

wanted="$PWD $(cat pyproject.toml requirements-dev.txt | cksum)"
if [ "$wanted" != "$(cat .venv/installed 2>/dev/null)" ]; then
    echo "Installing Python packages" >&2
    install=(.venv/bin/uv pip install --quiet --python .venv/bin/python)
    "${install[@]}" --compile-bytecode --requirements requirements-dev.txt
    "${install[@]}" --no-build-isolation --editable .
    echo "$wanted" >.venv/installed
fi

.venv/bin/paragone sandbox build --sandbox "${SANDBOX:-local}" >&2
