"""`paragone.run` in a script, a thread and a notebook."""

import asyncio
import dataclasses
import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import paragone
from tests.support.music_audio import tone_bytes
from tests.support.music_http import KEY
from tests.support.music_servers import ElevenLabs


class Tone(paragone.MusicProvider):
    """A user's own music model, at $1 a track."""

    def __init__(self, name="lab/tone", on_call=lambda: None):
        super().__init__(paragone.MusicModel(model=name, price=1, vocal={}))
        self.prompts, self.on_call = [], on_call

    def request(self, fields):
        return paragone.MusicRequest("/tone", fields)

    def submit(self, request):
        self.prompts.append(request.body["prompt"])
        self.on_call()
        return paragone.Track(tone_bytes())


def test_importing_loads_no_library():
    code = "import sys, paragone; print({'pydantic', 'numpy', 'typer', 'harness'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "set()\n"


def test_it_runs_in_a_thread_and_under_an_event_loop_and_prints_nothing(capfd, monkeypatch):
    async def cell():
        return paragone.run("vocal", Tone(), sample=2, progress=lambda progress: seen.append(progress))

    monkeypatch.setattr(signal, "signal", None)
    seen, callers = [], set()
    with ThreadPoolExecutor() as pool:
        options = {"sample": 1, "progress": lambda _: callers.add(threading.current_thread().name)}
        assert pool.submit(paragone.run, "vocal", Tone(), **options).result().ok
    loop = asyncio.new_event_loop()
    result = loop.run_until_complete(cell())
    loop.close()
    assert ([row.status for row in result.attempts], result.spent_usd) == (["finished"] * 2, 2)
    assert (seen[-1].done, seen[-1].total, len(callers)) == (2, 2, 1)
    assert capfd.readouterr() == ("", "")
    with pytest.raises(dataclasses.FrozenInstanceError):
        result.attempts[0].status = "failed"


def test_it_can_be_stopped_and_resumed_without_paying_twice():
    stop = threading.Event()
    model = Tone(on_call=stop.set)
    paused = paragone.run("vocal", model, sample=3, jobs=1, stop=stop)
    assert ([row.status for row in paused.attempts], paused.ok) == (["finished", "interrupted", "interrupted"], False)
    assert paragone.run("vocal", model, sample=3).ok
    assert len(model.prompts) == len(set(model.prompts)) == 3


def test_an_interrupt_waits_for_the_call_under_way_and_starts_no_other():
    calling, interrupted = threading.Event(), threading.Event()

    def interrupt(progress):
        if calling.is_set():
            interrupted.set()
            raise KeyboardInterrupt

    model = Tone(on_call=lambda: (calling.set(), interrupted.wait(60)))
    with pytest.raises(KeyboardInterrupt):
        paragone.run("vocal", model, sample=3, jobs=1, progress=interrupt)
    assert [row.eligible for row in paragone.attempts()] == [True]


def test_an_error_in_a_users_model_is_a_fault_and_uses_no_attempt_up():
    result = paragone.run("vocal", {"mine": Tone(on_call=lambda: 1 / 0)}, sample=1)
    assert (result.attempts[0].model, result.attempts[0].status) == ("mine", "interrupted")
    assert "division by zero" in result.faults[0]


def test_it_reads_the_commands_settings_and_keys(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "environ", dict(os.environ))
    with ElevenLabs() as server:
        (tmp_path / "paragone.toml").write_text(
            f'[models.song]\nmodel = "elevenlabs/music_v2"\nbase_url = "{server.url}"\nprice = 0.5\n'
        )
        with pytest.raises(paragone.MachineError, match="ELEVENLABS_API_KEY"):
            paragone.run("vocal", "song", sample=1)
        (tmp_path / ".env").write_text(f"ELEVENLABS_API_KEY={KEY}\n")
        assert paragone.run("vocal", "song", sample=1).spent_usd == 0.5


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ({"benchmark": "vocl"}, "Did you mean 'vocal'"),
        ({"models": []}, "at least one model"),
        ({"models": [Tone(), Tone()]}, "Two models are called 'lab/tone'"),
        ({"models": [object()]}, "has no name"),
        ({"models": {"mine": object()}}, "must be a MusicProvider"),
        ({"benchmark": "3d", "models": Tone()}, "not a language model"),
        ({"benchmark": "instrumental", "models": Tone()}, "cannot enter Instrumental"),
        ({"tasks": []}, "list of tasks is empty"),
        ({"jobs": 0}, "jobs must be a whole number"),
        ({"sample": 1.5}, "sample must be a whole number"),
        ({"budget_usd": -1}, "number of US dollars"),
        ({"budget_usd": "50"}, "number of US dollars"),
        ({"budget_usd": float("nan")}, "number of US dollars"),
        ({"max_turns": 5}, "does not apply"),
        ({"settings": "missing.toml"}, "Cannot read missing.toml"),
    ],
)
def test_bad_arguments_are_refused_before_anything_is_written(tmp_path, arguments, said):
    with pytest.raises(paragone.InputError, match=said):
        paragone.run(**{"benchmark": "vocal", "models": "synth/novice"} | arguments)
    assert not list(tmp_path.iterdir())


def test_a_mistyped_keyword_cannot_lose_the_budget():
    with pytest.raises(TypeError, match="Did you mean 'budget_usd'"):
        paragone.run("vocal", "synth/novice", budget=5)


def test_a_folder_that_cannot_be_made_is_a_machine_error(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(paragone.MachineError, match="Not a directory"):
        paragone.run("vocal", Tone(), sample=1, runs="file/runs")
