"""One attempt, never lost."""

import os
import random
import signal
import time

import pytest

from tests.support.agents import (
    descendants,
    events_of,
    is_alive,
    kill_all,
    only_attempt,
    run_scenes,
    scene_run,
    shell,
    started,
    until,
)
from tests.support.model_servers import AnthropicServer, ChatServer, Fault, Turn

pytestmark = pytest.mark.usefixtures("unconfined")


def workspace(folder):
    return next(folder.glob("runs/3d/*/pinball/workspace"), folder / "not-yet")


def blocked_until(name):
    return shell(f"echo ran >> output/ran; touch waiting; until test -e {name}; do sleep 0.05; done; echo released")


@pytest.mark.sandbox
def test_kills_at_random_points_lose_no_turn_and_repeat_no_command(tmp_path):
    turns, kills, chance = 40, 5, random.Random(3)
    script = [shell(f"echo {turn} >> output/log", thinking=f"Step {turn}.") for turn in range(1, turns + 1)]
    with AnthropicServer(script) as server:
        arguments = [*server.arguments, "--max-turns", turns]
        for _ in range(kills):
            wanted = len(server.requests) + chance.randint(1, 4)
            with started(scene_run(*arguments), tmp_path, server.env):
                until(lambda wanted=wanted: len(server.requests) >= wanted)
                time.sleep(chance.random() * 0.04)
        assert run_scenes(tmp_path, *arguments, env=server.env).rows[0]["status"] == "turn_limit"

    stored = only_attempt(tmp_path)
    assert [event["turn"] for event in events_of(stored, "reply")] == list(range(1, turns + 1))
    assert len(server.requests) <= turns + kills
    ran = [int(line) for line in (stored.output / "log").read_text().split()]
    completed = {event["turn"] for event in events_of(stored, "tool_result") if not event["is_error"]}
    assert ran == sorted(set(ran))
    assert completed <= set(ran)
    assert len(completed) >= turns - kills
    assert len(events_of(stored, "end")) == 1


@pytest.mark.sandbox
def test_a_cut_off_command_is_not_run_again_and_only_harmless_changes_may_resume(tmp_path):
    with ChatServer([blocked_until("never"), shell("true")]) as server:
        arguments = [*server.arguments, "--max-turns", 2]
        with started(scene_run(*arguments), tmp_path, server.env):
            until(lambda: (workspace(tmp_path) / "waiting").exists())
            second = run_scenes(tmp_path, *arguments, env=server.env)
            assert second.rows[0]["status"] == "running"
            assert "holds" in second.stderr
        refused = run_scenes(tmp_path, *server.arguments, "--max-turns", 3, env=server.env, expect=2)
        assert "limits.max_turns was 2 and is now 3" in refused.stderr
        assert len(server.requests) == 1

    with ChatServer([blocked_until("never"), shell("true")], key="another-key-0123456789") as moved:
        run_scenes(tmp_path, *moved.arguments, "--max-turns", 2, "--jobs", 1, env=moved.env)
    assert "has not been run again" in moved.requests[0].results[0]
    assert (only_attempt(tmp_path).output / "ran").read_text() == "ran\n"
    for file in (path for path in tmp_path.rglob("*") if path.is_file() and "vendor" not in path.parts):
        assert server.key.encode() not in file.read_bytes() and moved.key.encode() not in file.read_bytes()


@pytest.mark.sandbox
def test_the_first_ctrl_c_lets_the_command_end_and_pauses(tmp_path):
    with ChatServer([blocked_until("go"), Turn("Back.")]) as server:
        arguments = [*server.arguments, "--max-turns", 2]
        with started(scene_run(*arguments), tmp_path, server.env) as runner:
            until(lambda: (workspace(tmp_path) / "waiting").exists())
            os.killpg(runner.pid, signal.SIGINT)
            until(lambda: "Pausing" in (tmp_path / "err.txt").read_text())
            (workspace(tmp_path) / "go").touch()
            assert runner.wait(240) == 130
        assert only_attempt(tmp_path).record.status == "interrupted"
        assert len(server.requests) == 1
        run_scenes(tmp_path, *arguments, env=server.env)
    assert "released" in server.requests[1].results[0]


@pytest.mark.sandbox
def test_the_second_ctrl_c_stops_at_once(tmp_path):
    with ChatServer([Turn("Hello."), Fault.hang(), Turn("Back.")]) as server:
        arguments = [*server.arguments, "--max-turns", 2]
        with started(scene_run(*arguments), tmp_path, server.env) as runner:
            until(lambda: len(server.requests) == 2)
            sandbox = descendants(runner)
            runner.send_signal(signal.SIGINT)
            until(lambda: "Pausing" in (tmp_path / "err.txt").read_text())
            runner.send_signal(signal.SIGINT)
            assert runner.wait(240) == 130
        assert sandbox
        until(lambda: not any(map(is_alive, sandbox)))
        assert run_scenes(tmp_path, *arguments, env=server.env).rows[0]["turns"] == 2


@pytest.mark.sandbox
def test_a_sandbox_that_dies_is_replaced_and_the_model_is_told(tmp_path):
    with ChatServer([blocked_until("never"), shell("cat output/ran")]) as server:
        with started(scene_run(*server.arguments, "--max-turns", 2), tmp_path, server.env) as runner:
            until(lambda: (workspace(tmp_path) / "waiting").exists())
            kill_all(descendants(runner))
            assert runner.wait(240) == 1
        assert "was restarted" in " ".join(server.requests[1].news)
    assert events_of(only_attempt(tmp_path), "tool_result")[1]["text"] == "Exit code 0\n<stdout>\nran\n</stdout>"


@pytest.mark.parametrize(
    ("typed", "status", "said"),
    [
        (["--model", "antropic/claude"], 2, "anthropic/claude"),
        (["--model", "anthropic/claude", "--task", "pinbal"], 2, "Did you mean 'pinball'"),
        (["--model", "anthropic/claude", "--max-turns", "0"], 2, "--max-turns"),
        (["--model", "anthropic/claude", "--dual-mono"], 2, "does not apply"),
        (["--model", "anthropic/claude"], 3, "ANTHROPIC_API_KEY"),
    ],
)
def test_a_run_that_cannot_start_says_why_in_one_line_and_writes_nothing(tmp_path, typed, status, said):
    done = run_scenes(tmp_path, *typed, "--base-url", "http://127.0.0.1:9", expect=status, tasks=[])
    assert said in done.stderr
    assert len(done.stderr.splitlines()) == 1
    assert not list(tmp_path.iterdir())
