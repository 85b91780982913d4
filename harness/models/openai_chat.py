"""Chat Completions, at OpenAI or any compatible server."""

from collections.abc import Iterator
from functools import cached_property

from harness.models import catalog, wire
from harness.models.chat_format import ChatClient, chat_messages, chat_reply, in_order, tool_fields
from harness.models.chat_stream import StreamedMessage
from harness.models.openai_client import OpenAIClient
from harness.models.protocol import Reply, Request
from harness.models.wire import Events, Json


class OpenAIChat(OpenAIClient, ChatClient):
    """The client for openai-chat/ID."""

    prefix = "openai-chat"

    @property
    def provider(self) -> str:
        """At OpenAI it is "openai", since both its APIs share one account's limits. Elsewhere, "openai-chat"."""
        return self.owner if self.at_openai else self.prefix

    @property
    def needs_key(self) -> bool:
        """True at OpenAI. Another server needs a key only if the model's table names `api_key_env`."""
        return self.at_openai or self.entry.api_key_env is not None

    @property
    def is_claude(self) -> bool:
        """True only for OpenRouter's anthropic/ names, because other gateways may refuse a cache mark."""
        return self.model_id.startswith("anthropic/")

    def stream(self, request: Request) -> Events:
        """Post to /chat/completions, with OpenAI's newer fields only for OpenAI's server or models."""
        fields: Json = {"model": self.model_id, "stream": True, "stream_options": {"include_usage": True}}
        # Other servers cache by themselves, and may refuse or ignore OpenAI's newer fields.
        openai_model = self.at_openai or catalog.owner_of(self.model_id) == "openai"
        if request.max_output_tokens:
            fields["max_completion_tokens" if openai_model else "max_tokens"] = request.max_output_tokens
        fields |= self.cache_key(request) if openai_model else self.cache_control()
        fields |= self.entry.options | tool_fields(request)
        if request.forwarded is not None:
            return self.post("/chat/completions", wire.encoded(wire.overlaid(request.forwarded, fields)))
        if self.alternates_roles:
            messages = [wire.encoded(message) for message in self.messages(request)]
        else:
            messages = list(in_order(request.messages, self._encoded.__getitem__))
        system = wire.encoded({"role": "system", "content": request.system})
        return self.post("/chat/completions", wire.body(fields, "messages", wire.separated([system, *messages])))

    def read(self, events: Iterator[Json], request: Request) -> Reply:
        """Join the chunks' deltas into one message. Raises Failure if the server broke it off."""
        message = StreamedMessage()
        usage: Json = {}
        finish_reason = model = None
        for chunk in events:
            usage, model = wire.served_usage(chunk) or usage, chunk.get("model") or model
            for choice in chunk.get("choices") or ():
                message.add(choice.get("delta") or {})
                finish_reason = choice.get("finish_reason") or finish_reason
        return chat_reply(message.whole(), finish_reason, usage, model, request)

    @cached_property
    def _encoded(self) -> wire.Forms[list[bytes]]:
        return wire.Forms(lambda message: [wire.encoded(form) for form in chat_messages(self, message)])
