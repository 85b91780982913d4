"""What the bridge passes on, for each API. The agent chooses the conversation and its tools, and the run all else."""

import json
from dataclasses import dataclass
from typing import Any

from harness.agent.external.shapes import (
    NotAllowed,
    Shape,
    anything,
    json_schema,
    list_of,
    matching,
    record,
    refusal,
    scalar,
    tagged,
    text_or,
)
from harness.models.protocol import Api
from harness.models.wire import Json, encoded

MAX_DEPTH = 100

# The whole text must fit: litellm fetches an image whose URL has an address anywhere in it.
_INLINE = matching(r"data:[\w.+-]+/[\w.+-]+;base64,[A-Za-z0-9+/=\r\n]*", "a file that is not a base64 data: URL")
# The run's cache marks take the place of the agent's, so that its prices hold.
_MARKS = "cache_control prompt_cache_breakpoint"

_CHAT_TEXT = record("type text", dropped=_MARKS)
_CHAT_PART = tagged(
    {
        "text": _CHAT_TEXT,
        "refusal": record("type refusal"),
        "thinking": record("type signature", thinking=text_or(list_of(tagged({"text": _CHAT_TEXT})))),
        "image_url": record("type", image_url=record("detail", url=_INLINE), dropped=_MARKS),
        "file": record("type", file=record("filename", file_data=_INLINE), dropped=_MARKS),
    }
)
_THOUGHTS: dict[str, Shape] = {
    "thinking": record("type thinking signature", dropped=_MARKS),
    "redacted_thinking": record("type data", dropped=_MARKS),
}
_SIGNATURES: dict[str, Shape] = {"extra_content": record(google=record("thought_signature"))}


def _litellm_signatures(value: Any, path: str) -> Json:
    """Keep only Gemini's thought signatures from the field where litellm's clients put all unexpected data."""
    names = ("thought_signature", "thought_signatures")
    kept = {name: value[name] for name in names if name in value} if isinstance(value, dict) else {}
    signatures: Json = record("thought_signature", thought_signatures=list_of(scalar))(kept, path)
    return signatures


def _chat_message(value: Any, path: str) -> Json:
    message: Json = _CHAT_MESSAGE(value, path)
    for part in (message, *message.get("tool_calls", ())):
        for name in ("provider_specific_fields", "tool_calls", "thinking_blocks"):
            if not part.get(name):
                part.pop(name, None)  # OpenAI refuses these when they are empty.
    return message


_CHAT_CALL = record(
    "id type",
    function=record("name arguments", dropped="parsed_arguments"),
    provider_specific_fields=_litellm_signatures,
    dropped=f"index {_MARKS}",
    **_SIGNATURES,
)
_CHAT_MESSAGE = record(
    "role name tool_call_id refusal reasoning reasoning_content",
    content=text_or(list_of(_CHAT_PART)),
    tool_calls=list_of(tagged({"function": _CHAT_CALL}, default="function")),
    thinking_blocks=list_of(tagged(_THOUGHTS)),
    reasoning_details=list_of(record("type id index format text summary data signature")),
    provider_specific_fields=_litellm_signatures,
    dropped=f"annotations parsed metadata {_MARKS}",
    **_SIGNATURES,
)
_CHAT_TOOL = record("type", function=record("name description strict", parameters=json_schema), dropped=_MARKS)
_CHAT = record(
    "parallel_tool_calls",
    messages=list_of(_chat_message),
    tools=list_of(tagged({"function": _CHAT_TOOL})),
    tool_choice=text_or(tagged({"function": record("type", function=record("name"))})),
    response_format=record("type", json_schema=record("name description strict", schema=json_schema)),
    stop=text_or(list_of(scalar)),
)

_RESPONSES_PARTS = text_or(
    list_of(
        tagged(
            {
                "input_text|summary_text|reasoning_text|text": record("type text", dropped=_MARKS),
                "output_text": record("type text", annotations=anything, dropped="logprobs parsed"),
                "refusal": record("type refusal"),
                "encrypted_content": record("type encrypted_content"),
                "input_image": record("type detail", image_url=_INLINE, dropped=_MARKS),
                "input_file": record("type filename detail", file_data=_INLINE, dropped=_MARKS),
            }
        )
    )
)
_OWN_TOOLS: dict[str, Shape] = {
    "function": record("type name description strict defer_loading", parameters=json_schema, output_schema=json_schema),
    "custom": record("type name description defer_loading", format=record("type syntax definition")),
}
_ON_THE_CLIENT = matching("client", "a tool that the provider runs")


def _client_tool_search(value: Any, path: str) -> Any:
    _ON_THE_CLIENT(value.get("execution"), path)  # Left out, it means the server.
    return record("type execution description", parameters=json_schema)(value, path)


_RESPONSES_TOOLS = list_of(
    tagged(
        {
            **_OWN_TOOLS,
            "namespace": record("type name description", tools=list_of(tagged(_OWN_TOOLS))),
            "local_shell|apply_patch": record("type"),
            "tool_search": _client_tool_search,
        }
    )
)
_ITEM = "type id status call_id"
_RESPONSES_ITEM = tagged(
    {
        "message": record("type id status role phase", content=_RESPONSES_PARTS),
        "reasoning": record("type id status encrypted_content", summary=_RESPONSES_PARTS, content=_RESPONSES_PARTS),
        "function_call": record(f"{_ITEM} name namespace arguments", caller=record("type"), dropped="parsed_arguments"),
        "custom_tool_call": record(f"{_ITEM} name namespace input", caller=record("type")),
        "local_shell_call|apply_patch_call": record(_ITEM, action=anything, operation=anything),
        "(function|custom_tool|local_shell|apply_patch)_call_output": record(
            f"{_ITEM} name namespace", output=_RESPONSES_PARTS
        ),
        "tool_search_call": record(_ITEM, execution=_ON_THE_CLIENT, arguments=anything),
        "tool_search_output": record(_ITEM, execution=_ON_THE_CLIENT, tools=_RESPONSES_TOOLS),
        "agent_message": record("type id author recipient", content=_RESPONSES_PARTS),  # Between Codex's own agents.
        "additional_tools": record("type id role", tools=_RESPONSES_TOOLS),
    },
    default="message",
)
_RESPONSES = record(
    "instructions parallel_tool_calls",
    input=list_of(_RESPONSES_ITEM),
    tools=_RESPONSES_TOOLS,
    tool_choice=text_or(tagged({"function|custom|apply_patch": record("type name")})),
    text=record(format=record("type name description strict", schema=json_schema), dropped="verbosity"),
    include=list_of(matching(r"reasoning\.encrypted_content", "the output of a tool that the provider runs")),
)

_MESSAGES_TEXT = record("type text", dropped=f"citations parsed_output {_MARKS}")
_BASE64 = record("type media_type", data=matching(r"[A-Za-z0-9+/=\r\n]*", "data that is not base64"))
_MEDIA: dict[str, Shape] = {
    "text": _MESSAGES_TEXT,
    "image": record("type", source=tagged({"base64": _BASE64}), dropped=_MARKS),
    "document": record(
        "type title context", source=tagged({"base64": _BASE64, "text": record("type media_type data")}), dropped=_MARKS
    ),
}
_BLOCK = tagged(
    {
        **_MEDIA,
        **_THOUGHTS,
        "tool_use": record("type id name", input=anything, caller=tagged({"direct": record("type")}), dropped=_MARKS),
        "tool_result": record("type tool_use_id is_error", content=text_or(list_of(tagged(_MEDIA))), dropped=_MARKS),
    }
)
_MESSAGES_TOOL = tagged(
    {
        "custom": record(
            "type name description strict eager_input_streaming",
            input_schema=json_schema,
            input_examples=anything,
            dropped=_MARKS,
        ),
        r"(bash|text_editor|memory)_\d{8}": record("type name max_characters", dropped=_MARKS),  # The agent runs these.
    },
    default="custom",
)
_MESSAGES = record(
    system=text_or(list_of(tagged({"text": _MESSAGES_TEXT}))),
    messages=list_of(record("role", content=text_or(list_of(_BLOCK)))),
    tools=list_of(_MESSAGES_TOOL),
    tool_choice=record("type name disable_parallel_tool_use"),
    stop_sequences=list_of(scalar),
    output_config=record(format=record("type", schema=json_schema), dropped="effort task_budget"),
)

# The run decides these. An agent's values are dropped, whether or not the run sets its own.
_RUN_OPTIONS = frozenset(
    {"max_tokens", "max_completion_tokens", "max_output_tokens", "n", "seed", "verbosity", "logit_bias"}
    | {"temperature", "top_p", "top_k", "frequency_penalty", "presence_penalty", "logprobs", "top_logprobs"}
    | {"reasoning", "reasoning_effort", "thinking", "truncation", "context_management"}
    | {"service_tier", "speed", "inference_geo", "store", "metadata", "client_metadata", "user", "safety_identifier"}
    | {"cache_control", "prompt_cache_key", "prompt_cache_options", "prompt_cache_retention"}
)


@dataclass(frozen=True)
class ApiRules:
    """How the bridge recognises and checks one API's requests.

    `history` is the field that holds the conversation. `routes` are the model names that speak the API.
    """

    title: str
    path: str
    history: str
    routes: str
    shape: Shape


APIS: dict[Api, ApiRules] = {
    "chat": ApiRules("Chat Completions", "/chat/completions", "messages", "openai-chat/ID or litellm/ID", _CHAT),
    "responses": ApiRules("Responses", "/responses", "input", "openai/ID", _RESPONSES),
    "messages": ApiRules("Messages", "/messages", "messages", "anthropic/ID", _MESSAGES),
}


@dataclass(frozen=True)
class Admitted:
    """A request that may be passed on. `ignored` names the options that were taken out of `fields`."""

    api: Api
    fields: Json
    streams: bool
    wants_usage: bool
    ignored: list[str]

    @property
    def history(self) -> list[Json]:
        """The conversation's items: `messages`, or `input` in the Responses API."""
        items: list[Json] = self.fields[APIS[self.api].history]
        return items


def admit(api: Api, path: str, content: bytes) -> Admitted:
    """Check a request to a model whose route speaks `api`. Raises NotAllowed."""
    rules = APIS[api]
    spoken = next((other for other in APIS.values() if path.removeprefix("/v1") == other.path), None)
    if spoken is not rules:
        wrong = f"The agent spoke {spoken.title}" if spoken else f"The bridge has no {path[:100]}"
        remedy = f", or name the model as {spoken.routes}" if spoken else ""
        raise NotAllowed(
            f"{wrong}, and this model's route speaks only {rules.title}. Send POST /v1{rules.path}{remedy}."
        )
    body = _parsed(content)
    streams, stream_options, _ = (body.pop(name, None) for name in ("stream", "stream_options", "model"))
    ignored = sorted(name for name in body.keys() & _RUN_OPTIONS if body.pop(name) is not None)
    if api == "responses" and isinstance(body.get("input"), str):
        body["input"] = [{"role": "user", "content": body["input"]}]
    fields = {name: value for name, value in rules.shape(body, "").items() if value not in ([], {})}
    if rules.history not in fields:
        raise NotAllowed(f"The request has no {rules.history}. Send the whole conversation each time.")
    if "tools" not in fields and not any("tools" in item for item in fields[rules.history]):
        fields = {name: value for name, value in fields.items() if name not in ("tool_choice", "parallel_tool_calls")}
    wants_usage = isinstance(stream_options, dict) and bool(stream_options.get("include_usage"))
    return Admitted(api, fields, bool(streams), wants_usage, ignored)


def _parsed(content: bytes) -> Json:
    try:
        body = json.loads(content)
        json.dumps(body, allow_nan=False)
    except (ValueError, RecursionError) as error:
        raise NotAllowed(f"The request is not plain JSON: {str(error)[:200]}.") from None
    if not isinstance(body, dict):
        raise NotAllowed("The request must be a JSON object.")
    level: list[Any] = [body]
    for _ in range(MAX_DEPTH):
        inner = (one.values() if isinstance(one, dict) else one for one in level)
        level = [child for children in inner for child in children if isinstance(child, dict | list)]
    if level:
        raise refusal("", f"more than {MAX_DEPTH} levels of nesting")
    mended: Json = json.loads(encoded(body))  # The APIs refuse half of a surrogate pair.
    return mended
