"""Puts an assistant message together from a Chat Completions stream."""

from collections import defaultdict

from harness.models import wire
from harness.models.chat_format import content_texts
from harness.models.wire import Json

_STREAMED_FIELDS = ("content", "refusal", "reasoning_content", "reasoning")


class StreamedMessage:
    """Accumulates deltas, keeping reasoning and its signatures under the field names that the server used."""

    def __init__(self) -> None:
        self._texts: dict[str, list[str]] = defaultdict(list)
        self._thinking: list[str] = []
        self._extra: Json = {}
        self._details: list[Json] = []
        self._calls: list[tuple[Json, list[str]]] = []
        self._open_calls: dict[int | None, tuple[Json, list[str]]] = {}

    def add(self, delta: Json) -> None:
        """Take in one chunk's `delta`: pieces of text, reasoning or tool calls."""
        if isinstance(delta.get("content"), list):
            text, thinking = content_texts(delta["content"])
            self._thinking += [thinking] if thinking else []
            delta = delta | {"content": text}
        for name in _STREAMED_FIELDS:
            if delta.get(name) or (name == "reasoning_content" and delta.get(name) == ""):
                self._texts[name].append(delta[name])
        if delta.get("extra_content"):
            self._extra["extra_content"] = delta["extra_content"]
        for detail in delta.get("reasoning_details") or ():
            self._add_detail(detail)
        for call in delta.get("tool_calls") or ():
            self._add_call(call)

    def whole(self) -> Json:
        """The assistant message so far, in the form that a call without streaming returns."""
        message: Json = {"role": "assistant", "content": ""} | self._extra
        message |= {name: "".join(parts) for name, parts in self._texts.items()}
        if self._thinking:
            thought = {"type": "thinking", "thinking": [{"type": "text", "text": "".join(self._thinking)}]}
            message["content"] = [thought, *([{"type": "text", "text": text}] if (text := message["content"]) else [])]
        if self._details:
            message["reasoning_details"] = self._details
        for place, (call, arguments) in enumerate(self._calls):
            if place and not arguments and _is_repeat(call, self._calls[place - 1][0]):
                continue
            call["function"]["arguments"] = "".join(arguments)
            message.setdefault("tool_calls", []).append(call)
        return message

    def _add_call(self, delta: Json) -> None:
        index, function = delta.get("index"), delta.get("function") or {}
        known = self._open_calls.get(index)
        if not known or (function.get("name") and _starts_another(known, delta)):
            known = self._open_calls[index] = ({"function": {}}, [])
            self._calls.append(known)
        call, arguments = known
        for name, value in delta.items():
            if value and name not in ("index", "function"):
                call.setdefault(name, value)
        if function.get("name"):
            call["function"].setdefault("name", function["name"])
        if piece := function.get("arguments"):
            arguments.append(piece if isinstance(piece, str) else wire.encoded(piece).decode())

    def _add_detail(self, detail: Json) -> None:
        """OpenRouter streams each block of reasoning in pieces, with its signature last."""
        last = self._details[-1] if self._details else {}
        name = {"reasoning.text": "text", "reasoning.summary": "summary"}.get(detail.get("type", ""))
        if name and not last.get("signature") and all(last.get(key) == detail.get(key) for key in ("type", "index")):
            text = (last.get(name) or "") + (detail.get(name) or "")
            last |= {key: value for key, value in detail.items() if value} | {name: text}
        else:
            self._details.append(detail)


def _starts_another(known: tuple[Json, list[str]], delta: Json) -> bool:
    """Whether a named delta begins a new tool call, and does not continue `known`.

    Some servers repeat a call's name in each piece. Others give all calls one index, and one id or none.
    """
    call, arguments = known
    if delta.get("id") and call.get("id", delta["id"]) != delta["id"]:
        return True
    if call["function"].get("name", delta["function"]["name"]) != delta["function"]["name"]:
        return True
    return bool(arguments) and arguments[-1].rstrip().endswith("}") and wire.json_object("".join(arguments)) is not None


def _is_repeat(call: Json, before: Json) -> bool:
    """Whether `call` is only a closing piece that names the call before it again."""
    return call.get("id") in (None, before.get("id")) and call["function"].get("name") == before["function"].get("name")
