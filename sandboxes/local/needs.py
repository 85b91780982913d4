"""What the local back end needs from the host, which it cannot put in the user's cache."""

import ctypes
import platform
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from sandboxes.local.borrowed import find_chromium
from sandboxes.local.bubblewrap import bubblewrap_command
from sandboxes.protocol import Limits
from sandboxes.settings import SandboxSettings
from sandboxes.toolchain.versions import debian_packages

_LIBRARIES = (
    "atomic.so.1",
    "GL.so.1",
    "SM.so.6",
    "Xfixes.so.3",
    "Xi.so.6",
    "xkbcommon.so.0",
    "Xrender.so.1",
    "Xxf86vm.so.1",
)


@dataclass(frozen=True)
class Need:
    """One requirement of the host, and what was found. `remedy` is None when it is met."""

    name: str
    found: str
    remedy: str | None = None


def host_needs(settings: SandboxSettings) -> list[Need]:
    """Check the host for bubblewrap, Chromium and shared libraries. Off x86-64 Linux, only that is reported."""
    if sys.platform != "linux" or platform.machine() != "x86_64":
        system = f"{platform.system()} on {platform.machine()}"
        return [Need("Linux on x86-64", f"this is {system}", "Install Docker and use --sandbox docker.")]
    return [_bubblewrap(), _chromium(settings), _libraries()]


def _install() -> str:
    return f"On Debian: sudo apt-get install bubblewrap {' '.join(debian_packages())}"


def _bubblewrap() -> Need:
    if not shutil.which("bwrap"):
        return Need("bubblewrap", "not installed", _install())
    with tempfile.TemporaryDirectory() as workspace:
        trial = _run([*bubblewrap_command(Path(workspace), {}, Limits()), "/bin/true"])
    if trial.returncode:
        remedy = "It must be 0.7 or later, and user namespaces must be allowed. Otherwise use --sandbox docker."
        return Need("bubblewrap", f"cannot make a sandbox ({' '.join(trial.stderr.split())})", remedy)
    return Need("bubblewrap", _run(["bwrap", "--version"]).stdout.split()[-1])


def _chromium(settings: SandboxSettings) -> Need:
    if program := find_chromium(settings.chromium):
        return Need("Chromium", str(program))
    return Need("Chromium", "not installed (a snap or Flatpak cannot be used; see the setting `chromium`)", _install())


def _libraries() -> Need:
    missing = []
    for name in _LIBRARIES:
        try:
            ctypes.CDLL(f"lib{name}")
        except OSError:
            missing.append(f"lib{name}")
    if missing:
        return Need("Libraries", f"missing {', '.join(missing)}", _install())
    return Need("Libraries", "all that Blender and Playwright load")


def _run(command: list[str]) -> subprocess.CompletedProcess[str]:
    return subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace")
