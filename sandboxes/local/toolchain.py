"""Builds the local toolchain, without root. The libraries are apart from the rest, so that changing them is quick."""

import tempfile
from pathlib import Path

from paragone_base import MachineError
from sandboxes.layout import TOOLCHAIN
from sandboxes.local.borrowed import copy_chromium, find_chromium
from sandboxes.local.installers import install_conda, install_pip, run_step
from sandboxes.settings import SandboxSettings, wanted_versions
from sandboxes.toolchain import install
from sandboxes.toolchain.cache import Progress, build_once, cache_place
from sandboxes.toolchain.versions import as_toml

_RECIPE = 1  # Raise it when a change here must rebuild what users have.


class LocalToolchain:
    """The three cache folders of the local toolchain.

    `runtime` holds prefix/ (Python, Node and Blender), `vendor` holds three/ and rapier/, and `chromium` holds a copy
    of the host's browser.
    """

    def __init__(self, settings: SandboxSettings) -> None:
        self._settings = settings
        self._versions = versions = wanted_versions(settings)
        libraries = {name: versions[name] for name in install.VENDOR_PACKAGES}
        programs = {name: version for name, version in versions.items() if name not in libraries}
        self.runtime = cache_place("runtime", [_RECIPE, programs])
        self.vendor = cache_place("vendor", [_RECIPE, libraries])
        self.chromium = cache_place("chromium", [_RECIPE, str(settings.chromium)])

    def is_built(self) -> bool:
        """Whether all three folders exist. A folder appears only once its build is complete."""
        return all(place.is_dir() for place in (self.runtime, self.vendor, self.chromium))

    def build(self, progress: Progress, *, afresh: bool = False) -> None:
        """Build each folder that is missing, or all three if `afresh`."""
        build_once(self.runtime, lambda folder: self._build_runtime(folder, progress), progress, afresh=afresh)
        build_once(self.vendor, lambda folder: self._build_vendor(folder, progress), progress, afresh=afresh)
        build_once(self.chromium, lambda folder: self._build_chromium(folder, progress), progress, afresh=afresh)

    def _build_chromium(self, folder: Path, progress: Progress) -> None:
        if not (program := find_chromium(self._settings.chromium)):
            raise MachineError("Chromium is not installed. Run `paragone doctor`.")
        progress(f"Copying {program}")
        copy_chromium(program, folder)
        run_step("open Chromium to the sandbox's user", ["chmod", "-R", "go+rX", folder], folder)

    def _build_runtime(self, folder: Path, progress: Progress) -> None:
        versions, prefix = self._versions, folder / "prefix"
        progress(f"Building the local toolchain in {folder.parent} (once; about 1.8 GB)")
        progress(f"Installing Python {versions['python']} and Node.js {versions['node']}")
        specs = [f"python {versions['python']}.*", f"nodejs {versions['node']}.*", "pip"]
        install_conda("install Python and Node.js", self._settings.conda_channel, prefix, TOOLCHAIN, specs)

        progress(f"Installing Blender {versions['blender']}, Playwright and Pillow")
        install_pip("install Blender", prefix, TOOLCHAIN, ["--only-binary=:all:", *install.requirements(versions)])
        run_step("open the toolchain to the sandbox's user", ["chmod", "-R", "go+rX", folder], prefix)

    def _build_vendor(self, folder: Path, progress: Progress) -> None:
        progress(f"Fetching three.js {self._versions['three']} and Rapier {self._versions['rapier']}")
        prefix = self.runtime / "prefix"
        with tempfile.NamedTemporaryFile("w", suffix=".toml") as wanted:
            wanted.write(as_toml(self._versions))
            wanted.flush()
            command = [prefix / "bin/python3", "-I", install.__file__, "vendor", wanted.name, folder]
            run_step("fetch three.js and Rapier", command, prefix)
