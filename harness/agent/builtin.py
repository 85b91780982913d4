"""The agent that works in an attempt's workspace: the seam between the scene pipeline and a loop."""

from contextlib import closing, suppress
from dataclasses import asdict, dataclass
from typing import Protocol

from harness.agent.caller import Caller
from harness.agent.environment import SceneEnvironment
from harness.agent.events import Notice, Pause, Start
from harness.agent.journal import Journal
from harness.agent.loop import AgentLoop
from harness.agent.notices import notice
from harness.agent.tool_specs import TOOL_SPECS
from harness.agent.tools import Tools
from harness.errors import LeaseLost
from harness.models.protocol import Model
from harness.retry import ProviderSettings
from harness.store import Attempt
from harness.store.hold import WORKSPACE
from harness.supervisor import Supervisor


class Agent(Protocol):
    """Builds a scene in the workspace. The entrant makes the workspace, hands the entry in and has it checked."""

    def planned(self, attempt: Attempt) -> Attempt:
        """A new attempt's record, with what it must say of the agent."""

    def begin(self, journal: Journal) -> None:
        """Write the opening of a new attempt's transcript."""

    def run(self, journal: Journal, supervisor: Supervisor) -> None:
        """Work until the transcript has its end. Any exception leaves the attempt ready to resume."""


@dataclass(frozen=True)
class BuiltInAgent:
    """Paragone's own loop, with the method's three tools."""

    model: Model
    environment: SceneEnvironment
    provider_settings: ProviderSettings

    def planned(self, attempt: Attempt) -> Attempt:
        """Return the record unchanged: the built-in loop is the default, so nothing about it is added."""
        return attempt

    def begin(self, journal: Journal) -> None:
        """Log the instructions, the tools and the brief, and a notice if the model cannot see images."""
        journal.log(Start(self.environment.instructions, [asdict(spec) for spec in TOOL_SPECS]))
        journal.log(Notice("brief", journal.hold.record.brief.text))
        if not self.model.profile.vision:
            journal.log(Notice("no_vision", notice("no_vision")))

    def run(self, journal: Journal, supervisor: Supervisor) -> None:
        """Start the sandbox and run the agent loop. An exception is logged as a pause, then raised again."""
        profile, scene = self.model.profile, self.environment.scene
        supervisor.report("starting the sandbox")
        with closing(self.environment.sandbox_on(journal.hold.folder / WORKSPACE)) as sandbox:
            sandbox.start()  # Before the first call, so that a broken sandbox costs nothing.
            caller = Caller(self.model, journal, supervisor, self.provider_settings)
            tools = Tools(journal, sandbox, profile, scene)
            try:
                AgentLoop(journal, caller, tools, supervisor, profile, scene).run()
            except Exception:
                with suppress(OSError, LeaseLost):
                    journal.log(Pause())
                    journal.save_totals()
                raise
