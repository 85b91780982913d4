"""Each agent that comes with Paragone, installed and run for real, against the loopback model servers."""

import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import paragone
from harness.agent.external.tables import AgentProgram
from paragone_base.settings import Settings
from sandboxes import SandboxSpec
from tests.support.agents import events_of, only_attempt
from tests.support.model_servers import AnthropicServer, ChatServer, ResponsesServer, Turn, call

WORK = "python3 -c \"import PIL.Image; PIL.Image.new('RGB', (64, 64), 'red').save('/tmp/a.png')\"; " + (
    "python3 --version | tee output/notes.txt; command -v preview"
)
SCRIPTS = {
    "stirrup": [
        Turn("First.", [call("code_exec", cmd=WORK)], thinking="Plan."),
        Turn(calls=[call("view_image", path="/tmp/a.png")]),
        Turn(calls=[call("finish", reason="Done.", paths=["/workspace/output/notes.txt"])]),
    ],
    "mini-swe-agent": [
        Turn("First.", [call("bash", command=WORK)], thinking="Plan."),
        Turn(calls=[call("bash", command="echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT")]),
    ],
    "codex": [
        Turn(
            "First.", [call("exec", f"text(await tools.exec_command({{cmd: {json.dumps(WORK)}}}))")], thinking="Plan."
        ),
        Turn(calls=[call("exec", "image(await tools.view_image({path: '/tmp/a.png'}))")]),
        Turn("Done."),
    ],
}
ROUTES = [(agent, server) for agent in ("stirrup", "mini-swe-agent") for server in (ChatServer, AnthropicServer)]
ROUTES += [(agent, ResponsesServer) for agent in SCRIPTS]


@pytest.fixture(scope="module", autouse=True)
def installed():
    """All at once, since each installer keeps to one core."""

    def install(name):
        AgentProgram.named(name, Settings()).mounted_in(SandboxSpec(Path()), print)

    with ThreadPoolExecutor() as threads:
        list(threads.map(install, SCRIPTS))


@pytest.mark.parametrize(("agent", "kind"), ROUTES)
def test_a_real_agent_works_through_the_bridge(agent, kind, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with kind(SCRIPTS[agent]) as server:
        monkeypatch.setenv(server.key_variable, server.key)
        model = (
            "openai/gpt-5.6-sol" if agent == "codex" else server.model
        )  # Codex writes JavaScript for its own models.
        paragone.run("3d", model, agent=agent, tasks="pinball", base_url=server.url, sandbox="local")
    stored = only_attempt(tmp_path)
    record, log = stored.record, (stored.folder / "agent.log").read_text()
    assert (record.status, record.turns) == ("finished", len(SCRIPTS[agent])), record.detail + log[-3000:]
    assert not events_of(stored, "request_refused")
    assert (stored.output / "notes.txt").read_text().startswith("Python 3.11")  # The model's, and not the agent's.
    assert "inside/bin/preview" in events_of(stored, "tool_result")[0]["text"]
    assert any(record.brief.text.strip() in text for text in server.requests[0].said)
    assert len(server.requests[-1].images) == (agent != "mini-swe-agent")
    assert record.cost_usd > 0
    assert record.details["agent"] == {"name": agent, "departs_from_method": agent != "stirrup"}
