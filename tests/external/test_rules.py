"""What the bridge refuses, and what a table may say. Nothing here opens a connection."""

import json

import pytest

import paragone
from harness.agent.external.rules import APIS, admit
from harness.agent.external.shapes import NotAllowed
from harness.agent.external.tables import AgentProgram, entrant_name, split_entrant
from paragone_base import InputError
from paragone_base.settings import Settings
from tests.support.external import write_agent

URL = "https://example.invalid/a.png"
HELLO = [{"role": "user", "content": "Hello."}]


def saying(part, history="messages"):
    return {history: [{"role": "user", "content": [part]}]}


def admitted(api, fields):
    return admit(api, f"/v1{APIS[api].path}", json.dumps({APIS[api].history: HELLO} | fields).encode())


LINKED = {"type": "image", "source": {"type": "url", "url": URL}}
FETCHED = {"properties": {"a": {"anyOf": [{"$ref": URL}]}}}
REFUSED = {
    "chat": [
        {"web_search_options": {}},
        {"plugins": [{"id": "web"}]},
        {"api_base": URL},
        {"models": ["another"]},
        {"tools": [{"type": "web_search"}]},
        {"tools": [{"type": "function", "function": {"name": "f"}, "googleSearch": {}}]},
        saying({"type": "image_url", "image_url": {"url": URL}}),
        saying({"type": "image_url", "image_url": {"url": f"data:image/png;base64,AAAA {URL}"}}),
        saying({"type": "image_url", "image_url": URL}),
        saying({"type": "video_url", "video_url": {"url": URL}}),
        saying({"type": "file", "file": {"file_id": "file-1"}}),
        saying({"type": "file", "file": {"file_data": URL}}),
        {"messages": [{"role": "assistant", "thinking_blocks": [LINKED]}]},
        {"tools": [{"type": "function", "function": {"name": "f", "parameters": FETCHED}}]},
        {"response_format": {"type": "json_schema", "json_schema": {"name": "f", "schema": FETCHED}}},
        {"messages": "Hello."},
        {"messages": []},
    ],
    "responses": [
        *({"tools": [{"type": kind}]} for kind in ("web_search", "code_interpreter", "mcp", "shell", "tool_search")),
        {"tools": [{"type": "namespace", "name": "n", "tools": [{"type": "web_search"}]}]},
        {"input": [{"type": "additional_tools", "tools": [{"type": "image_generation"}]}]},
        {"input": [{"type": "item_reference", "id": "msg_1"}]},
        {"tool_choice": {"type": "web_search"}},
        {"previous_response_id": "resp_1"},
        {"prompt": {"id": "pmpt_1"}},
        {"background": True},
        {"text": {"format": {"type": "json_schema", "schema": FETCHED}}},
        saying({"type": "input_file", "file_url": URL}, "input"),
        {"input": [{"type": "function_call_output", "output": [{"type": "input_image", "image_url": URL}]}]},
    ],
    "messages": [
        *({"tools": [{"type": f"{kind}_20250305", "name": kind}]} for kind in ("web_fetch", "code_execution")),
        {"mcp_servers": [{"type": "url", "url": URL}]},
        {"container": "c"},
        {"tools": [{"name": "f", "input_schema": FETCHED}]},
        {"fallbacks": [{"model": "another"}]},
        saying(LINKED),
        saying({"type": "tool_result", "tool_use_id": "t", "content": [LINKED]}),
        saying({"type": "document", "source": {"type": "content", "content": [LINKED]}}),
    ],
}


@pytest.mark.parametrize(("api", "fields"), [(api, fields) for api, cases in REFUSED.items() for fields in cases])
def test_what_is_not_known_to_be_harmless_is_refused(api, fields):
    assert admitted(api, {}).history == HELLO
    with pytest.raises(NotAllowed):
        admitted(api, fields)


@pytest.mark.parametrize(
    "content", [b"", b"[]", b"\xff", b'{"messages": NaN}', b"[" * 10**5, b'{"a":' * 200 + b"1" + b"}" * 200], ids=len
)
def test_a_body_that_is_no_request_is_refused(content):
    with pytest.raises(NotAllowed):
        admit("chat", "/v1/chat/completions", content)


def test_an_address_in_text_or_in_a_tools_schema_is_only_text():
    properties = {"url": {"default": URL}, "cache_control": {}, "$ref": {"$ref": "#/$defs/a"}}
    tool = {"name": "web_search", "input_schema": {"$schema": URL, "properties": properties}}
    fields = {"tools": [tool], **saying({"type": "text", "text": URL})}
    assert admitted("messages", fields).fields == fields


@pytest.mark.parametrize(
    ("table", "said"),
    [
        ({"folder": "agents/mine"}, "command: Field required"),
        ({"command": " "}, "command"),
        ({"command": "x", "folder": "agents/none"}, "there is no folder"),
        ({"command": "x", "folder": "."}, "could read your settings"),
        ({"command": "x", "pip": ["stirrup"]}, "needs an exact version"),
        ({"command": "x", "npm": ["@openai/codex@latest"]}, "needs an exact version"),
        ({"comand": "x"}, "Did you mean 'command'"),
    ],
)
def test_a_faulty_table_is_named(table, said, tmp_path):
    with pytest.raises(InputError, match=said):
        AgentProgram.named("mine", Settings({"agents": {"mine": table}}, tmp_path / "paragone.toml"))


def test_a_folders_hash_follows_its_files_and_its_keys_stay_out(tmp_path):
    write_agent(tmp_path)
    program = AgentProgram.named("mine", Settings.load(tmp_path / "paragone.toml"))
    first = program.identity()
    (program.folder / "__pycache__").mkdir()
    (program.folder / "__pycache__/main.pyc").write_text("")
    assert program.identity() == first
    (program.folder / "main.py").write_text("")
    assert program.identity() != first
    (program.folder / ".env.example").write_text("")
    assert program.identity()
    for name in ".env", ".env.local", ".envrc":
        (program.folder / name).write_text("")
        with pytest.raises(InputError, match="may hold keys"):
            program.identity()
        (program.folder / name).unlink()


def test_an_entrant_is_a_model_with_an_agent():
    settings = Settings({"models": {"a+stirrup": {}}})
    assert [entrant_name("m", agent, settings) for agent in ("paragone", "codex")] == ["m", "m+codex"]
    assert split_entrant("c++/m+codex", settings)[0] == "c++/m"
    assert split_entrant("a+stirrup", settings) == ("a+stirrup", None)


@pytest.mark.parametrize(
    ("benchmark", "model", "agent", "said"),
    [
        ("3d", "openai/gpt-5.4", "stirup", "Did you mean 'stirrup'"),
        ("3d", "anthropic/claude-sonnet-4-6", "codex", "speaks Responses, and the route"),
        ("3d", "replay/.", "codex", "has no API"),
        ("vocal", "synth/a", "codex", "does not apply"),
    ],
)
def test_a_run_that_cannot_work_is_refused_at_once(benchmark, model, agent, said, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match=said):
        paragone.plan(benchmark, model, agent=agent, sandbox="local")


def test_entries_under_different_agents_may_meet(tmp_path, monkeypatch):
    from harness.scheduler.context import RunContext, RunSpec
    from harness.store.comparison import mismatches
    from task_specs import load_suite

    context = RunContext(RunSpec("3d", tmp_path, Settings(), "local"), print)
    suite = load_suite("3d", None, Settings())
    names = ["openai/gpt-5.4", "openai/gpt-5.4+codex", "openai/gpt-5.4+stirrup"]
    ours, codex, stirrup = records = [context.entrant(name).plan(suite, suite.tasks[0]) for name in names]
    assert not mismatches(records)
    assert codex.deviations == [*ours.deviations, "the agent is codex, not the method's harness"]
    assert stirrup.deviations == ours.deviations
