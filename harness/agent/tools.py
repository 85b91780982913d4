"""Answers a model's tool calls."""

from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Any

from harness.agent.events import Restart, ToolEnd, ToolStart
from harness.agent.images import MAX_FILE_BYTES, keep_image
from harness.agent.journal import Journal
from harness.agent.notices import NOTICES, notice
from harness.agent.restarting_sandbox import RestartingSandbox
from harness.agent.settings import SceneSettings
from harness.agent.tool_specs import BadCall, argument_of
from harness.checker import inspect_entry
from harness.models.protocol import ModelProfile, Stop
from paragone_base.text import duration
from sandboxes.protocol import CommandResult, Outcome, SandboxLost, UnreadableFile

_MOST_LOSSES_IN_A_ROW = 3

Result = dict[str, Any]  # The fields of a ToolEnd.


def _error(text: str) -> Result:
    return {"text": text, "is_error": True}


def describe(result: CommandResult, timeout: float) -> str:
    """A command's result, as the model reads it."""
    if result.outcome is Outcome.EXITED:
        lines = [f"Exit code {result.exit_code}"]
    else:
        lines = [NOTICES["outcomes"][result.outcome.value].format(time=duration(timeout))]
    streams = {"stdout": result.stdout, "stderr": result.stderr}
    return "\n".join(lines + [f"<{name}>\n{text.rstrip()}\n</{name}>" for name, text in streams.items() if text])


@dataclass(frozen=True)
class Tools:
    """Runs code_exec, view_image and finish."""

    journal: Journal
    sandbox: RestartingSandbox
    profile: ModelProfile
    scene: SceneSettings

    def answer(self, index: int) -> None:
        """Record the result of one call of the newest reply."""
        self.sandbox.start()  # Off the clock.
        try:
            with self.journal.on_the_clock():
                result = self._result(index)
        except BadCall as error:
            result = _error(str(error))
        except SandboxLost:
            self.journal.log(Restart())
            if self.sandbox.losses_in_a_row >= _MOST_LOSSES_IN_A_ROW:
                raise  # The machine is at fault, and must not use up the model's turns.
            return
        if index in self.journal.conversation.started:
            self.sandbox.flush()  # Before the result is on record, and off the clock: a busy disk can take long.
        self.journal.log(ToolEnd(self.journal.conversation.turns, index, **result))

    def _result(self, index: int) -> Result:
        conversation = self.journal.conversation
        call = conversation.reply.tool_calls[index]
        if conversation.reply.stop is not Stop.COMPLETE:
            return _error(notice("not_run"))
        if index in conversation.started:
            return _error(notice("cut_off"))
        argument = argument_of(call)
        if call.name == "code_exec":
            return self._code_exec(index, argument)
        return self._view_image(argument) if call.name == "view_image" else self._finish(argument)

    def _code_exec(self, index: int, script: str) -> Result:
        timeout = min(self.scene.command_seconds, self.journal.time_left)
        self.journal.log(ToolStart(self.journal.conversation.turns, index))
        result = self.sandbox.run(script, timeout, self.journal.hold.lost)
        return {
            "text": describe(result, timeout),
            "is_error": result.outcome is not Outcome.EXITED or result.exit_code != 0,
            "outcome": result.outcome.value,
            "exit_code": result.exit_code,
            "seconds": round(result.seconds, 3),
        }

    def _view_image(self, path: str) -> Result:
        if not self.profile.vision or self.journal.conversation.images_refused:
            return _error(notice("no_vision"))
        held = self.journal.conversation.images
        most = self.journal.conversation.limits.most("images", self.profile.max_images)
        if len(held) >= most or sum(len(i.data) for i in held) >= self.profile.max_image_bytes:
            return _error(notice("too_many_images"))
        try:
            name = keep_image(self.journal.hold, self.sandbox.read_file(path, MAX_FILE_BYTES))
        except UnreadableFile as error:
            return _error(f"Cannot view {path[:300]}: {str(error)[:500].rstrip('.')}.")
        is_render = "assets" not in PurePosixPath(path).parts  # Not the library's thumbnail, or a copied texture.
        return {"text": f"This is {path[:300]}.", "is_error": False, "image": name, "is_render": is_render}

    def _finish(self, reason: str) -> Result:
        if sum(call.name == "finish" for call in self.journal.conversation.reply.tool_calls) > 1:
            return _error(notice("two_finishes"))
        if self.journal.conversation.cut_off:
            return _error(notice("finish_after_cut_off"))
        if self.scene.refuse_bad_finish and (problems := inspect_entry(self.sandbox.output)):
            return _error("Refused: " + " ".join(problem.detail for problem in problems))
        return {"text": "Your entry is handed in.", "is_error": False, "finish_reason": reason}
