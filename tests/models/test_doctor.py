"""`paragone doctor --model` finds, in a few calls, what would stop an attempt late."""

import json

import pytest

from harness.agent.trial import Trial
from tests.models.talk import ALL, CHAT, Route
from tests.support.cli import paragone
from tests.support.model_servers import AnthropicServer, Fault, Turn, call
from tests.support.model_servers.dialects import CompatibleServer, MistralServer

NO = Fault.http(400, {"error": {"message": "Nope"}})


def able(seen):
    if seen.turn == 1:
        return Turn(calls=[call("view_image", path="/tmp/card.png")], thinking="I must look.")
    return Turn("Green." if seen.images else "OK.")


def tried(talk):
    return {found.name: found for found in Trial(talk.model, lambda line: None).findings()}


def failed(findings):
    return [name for name, found in findings.items() if found.state == "failed"]


@pytest.mark.parametrize("route", [*ALL, Route(MistralServer, MistralServer.model)])
def test_a_good_route_passes_in_five_calls_for_cents(talk_to, route):
    talk = talk_to(route, able, {"price": {"input": 5, "output": 25, "cache_read": 0.5}})
    findings = tried(talk)
    assert {name: found.state for name, found in findings.items()} == dict.fromkeys(
        [
            "Route",
            "Tool call",
            "Resume",
            "Image",
            "Notice",
            "Summary",
            "Window",
            "Output cap",
            "Reasoning",
            "Caching",
            "Price",
        ],
        "ok",
    )
    assert len(talk.server.requests) == 5
    assert 0 < float(findings["Price"].detail.rpartition("$")[2]) < 0.2


@pytest.mark.parametrize(
    ("name", "is_refused"),
    [
        ("Image", lambda seen: seen.images),
        ("Notice", lambda seen: "turns remain" in seen.news[-1]),
        ("Summary", lambda seen: seen.is_summary),
        ("Route", lambda seen: True),
    ],
)
def test_each_late_failure_is_named_alone_with_the_providers_words(talk_to, name, is_refused):
    findings = tried(talk_to(CHAT, able, faults=lambda seen: NO if is_refused(seen) else None))
    assert failed(findings) == [name]
    assert "Nope" in findings[name].remedy


def test_a_server_that_drops_images_or_trims_prompts_fails(talk_to):
    class Blind(CompatibleServer):
        def add_image(self, *image):
            pass

    assert failed(tried(talk_to(Route(Blind, Blind.model), able))) == ["Image"]
    assert failed(tried(talk_to(CHAT, able, trims_to=2048))) == ["Prompt"]


def test_a_model_that_calls_no_tool_or_writes_no_summary_fails(talk_to):
    talk = talk_to(CHAT, lambda seen: Turn("Green."), summaries=[Turn("I have bui", stop="token_limit")] * 2)
    assert failed(tried(talk)) == ["Tool call", "Summary"]


def test_the_command_reports_a_route_and_fails_on_another_model(tmp_path):
    with AnthropicServer(able) as server:
        done = paragone("doctor", *server.arguments, env=server.env, cwd=tmp_path)
        assert "1,000,000 tokens" in done.stdout and "Nothing failed." in done.stdout
        server.served_by = "claude-haiku-4-5"
        done = paragone("doctor", "--json", *server.arguments, env=server.env, cwd=tmp_path, expect=1)
    assert 'served_by = "claude-haiku-4-5"' in json.loads(done.stdout)[0]["remedy"]
    assert not list(tmp_path.iterdir())


def test_a_music_model_is_priced_and_not_called(tmp_path):
    (tmp_path / "paragone.toml").write_text('[models.song]\nmodel = "elevenlabs/music_v2"\nprice = 0.45\n')
    said = " ".join(paragone("doctor", "--model=song", cwd=tmp_path, env={"ELEVENLABS_API_KEY": "k"}).stdout.split())
    assert "$0.45 for one track" in said and "--model song --sample 1" in said
