"""The ways in which servers that offer Chat Completions differ from OpenAI."""

import pytest

from harness.errors import Transient
from harness.models.protocol import Stop
from tests.models.talk import Route
from tests.support.model_servers import ChatServer, Turn


@pytest.fixture
def streaming(talk_to):
    """A conversation with a server whose every reply is these deltas."""

    def start(*deltas, finish_reason="tool_calls", model="local", entry=None):
        class Server(ChatServer):
            fields = ChatServer.fields | {"cache_control"}

            def events(self, turn, seen):
                yield from ({"choices": [{"delta": delta}]} for delta in deltas)
                yield {"choices": [{"finish_reason": finish_reason}]}

        return talk_to(Route(Server, f"openai-chat/{model}"), lambda seen: Turn(), entry)

    return start


def sent_back(talk):
    talk.ask()
    talk.answer()
    talk.reload()
    talk.ask()
    return talk.server.requests[1].body["messages"][2]


def calling(name, arguments, **fields):
    return {"tool_calls": [{"function": {"name": name, "arguments": arguments}, **fields}]}


@pytest.mark.parametrize(
    "deltas",
    [
        pytest.param([calling("a", "{}", id="1", index=0), calling("b", "{}", id="2", index=0)], id="one index"),
        pytest.param([calling("a", "{}", id="1"), calling("b", "{}", id="2")], id="no index"),
        pytest.param([calling("a", "{}", index=0), calling("b", "{}", index=1)], id="no id"),
        pytest.param([calling("a", "{}"), calling("b", "{}")], id="neither"),
        pytest.param([calling("a", "{}", id="1", index=0), calling("b", "{}", id="1", index=1)], id="one id"),
        pytest.param([calling("a", "{}", index=0), calling("b", "{}", index=0)], id="one index and no id"),
        pytest.param([calling(name, "{}", id="1", index=0) for name in "ab"], id="one index and one id"),
        pytest.param([calling(name, text, id=name, index=0) for name in "ab" for text in ("{}", "")], id="named again"),
        pytest.param(
            [calling(name, piece, id=name, index=ord(name)) for piece in "{}" for name in "ab"], id="interleaved"
        ),
    ],
)
def test_two_calls_stay_two_however_they_are_numbered(streaming, deltas):
    calls = sent_back(streaming(*deltas))["tool_calls"]
    assert [made["function"] for made in calls] == [{"name": name, "arguments": "{}"} for name in "ab"]


def test_arguments_may_come_as_an_object(streaming):
    assert streaming(calling("a", {"cmd": "ls"})).ask().tool_calls[0].arguments == '{"cmd":"ls"}'


def test_a_signature_on_a_call_goes_back(streaming):
    signature = {"google": {"thought_signature": "c2ln"}}
    talk = streaming(calling("a", "{}", id="1", extra_content=signature), finish_reason="stop")
    assert sent_back(talk)["tool_calls"][0]["extra_content"] == signature


def test_reasoning_details_go_back_as_whole_blocks(streaming):
    text, sealed = {"type": "reasoning.text", "index": 0}, {"type": "reasoning.encrypted", "data": "c2ln", "index": 1}
    details = [text | {"text": "Is it "}, text | {"text": "lit?"}, text | {"signature": "abc"}, sealed]
    talk = streaming(*({"reasoning_details": [detail]} for detail in details), calling("a", "{}", id="1"))
    assert sent_back(talk)["reasoning_details"] == [text | {"text": "Is it lit?", "signature": "abc"}, sealed]


@pytest.mark.parametrize(("reason", "stop"), [("STOP", Stop.COMPLETE), ("max_tokens", Stop.TOKEN_LIMIT)])
def test_other_words_for_a_stop_are_known(streaming, reason, stop):
    assert streaming({"content": "Hi"}, finish_reason=reason).ask().stop is stop


@pytest.mark.parametrize("reason", ["error", "abort", "insufficient_system_resource"])
def test_a_reply_that_the_server_broke_off_costs_no_turn(streaming, reason):
    with pytest.raises(Transient, match=reason):
        streaming({"content": "Hi"}, finish_reason=reason).ask()


def test_a_refusal_keeps_its_words(streaming):
    reply = streaming({"refusal": "I will not."}, finish_reason="stop").ask()
    assert (reply.stop, reply.text) == (Stop.REFUSAL, "I will not.")


@pytest.mark.parametrize(
    ("model", "fields"),
    [
        ("local", {"max_tokens"}),
        ("gpt-5.4-mini", {"max_completion_tokens", "prompt_cache_key"}),
        ("anthropic/claude-sonnet-4.6", {"max_tokens", "cache_control"}),
    ],
)
def test_each_model_gets_the_fields_that_its_server_knows(streaming, model, fields):
    talk = streaming({"content": "Hi"}, model=model, entry={"max_output_tokens": 100})
    talk.ask()
    assert talk.server.requests[0].body.keys() - {"model", "messages", "tools", "stream", "stream_options"} == fields
