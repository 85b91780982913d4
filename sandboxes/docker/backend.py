"""The Docker back end."""

import os
import tempfile
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from threading import Lock

from paragone_base import MachineError
from paragone_base.trees import copy_tree
from sandboxes.docker.enclosure import DockerEnclosure, remove_abandoned
from sandboxes.docker.engine import connect
from sandboxes.docker.image import Image
from sandboxes.layout import USER_ID, account_files, prepare_mounts
from sandboxes.protocol import VENDOR, Limits, Sandbox, SandboxSpec, Toolchain
from sandboxes.session import Session
from sandboxes.settings import SandboxSettings, wanted_versions
from sandboxes.toolchain.cache import Progress, build_once, cache_place
from sandboxes.toolchain.survey import survey
from sandboxes.toolchain.versions import unmet


class DockerBackend:
    """Runs each sandbox in a container of its own, on this machine's Docker engine."""

    name = "docker"

    def __init__(self, settings: SandboxSettings) -> None:
        """Raises NoEngine unless a usable engine answers."""
        self._settings = settings
        self.engine = connect()
        self._image = Image(self.engine, settings)
        self._image_id: str | None = None  # A run keeps to one image, even if its tag moves.
        self._toolchain: Toolchain | None = None
        self._preparing = Lock()

    def is_built(self) -> bool:
        """Whether the engine has the image for the wanted versions."""
        return self._image.find() is not None

    def rebuild(self, progress: Progress) -> None:
        """Build the image again, without Docker's layer cache."""
        self._image.build(progress, afresh=True)
        self._image_id = self._toolchain = None

    def prepare(self, progress: Progress) -> Toolchain:
        """Build the image if need be, and copy its libraries to the host. Wrong versions raise MachineError."""
        with self._preparing:
            if not self._toolchain:
                remove_abandoned(self.engine)
                self._image_id = self._image.build(progress)
                vendor = cache_place("vendor", self._image_id)
                build_once(vendor, self._copy_vendor, progress)
                toolchain = survey(self.start, vendor)
                if wrong := unmet(toolchain.versions, wanted_versions(self._settings)):
                    raise MachineError(
                        f"The Docker image holds {'; '.join(wrong)}. Its base supplies Python and Node.js: "
                        "run `paragone sandbox build --rebuild --base-image IMAGE` with one that has those."
                    )
                self._toolchain = toolchain
            return self._toolchain

    def limits_in_force(self, asked: Limits) -> Limits:
        """Lower the cores and memory of `asked` to what the engine reports."""
        cores, memory_mib = self.engine.info["NCPU"], self.engine.info["MemTotal"] // 2**20
        return replace(asked, cores=min(asked.cores, cores), memory_mib=min(asked.memory_mib, memory_mib))

    def start(self, spec: SandboxSpec) -> Sandbox:
        """Start a container that runs as the host's user, or as USER_ID if that is root."""
        image = self._image_id = self._image_id or self._image.build(lambda _: None)
        user, group = (USER_ID, USER_ID) if os.geteuid() == 0 else (os.geteuid(), os.getegid())
        mounts = prepare_mounts(spec) | account_files(user, group)
        whole = SandboxSpec(spec.workspace.resolve(), mounts, self.limits_in_force(spec.limits), spec.environment)
        return Session(DockerEnclosure(self.engine, image, f"{user}:{group}", whole))

    def _copy_vendor(self, folder: Path) -> None:
        with tempfile.TemporaryDirectory(prefix="paragone-") as workspace:
            with closing(self.start(SandboxSpec(Path(workspace)))) as sandbox:
                result = sandbox.run(f"cp -R {VENDOR} vendor", timeout=600)
            if result.exit_code != 0:
                cause = " ".join(result.stderr.split())[-300:] or result.outcome
                raise MachineError(f"Could not copy three.js out of the image ({cause}). Check the free space.")
            copy_tree(Path(workspace, "vendor"), folder)
