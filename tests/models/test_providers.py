"""Where real providers differ from the plain reading of their APIs."""

import time
from dataclasses import replace

import pytest

from harness.agent.notices import notice
from harness.errors import BadRequest, RequestRejected, Transient
from harness.models.names import same_model
from harness.models.protocol import Stop, UserMessage
from paragone_base import InputError
from tests.models.talk import ALL, ANTHROPIC, CHAT, LITELLM_ANTHROPIC, RESPONSES, Route, model_with, picture
from tests.support.model_servers import (
    AnthropicServer,
    BedrockServer,
    ChatServer,
    GeminiServer,
    ResponsesServer,
    Turn,
    call,
)
from tests.support.model_servers.dialects import (
    CompatibleServer,
    DeepSeekServer,
    FireworksServer,
    MistralServer,
    OneIndexServer,
    OpenRouterServer,
    ZaiServer,
)

LOOK = Turn("Let me look.", [call("view_image", path="a.png"), call("view_image", path="b.png")], thinking="Is it lit?")
LONG = Turn("word " * 8000)
BEDROCK = Route(BedrockServer, BedrockServer.model)
LOCAL = Route(CompatibleServer, CompatibleServer.model)
ROUTED = [
    BEDROCK,
    Route(ZaiServer, "litellm/zai/glm-5"),
    Route(DeepSeekServer, "litellm/deepseek/deepseek-v4-pro"),
    Route(MistralServer, "litellm/mistral/mistral-large-4"),
    Route(OpenRouterServer, "litellm/openrouter/google/gemini-3.1-pro-preview"),
    Route(OneIndexServer, "litellm/hosted_vllm/local"),
]
DIRECT = [
    Route(server, server.model)
    for server in (ZaiServer, DeepSeekServer, MistralServer, OpenRouterServer, OneIndexServer)
]


@pytest.fixture
def talk_to(talk_to):
    def start(route, script=(), entry=None, **options):
        key = {"api_key_env": route.server.key_variable} if issubclass(route.server, ChatServer) else {}
        return talk_to(route, script, key | (entry or {}), **options)

    return start


@pytest.mark.parametrize("route", [*DIRECT, *ROUTED])
def test_a_conversation_outlasts_images_notices_a_resume_and_a_summary(talk_to, route):
    talk = talk_to(route, [LOOK, replace(LOOK, thinking=""), LOOK], {"vision": True})
    for turn in range(3):
        reply = talk.ask()
        assert (reply.text, reply.thinking, reply.stop) == (LOOK.text, "" if turn == 1 else LOOK.thinking, "complete")
        assert [made.arguments for made in reply.tool_calls] == [written.arguments for written in LOOK.calls]
        talk.answer(image=picture())
        talk.messages.append(UserMessage("Few turns remain."))
        talk.reload()
    talk.messages.append(UserMessage(notice("ask_for_summary")))
    assert talk.ask("summary").text == "This is the work up to turn 3."
    assert len(talk.server.requests) == 4


def test_mistrals_order_of_roles_is_learnt_under_any_name(talk_to):
    talk = talk_to(Route(MistralServer, "openai-chat/local"), [LOOK, LOOK, Turn("Done.")])
    for _ in range(2):
        talk.ask()
        talk.answer(image=picture())
    assert talk.ask().text == "Done."
    assert talk.server.refusals.pop() and not talk.server.refusals


def test_empty_reasoning_goes_back_under_any_name(talk_to):
    talk = talk_to(Route(DeepSeekServer, "openai-chat/local"), [replace(LOOK, thinking=""), Turn("Done.")])
    talk.ask()
    talk.answer()
    assert talk.ask().text == "Done."


@pytest.mark.parametrize("route", [*ALL, *ROUTED])
def test_an_unknown_stop_reason_is_not_taken_for_an_end(talk_to, route):
    reply = talk_to(route, [Turn("I", stop="unknown")]).ask()
    assert (reply.stop, reply.stop_detail.lower()) == (Stop.UNKNOWN, "account_disabled")


@pytest.mark.parametrize("route", ROUTED[1:])
@pytest.mark.parametrize("reason", ["error", "network_error", "insufficient_system_resource"])
def test_a_servers_fault_is_not_taken_for_an_end(talk_to, route, reason):
    with pytest.raises(Transient):
        talk_to(route, [Turn("I", stop=reason)]).ask()


@pytest.mark.parametrize(
    "route", [BEDROCK, Route(FireworksServer, "litellm/fireworks_ai/accounts/fireworks/models/qwen4-max")]
)
def test_a_servers_small_default_cap_cuts_no_reply(talk_to, route):
    assert talk_to(route, [LONG]).ask().stop is Stop.COMPLETE


def test_with_no_limits_known_a_default_cap_cuts_only_one_reply(talk_to):
    talk = talk_to(Route(FireworksServer, "openai-chat/new"), [LONG, LONG])
    assert talk.ask().stop is Stop.TOKEN_LIMIT
    talk.answer()
    assert talk.ask().stop is Stop.COMPLETE


def test_a_cap_that_the_server_refuses_is_lowered_unless_the_user_set_it(talk_to):
    talk = talk_to(LOCAL, [LOOK, LOOK], {"context_window": 100_000}, max_output_tokens=8192)
    talk.ask()
    talk.answer()
    talk.server.refusals.clear()
    talk.ask()
    assert [seen.cap for seen in talk.server.requests] == [8192, 8192]

    talk = talk_to(LOCAL, [LOOK], {"max_output_tokens": 9000}, max_output_tokens=8192)
    with pytest.raises(BadRequest, match="max_tokens"):
        talk.ask()
    talk.server.refusals.clear()


def test_the_cap_leaves_room_for_the_prompt(talk_to):
    talk = talk_to(LOCAL, [LOOK, LOOK], {"context_window": 32_000})
    talk.ask()
    talk.answer("word " * 4000)
    talk.ask()
    assert all(20_000 < seen.tokens + seen.cap <= 32_000 for seen in talk.server.requests)


@pytest.mark.parametrize(
    ("route", "card", "cap"),
    [
        (Route(AnthropicServer, "anthropic/claude-new"), {"max_input_tokens": 65_000, "max_tokens": 9000}, 9000),
        (Route(GeminiServer, "litellm/gemini/new"), {"inputTokenLimit": 65_000, "outputTokenLimit": 9000}, 9000),
        (LOCAL, {"id": "local", "context_length": 65_000, "top_provider": {"max_completion_tokens": 9000}}, 9000),
        (LOCAL, {"id": "local", "max_model_len": 65_000}, None),
        (LOCAL, {"id": "local", "meta": {"n_ctx": 65_000, "n_ctx_train": 128_000}}, None),
    ],
)
def test_the_provider_is_asked_for_limits_that_no_list_has(talk_to, route, card, cap):
    model = talk_to(route, card=card).model
    model.require_key()
    assert (model.profile.context_window, model.profile.settings["max_output_tokens"]) == (65_000, cap)
    assert not model.profile.notes


@pytest.mark.parametrize(
    ("name", "url", "window"),
    [
        ("openai/gpt-6.3-astra", None, 1_050_000),
        ("openai-chat/deepseek-v4-pro", "https://api.deepseek.com", 1_000_000),
        ("openai-chat/claude-haiku-4-5", "http://127.0.0.1:9/v1", 200_000),
    ],
)
def test_every_list_is_searched_for_a_window(name, url, window):
    assert model_with(name, url).profile.context_window == window


@pytest.mark.parametrize("route", [ANTHROPIC, LITELLM_ANTHROPIC])
def test_claudes_cache_outlasts_a_long_command_and_is_priced_so(talk_to, route):
    talk = talk_to(route, [LOOK, LOOK], cache_seconds=0.01)
    first = talk.ask()
    talk.answer()
    time.sleep(0.02)
    assert talk.ask().usage.cache_read_tokens == first.usage.input_tokens
    assert first.rates["cache_write"] == 2 * first.rates["input"]
    own = talk_to(route, [LOOK], {"price": {"input": 4, "output": 9, "cache_write": 5}})
    assert own.ask().rates["cache_write"] == 8


def test_a_notice_hides_no_earlier_reasoning(talk_to):
    assert "context=all_turns" in talk_to(RESPONSES, [LOOK]).ask().reasoning

    talk = talk_to(Route(ResponsesServer, "openai/gpt-5.2"), [LOOK, LOOK])
    talk.ask()
    talk.answer()
    talk.messages.append(UserMessage("Few turns remain."))
    talk.ask()
    seen = talk.server.requests[1]
    assert (seen.said, seen.results) == ([seen.brief], ["done", "done\n\nFew turns remain."])


def test_the_reasoning_in_force_is_stored_and_none_is_pointed_out(talk_to):
    default, high = talk_to(CHAT, [LOOK]), talk_to(CHAT, [LOOK], {"options": {"reasoning_effort": "high"}})
    assert (default.ask().reasoning, high.ask().reasoning) == ("effort=none (default)", "reasoning_effort=high")
    assert ["does not reason" in note for note in default.model.profile.notes] == [True]
    assert not high.model.profile.notes


def test_a_model_that_takes_no_tools_on_chat_completions_is_pointed_to_the_other_api(talk_to):
    talk = talk_to(Route(ChatServer, "openai-chat/gpt-5.6"))
    with pytest.raises(RequestRejected, match="Name the model as openai/ID"):
        talk.ask()
    talk.server.refusals.clear()


@pytest.mark.parametrize("route", ALL)
def test_another_model_behind_a_name_stops_further_calls_unless_accepted(talk_to, route):
    talk = talk_to(route, [LOOK], served_by="other-2")
    assert talk.ask().stop is Stop.OTHER_MODEL
    with pytest.raises(RequestRejected, match='served_by = "other-2"'):
        talk.ask()
    assert len(talk.server.requests) == 1
    reply = talk_to(route, [LOOK], {"served_by": "other-2"}, served_by="other-2").ask()
    assert (reply.stop, reply.model) == (Stop.COMPLETE, "other-2")


@pytest.mark.parametrize(
    "route",
    [Route(AnthropicServer, "anthropic/claude-sonnet-4-5"), Route(GeminiServer, "litellm/gemini/gemini-2.5-pro")],
)
def test_a_retired_name_costs_nothing_unless_accepted(talk_to, route):
    talk = talk_to(route, [LOOK])
    with pytest.raises(InputError, match=r"was retired on 2026-1\d-\d\d.*served_by"):
        talk.ask()
    assert not talk.server.requests
    assert talk_to(route, [LOOK], {"served_by": "other-2"}, served_by="other-2").ask().stop is Stop.COMPLETE


@pytest.mark.parametrize(
    ("asked", "served", "same"),
    [
        ("claude-haiku-4-5", "claude-haiku-4-5-20251001", True),
        ("anthropic/claude-haiku-4.5", "bedrock/us.anthropic.claude-haiku-4-5-20251001-v1:0", True),
        ("vertex_ai/claude-haiku-4-5@20251001", "claude-haiku-4-5", True),
        ("gpt-5.4", "gpt-5.4-2026-03-05", True),
        ("gpt-5.6", "gpt-5.6-sol", True),
        ("mistral-large-latest", "mistral-large-2512", True),
        ("qwen/qwen3-vl:nitro", "Qwen/Qwen3-VL", True),
        ("gpt-5.4", "gpt-5.4-mini", False),
        ("gemini-2.5-pro", "gemini-3.8-flash", False),
        ("claude-opus-5", "claude-opus-5-5", False),
        ("claude-opus-5-6", "claude-opus-5", False),
        ("qwen3:8b", "qwen3:32b", False),
        ("gpt-5.4-2026-03-05", "gpt-5.4-2026-09-01", False),
        ("mistral-large-2411", "mistral-large-2512", False),
    ],
)
def test_names_of_one_model_are_told_from_those_of_another(asked, served, same):
    assert same_model(asked, served) is same
