"""External agents in a real sandbox."""

import json

import pytest

import paragone
from tests.support.agents import QUICK_RETRIES, events_of, only_attempt, scene_run, started, until
from tests.support.external import write_agent
from tests.support.model_servers import ChatServer, Fault, Turn, call
from tests.support.sandboxes import docker_backend
from viewer.atif import export_transcript
from voting.outcomes import _described

pytestmark = pytest.mark.sandbox

AGENT = "python3 /agent/main.py"


def sh(command, **fields):
    return Turn("Working.", [call("sh", cmd=command)], **fields)


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(server, **options):
        monkeypatch.setenv(server.key_variable, server.key)
        chosen = {"agent": "mine", "tasks": "pinball", "base_url": server.url, "sandbox": "local"} | options
        paragone.run("3d", server.model, **chosen)
        return only_attempt(tmp_path)

    return run


@pytest.mark.parametrize("sandbox", ["local", "docker"])
def test_an_agent_works_offline_and_is_on_record(sandbox, run, tmp_path):
    if sandbox == "docker":
        docker_backend()
    write_agent(tmp_path, more=QUICK_RETRIES)
    look = "env; cat /proc/net/dev; touch /agent/x; bash -lc 'command -v preview'; echo kept > output/a.txt"
    with ChatServer([sh(look), Fault.cut(), Turn("All done.")]) as server:
        stored = run(server, sandbox=sandbox)
    record, seen = stored.record, server.requests[-1]
    assert (record.model, record.status, record.turns) == (f"{server.model}+mine", "finished", 2)
    assert seen.model == server.model.partition("/")[2]
    assert record.brief.text in seen.brief and "code_exec" not in seen.brief and "`preview`" in seen.brief
    assert "Read-only file system" in seen.results[0] and "inside/bin/preview" in seen.results[0]
    assert "eth0" not in seen.results[0]
    assert not any(server.key.encode() in path.read_bytes() for path in stored.folder.rglob("*") if path.is_file())
    assert (stored.output / "a.txt").read_text() == "kept\n"
    assert (stored.folder / "agent.log").read_text() == "heard: Working.\nheard: All done.\n"
    assert (record.tool_calls, len(record.model_settings["agent"]["folder_hash"])) == ({"sh": 1}, 64)
    assert record.maybe_billed_usd > 0 and _described(record, "failed").other_agent == "mine"
    trajectory = json.loads(export_transcript(stored, tmp_path / "atif").read_text())
    replies = [step for step in trajectory["steps"] if step["source"] == "agent"]
    assert sum(step["metrics"]["cost_usd"] for step in replies) == pytest.approx(record.cost_usd) != 0
    assert replies[0]["observation"]["results"][0]["content"] == seen.results[0]
    assert (trajectory["agent"]["name"], trajectory["agent"]["model_name"]) == ("mine", server.model)


@pytest.mark.parametrize(
    ("command", "script", "options", "status", "turns", "said"),
    [
        (f"{AGENT}; echo broke; exit 3", [Turn("Hi.")], {}, "failed", 1, "exited with 3"),
        (AGENT, [sh("true")] * 5, {"max_turns": 2}, "turn_limit", 2, ""),
        (AGENT, [sh("true"), Turn("Done.")], {"max_turns": 2}, "finished", 2, ""),
        (AGENT, [Fault.hang()], {"time_limit": 5}, "time_limit", 0, ""),
        ("echo Please log in; sleep 600", [], {"time_limit": 1}, "interrupted", 0, "no reply, so nothing was used up"),
        (AGENT, [Turn("No.", stop="refusal")], {}, "refused", 1, "No."),
        ("sed s/chat.completions/messages/ /agent/main.py | python3; true", [], {}, "interrupted", 0, "spoke Messages"),
        ("no-such-program", [], {}, "interrupted", 0, "command not found"),
        (f"{AGENT}; true", [sh("true"), *[Fault.http(503)] * 99], {}, "interrupted", 1, "503"),
        (AGENT, [sh("true"), Fault.overflow()], {}, "interrupted", 1, "too long"),
        (AGENT, [sh("true")], {"budget_usd": 0.0001}, "interrupted", 0, "budget"),
    ],
)
def test_how_an_attempt_ends(command, script, options, status, turns, said, run, tmp_path):
    write_agent(tmp_path, command, QUICK_RETRIES + "tries = 2\n")
    with ChatServer(script) as server:
        record = run(server, **options).record
    assert (record.status, record.turns, record.begun) == (status, turns, bool(turns) or status != "interrupted")
    assert said in record.detail


def test_after_a_kill_the_command_starts_again_with_what_is_left(run, tmp_path):
    def script(seen):
        if "You were interrupted" not in seen.brief:
            return sh("echo first > output/a.txt" if seen.turn == 1 else "echo $$ > waiting; sleep 600")
        return sh("cat output/a.txt; echo $PARAGONE_TURNS_LEFT")

    write_agent(tmp_path)
    with ChatServer(script) as server:
        with started(scene_run(*server.arguments, "--agent=mine", "--max-turns=4"), tmp_path, server.env):
            until(lambda: list(tmp_path.glob("runs/3d/*/pinball/workspace/waiting")))
        before = only_attempt(tmp_path).record
        (tmp_path / "agents/mine/more.py").write_text("")
        with pytest.raises(paragone.InputError, match=r"agent\.folder_hash was"):
            run(server, max_turns=4)
        (tmp_path / "agents/mine/more.py").unlink()
        stored = run(server, max_turns=4)
    assert (stored.record.status, stored.record.turns, len(server.requests)) == ("turn_limit", 4, 4)
    assert server.requests[-1].results == ["first\n2"]
    first, second = events_of(stored, "agent_start")
    assert (first["turns_left"], second["turns_left"]) == (4, 2)
    assert second["seconds_left"] == pytest.approx(first["seconds_left"] - before.clock_seconds, abs=0.01)
    assert stored.record.cost_usd > before.cost_usd > 0 and len(events_of(stored, "restart")) == 1
    assert (stored.folder / "agent.log").read_text().count("heard") == 4
