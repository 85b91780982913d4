"""The demo's judge. It is a script, and no model."""

import json
from threading import Event

from harness.models.protocol import Image, ModelProfile, Reply, Request, ToolCall, UserMessage

_CLEAR_LEAD = 1.1


class ScriptedJudge:
    """A scripted judge that prefers the scene whose pictures take more bytes.

    Where they are close it picks the first, as real judges may.
    """

    name = "scripted-judge"
    profile = ModelProfile("scripted", context_window=None, vision=True, settings={}, price={}, scripted=True)

    def require_key(self) -> None:
        """Do nothing, since a script needs no key."""

    def most_usd(self, input_tokens: int) -> float:
        """Always 0, since no provider is called."""
        return 0

    def complete(self, request: Request, cancel: Event) -> Reply:
        """Call the verdict tool: "second" if that scene's pictures take over 10% more bytes, or else "first"."""
        sizes: list[int] = []
        for part in (
            part for message in request.messages if isinstance(message, UserMessage) for part in message.parts
        ):
            if isinstance(part, Image):
                sizes[-1] += len(part.data)
            elif isinstance(part, str) and part.lstrip().startswith("# "):
                sizes.append(0)
        first, second = sizes
        verdict = {
            "winner": "second" if second > _CLEAR_LEAD * first else "first",
            "reason": f"Scripted: the first scene's pictures take {first:,} bytes, and the second's {second:,}.",
        }
        return Reply(tool_calls=(ToolCall("call", "verdict", json.dumps(verdict)),), cost_usd=0)
