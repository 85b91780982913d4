"""The bridge with no sandbox: the providers' own SDKs on one side, and the loopback model servers on the other."""

import base64
import json
import socket
import time
from contextlib import ExitStack, closing
from dataclasses import dataclass
from threading import Event, Thread

import anthropic
import httpx
import openai
import pytest

from harness.agent.caller import Caller
from harness.agent.external.bridge import Bridge
from harness.agent.external.history import History
from harness.agent.external.server import BridgeServer
from harness.agent.journal import Journal
from harness.agent.settings import SceneSettings
from harness.errors import AccountError, Blocked, GaveUp
from harness.retry import ProviderSettings
from harness.store import Attempt, RunStore
from harness.store.transcript import TRANSCRIPT_FILE, read_lines
from paragone_base.settings import Settings
from task_specs import load_suite
from tests.models.talk import ANTHROPIC, CHAT, LITELLM_ANTHROPIC, LITELLM_GEMINI, RESPONSES, model_with, picture
from tests.support.model_servers import Fault, Turn, call
from tests.support.supervisors import Unsupervised

pytestmark = pytest.mark.filterwarnings("ignore:::litellm[.a-z_]*", "ignore:.*`ReadOnly` qualifier")

SCHEMA = {"type": "object", "properties": {"cmd": {"type": "string"}}}
HELLO = [{"role": "user", "content": "Hello."}]
IMAGE = base64.b64encode(picture().data).decode()
IMAGE_URL = f"data:image/jpeg;base64,{IMAGE}"


@dataclass
class Bridged:
    url: str
    server: object
    journal: Journal
    stops: list

    def events(self, kind):
        return [event for event in read_lines(self.journal.hold.folder / TRANSCRIPT_FILE) if event["type"] == kind]

    def chat(self, messages=HELLO, timeout=120, **fields):
        return httpx.post(f"{self.url}/v1/chat/completions", json={"messages": messages, **fields}, timeout=timeout)


@pytest.fixture
def bridge_to(tmp_path, monkeypatch):
    with ExitStack() as stack:

        def start(route, script, **entry):
            server = stack.enter_context(route.server(script))
            monkeypatch.setenv(server.key_variable, server.key)
            client, suite = model_with(route.model, server.url, **entry), load_suite("3d", None, Settings())
            hold = stack.enter_context(RunStore(tmp_path).hold("3d", "m", "pinball"))
            hold.save(Attempt.new(suite, suite.task("pinball"), "m"))
            journal, retries = Journal(hold, SceneSettings()), ProviderSettings(tries=3, first_wait=0)
            bridge = Bridge(client, Caller(client, journal, Unsupervised(), retries), History(journal, "The task."))
            listener = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
            http = stack.enter_context(closing(BridgeServer(listener, client.listed_id)))
            stops, done = [], Event()

            def serve():
                try:
                    while not done.is_set():
                        if request := http.next_request(0.01):
                            bridge.serve(request)
                except Exception as error:
                    stops.append(error)
                    http.close()

            thread = Thread(target=serve)
            thread.start()
            stack.callback(thread.join)
            stack.callback(done.set)
            return Bridged(f"http://127.0.0.1:{listener.getsockname()[1]}", server, journal, stops)

        yield start


def talk_chat(url, streams):
    api = openai.OpenAI(base_url=f"{url}/v1", api_key="placeholder", max_retries=0).chat.completions
    messages = [{"role": "system", "content": "Be good."}, *HELLO]
    tools = [{"type": "function", "function": {"name": "sh", "parameters": SCHEMA, "strict": True}}]
    while True:
        fields = {"model": "other", "messages": messages, "tools": tools, "temperature": 2, "max_tokens": 5}
        if streams:
            with api.stream(**fields) as stream:
                message = stream.get_final_completion().choices[0].message
        else:
            message = api.create(**fields).choices[0].message
        if not message.tool_calls:
            return message.content
        messages += [message, {"role": "tool", "tool_call_id": message.tool_calls[0].id, "content": "It ran."}]
        messages.append({"role": "user", "content": [{"type": "image_url", "image_url": {"url": IMAGE_URL}}]})


def talk_responses(url, streams):
    api = openai.OpenAI(base_url=f"{url}/v1", api_key="placeholder", max_retries=0).responses
    items, tools = [*HELLO], [{"type": "function", "name": "sh", "parameters": SCHEMA}]
    while True:
        fields = {"model": "other", "input": items, "tools": tools, "temperature": 2, "store": True}
        if streams:
            with api.stream(**fields) as stream:
                response = stream.get_final_response()
        else:
            response = api.create(**fields)
        if response.output[-1].type != "function_call":
            return response.output_text
        output = [{"type": "input_text", "text": "It ran."}, {"type": "input_image", "image_url": IMAGE_URL}]
        items += response.output
        items.append({"type": "function_call_output", "call_id": response.output[-1].call_id, "output": output})


def talk_messages(url, streams):
    api = anthropic.Anthropic(base_url=url, api_key="placeholder", max_retries=0).messages
    messages, tools = [*HELLO], [{"name": "sh", "input_schema": SCHEMA, "cache_control": {"type": "ephemeral"}}]
    while True:
        fields = {"model": "other", "system": "Be good.", "messages": messages, "tools": tools, "max_tokens": 5}
        if streams:
            with api.stream(**fields, extra_body={"temperature": 2}) as stream:
                message = stream.get_final_message()
        else:
            message = api.create(**fields, extra_body={"temperature": 2})
        if message.stop_reason != "tool_use":
            return message.content[-1].text
        image = {"type": "image", "source": {"type": "base64", "media_type": "image/jpeg", "data": IMAGE}}
        content = [{"type": "text", "text": "It ran."}, image]
        result = {"type": "tool_result", "tool_use_id": message.content[-1].id, "content": content}
        messages += [{"role": "assistant", "content": message.content}, {"role": "user", "content": [result]}]


@pytest.mark.parametrize("streams", [True, False])
@pytest.mark.parametrize(
    ("route", "talk"),
    [
        (CHAT, talk_chat),
        (RESPONSES, talk_responses),
        (ANTHROPIC, talk_messages),
        (LITELLM_ANTHROPIC, talk_chat),
        (LITELLM_GEMINI, talk_chat),
    ],
    ids=lambda value: getattr(value, "model", ""),
)
def test_a_conversation_passes_whole_through_broken_streams(route, talk, streams, bridge_to):
    work = Turn("First.", [call("sh", cmd="ls")], thinking="Let me think.")
    bridged = bridge_to(route, [Fault.cut(), work, Fault.ends_early(), work, Turn("Done.")])
    assert talk(bridged.url, streams) == "Done."
    last, record = bridged.server.requests[-1], bridged.journal.hold.record
    assert last.model != "other" and last.cap != 5 and "temperature" not in json.dumps(last.body)
    assert (len(last.results), len(last.images)) == (2, 2)
    assert (record.turns, record.tool_calls, record.first_look_turn) == (3, {"sh": 2}, 1)
    assert record.cost_usd > 0 and len(bridged.events("provider_error")) == 2
    assert [event["text"] for event in bridged.events("tool_result")] == ["It ran."] * 2
    assert all((bridged.journal.hold.folder / event["image"]).exists() for event in bridged.events("tool_result"))
    assert IMAGE not in json.dumps(bridged.events("request"))


def test_the_runs_options_outrank_the_agents(bridge_to):
    bridged = bridge_to(CHAT, [Turn("Hi.")], options={"temperature": 0.3}, max_output_tokens=4000)
    assert bridged.chat(temperature=1, service_tier="priority", n=8, max_tokens=99).status_code == 200
    (seen,) = bridged.server.requests
    assert (seen.body["temperature"], seen.cap) == (0.3, 4000) and not seen.body.keys() & {"service_tier", "n"}
    assert bridged.events("request")[0]["ignored"] == ["max_tokens", "n", "service_tier", "temperature"]


def test_the_history_is_stored_once_and_every_request_can_be_put_together(bridge_to):
    bridged, messages = bridge_to(CHAT, lambda seen: Turn(f"Reply {seen.turn}.")), []
    for turn in range(12):
        messages = messages[2:] if turn == 8 else messages  # As an agent that shortens its history would.
        messages.append({"role": "user", "content": f"Message {turn}. " + "word " * 2000})
        messages.append(bridged.chat(messages).json()["choices"][0]["message"])
    parts = [part for event in bridged.events("request") for part in event["new"]]
    for event, seen in zip(bridged.events("request"), bridged.server.requests, strict=True):
        assert [part for start, end in event["history"] for part in parts[start:end]] == seen.body["messages"]
    assert json.dumps(parts).count("Message 0.") == 1


def test_an_agent_that_times_out_and_asks_again_loses_no_turn(bridge_to):
    bridged = bridge_to(CHAT, [Turn("Slow.", seconds=1)])
    content = json.dumps({"messages": HELLO}).encode()
    with socket.create_connection(("127.0.0.1", httpx.URL(bridged.url).port)) as impatient:
        impatient.sendall(
            b"POST /v1/chat/completions HTTP/1.1\r\ncontent-length: %d\r\n\r\n%s" % (len(content), content)
        )
        bridged.server.wait_for(lambda seen: True)
    assert bridged.chat().json()["choices"][0]["message"]["content"] == "Slow."
    assert len(bridged.server.requests) == bridged.journal.conversation.turns == 1


def test_waiting_for_the_provider_is_off_the_clock(bridge_to):
    bridged = bridge_to(CHAT, [Fault.rate_limit(retry_after=1), Turn("Hi.")])
    started = time.monotonic()
    bridged.chat()
    totals = bridged.journal.totals
    assert totals.waiting_seconds >= 0.9 and totals.clock_seconds <= time.monotonic() - started - 0.9


def test_an_overflow_reaches_the_agent_and_costs_no_turn(bridge_to):
    bridged = bridge_to(CHAT, [Fault.overflow(), Turn("Hi.")])
    assert bridged.chat().json()["error"]["code"] == "context_length_exceeded"
    assert bridged.chat().status_code == 200 and bridged.journal.conversation.turns == 1


def test_another_api_gets_a_clear_error(bridge_to):
    bridged = bridge_to(ANTHROPIC, [])
    with pytest.raises(openai.BadRequestError, match="spoke Chat Completions, and this model's route speaks only Mess"):
        talk_chat(bridged.url, streams=True)
    assert not bridged.server.requests and bridged.events("request_refused")[0]["by"] == "bridge"


@pytest.mark.parametrize(
    ("script", "error"),
    [([Fault.http(500)] * 3, GaveUp), ([Fault.no_credit()], AccountError), ([Turn(stop="blocked")], Blocked)],
)
def test_the_providers_faults_stop_the_command_and_never_reach_it(script, error, bridge_to):
    bridged = bridge_to(CHAT, script)
    with pytest.raises(httpx.RemoteProtocolError):
        bridged.chat()
    assert [type(stop) for stop in bridged.stops] == [error] and not bridged.journal.conversation.turns
