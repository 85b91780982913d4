"""Runs a stored attempt's commands again, with no model, to show what another toolchain makes of them."""

import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass, fields
from pathlib import Path
from threading import Event
from typing import Any

from harness.agent import events
from harness.agent.environment import SceneEnvironment
from harness.agent.tool_specs import argument_of
from harness.checker import Verdict
from harness.errors import Paused
from harness.events import read_transcript
from harness.models.protocol import ToolCall
from harness.store import StoredAttempt
from harness.store.comparison import differences
from harness.store.stored import OUTPUT
from paragone_base import MachineError
from paragone_base.trees import remove_tree
from sandboxes.protocol import Limits, Outcome

_LONGEST_OUTPUT = 2000


@dataclass
class _Command:
    turn: int
    script: str
    after_restart: bool
    ending: str | None = None  # None for one that was cut off.


@dataclass(frozen=True)
class ChangedCommand:
    """A command that ended differently when it was replayed. `output` is the end of what it printed this time."""

    turn: int
    script: str
    before: str
    after: str
    output: str


@dataclass(frozen=True)
class Rerun:
    """The result of replaying one attempt.

    `conditions` names what differs from the stored attempt's. `evidence` holds the new verdict and screenshots.
    """

    stored: StoredAttempt
    verdict: Verdict
    evidence: Path
    commands: int
    changed_commands: list[ChangedCommand]
    conditions: list[str]

    @property
    def is_changed(self) -> bool:
        """Whether the new verdict's reason codes differ from the stored ones. Their details are not compared."""
        return set(self.verdict.codes) != {reason.code for reason in self.stored.record.reasons}


def rerun_all(
    attempts: Sequence[StoredAttempt], environment: SceneEnvironment, out: Path, jobs: int, log: Callable[[str], None]
) -> tuple[list[Rerun], list[str]]:
    """Replay attempts side by side. Returns those that were replayed, and why each other was not."""
    cancel, pool, reruns, faults = Event(), ThreadPoolExecutor(jobs), [], []
    try:
        futures = [
            pool.submit(rerun, one, environment, out.joinpath(*one.folder.parts[-2:]), cancel) for one in attempts
        ]
        for stored, future in zip(attempts, futures, strict=True):
            name = f"{stored.record.model} {stored.record.task}"
            try:
                reruns.append(future.result())
                log(f"{name}: {'verdict changed' if reruns[-1].is_changed else 'same verdict'}")
            except MachineError as error:
                faults.append(f"{name} was not replayed: {error}")
    finally:
        cancel.set()
        pool.shutdown(cancel_futures=True)
    return reruns, faults


def rerun(stored: StoredAttempt, environment: SceneEnvironment, evidence: Path, cancel: Event) -> Rerun:
    """Run an attempt's commands again in a fresh workspace, and check the scene that they make.

    An imported scene, or an external agent's, has no commands to run, so it is only checked again.
    """
    record, commands = stored.record, list(_commands(stored))
    if record.origin == "imported" or "agent" in record.model_settings:
        conditions = differences({"libraries": record.vendor}, {"libraries": environment.toolchain.vendor_hash})
        return Rerun(
            stored, environment.checker.check(stored.output, evidence, cancel=cancel), evidence, 0, [], conditions
        )
    conditions = differences(_bearing_on_replay(record.conditions), _bearing_on_replay(environment.conditions))
    workspace = Path(tempfile.mkdtemp(prefix="paragone-replay-"))
    try:
        (workspace / OUTPUT).mkdir()
        limits = record.conditions["limits"]
        changed = list(_run(commands, environment, workspace, limits["command_seconds"], cancel))
        if record.status.is_limit and not limits["entry_at_limit"]:
            remove_tree(workspace / OUTPUT)
        verdict = environment.checker.check(workspace / OUTPUT, evidence, cancel=cancel)
    finally:
        remove_tree(workspace)
    return Rerun(stored, verdict, evidence, len(commands), changed, conditions)


def _bearing_on_replay(conditions: Mapping[str, Any]) -> dict[str, Any]:
    """The conditions that can change a replay, so that a smaller machine or a stricter check is named as a cause."""
    machine = {field.name: conditions["limits"].get(field.name) for field in fields(Limits)}
    return {name: conditions.get(name, {}) for name in ("toolchain", "library", "check")} | {"limits": machine}


def _ending(outcome: str, exit_code: int | None) -> str:
    return f"exit code {exit_code}" if outcome == Outcome.EXITED else outcome.replace("_", " ")


def _commands(stored: StoredAttempt) -> Iterator[_Command]:
    """Yield the commands that really started. Each gets its `ending` later, when its result is read."""
    calls: tuple[ToolCall, ...] = ()
    restarted, newest = False, None
    for logged in read_transcript(stored.folder, events.SceneEvent):
        match event := logged.event:
            case events.TurnReply():
                calls = event.calls
            case events.Restart():
                restarted = True
            case events.ToolStart():
                newest = _Command(event.turn, argument_of(calls[event.call]), restarted)
                restarted = False
                yield newest
            case events.ToolEnd() if newest and event.outcome:
                newest.ending = _ending(event.outcome, event.exit_code)


def _run(
    commands: list[_Command], environment: SceneEnvironment, workspace: Path, timeout: float, cancel: Event
) -> Iterator[ChangedCommand]:
    with closing(environment.sandbox_on(workspace)) as sandbox:
        for command in commands:
            if command.after_restart:
                sandbox.close()
            result = sandbox.run(command.script, timeout, cancel)
            if result.outcome is Outcome.CANCELLED:
                raise Paused("The replay was stopped.")
            if (ending := _ending(result.outcome, result.exit_code)) != command.ending:
                output = (result.stdout + result.stderr)[-_LONGEST_OUTPUT:]
                yield ChangedCommand(command.turn, command.script, command.ending or "cut off", ending, output)
