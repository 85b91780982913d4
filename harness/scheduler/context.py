"""Opens a run's store, pipeline and entrants from a specification that can be sent to another machine."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from harness.entrant import Entrant
from harness.pipeline import Setup, open_pipeline
from harness.retry import ProviderSettings
from harness.scheduler.settings import RunSettings
from harness.store import RunStore
from paragone_base.settings import Settings
from task_specs import benchmark_named


@dataclass(frozen=True)
class RunSpec:
    """What a run's attempts share. `own_models` has a user's own model objects, by name."""

    benchmark: str
    runs: Path
    settings: Settings
    sandbox: str = "auto"
    base_url: str | None = None
    own_models: Mapping[str, Any] = field(default_factory=dict)


class RunContext:
    """A RunSpec, opened on this machine. `log` takes a line of news for the user."""

    def __init__(self, spec: RunSpec, log: Callable[[str], None]) -> None:
        self.spec = spec
        self.log = log
        self.benchmark = benchmark_named(spec.benchmark)
        self.run_settings = spec.settings.section("run", RunSettings)
        self.store = RunStore(spec.runs, self.run_settings.lease_seconds)
        self.pipeline = open_pipeline(Setup(self.benchmark, spec.settings, self.store, spec.sandbox, log))
        self._entrants: dict[str, Entrant] = {}

    def entrant(self, model: str) -> Entrant:
        """Open a model, once. It needs no key and no network."""
        if model not in self._entrants:
            self._entrants[model] = self.pipeline.entrant(model, self.spec.base_url, self.spec.own_models.get(model))
        return self._entrants[model]

    def provider_settings(self, provider: str) -> ProviderSettings:
        """Read a [providers.NAME] table."""
        return self.spec.settings.entry("providers", provider, ProviderSettings)
