"""Runs an external agent's command in an attempt's sandbox, and says how the attempt ended."""

import math
import time
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass, replace
from typing import Any, Self

from harness.agent.caller import Caller
from harness.agent.environment import SceneEnvironment
from harness.agent.events import AgentExit, AgentStart, End, Notice, Pause, Start
from harness.agent.external.bridge import Bridge, OutOfTurns
from harness.agent.external.history import History
from harness.agent.external.output import LOG_FILE, OutputLog
from harness.agent.external.rules import APIS
from harness.agent.external.server import BridgeServer
from harness.agent.external.tables import AgentProgram
from harness.agent.external.task import TASK_FILE, TASK_NAME, task_text
from harness.agent.journal import Journal
from harness.clock import TICK_SECONDS
from harness.errors import LeaseLost, OutOfTime, Refused, RequestRejected
from harness.keys import with_keys_hashed
from harness.models.client import Client
from harness.models.protocol import Model
from harness.retry import ProviderSettings
from harness.store import Attempt, Status
from harness.store.comparison import differences
from harness.store.hold import WORKSPACE
from harness.supervisor import Supervisor
from paragone_base import InputError, MachineError
from paragone_base.text import duration, one_line, without_secrets
from sandboxes.attached import Attached, attached
from sandboxes.protocol import CommandResult, Outcome

PORT = 48213  # Far from those that people choose for a development server.
PLACEHOLDER_KEY = "paragone-placeholder-key"
MOST_REFUSALS_IN_A_ROW = 30
# Among the arguments, the command's text would match a `pkill -f`. Agents often run commands in a login shell,
# where Debian's profile would take `preview` and the toolchain off the PATH.
_BASH = ["bash", "-c", 'declare -p PATH > ~/.bash_profile; eval "$PARAGONE_COMMAND"']
_POLL = 0.1
_SHOWN_OUTPUT = 4000
_LAST_WORDS = 300

Ending = tuple[Status, str]


class AgentCannotStart(MachineError):
    """The agent ended before the model had answered it. The attempt is interrupted, and nothing is used up."""


@dataclass(frozen=True)
class ExternalAgent:
    """An Agent that runs a command in the sandbox. `identity` is its program's, as it was when the run began."""

    program: AgentProgram
    identity: dict[str, Any]
    client: Client
    environment: SceneEnvironment
    provider_settings: ProviderSettings

    @classmethod
    def open(
        cls, program: AgentProgram, name: str, model: Model, environment: SceneEnvironment, retries: ProviderSettings
    ) -> Self:
        """Pair an agent with the model called `name`. Raises InputError if they have no API in common."""
        if not isinstance(model, Client):
            raise InputError(f"{name} has no API for the agent {program.name} to call. Name a model at a provider.")
        if model.api not in program.table.apis:
            spoken = [APIS[api] for api in program.table.apis]
            raise InputError(
                f"The agent {program.name} speaks {' or '.join(api.title for api in spoken)}, and the route of {name} "
                f"speaks {APIS[model.api].title}. Name a model as {' or '.join(api.routes for api in spoken)}."
            )
        return cls(program, program.identity(), model, environment, retries)

    def planned(self, attempt: Attempt) -> Attempt:
        """Add the agent's identity to a new record, and a deviation unless it is the method's harness.

        The identity goes in the model's settings, not the conditions, so that different agents' entries can be
        compared.
        """
        name, departs = self.program.name, not self.program.is_method
        return attempt.changed(
            model_settings=attempt.model_settings | {"agent": self.identity},
            deviations=attempt.deviations + [f"the agent is {name}, not the method's harness"] * departs,
            details=attempt.details | {"agent": {"name": name, "departs_from_method": departs}},
        )

    def begin(self, journal: Journal) -> None:
        """Remove any earlier agent.log, and log the instructions and the brief. The agent brings its own tools."""
        journal.hold.remove(LOG_FILE)
        journal.log(Start(self.environment.external_instructions, []))
        journal.log(Notice("brief", journal.hold.record.brief.text))

    def run(self, journal: Journal, supervisor: Supervisor) -> None:
        """Run the command, unless a limit is already reached, and log how the attempt ended.

        An exception is logged as a pause, then raised again.
        """
        if served_by := self.client.profile.settings.get("served_by"):
            journal.add_deviation(f"the settings accept {served_by} as the model that answers")
        try:
            status, detail = _limit_reached(journal) or self._run_command(journal, supervisor)
        except Exception:
            with suppress(OSError, LeaseLost):
                journal.log(Pause())
                journal.save_totals()
            raise
        journal.log(End(status.value, without_secrets(detail)))

    def _run_command(self, journal: Journal, supervisor: Supervisor) -> Ending:
        program, hold = self.program, journal.hold
        if changes := differences(*map(with_keys_hashed, (hold.record.model_settings["agent"], program.identity()))):
            raise MachineError(
                f"The agent {program.name} has changed during the run: {'; '.join(changes)}. Restore it."
            )
        supervisor.report(f"preparing {program.name}")
        spec = program.mounted_in(self.environment.sandbox_spec(hold.folder / WORKSPACE), self.environment.progress)
        turns_left = journal.scene.max_turns - journal.conversation.turns
        spec = replace(spec, environment={**spec.environment, **self._variables(turns_left, journal.time_left)})
        left = f"{turns_left} turns and {duration(journal.time_left)}"
        is_restart = bool(journal.conversation.turns)
        text = task_text(
            journal.conversation.instructions,
            hold.record.brief.text,
            can_see=self.client.profile.vision,
            left=left if is_restart else None,
        )
        caller = Caller(self.client, journal, supervisor, self.provider_settings)
        bridge = Bridge(self.client, caller, History(journal, text))
        supervisor.check()
        result, output, stopped = None, None, None
        try:
            with ExitStack() as stack:
                command = stack.enter_context(
                    attached(self.environment.backend, spec, _BASH, "merged", {TASK_NAME: text}, PORT)
                )
                assert command.listener
                command.stdin.close()
                output = stack.enter_context(closing(OutputLog(hold, command.stdout)))
                server = stack.enter_context(closing(BridgeServer(command.listener, self.client.listed_id)))
                detail = f"{program.name} was started{' again' if is_restart else ''}, with {left} left."
                journal.log(AgentStart(detail, turns_left, round(journal.time_left, 3)))
                try:
                    result = self._serve(command, server, bridge)
                finally:
                    command.stop()  # Before the bridge closes, so that it never sees an error of our making.
        except OutOfTurns:
            stopped = Status.TURN_LIMIT, ""
        except OutOfTime:
            stopped = Status.TIME_LIMIT, ""
        except Refused as refusal:
            stopped = Status.REFUSED, str(refusal)
        finally:
            if output:
                with suppress(OSError, LeaseLost):
                    code = result.exit_code if result else None
                    journal.log(AgentExit(self._how(result), code, without_secrets(output.tail[-_SHOWN_OUTPUT:])))
        # An agent may use up its clock without reaching the model: at a login prompt, or asking in vain.
        never_answered = not bridge.replies and (bridge.refusals or not (is_restart or bridge.is_waiting))
        if stopped and not (stopped[0] is Status.TIME_LIMIT and never_answered):
            return stopped
        return self._ending(journal, bridge, result, output.tail if output else "")

    def _serve(self, command: Attached, server: BridgeServer, bridge: Bridge) -> CommandResult | None:
        """Answer requests until the command ends. Returns None if too many in a row were refused, so it must stop."""
        journal, supervisor = bridge.caller.journal, bridge.caller.supervisor
        workspace = self.environment.sandbox_on(journal.hold.folder / WORKSPACE)
        supervisor.report(f"running {self.program.name}")
        checked = time.monotonic()
        while not command.result.done():
            if journal.time_left <= 0:
                raise OutOfTime
            if journal.hold.lost.is_set():
                raise LeaseLost(f"Another runner took over {journal.hold.folder}.")
            with journal.on_the_clock():
                request = server.next_request(_POLL)
                if not request and time.monotonic() - checked > TICK_SECONDS:
                    checked = time.monotonic()
                    supervisor.check()
            if request:
                workspace.flush()  # Before the results of its commands are on record.
                bridge.serve(request)
                if len(bridge.refusals) >= MOST_REFUSALS_IN_A_ROW:
                    return None
                supervisor.report(f"running {self.program.name}")
        return command.result.result()

    def _ending(self, journal: Journal, bridge: Bridge, result: CommandResult | None, output: str) -> Ending:
        """Choose the final status. Raises if the entrant is not at fault, so that the attempt can be resumed."""
        refusal = max(reversed(bridge.refusals), key=lambda one: one.by == "provider", default=None)
        if result and result.exit_code == 0 and (bridge.replies or not refusal):
            return Status.FINISHED, ""
        how = self._how(result)
        if refusal and refusal.by == "provider":
            raise RequestRejected(f"{how} The provider had refused its last request: {refusal.detail}")
        last_words = one_line(" ".join(output.split())[-_LAST_WORDS:])
        cause = refusal.detail if refusal else f"Its output ends: {last_words}" if last_words else "It printed nothing."
        if not bridge.replies:
            raise AgentCannotStart(without_secrets(f"{how} It had got no reply, so nothing was used up. {cause}"))
        return _limit_reached(journal) or (Status.FAILED, f"{how} {cause}")

    def _how(self, result: CommandResult | None) -> str:
        name = f"The agent {self.program.name}"
        if not result:
            return f"{name} was stopped."
        notes = " ".join(result.stderr.replace("[sandbox]", "").split()) if result.outcome is not Outcome.EXITED else ""
        ended = "was stopped" if result.exit_code is None else f"exited with {result.exit_code}"
        return f"{name} {ended}. {notes}".strip()

    def _variables(self, turns_left: int, seconds_left: float) -> dict[str, str]:
        client, address = self.client, f"http://127.0.0.1:{PORT}"
        window = client.profile.context_window
        return {
            **dict.fromkeys(("OPENAI_BASE_URL", "OPENAI_API_BASE"), f"{address}/v1"),
            **dict.fromkeys(("ANTHROPIC_BASE_URL", "ANTHROPIC_API_BASE"), address),
            **dict.fromkeys(("OPENAI_API_KEY", "ANTHROPIC_API_KEY"), PLACEHOLDER_KEY),
            "LITELLM_LOCAL_MODEL_COST_MAP": "True",  # Or litellm tries to download it.
            "PARAGONE_COMMAND": self.program.table.command,
            "PARAGONE_MODEL": client.listed_id,
            "PARAGONE_API": client.api,
            "PARAGONE_TASK_FILE": TASK_FILE,
            "PARAGONE_TURNS_LEFT": str(turns_left),
            "PARAGONE_SECONDS_LEFT": str(int(seconds_left)),
            "PARAGONE_COMMAND_SECONDS": str(math.ceil(self.environment.scene.command_seconds)),
            "PARAGONE_VISION": str(int(client.profile.vision)),
            **({"PARAGONE_CONTEXT_WINDOW": str(window)} if window else {}),
        }


def _limit_reached(journal: Journal) -> Ending | None:
    if journal.time_left <= 0:
        return Status.TIME_LIMIT, ""
    return (Status.TURN_LIMIT, "") if journal.conversation.turns >= journal.scene.max_turns else None
