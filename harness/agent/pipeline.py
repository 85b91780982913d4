"""The pipeline for scenes: a language model builds each in a sandbox, and the checker rules on it."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from harness.agent.events import SceneEvent
from harness.agent.settings import SceneSettings
from harness.entrant import Entrant
from harness.events import Event
from harness.pipeline import Setup
from harness.retry import ProviderSettings
from harness.store import Attempt, StoredAttempt
from paragone_base import InputError
from paragone_base.settings import Section
from task_specs import Suite

if TYPE_CHECKING:
    from harness.agent.environment import SceneEnvironment


class ScenePipeline:
    """The Pipeline of the page medium."""

    settings_table: ClassVar[str] = "scenes"
    settings_schema: ClassVar[type[Section]] = SceneSettings
    events: ClassVar[type[Event]] = SceneEvent
    default_concurrency: ClassVar[int] = 16
    repeats_lost_calls: ClassVar[bool] = True
    has_live_clock: ClassVar[bool] = True

    def __init__(self, setup: Setup) -> None:
        self._setup = setup

    @cached_property
    def environment(self) -> "SceneEnvironment":
        """The sandbox, library, instructions and checker that all the run's attempts share."""
        from harness.agent.environment import SceneEnvironment

        return SceneEnvironment.open(self._setup.settings, self._setup.sandbox, self._setup.log)

    def entrant(self, name: str, base_url: str | None, own: Any) -> Entrant:
        """Open MODEL or MODEL+AGENT. Raises InputError if `own` is given and is not a language model."""
        from harness.agent.builtin import Agent, BuiltInAgent
        from harness.agent.entrant import SceneEntrant
        from harness.agent.external.agent import ExternalAgent
        from harness.agent.external.tables import split_entrant
        from harness.models import open_model

        settings = self._setup.settings
        if own is not None and (lacking := [part for part in _MODEL_PARTS if not hasattr(own, part)]):
            raise InputError(f"{name} is not a language model: it has no {', '.join(lacking)}. See docs/python.md.")
        model_name, external = split_entrant(name, settings)
        model = open_model(model_name, settings, base_url) if own is None else own
        retries = settings.entry("providers", model.profile.provider, ProviderSettings)
        agent: Agent = BuiltInAgent(model, self.environment, retries)
        if external:
            agent = ExternalAgent.open(external, model_name, model, self.environment, retries)
        return SceneEntrant(name, model, agent, self.environment, self._setup.store)

    def machine_conditions(self) -> dict[str, Any]:
        """The instructions, toolchain, library and limits on this machine. Builds the toolchain if need be."""
        return self.environment.conditions

    def entry_conditions(self) -> dict[str, Any]:
        """Empty: a scene's conditions are all recorded when it is planned."""
        return {}

    def capacity(self) -> int:
        """How many sandboxes this machine's cores and memory allow at once. At least 1."""
        return self.environment.capacity()

    def check_storage(self, unfinished: Sequence[Attempt]) -> None:
        """Do nothing: a resume writes to the transcript before it calls the model, so a write error costs nothing."""

    def import_entries(self, suite: Suite, model: str, folder: Path) -> list[StoredAttempt]:
        """Store and check each `folder`/TASK/ as `model`'s entry. No sandbox is built if the input is refused."""
        from harness.checker import Checker
        from harness.checker.importing import import_scenes

        setup = self._setup
        return import_scenes(
            setup.store, suite, model, folder, lambda: Checker.open(setup.settings, setup.sandbox, setup.log), setup.log
        )


_MODEL_PARTS = ("profile", "require_key", "complete", "most_usd")
