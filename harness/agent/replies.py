"""Which replies go into a conversation, and in what size."""

import json
from dataclasses import replace
from typing import Any

from harness.agent.tool_specs import LEFT_OUT, LONGEST_TEXT
from harness.models.protocol import Reply, Stop

_KEPT_CHARACTERS = 2000


def why_unused(reply: Reply, purpose: str, previous: Reply | None) -> str | None:
    """Why a reply cannot stand as a turn or a summary, or None if it can."""
    match reply.stop:
        case Stop.BLOCKED | Stop.OTHER_MODEL:
            return reply.stop_detail or "no reason was given"
        case Stop.UNKNOWN:
            return f"the reply ended for a reason that is not known, {reply.stop_detail[:80]!r}"
    if purpose == "turn":
        # A first empty reply may be the model's choice, and gets a nudge.
        return "the reply was empty" if previous and _is_empty(previous) and _is_empty(reply) else None
    if reply.stop is Stop.REFUSAL:
        return "the model refused to write a summary"
    if reply.stop is not Stop.COMPLETE:
        return "the summary was cut off"
    if reply.tool_calls:
        return "the model called a tool in place of a summary"
    return None if reply.text.strip() else "the summary was empty"


def bounded(reply: Reply) -> Reply:
    """Cut any text that is longer than a model can write, so that it is neither stored nor sent again."""
    texts = [reply.text, reply.thinking, *(call.arguments for call in reply.tool_calls)]
    if max(map(len, texts)) <= LONGEST_TEXT:
        return reply
    state = _cut(reply.state)
    return replace(
        reply,
        text=_cut(reply.text),
        thinking=_cut(reply.thinking),
        tool_calls=tuple(replace(call, arguments=_cut(call.arguments)) for call in reply.tool_calls),
        # Thinking that is cut no longer fits its signature.
        state=state if max(len(reply.thinking), len(json.dumps(state))) <= LONGEST_TEXT else None,
    )


def _cut(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _cut(item) for name, item in value.items()}
    if isinstance(value, list):
        return [_cut(item) for item in value]
    return value[:_KEPT_CHARACTERS] + LEFT_OUT if isinstance(value, str) and len(value) > LONGEST_TEXT else value


def _is_empty(reply: Reply) -> bool:
    return reply.stop is Stop.COMPLETE and not (reply.text.strip() or reply.thinking.strip() or reply.tool_calls)
