"""Keys reach the provider, and neither the runs folder nor a node that has no need of them."""

import json
import os

import pytest

from harness.errors import AccountError
from harness.keys import with_keys_hashed
from harness.scheduler.cluster.executor import variables_for_nodes
from harness.scheduler.context import RunContext, RunSpec
from paragone_base import InputError
from paragone_base.settings import Settings
from tests.models.talk import model_with
from tests.scheduler.test_scheduling import TALK, define
from tests.support.agents import only_attempt, run_scenes
from tests.support.attempts import edit_record
from tests.support.model_servers import ChatServer

pytestmark = pytest.mark.usefixtures("unconfined")

SECRET = "sk-hidden-0123456789"


def holders(folder):
    files = (path for path in (folder / "runs").rglob("*") if path.is_file() and "vendor" not in path.parts)
    return [path.name for path in files if SECRET.encode() in path.read_bytes()]


def test_a_header_is_sent_and_not_stored_and_an_old_record_resumes_and_is_cleaned(tmp_path):
    def run(value, budget, expect=1, **variables):
        models = define(tmp_path, f'headers = {{ Helicone-Auth = "{value}" }}', one=server)
        return run_scenes(tmp_path, *models, "--budget", budget, env=server.env | variables, expect=expect)

    with ChatServer(lambda seen: TALK) as server:
        run(f"Bearer {SECRET}", 1)
        assert holders(tmp_path) == []

        stored = only_attempt(tmp_path)
        as_format_1 = stored.record.model_settings | {"headers": {"Helicone-Auth": f"Bearer {SECRET}"}}
        edit_record(stored.folder, model_settings=as_format_1)
        refused = run("another", 2, expect=2).stderr
        assert "headers.Helicone-Auth was sha256:" in refused and SECRET not in refused

        run("Bearer ${GATEWAY}", 2, GATEWAY=SECRET)
    assert [seen.headers["helicone-auth"] for seen in server.requests] == [f"Bearer {SECRET}"] * 2
    assert holders(tmp_path) == []


def test_a_headers_variable_must_be_set_and_its_value_stays_out_of_errors(monkeypatch):
    model = model_with("openai-chat/own", "http://127.0.0.1:9", headers={"X-Gate": "Bearer ${GATEWAY}"})
    with pytest.raises(AccountError, match="GATEWAY is not set"):
        model.require_key()
    monkeypatch.setenv("GATEWAY", SECRET)
    assert model.entry.without_header_values(f"Bad token {SECRET}.") == "Bad token [X-Gate]."


@pytest.mark.parametrize(
    "options",
    [
        {"extra_headers": {"Helicone-Auth": SECRET}},
        {"extra_body": {"headers": [f"X-Gate: {SECRET}"]}},
        {"extra_query": {"code": SECRET}},
        {"extra_body": {"subscription-key": SECRET, "auth": SECRET}},
        {
            "mcp_servers": [
                {"url": f"https://tools.example/sse?t={SECRET}"},
                {"url": f"https://a:{SECRET}@tools.example"},
            ]
        },
    ],
)
def test_keys_among_the_options_are_sent_and_stored_as_hashes(options):
    plain = {"extra_query": {"api-version": "2025-04-01"}, "metadata": {"page": "https://lab.example/about"}}
    model = model_with("litellm/mistral/new", options=plain | options)
    stored = model.profile.settings["options"]
    assert SECRET not in json.dumps(stored) and model.entry.options == plain | options
    assert all(stored[name] == plain[name] for name in plain.keys() - options.keys())
    # An old record, which has the values, is compared in this form.
    assert with_keys_hashed(plain | options) == stored == with_keys_hashed(stored)


@pytest.mark.parametrize(
    ("benchmark", "model", "options"),
    [
        ("3d", "anthropic/new", {"mcp_servers": [{"name": "a", "authorization_token": SECRET}]}),
        ("3d", "anthropic/new", {"api_keys": [SECRET]}),
        ("3d", "anthropic/new", {"more": [[{"token": SECRET}]]}),
        ("vocal", "elevenlabs/music_v2", {"hooks": [{"token": SECRET}]}),
        ("vocal", "elevenlabs/music_v2", {"webhook": f"https://lab.example/done?t={SECRET}"}),
    ],
)
def test_a_token_inside_a_list_is_refused(tmp_path, benchmark, model, options):
    spec = RunSpec(benchmark, tmp_path, Settings({"models": {model: {"options": options}}}))
    with pytest.raises(InputError, match="would be stored") as caught:
        RunContext(spec, print).entrant(model)
    assert SECRET not in str(caught.value)


@pytest.mark.parametrize(
    ("benchmark", "models", "sent"),
    [
        ("3d", ["anthropic/new"], {"ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL"}),
        ("3d", ["gated", "litellm/mistral/new"], {"OWN_KEY", "GATEWAY", "MISTRAL_API_KEY"}),
        ("vocal", ["elevenlabs/music_v2"], {"ELEVENLABS_API_KEY"}),
        ("instrumental", ["vertex/lyria-002"], {"GOOGLE_OAUTH_ACCESS_TOKEN", "GOOGLE_CLOUD_PROJECT"}),
    ],
)
def test_ray_nodes_get_only_what_the_runs_models_read(tmp_path, monkeypatch, benchmark, models, sent):
    names = "STRIPE_API_KEY OPENAI_API_KEY UNUSED_KEY ANTHROPIC_API_KEY OWN_KEY GATEWAY MISTRAL_API_KEY"
    for name in f"{names} ELEVENLABS_API_KEY GOOGLE_OAUTH_ACCESS_TOKEN GOOGLE_CLOUD_PROJECT".split():
        monkeypatch.setenv(name, SECRET)
    monkeypatch.setenv("ANTHROPIC_BASE_URL", "http://127.0.0.1:9")
    tables = {
        "gated": {"model": "openai-chat/own", "api_key_env": "OWN_KEY", "headers": {"X-Gate": "${GATEWAY}"}},
        "unused": {"model": "openai-chat/own", "api_key_env": "UNUSED_KEY"},
    }

    def variables(**run):
        spec = RunSpec(benchmark, tmp_path, Settings({"models": tables, "run": run}), "local")
        return variables_for_nodes(RunContext(spec, print), models)

    assert variables() == {name: os.environ[name] for name in sent}
    assert variables(send_keys=False) == {}
