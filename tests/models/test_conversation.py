"""What every client must do. The servers refuse a request that the real API would, which fails the test."""

import base64
import gc
import json
import weakref
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness.agent.notices import notice
from harness.models import wire
from harness.models.protocol import Reply, Stop, ToolCall, ToolResult, UserMessage
from tests.models.talk import (
    ALL,
    ANTHROPIC,
    CHAT,
    LITELLM_ANTHROPIC,
    LITELLM_GEMINI,
    NATIVE,
    WITH_STREAMED_CALLS,
    Talk,
    model_with,
    picture,
)
from tests.support.model_servers import Turn, call

LOOK = Turn("Let me look.", [call("view_image", path="a.png"), call("code_exec", cmd="ls")], thinking="Is it lit?")
DONE = Turn("Done.")


@pytest.mark.parametrize("route", ALL)
def test_a_streamed_reply_is_put_together(talk_to, route):
    script = 'echo "naïve 灯台 🌊" \\\n  | tee a\u2028b'
    talk = talk_to(route, [Turn("Voilà 🌊", [call("code_exec", cmd=script), call("finish", reason="x")], "Why not?")])
    reply = talk.ask()
    assert (reply.text, reply.thinking, reply.stop) == ("Voilà 🌊", "Why not?", Stop.COMPLETE)
    assert [(made.name, json.loads(made.arguments)) for made in reply.tool_calls] == [
        ("code_exec", {"cmd": script}),
        ("finish", {"reason": "x"}),
    ]
    (seen,) = talk.server.requests
    assert (seen.system, seen.said) == ("You build scenes.", ["Build a lighthouse."])


@pytest.mark.parametrize("route", ALL)
def test_thinking_and_images_go_back_unchanged_even_after_a_restart(talk_to, route):
    red, blue = picture("red"), picture("blue")
    first = talk_to(route, [LOOK, LOOK])
    first.ask()
    first.answer("one", red)
    first.ask()
    first.answer("two", blue)
    first.reload()

    second = talk_to(route, [LOOK, LOOK, DONE])
    second.messages = first.messages
    assert second.ask().text == "Done."
    (seen,) = second.server.requests
    assert seen.images == [red.data, blue.data]
    assert seen.results == ["one", "one", "two", "two"]


@pytest.mark.parametrize("route", ALL)
def test_the_second_turn_reads_the_first_from_the_cache(talk_to, route):
    talk = talk_to(route, [LOOK, LOOK])
    first = talk.ask()
    talk.answer()
    second = talk.ask()
    assert second.usage == talk.server.requests[1].usage
    assert second.usage.cache_read_tokens == first.usage.input_tokens > 0
    assert second.raw_usage and "estimated" not in second.raw_usage


@pytest.mark.parametrize("route", WITH_STREAMED_CALLS)
def test_caching_is_asked_for_unless_it_is_switched_off(talk_to, route):
    asking, silent = talk_to(route, [DONE]), talk_to(route, [DONE], {"prompt_caching": False})
    asking.ask()
    silent.ask()
    assert "cache" in json.dumps(asking.server.requests[0].body)
    assert "cache" not in json.dumps(silent.server.requests[0].body)


@pytest.mark.parametrize("route", ALL)
@pytest.mark.parametrize("stop", [Stop.TOKEN_LIMIT, Stop.BLOCKED])
def test_a_reply_that_did_not_finish_says_so_even_with_a_whole_call(talk_to, route, stop):
    assert talk_to(route, [Turn("I", LOOK.calls, stop=stop.value)]).ask().stop is stop


@pytest.mark.parametrize("route", [ANTHROPIC, LITELLM_GEMINI])
def test_an_early_stop_of_the_models_own_is_incomplete(talk_to, route):
    assert talk_to(route, [Turn("I", LOOK.calls, stop="incomplete")]).ask().stop is Stop.INCOMPLETE


@pytest.mark.parametrize("route", WITH_STREAMED_CALLS)
@pytest.mark.parametrize(
    "odd",
    [
        pytest.param(Turn(calls=[call("code_exec", '{"cmd": "rm -r /wor')], stop="token_limit"), id="cut call"),
        pytest.param(Turn(calls=[call("code_exec", '{"cmd": oops}')]), id="broken JSON"),
        pytest.param(Turn(calls=[call("code_exec", "[1]")]), id="no object"),
        pytest.param(Turn(calls=[call("code_exec", '{"cmd": NaN}')]), id="NaN"),
        pytest.param(Turn(calls=[call("code_exec", '{"cmd": "\\ud83c"}')]), id="half a character"),
        pytest.param(Turn(calls=[call("run shell.v2", cmd="ls")]), id="made-up name"),
        pytest.param(Turn(thinking="And then", stop="token_limit"), id="cut thinking"),
        pytest.param(Turn(thinking="Nothing to say."), id="only thinking"),
        pytest.param(Turn(" \n", [call("code_exec", cmd="ls")]), id="blank text"),
        pytest.param(Turn(), id="empty"),
    ],
)
def test_the_conversation_goes_on_after_an_odd_reply(talk_to, route, odd):
    talk = talk_to(route, [odd, DONE])
    reply = talk.ask()
    assert reply.stop == odd.stop
    assert [made.arguments for made in reply.tool_calls] == [written.arguments for written in odd.calls]
    talk.answer()
    assert talk.ask().text == "Done."


@pytest.mark.parametrize("route", ALL)
@pytest.mark.parametrize(("text", "sent"), [(" \n", "(no output)"), ("a\udc80\0b", "a?\0b")])
def test_any_tool_output_can_be_sent(talk_to, route, text, sent):
    talk = talk_to(route, [LOOK, DONE])
    talk.ask()
    talk.answer(text)
    talk.ask()
    assert talk.server.requests[1].results == [sent, sent]


@pytest.mark.parametrize("route", ALL)
def test_a_summary_request_reads_the_conversation_from_the_cache(talk_to, route):
    talk = talk_to(route, [LOOK])
    talk.ask()
    talk.answer(image=picture())
    talk.messages.append(UserMessage(notice("ask_for_summary")))
    summary = talk.ask("summary")
    assert summary.text == "This is the work up to turn 1."
    assert summary.usage.cache_read_tokens > 0


@pytest.mark.parametrize("route", ALL)
def test_a_model_without_vision_is_told_that_the_image_is_left_out(talk_to, route):
    talk = talk_to(route, [LOOK, DONE], {"vision": False})
    talk.ask()
    talk.answer(image=picture())
    talk.ask()
    assert not talk.server.requests[1].images
    assert "you cannot see images" in talk.server.requests[1].results[0]


@pytest.mark.parametrize("route", NATIVE)
def test_a_reply_without_state_is_sent_as_its_text_and_calls(talk_to, route):
    talk = talk_to(route, [LOOK, DONE])
    talk.messages += [
        Reply("Hm.", tool_calls=(ToolCall("c1", "code_exec", "{}"),)),
        ToolResult("c1", "code_exec", "ok"),
    ]
    assert talk.ask().text == "Done."


@pytest.mark.parametrize("route", WITH_STREAMED_CALLS)
def test_options_and_headers_reach_the_provider(talk_to, route):
    entry = {"options": {"service_tier": "auto"}, "headers": {"X-Team": "evals"}, "max_output_tokens": 4321}
    talk = talk_to(route, [DONE], entry)
    talk.ask()
    (seen,) = talk.server.requests
    assert seen.headers["x-team"] == "evals"
    assert 4321 in seen.body.values()
    assert seen.body["service_tier"] == "auto"


@pytest.mark.parametrize("route", [route for route in ALL if route.server is CHAT.server])
def test_a_server_that_counts_nothing_gives_an_estimate_and_no_cost(talk_to, route):
    talk = talk_to(route, [LOOK, DONE], reports_usage=False)
    talk.ask()
    talk.answer("word " * 3000)
    reply = talk.ask()
    assert reply.usage.input_tokens == pytest.approx(talk.server.requests[1].tokens, rel=0.5)
    assert (reply.cost_usd, reply.raw_usage) == (None, {"estimated": True})


@pytest.mark.parametrize("route", ALL)
def test_an_image_is_encoded_once(talk_to, route, monkeypatch):
    image, encode, encoded = picture(), base64.b64encode, []
    monkeypatch.setattr(base64, "b64encode", lambda data: encoded.append(data) or encode(data))
    talk = talk_to(route, lambda seen: LOOK)
    for turn in range(4):
        talk.ask()
        talk.answer(image=None if turn else image)
    assert encoded.count(image.data) == 1
    assert talk.server.requests[-1].images == [image.data]


@pytest.mark.parametrize("route", NATIVE)
def test_a_late_turn_serialises_no_more_than_an_early_one(talk_to, route, monkeypatch):
    encode, sizes = wire.encoded, []
    talk = talk_to(route, lambda seen: LOOK)

    def counted(value):
        sizes[-1] += len(content := encode(value))
        return content

    monkeypatch.setattr(wire, "encoded", counted)
    for _ in range(9):
        sizes.append(0)
        talk.ask()
        talk.answer(image=picture())
    assert sizes[-1] == sizes[1]


@pytest.mark.parametrize("route", NATIVE)
def test_a_client_keeps_nothing_of_a_conversation_that_is_over(talk_to, route):
    talk = talk_to(route, [LOOK, DONE])
    talk.ask()
    talk.answer(image=picture())
    image = weakref.ref(talk.messages[2].image)
    talk.ask()
    talk.messages.clear()
    gc.collect()
    assert image() is None


@pytest.mark.parametrize("route", ALL)
def test_attempts_side_by_side_share_a_client(talk_to, route):
    server = talk_to(route, lambda seen: Turn(seen.brief, [call("code_exec", cmd="ls")], "Hm.")).server
    model = model_with(route.model, server.url)

    def attempt(brief):
        talk = Talk(server, model)
        talk.messages = [UserMessage(brief)]
        talk.ask()
        talk.answer()
        return talk.ask().text

    briefs = [f"Brief {number}" for number in range(6)]
    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(attempt, briefs)) == briefs


@pytest.mark.parametrize("route", ALL)
def test_a_reply_names_the_host_that_served_it(talk_to, route):
    talk = talk_to(route, [Turn("Done.")])
    assert talk.ask().host == talk.server.requests[0].headers["host"]


def test_litellm_names_a_host_that_it_found_by_itself(talk_to, monkeypatch):
    talk = talk_to(LITELLM_ANTHROPIC, [Turn("Done.")])
    monkeypatch.setenv("ANTHROPIC_API_BASE", talk.server.url.removesuffix("/v1"))
    talk.model = model_with(LITELLM_ANTHROPIC.model)
    assert talk.ask().host == talk.server.requests[0].headers["host"]
