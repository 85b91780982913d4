"""What all 3D attempts of a run share: the sandbox, its limits, the asset library, the instructions and the checker."""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Self

import psutil

from asset_library import Library, open_library
from harness.agent.instructions import render_instructions
from harness.agent.notices import NOTICES
from harness.agent.restarting_sandbox import RestartingSandbox
from harness.agent.settings import SceneSettings
from harness.agent.tool_specs import TOOL_SPECS
from harness.checker import Checker, CheckSettings
from paragone_base.files import hash_json
from paragone_base.settings import Settings
from sandboxes import SandboxSettings, choose_backend, method_deviations, wanted_versions
from sandboxes.inside.checking.report import RULES_VARIABLE
from sandboxes.protocol import ASSETS, Backend, Limits, SandboxSpec, Toolchain


@dataclass(frozen=True)
class SceneEnvironment:
    """The sandbox, limits, library and instructions of a run's scenes. The toolchain is built on first use."""

    backend: Backend
    limits: Limits
    library: Library | None
    scene: SceneSettings
    check: CheckSettings
    instructions: str
    external_instructions: str
    progress: Callable[[str], None]

    @classmethod
    def open(cls, settings: Settings, sandbox: str = "auto", progress: Callable[[str], None] = print) -> Self:
        """Choose the back end, open the asset library and render the instructions. No sandbox is built or started."""
        scene, check = settings.section("scenes", SceneSettings), settings.section("check", CheckSettings)
        wanted = settings.section("sandbox", SandboxSettings)
        backend, library = choose_backend(sandbox, wanted), open_library(settings)
        limits = backend.limits_in_force(wanted.limits)
        render = partial(render_instructions, scene, check, limits, wanted_versions(wanted), library)
        return cls(backend, limits, library, scene, check, render(), render(own_tools=False), progress)

    @cached_property
    def toolchain(self) -> Toolchain:
        """The sandbox's toolchain. The first use builds it if it is not cached, which can take minutes."""
        return self.backend.prepare(self.progress)

    @cached_property
    def checker(self) -> Checker:
        """The checker, with the same back end, toolchain and limits as the models' sandboxes."""
        return Checker(self.backend, self.toolchain, self.limits, self.check)

    @cached_property
    def conditions(self) -> dict[str, Any]:
        """All that a model sees or is allowed, apart from the brief."""
        changed_rules = self.check.model_dump(exclude_defaults=True)
        return {
            "instructions": hash_json([self.instructions, NOTICES, [asdict(spec) for spec in TOOL_SPECS]]),
            "toolchain": {**self.toolchain.versions, "vendor": self.toolchain.vendor_hash},
            "library": self.library.hash if self.library else "none",
            "limits": self.scene.model_dump() | asdict(self.limits),
            **({"check": changed_rules} if changed_rules else {}),
        }

    @cached_property
    def deviations(self) -> list[str]:
        """How the toolchain, limits, settings and asset library differ from the method's, one phrase each."""
        library = [] if self.library else ["the asset library is empty"]
        if self.library and self.library.pending:
            library = [f"the asset library lacks {len(self.library.pending)} packs of its catalog"]
        return [*method_deviations(self.toolchain, self.limits), *self.scene.deviations(), *library]

    def capacity(self) -> int:
        """How many sandboxes fit on this machine, each with its whole limits."""
        machine = self.backend.limits_in_force(Limits(psutil.cpu_count() or 1, psutil.virtual_memory().total // 2**20))
        return max(1, min(machine.cores // self.limits.cores, machine.memory_mib // self.limits.memory_mib))

    def sandbox_spec(self, workspace: Path) -> SandboxSpec:
        """Describe a sandbox on `workspace`, with the library mounted read-only and the check's rules in a variable."""
        read_only = {ASSETS: self.library.folder} if self.library else {}
        environment = {RULES_VARIABLE: self.check.model_dump_json()}
        return SandboxSpec(workspace.absolute(), read_only, self.limits, environment)

    def sandbox_on(self, workspace: Path) -> RestartingSandbox:
        """Make a sandbox for `workspace`. It starts on first use, and the caller must close it."""
        return RestartingSandbox(self.backend, self.sandbox_spec(workspace))
