"""The versions that are wanted, and how a build differs from the method."""

import tomllib
from collections.abc import Mapping
from pathlib import Path

from sandboxes.protocol import Limits, Toolchain

FOLDER = Path(__file__).parent
NAMES = {
    "three": "three.js",
    "rapier": "Rapier",
    "blender": "Blender",
    "python": "Python",
    "node": "Node.js",
    "chromium": "Chromium",
    "playwright": "Playwright",
    "pillow": "Pillow",
}

# What the method publishes. It does not move when versions.toml does.
_METHOD = {"three": "0.186.0", "rapier": "0.20.0", "blender": "4.5", "python": "3", "node": "22"}


def default_versions() -> dict[str, str]:
    """The version of each tool that versions.toml pins, before the settings override any."""
    return tomllib.loads((FOLDER / "versions.toml").read_text(encoding="utf-8"))


def debian_packages() -> list[str]:
    """The apt packages that the Docker image installs, and that the local back end needs on the host."""
    return (FOLDER / "debian-packages.txt").read_text(encoding="utf-8").split()


def as_toml(versions: Mapping[str, str]) -> str:
    """Write versions in the format of versions.toml, sorted so that equal versions give equal text."""
    return "".join(f'{name} = "{version}"\n' for name, version in sorted(versions.items()))


def describe(versions: Mapping[str, str]) -> str:
    """List versions for a person to read, as in "three.js 0.186.0, Blender 4.5"."""
    return ", ".join(f"{NAMES[name]} {version}" for name, version in versions.items())


def satisfies(found: str, wanted: str) -> bool:
    """Whether version `found` is `wanted` or a release of it: 4.5.18 satisfies 4.5, and 4.50.0 does not."""
    return f"{found}.".startswith(f"{wanted}.")


def unmet(found: Mapping[str, str], wanted: Mapping[str, str]) -> list[str]:
    """One phrase for each wanted version that is not satisfied, as in "Blender 4.4 instead of 4.5"."""
    return [
        f"{NAMES[name]} {found[name]} instead of {version}"
        for name, version in wanted.items()
        if not satisfies(found[name], version)
    ]


def method_deviations(toolchain: Toolchain, limits: Limits) -> list[str]:
    """One phrase for each way in which a sandbox differs from the method. `limits` are those in force."""
    method = Limits()
    deviations = unmet(toolchain.versions, _METHOD)
    if limits.cores != method.cores:
        deviations.append(f"{limits.cores} CPU core{'s' if limits.cores > 1 else ''} instead of {method.cores}")
    if limits.memory_mib != method.memory_mib:
        deviations.append(f"{limits.memory_mib} MiB of memory instead of {method.memory_mib}")
    # The method states neither of these, so only a tighter limit than ours takes something from the model.
    if limits.processes < method.processes:
        deviations.append(f"{limits.processes} processes instead of {method.processes}")
    if limits.disk_mib < method.disk_mib:
        deviations.append(f"{limits.disk_mib} MiB of disk instead of {method.disk_mib}")
    return deviations
