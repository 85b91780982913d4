"""Opens a run's entrants from plain data, which can be sent to another machine."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from harness.entrant import Entrant
from harness.retry import ProviderSettings
from harness.scheduler.settings import RunSettings
from harness.store import RunStore
from paragone_base.settings import Settings
from task_specs import BenchmarkName

if TYPE_CHECKING:
    from harness.agent.studio import Studio


@dataclass(frozen=True)
class RunSpec:
    benchmark: BenchmarkName
    runs: Path
    settings: Settings
    sandbox: str = "auto"
    base_url: str | None = None


class Lineup:
    def __init__(self, spec: RunSpec, progress: Callable[[str], None]) -> None:
        self.spec = spec
        self.run_settings = spec.settings.section("run", RunSettings)
        self.store = RunStore(spec.runs, self.run_settings.lease_seconds)
        self._progress = progress
        self._entrants: dict[str, Entrant] = {}

    @cached_property
    def studio(self) -> "Studio":
        from harness.agent.studio import Studio

        return Studio.open(self.spec.settings, self.spec.sandbox, self._progress)

    def entrant(self, model: str) -> Entrant:
        if model not in self._entrants:
            self._entrants[model] = self._open(model)
        return self._entrants[model]

    def provider_settings(self, provider: str) -> ProviderSettings:
        return self.spec.settings.entry("providers", provider, ProviderSettings)

    def _open(self, name: str) -> Entrant:
        spec = self.spec
        if spec.benchmark != "3d":
            from harness.music import open_entrant

            return open_entrant(spec.benchmark, name, spec.settings, self.store, spec.base_url)
        from harness.agent.entrant import SceneEntrant
        from harness.models import open_model

        model = open_model(name, spec.settings, spec.base_url)
        return SceneEntrant(name, model, self.studio, self.store, self.provider_settings(model.profile.provider))
