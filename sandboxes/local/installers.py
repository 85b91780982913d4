"""Installs packages, without root, in a folder on the host that a sandbox will see at `mount_point`."""

import os
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from paragone_base import MachineError


def install_conda(purpose: str, channel: str, prefix: Path, mount_point: str, specs: Sequence[str]) -> None:
    """Install conda packages in `prefix`, from a child process. `purpose` names the step in errors."""
    program = Path(__file__).with_name("conda.py")
    run_step(purpose, [sys.executable, "-P", program, channel, prefix, mount_point, *specs], prefix)


def install_pip(purpose: str, prefix: Path, mount_point: str, arguments: Sequence[str]) -> None:
    """Run `pip install` with the prefix's Python, and point the scripts that it writes at `mount_point`."""
    pip = [prefix / "bin/python3", "-I", "-m", "pip", "install", "--quiet", "--no-input"]
    run_step(purpose, [*pip, *arguments], prefix)
    _point_scripts_inside(prefix, mount_point)


def run_step(purpose: str, command: Sequence[object], prefix: Path) -> None:
    """Run a build command with the prefix first on the PATH, or raise MachineError("Could not `purpose`...").

    The user's environment is kept, for their mirrors, proxies and certificates.
    """
    environment = os.environ | {
        "PATH": f"{prefix / 'bin'}:{os.environ.get('PATH', os.defpath)}",
        "PIP_REQUIRE_VIRTUALENV": "0",
        "PIP_USER": "0",
    }
    done = subprocess.run(
        list(map(str, command)),
        env=environment,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
    )
    if done.returncode:
        cause = " ".join(done.stdout.split())[-600:]
        raise MachineError(
            f"Could not {purpose}: {cause.rstrip('.')}. Check the versions, the network and the free space, "
            "then run the same command."
        )


def _point_scripts_inside(prefix: Path, mount_point: str) -> None:
    """Replace the host's path to the prefix, which pip writes into scripts, with its path in the sandbox."""
    outside = os.fsencode(prefix)
    for script in (prefix / "bin").iterdir():
        if script.is_symlink() or script.is_dir():
            continue
        if (text := script.read_bytes()).startswith(b"#!") and outside in text:
            script.write_bytes(text.replace(outside, mount_point.encode()))
