"""A model that plays back a script, or the transcript of a stored attempt."""

import json
from pathlib import Path
from threading import Event
from typing import Any

from pydantic import BaseModel, ConfigDict

from harness.errors import ModelFailure, RequestRejected
from harness.models.protocol import ModelProfile, Reply, Request, Stop, ToolCall
from harness.store.transcript import TRANSCRIPT_FILE, read_lines
from paragone_base import InputError
from paragone_base.settings import Section, validated


class _Call(BaseModel):
    model_config = ConfigDict(extra="ignore")

    name: str
    arguments: dict[str, Any] | str = {}


class _Turn(Section):
    text: str = ""
    calls: list[_Call] = []  # noqa: RUF012
    stop: Stop = Stop.COMPLETE


class _Script(Section):
    turns: list[_Turn]


class ReplayModel:
    """A Model that plays back recorded turns, at no cost.

    `path` is a script, a transcript, an attempt's folder, or a folder with a script or an attempt for each task.
    """

    profile = ModelProfile("replay", context_window=128_000, vision=True, settings={}, price={}, scripted=True)

    def __init__(self, path: Path | str) -> None:
        self._path = Path(path)
        self._scripts: dict[Path, list[_Turn]] = {}
        if self._path.is_file():
            self._turns(self._path)
        elif not self._path.is_dir():
            raise InputError(f"There is no script or transcript at {path}. Check the path after replay/.")

    def require_key(self) -> None:
        """Do nothing, since playback needs no key."""

    def most_usd(self, input_tokens: int) -> float:
        """Always 0, so a replay fits any budget."""
        return 0

    def complete(self, request: Request, cancel: Event) -> Reply:
        """Return the script's reply for this turn, or a fixed summary. Raises ModelFailure past the last turn."""
        if request.purpose == "summary":
            return Reply("A script is being played back, so there is nothing to remember.", cost_usd=0)
        turns = self._turns(self._file(request.task))
        if request.turn > len(turns):
            raise ModelFailure(f"The script ended after {len(turns)} turns, without a finish that was accepted.")
        turn = turns[request.turn - 1]
        calls = tuple(
            ToolCall(f"call_{request.turn}_{index}", call.name, _as_text(call.arguments))
            for index, call in enumerate(turn.calls)
        )
        return Reply(turn.text, tool_calls=calls, stop=turn.stop, cost_usd=0)

    def _file(self, task: str) -> Path:
        for name in ("", f"{task}.json", TRANSCRIPT_FILE, f"{task}/{TRANSCRIPT_FILE}"):
            if (self._path / name).is_file():
                return self._path / name
        raise RequestRejected(f"{self._path} has no script for this task. Add {task}.json to it.")

    def _turns(self, file: Path) -> list[_Turn]:
        if file not in self._scripts:
            script = _from_transcript(file) if file.suffix == ".jsonl" else _from_script(file)
            self._scripts[file] = validated(_Script, script, str(file)).turns
        return self._scripts[file]


def _as_text(arguments: dict[str, Any] | str) -> str:
    return arguments if isinstance(arguments, str) else json.dumps(arguments)


def _from_script(file: Path) -> object:
    try:
        return json.loads(file.read_bytes())
    except (ValueError, RecursionError) as error:
        raise InputError(f"{file} is not a JSON script: {error}.") from None


def _from_transcript(file: Path) -> object:
    """Make a script of a transcript's replies. Turns that an overflow dropped are kept, because their commands ran."""
    replies = (event for event in read_lines(file) if event["type"] == "reply")
    return {"turns": [{name: reply.get(name) for name in _Turn.model_fields} for reply in replies]}
