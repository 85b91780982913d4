"""The [sandbox] section of the settings."""

import re
from pathlib import Path
from typing import Annotated

from pydantic import Field, field_validator

from paragone_base.errors import nearest
from paragone_base.settings import Section
from sandboxes.protocol import Limits
from sandboxes.toolchain.versions import default_versions

_VERSION = re.compile(r"[0-9]+(\.[0-9]+){0,2}(-[0-9A-Za-z.-]+)?")


class SandboxSettings(Section):
    """The [sandbox] table: resource limits, toolchain versions, and each back end's options."""

    cores: Annotated[int, Field(ge=1, le=1024)] = Limits.cores
    memory_mib: Annotated[int, Field(ge=128, le=2**22)] = Limits.memory_mib
    processes: Annotated[int, Field(ge=16, le=2**20)] = Limits.processes
    disk_mib: Annotated[int, Field(ge=1, le=2**24)] = Limits.disk_mib
    versions: dict[str, str] = Field(default_factory=dict)

    # The local back end.
    cgroups: bool = True
    chromium: Path | None = None
    conda_channel: str = "conda-forge"

    # Building the Docker image.
    base_image: str | None = None
    build_network: str | None = None
    ca_bundle: Path | None = None

    @field_validator("versions", mode="before")
    @classmethod
    def _check_versions(cls, table: object) -> object:
        known = default_versions()
        for name, version in table.items() if isinstance(table, dict) else ():
            if name not in known:
                hint = nearest(name, known) or f" It has {', '.join(known)}."
                raise ValueError(f"the toolchain has no {name!r}.{hint}")
            if not isinstance(version, str) or not _VERSION.fullmatch(version):
                raise ValueError(f'{name} must be a version in quotes, such as "{known[name]}"')
            # Every machine must fetch the same bytes, or entries could not be pooled.
            if name in ("three", "rapier") and version.count(".") < 2:
                raise ValueError(f'{name} needs all three parts of its version, such as "{known[name]}"')
        return table

    @property
    def limits(self) -> Limits:
        """The limits asked for. `Backend.limits_in_force` lowers them to what the machine has."""
        return Limits(self.cores, self.memory_mib, self.processes, self.disk_mib)


def wanted_versions(settings: SandboxSettings) -> dict[str, str]:
    """The version of each tool to install: the defaults, overridden by the settings."""
    return default_versions() | settings.versions
