"""Each fault of a provider becomes the error that decides what happens to the attempt."""

import socket
import traceback
from dataclasses import replace
from threading import Event

import pytest

from harness.errors import AccountError, BadRequest, Blocked, ContextOverflow, OutOfTime, RequestRejected, Transient
from harness.models import NoVision
from tests.models.talk import ALL, ANTHROPIC, CHAT, NATIVE, RESPONSES, Route, Talk, model_with, picture
from tests.support.model_servers import ChatServer, Fault, Turn, call
from tests.support.model_servers.script import PASSING_FAULTS

LOOK = Turn("Let me look.", [call("view_image", path="a.png")], thinking="Is it lit?")
FAULTS = [
    *PASSING_FAULTS,
    Fault.http(408),
    Fault.http(529),
    Fault.http(502, "<html>Bad gateway</html>"),
    *(fault(share) for fault in (Fault.cut, Fault.ends_early) for share in (0, 1)),
]


@pytest.mark.parametrize("route", ALL)
@pytest.mark.parametrize("fault", FAULTS, ids=lambda fault: f"{fault.kind}-{fault.status}-{fault.share}")
def test_a_passing_fault_is_transient_and_no_sdk_retries_it(talk_to, route, fault):
    talk = talk_to(route, [fault, LOOK])
    with pytest.raises(Transient):
        talk.ask()
    assert len(talk.server.requests) == 1
    assert talk.ask().text == LOOK.text


@pytest.mark.parametrize("route", ALL)
@pytest.mark.parametrize("status", [429, 503])
def test_retry_after_is_passed_on(talk_to, route, status):
    with pytest.raises(Transient) as caught:
        talk_to(route, [Fault.http(status, retry_after=150)]).ask()
    assert caught.value.retry_after == 150


@pytest.mark.parametrize("route", ALL)
def test_a_silent_stream_is_given_up(talk_to, route):
    with pytest.raises(Transient):
        talk_to(route, [Fault.hang()], {"idle_timeout": 0.1}).ask()


@pytest.mark.parametrize("route", ALL)
def test_a_cancelled_call_drops_its_stream(talk_to, route):
    cancel = Event()
    talk = talk_to(route, lambda seen: cancel.set() or Fault.hang())
    with pytest.raises(OutOfTime):
        talk.ask(cancel=cancel)
    talk.server.wait_for(lambda seen: not talk.server.in_flight, timeout=60)


@pytest.mark.parametrize("route", NATIVE)
def test_a_server_that_closes_its_connections_causes_no_fault(talk_to, route):
    talk = talk_to(route, [LOOK, LOOK], keeps_connections=False)
    talk.ask()
    talk.answer()
    assert talk.ask().text == LOOK.text


@pytest.mark.parametrize("route", NATIVE)
def test_a_server_that_is_down_is_named(route, monkeypatch):
    monkeypatch.setenv(route.server.key_variable, "a-key")
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{unused.getsockname()[1]}"
        with pytest.raises(Transient, match=f"connection to {address} failed"):
            Talk(None, model_with(route.model, f"http://{address}/v1")).ask()


@pytest.mark.parametrize("route", ALL)
def test_a_bad_key_is_named_by_its_variable_and_never_shown(talk_to, route, monkeypatch):
    talk, key = talk_to(route), "sk-" + "wrong" * 4
    monkeypatch.setenv(route.server.key_variable, key)
    with pytest.raises(AccountError, match=f"refused the key.*Set {route.server.key_variable}") as caught:
        talk.ask()
    assert key not in "".join(traceback.format_exception(caught.value))


@pytest.mark.parametrize("route", [route for route in ALL if route is not CHAT])
def test_a_missing_key_stops_before_any_request(talk_to, route, monkeypatch):
    talk = talk_to(route)
    monkeypatch.delenv(route.server.key_variable)
    with pytest.raises(AccountError, match=f"{route.server.key_variable}.* is not set"):
        talk.model.require_key()


def test_a_compatible_server_needs_no_key(talk_to):
    talk = talk_to(CHAT, [LOOK], key=None)
    talk.ask()
    assert "authorization" not in talk.server.requests[0].headers
    with pytest.raises(AccountError, match="OPENAI_API_KEY is not set"):
        model_with(CHAT.model).require_key()


@pytest.mark.parametrize("route", ALL)
def test_a_model_can_have_a_key_of_its_own(talk_to, route, monkeypatch):
    talk = talk_to(route, [LOOK], {"api_key_env": "TEAM_KEY"})
    monkeypatch.setenv(route.server.key_variable, "another-key")
    monkeypatch.setenv("TEAM_KEY", f" {talk.server.key}\n")
    assert talk.ask().text == LOOK.text
    monkeypatch.setenv("TEAM_KEY", "“sk-pasted”")
    with pytest.raises(AccountError, match="TEAM_KEY holds a space or a character"):
        talk.ask()


@pytest.mark.parametrize("route", ALL)
def test_no_credit_is_not_taken_for_a_rate_limit(talk_to, route):
    with pytest.raises(AccountError, match=r"has no credit \(HTTP 4\d\d: Your? [^{]*\)\. Add credit"):
        talk_to(route, [Fault.no_credit()]).ask()


@pytest.mark.parametrize("route", ALL)
@pytest.mark.parametrize("limit", [{"context_window": 5}, {"max_bytes": 100}], ids=str)
def test_a_request_that_is_too_long_is_an_overflow(talk_to, route, limit):
    with pytest.raises(ContextOverflow):
        talk_to(route, **limit).ask()


@pytest.mark.parametrize("route", NATIVE)
def test_too_many_images_is_an_overflow(talk_to, route):
    talk = talk_to(route, [LOOK, LOOK], max_images=1)
    for _ in range(2):
        talk.ask()
        talk.answer(image=picture())
    with pytest.raises(ContextOverflow, match="images"):
        talk.ask()
    talk.server.refusals.clear()


@pytest.mark.parametrize("route", [RESPONSES, CHAT])
def test_a_server_that_takes_no_images_says_so(talk_to, route):
    talk = talk_to(route, [LOOK], max_images=0)
    talk.ask()
    talk.answer(image=picture())
    with pytest.raises(NoVision):
        talk.ask()
    talk.server.refusals.clear()


@pytest.mark.parametrize("route", NATIVE)
def test_changed_thinking_is_refused(talk_to, route):
    talk = talk_to(route, [LOOK])
    reply = talk.ask()
    talk.answer()
    talk.messages[1] = replace(reply, state=_reworded(reply.state))
    with pytest.raises(RequestRejected, match=r"signature|verified|reasoning_content"):
        talk.ask()
    talk.server.refusals.clear()


def _reworded(state):
    if isinstance(state, list):
        return [_reworded(item) for item in state]
    if isinstance(state, dict):
        return {name: _reworded(value) for name, value in state.items()}
    return "Is it dark?" if state == LOOK.thinking else state


def test_thinking_is_refused_once_the_history_before_it_has_changed(talk_to):
    talk = talk_to(ANTHROPIC, [LOOK])
    talk.ask()
    talk.answer()
    talk.messages[0] = replace(talk.messages[0], text="Build a windmill.")
    with pytest.raises(RequestRejected, match="signature"):
        talk.ask()
    talk.server.refusals.clear()


@pytest.mark.parametrize("route", NATIVE)
def test_an_unanswered_call_is_refused(talk_to, route):
    talk = talk_to(route, [LOOK])
    talk.ask()
    talk.messages.append(replace(talk.messages[0], text="Carry on."))
    with pytest.raises(RequestRejected, match="tool"):
        talk.ask()
    talk.server.refusals.clear()


@pytest.mark.parametrize("route", NATIVE)
def test_an_unknown_option_is_named(talk_to, route):
    talk = talk_to(route, entry={"options": {"efort": "high"}})
    with pytest.raises(RequestRejected, match=r"efort.*Check the model's options"):
        talk.ask()
    talk.server.refusals.clear()


def test_a_mistyped_model_gets_the_nearest_name(talk_to):
    talk = talk_to(Route(ANTHROPIC.server, "anthropic/claude-sonet-4-6"), [Fault.http(404)])
    with pytest.raises(RequestRejected, match="Did you mean 'claude-sonnet-4-6'"):
        talk.ask()


@pytest.mark.parametrize("route", NATIVE)
@pytest.mark.parametrize("fault", [Fault.http(307), Fault.http(200, "<html>Sign in</html>")], ids=["redirect", "page"])
def test_an_address_that_is_not_the_api_is_rejected_at_once(talk_to, route, fault):
    with pytest.raises(RequestRejected, match="base URL") as caught:
        talk_to(route, [fault]).ask()
    assert "no such model" not in str(caught.value)


@pytest.mark.parametrize(
    ("status", "error", "expected"),
    [
        (400, {"message": "the request exceeds the available context size, try increasing it"}, ContextOverflow),
        (400, {"message": "This model's maximum context length is 4096 tokens."}, ContextOverflow),
        (400, {"message": "At most 4 image(s) may be provided in one prompt."}, ContextOverflow),
        (200, {"message": "Upstream failed", "code": "context_length_exceeded"}, ContextOverflow),
        (429, {"message": "Request too large for gpt-5.4-mini on tokens per min"}, ContextOverflow),
        (429, {"message": "Rate limit reached on tokens per min: Limit 30000, Used 29000"}, Transient),
        (413, {"message": "Request too large on tokens per minute", "code": "rate_limit_exceeded"}, ContextOverflow),
        (429, {"message": "Your prepayment credits are depleted."}, AccountError),
        (400, {"message": "Provider returned error", "metadata": {"raw": "prompt is too long"}}, ContextOverflow),
        (200, {"message": "Provider returned error", "code": 502}, Transient),
        (200, {"message": "Insufficient credits", "code": 402}, AccountError),
        (402, {"message": "Insufficient Balance"}, AccountError),
        (403, {"message": "Project does not have access to this model"}, AccountError),
        (500, {"message": "image input is not supported - hint: provide the mmproj"}, NoVision),
        (400, {"message": "Output of tool call should be 'Input text'"}, NoVision),
        (404, {"message": "No endpoints found that support image input"}, NoVision),
        (400, {"message": "Invalid prompt: your prompt was flagged", "code": "invalid_prompt"}, Blocked),
        (400, {"message": "The response was filtered", "code": "content_filter"}, Blocked),
        (500, {"message": "The content_filter service is down"}, Transient),
        (422, {"detail": [{"msg": "Extra inputs are not permitted"}]}, BadRequest),
    ],
)
def test_the_errors_of_compatible_servers_are_told_apart(talk_to, status, error, expected):
    with pytest.raises(Exception) as caught:
        talk_to(CHAT, [Fault.http(status, {"error": error})]).ask()
    assert caught.type is expected


def test_an_error_is_one_short_line(talk_to):
    body = {"error": {"message": "Bad\n\x1b[2J request " + "x" * 100_000}}
    with pytest.raises(RequestRejected) as caught:
        talk_to(Route(ChatServer, "openai-chat/local"), [Fault.http(400, body)]).ask()
    assert str(caught.value).isprintable()
    assert len(str(caught.value)) < 600
