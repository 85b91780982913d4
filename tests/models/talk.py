"""A conversation with a real client, as the agent loop would hold it."""

import json
from dataclasses import dataclass, replace
from io import BytesIO
from threading import Event

import PIL.Image

from harness.agent.tool_specs import TOOL_SPECS
from harness.models import open_model
from harness.models.protocol import Image, Request, ToolResult, UserMessage
from paragone_base.settings import Settings
from tests.support.model_servers import AnthropicServer, ChatServer, GeminiServer, ResponsesServer


@dataclass(frozen=True)
class Route:
    server: type
    model: str


ANTHROPIC = Route(AnthropicServer, AnthropicServer.model)
RESPONSES = Route(ResponsesServer, ResponsesServer.model)
CHAT = Route(ChatServer, ChatServer.model)
LITELLM_ANTHROPIC = Route(AnthropicServer, "litellm/anthropic/claude-sonnet-4-6")
LITELLM_OPENAI = Route(ChatServer, "litellm/openai/gpt-5.4-mini")
LITELLM_GEMINI = Route(GeminiServer, GeminiServer.model)

NATIVE = [ANTHROPIC, RESPONSES, CHAT]
WITH_STREAMED_CALLS = [*NATIVE, LITELLM_ANTHROPIC, LITELLM_OPENAI]
ALL = [*WITH_STREAMED_CALLS, LITELLM_GEMINI]


def model_with(name, url=None, **entry):
    return open_model(name, Settings({"models": {name: entry}}), url)


def picture(colour="red"):
    data = BytesIO()
    PIL.Image.new("RGB", (16, 16), colour).save(data, "JPEG")
    return Image(f"images/{colour}.jpg", "image/jpeg", data.getvalue())


class Talk:
    def __init__(self, server, model):
        self.server, self.model = server, model
        self.messages = [UserMessage("Build a lighthouse.")]
        self.turn = 1

    def ask(self, purpose="turn", cancel=None):
        request = Request("You build scenes.", list(self.messages), TOOL_SPECS, "lighthouse", self.turn, purpose)
        reply = self.model.complete(request, cancel or Event())
        self.messages.append(reply)
        self.turn += 1
        return reply

    def answer(self, text="done", image=None):
        """Answer the newest reply: every call, the first with `image`, or else with a nudge."""
        calls = self.messages[-1].tool_calls
        self.messages += [
            ToolResult(call.id, call.name, text, image=None if place else image) for place, call in enumerate(calls)
        ] or [UserMessage("Carry on.")]

    def reload(self):
        """Leave of each reply's state only what a transcript can hold."""
        self.messages = [
            replace(message, state=json.loads(json.dumps(message.state))) if hasattr(message, "state") else message
            for message in self.messages
        ]
