"""The local back end."""

import os
from dataclasses import replace
from pathlib import Path
from threading import Lock

import psutil

from paragone_base import MachineError
from sandboxes.layout import TOOLCHAIN, USER_ID, account_files, prepare_mounts, resident_command
from sandboxes.local import cgroup
from sandboxes.local.borrowed import CHROMIUM, COMMANDS, commands_folder
from sandboxes.local.bubblewrap import bubblewrap_command
from sandboxes.local.enclosure import LocalEnclosure
from sandboxes.local.needs import host_needs
from sandboxes.local.toolchain import LocalToolchain
from sandboxes.protocol import VENDOR, Limits, Sandbox, SandboxSpec, Toolchain
from sandboxes.session import Session
from sandboxes.settings import SandboxSettings
from sandboxes.toolchain.cache import Progress
from sandboxes.toolchain.survey import survey


class LocalBackend:
    """Runs each sandbox under bubblewrap, with a toolchain from the user's cache."""

    name = "local"

    def __init__(self, settings: SandboxSettings) -> None:
        self._settings = settings
        self._files = LocalToolchain(settings)
        self._toolchain: Toolchain | None = None
        self._preparing = Lock()

    def is_built(self) -> bool:
        """Whether the runtime, the libraries and the copy of Chromium are all in the cache."""
        return self._files.is_built()

    def rebuild(self, progress: Progress) -> None:
        """Install the runtime and the libraries again, and take a new copy of the host's Chromium."""
        self._files.build(progress, afresh=True)
        self._toolchain = None

    def prepare(self, progress: Progress) -> Toolchain:
        """Build what the cache lacks, and read its versions. Raises MachineError if the host lacks a requirement."""
        with self._preparing:
            if not self._toolchain:
                for need in host_needs(self._settings):
                    if need.remedy:
                        raise MachineError(f"The local sandbox cannot run. {need.name}: {need.found}. {need.remedy}")
                cgroup.remove_abandoned(self.cgroup_homes())
                self._files.build(progress)
                self._toolchain = survey(self.start, self._files.vendor)
            return self._toolchain

    def limits_in_force(self, asked: Limits) -> Limits:
        """Lower the cores and memory of `asked` to what the machine, CPU affinity and runner's cgroups allow."""
        cores, memory = cgroup.ceiling(_own_cgroups())
        return replace(
            asked,
            cores=max(1, int(min(asked.cores, len(os.sched_getaffinity(0)), cores))),
            memory_mib=min(asked.memory_mib, int(min(psutil.virtual_memory().total, memory)) // 2**20),
        )

    def cgroup_homes(self) -> dict[str, Path]:
        """Each controller's parent folder for a new cgroup. Empty if a watchdog must enforce the limits instead."""
        return cgroup.delegated(_own_cgroups()) if self._settings.cgroups else {}

    def start(self, spec: SandboxSpec) -> Sandbox:
        """Start bubblewrap in a new cgroup, or with the resident program's watchdog if none can be made."""
        if not self.is_built():
            self.prepare(lambda _: None)
        limits = self.limits_in_force(spec.limits)
        mounts = {TOOLCHAIN: self._files.runtime / "prefix", VENDOR: self._files.vendor}
        mounts |= {CHROMIUM: self._files.chromium, COMMANDS: commands_folder()}
        mounts |= prepare_mounts(spec) | account_files(USER_ID, USER_ID)
        cgroups = cgroup.create(self.cgroup_homes(), limits)
        # The resident program reads the kernel's counters there, to say why a process died.
        mounts |= {f"{cgroup.ROOT}/{name}": folder for name, folder in cgroups.items()}
        command = bubblewrap_command(spec.workspace.resolve(), mounts, limits)
        command += resident_command(
            limits, spec.environment, commands=COMMANDS, watchdog=not cgroups, filter_calls=True
        )
        return Session(LocalEnclosure(command, cgroups, limits.cores))


def _own_cgroups() -> dict[str, Path]:
    return cgroup.own_cgroups(Path("/proc/self/cgroup").read_text())
