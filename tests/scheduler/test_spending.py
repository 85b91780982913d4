"""The budget holds in every case, and what was spent is never forgotten."""

import errno
import json
import os
import resource
import subprocess
from concurrent.futures import ThreadPoolExecutor
from threading import Event
from time import sleep
from types import SimpleNamespace

import pytest

import paragone
from harness.ledger import LEDGER_FILE, Ledger
from harness.store import Hold, RunStore
from paragone_base.settings import Settings
from tests.scheduler.test_scheduling import TALK, define
from tests.support.agents import only_attempt, run_scenes, scene_run, started, until
from tests.support.cli import PARAGONE
from tests.support.cli import paragone as command
from tests.support.model_servers import ChatServer, Fault
from tests.support.music_http import Answer
from tests.support.music_servers import ElevenLabs

pytestmark = pytest.mark.usefixtures("unconfined")

MODEL = "elevenlabs/music_v2"
PRICED = f'[models."{MODEL}"]\nprice = 1\n'


@pytest.fixture
def server(monkeypatch):
    with ElevenLabs() as server:
        for name, value in server.env.items():
            monkeypatch.setenv(name, value)
        yield server


@pytest.fixture
def run(server, tmp_path):
    """A track costs $1."""
    settings = Settings({"models": {MODEL: {"price": 1}}})
    return lambda **options: paragone.run(
        "vocal", MODEL, base_url=server.url, runs=tmp_path / "runs", settings=settings, **options
    )


def test_a_first_reply_that_breaks_off_is_not_erased_by_the_next_run(tmp_path):
    with ChatServer(lambda seen: Fault.cut()) as server:
        arguments = [*define(tmp_path, "[providers.priced]\ntries = 1", priced=server), "--budget", 2.5]
        for status in (3, 1, 1):
            run_scenes(tmp_path, *arguments, env=server.env, expect=status)
    record = only_attempt(tmp_path).record
    assert (len(server.requests), record.maybe_billed_usd, record.begun) == (2, 2, False)


def test_a_call_under_way_at_a_kill_is_counted_and_put_on_record(tmp_path):
    with ChatServer([TALK, Fault.hang(), TALK, TALK]) as server:
        arguments = [*define(tmp_path, priced=server), "--budget", 3.5]
        with started(scene_run(*arguments), tmp_path, server.env):
            until(lambda: len(server.requests) == 2)
        assert "$3.00 is spent" in run_scenes(tmp_path, *arguments, env=server.env).stderr
    record = only_attempt(tmp_path).record
    assert (len(server.requests), record.cost_usd, record.maybe_billed_usd) == (3, 2, 1)


def test_runners_on_one_folder_share_the_budget(server, run):
    server.on_create.extend([lambda call: sleep(0.3)] * 50)
    with ThreadPoolExecutor() as pool:
        results = list(pool.map(lambda _: run(sample=20, jobs=4, budget_usd=5.5), range(3)))
    assert len(server.orders) == 5
    assert all("budget of $5.50 is reached: $5.00 is spent" in result.pauses[0] for result in results)


def test_a_call_waits_for_another_runners_call_that_turns_out_to_be_free(server, run):
    waiting = Event()

    def note_waiting(progress):
        if progress.elapsed_seconds > 1:
            waiting.set()

    server.on_create.append(lambda call: waiting.wait(60) and Answer(400, b"Not understood"))
    with ThreadPoolExecutor() as pool:
        first = pool.submit(run, tasks=["vocal-001"], budget_usd=1)
        until(lambda: server.orders)
        second = run(tasks=["vocal-001", "vocal-002"], budget_usd=1, progress=note_waiting)
    assert first.result().faults
    assert (second.attempts[1].eligible, second.spent_usd) == (True, 1)


@pytest.mark.parametrize("lost", [[], [LEDGER_FILE], ["attempt.json"], [LEDGER_FILE, "attempt.json"]])
def test_a_discarded_attempt_is_counted_even_if_it_is_old_or_damaged(server, run, tmp_path, lost):
    (row,) = run(sample=1).attempts
    for name in lost:
        (row.path / name).unlink()
    RunStore(tmp_path / "runs").discard("vocal", MODEL, row.task, "A trial.")
    result = run(sample=3, budget_usd=2)
    assert (len(server.orders), result.spent_usd) == (2, 2)


def test_a_cut_ledger_is_made_up_from_the_record(server, run):
    (row,) = run(sample=1).attempts
    (row.path / LEDGER_FILE).write_bytes(b'\0\0\0\n{"type": "settled", "time": "", "cost_usd": -5}\n{"ty')
    assert Ledger.read(row.path).most_usd == 0
    assert (run(sample=3, budget_usd=2).spent_usd, len(server.orders)) == (2, 2)


@pytest.mark.slow
def test_a_write_error_stops_paid_calls_and_a_rerun_pays_nothing_until_it_is_mended(server, tmp_path):
    (tmp_path / "paragone.toml").write_text(PRICED)
    arguments = ["run", "vocal", "--model", MODEL, "--base-url", server.url, "--sample", "6", "--jobs", "1"]
    limit = len(server.audio) // 2
    for _ in range(2):
        done = subprocess.run(
            [*PARAGONE, *arguments],
            cwd=tmp_path,
            capture_output=True,
            text=True,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit)),
        )
        assert (done.returncode, len(server.orders)) == (3, 1), done.stderr
        assert "File too large. No more paid calls were made" in done.stderr
    rows = json.loads(command(*arguments, "--json", cwd=tmp_path).stdout)
    assert (len(server.orders), sum(row["cost_usd"] for row in rows)) == (7, 7)


def test_a_full_disk_while_normalising_stops_paid_calls(server, run, monkeypatch):
    def full(self, name):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(Hold, "replacing", full)
    result = run(sample=6, jobs=1)
    assert (len(server.orders), len(result.faults)) == (1, 1)
    assert "No space left" in result.faults[0]


def test_a_reply_that_moderation_stops_part_way_is_counted(tmp_path):
    class Moderating(ChatServer):
        def stream_error(self):
            return {"error": {"code": "content_policy_violation", "message": "Stopped by the content policy."}}

    with Moderating(lambda seen: Fault.stream_error()) as server:
        arguments = [*define(tmp_path, priced=server), "--budget", 1.5]
        for status in (3, 1):
            run_scenes(tmp_path, *arguments, env=server.env, expect=status)
    assert (len(server.requests), only_attempt(tmp_path).record.maybe_billed_usd) == (1, 1)


def test_a_call_that_a_users_own_model_fails_is_counted(tmp_path):
    model = SimpleNamespace(
        profile=paragone.ModelProfile("lab", 100_000, True, {"model": "lab/own"}),
        require_key=lambda: None,
        most_usd=lambda tokens: 1,
        complete=lambda request, cancel: 1 / 0,
    )
    first, second = (paragone.run("3d", model, tasks="pinball", budget_usd=1.5, runs=tmp_path) for _ in range(2))
    assert ("division by zero" in first.faults[0], "$1.00 is spent" in second.pauses[0]) == (True, True)
