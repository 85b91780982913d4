"""Tries a route to a model with five short calls, of the kinds that otherwise fail hours into an attempt."""

import json
import time
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass, field
from io import BytesIO

import PIL.Image

from harness.agent import events
from harness.agent.caller import Purpose, request_for
from harness.agent.conversation import Conversation
from harness.agent.notices import notice
from harness.agent.replies import why_unused
from harness.agent.tool_specs import TOOL_SPECS
from harness.errors import OutOfTime, Refused
from harness.models.protocol import Image, Model, Reply, Stop, ToolCall
from harness.models.sizes import fewest_tokens
from harness.retry import ProviderSettings, Retrier
from paragone_base import MachineError, ParagoneError
from paragone_base.findings import Finding, State
from paragone_base.text import duration, one_line

CALL_SECONDS = 300
_TRIES = 3
_PADDING_TOKENS = 4500  # Some providers cache no prompt under 4,096 tokens.
_FEWEST_IMAGE_TOKENS = 40
_INSTRUCTIONS = "You are testing a connection. Follow each request briefly. The rest of this message is padding.\n\n"
_PADDING = "This line is here to make the text long. "  # Ten tokens.
_BRIEF = "Call the view_image tool on /tmp/card.png. Then say in one word what colour the image is."
_NO_IMAGE = "The image is not ready. Say OK."
_OTHER_ROUTE = "Try another route to this model, such as its maker's own API."


@dataclass
class _Unsupervised:
    """A Supervisor with no budget and no other attempts."""

    report: Callable[[str], None]

    def check(self) -> None: ...
    def reserve(self, most_usd: float | None) -> None: ...
    def settle(self, cost_usd: float | None) -> None: ...
    def wait_for_provider(self) -> None: ...

    def back_off(self, seconds: float) -> None:
        time.sleep(min(seconds, CALL_SECONDS))


@dataclass
class Trial:
    """Tests a model's route with a few paid calls. `log` takes a line of progress for the user."""

    model: Model
    log: Callable[[str], None]
    _replies: list[Reply] = field(default_factory=list)
    _opening: list[events.SceneEvent] = field(default_factory=list)

    def findings(self) -> Iterator[Finding]:
        """Make the calls, and yield a finding for each check. A call that fails is a finding, not an exception."""
        try:
            self.model.require_key()
        except ParagoneError as error:
            yield Finding("Route", State.FAILED, "cannot be used", str(error))
            return
        try:
            yield from self._first_call()
        except MachineError as error:
            yield Finding("Route", State.FAILED, "the first call failed", str(error))
        else:
            checks = {"Resume": self._resume, "Image": self._image, "Notice": self._notice, "Summary": self._summary}
            for name, check in checks.items():
                self.log(f"Trying: {name.lower()}")
                try:
                    yield check()
                except MachineError as error:
                    yield Finding(name, State.FAILED, "the call failed", f"{error} {_OTHER_ROUTE}")
        yield from self._limits()
        yield from self._costs()

    def _first_call(self) -> Iterator[Finding]:
        self.log("Trying: tool call")
        padding = min(_PADDING_TOKENS, (self.model.profile.context_window or 4 * _PADDING_TOKENS) // 4)
        instructions = _INSTRUCTIONS + _PADDING * (padding // 10)
        self._opening = [events.Start(instructions, list(map(asdict, TOOL_SPECS))), events.Notice("brief", _BRIEF)]
        reply = self._call([])
        yield Finding("Route", State.OK, f"{reply.model or 'a model that gives no name'} answered at {reply.host}")
        if not reply.raw_usage.get("estimated") and reply.usage.input_tokens < fewest_tokens(instructions):
            found = f"the server counted {reply.usage.input_tokens:,} tokens of over {fewest_tokens(instructions):,}"
            yield Finding("Prompt", State.FAILED, found, "It trims prompts. Give it a larger context.")
        if reply.tool_calls and reply.stop is Stop.COMPLETE:
            yield Finding("Tool call", State.OK, f"it called {_quoted(reply.tool_calls[0].name)}")
        else:
            remedy = "Use a model that is trained for tools, and turn tool calls on at its server."
            yield Finding("Tool call", State.FAILED, f"it called no tool, and wrote {_quoted(reply.text)}", remedy)
            # So that the other calls can still be tried.
            reply = Reply(tool_calls=(ToolCall("call00001", "view_image", '{"path": "/tmp/card.png"}'),))
        self._opening.append(events.TurnReply.of(1, reply))

    def _resume(self) -> Finding:
        self._call(self._results(_NO_IMAGE))
        first = self._replies[0]
        if first.thinking or first.usage.reasoning_tokens:
            return Finding("Resume", State.OK, "the stored reply was taken back, with its reasoning")
        return Finding("Resume", State.OK, "the stored reply was taken back; it held no reasoning")

    def _image(self) -> Finding:
        if not self.model.profile.vision:
            remedy = (
                "Attempts record this as a deviation. If the model can see, set vision = true in its [models] table."
            )
            return Finding("Image", State.NOTE, "not sent, since the model has no vision", remedy)
        without = self._replies[-1].usage.input_tokens
        reply = self._call(self._results("This is /tmp/card.png. What colour is it?", image="card.jpg"))
        if "green" in reply.text.lower():
            return Finding("Image", State.OK, "it named the colour of a test image")
        found = f"shown a green image, it wrote {_quoted(reply.text)}"
        if not reply.raw_usage.get("estimated") and reply.usage.input_tokens >= without + _FEWEST_IMAGE_TOKENS:
            return Finding("Image", State.NOTE, f"{found}, though the image was counted")
        remedy = "The server may drop images. Use a route that takes them, or set vision = false in its [models] table."
        return Finding("Image", State.FAILED, found, remedy)

    def _notice(self) -> Finding:
        self._call([*self._results(_NO_IMAGE), events.Notice("countdown", notice("countdown", turns=2))])
        return Finding("Notice", State.OK, "a message straight after a tool result was accepted")

    def _summary(self) -> Finding:
        """Check that the model writes a summary. As in an attempt, an unusable one is asked for again more firmly."""
        history = self._results(_NO_IMAGE)
        for _ in range(2):
            reply = self._call(history, "summary")
            if not (problem := why_unused(reply, "summary", None)):
                return Finding("Summary", State.OK, f"it wrote one of {len(reply.text.split()):,} words")
            history.append(events.UnusedReply.of(2, reply, during="summary", detail=problem))
        remedy = f"A long attempt would stop at its first summary. {_OTHER_ROUTE}"
        return Finding("Summary", State.FAILED, str(problem), remedy)

    def _results(self, text: str, image: str | None = None) -> list[events.SceneEvent]:
        calls = range(len(self._conversation([]).reply.tool_calls))
        return [events.ToolEnd(1, index, text, False, image=None if index else image) for index in calls]

    def _conversation(self, more: list[events.SceneEvent]) -> Conversation:
        """Build the conversation from the events' JSON, as a resume does."""
        conversation = Conversation(_green_card, {})
        for event in (*self._opening, *more):
            conversation.apply(event.from_json(json.loads(json.dumps(event.as_json()))))
        return conversation

    def _call(self, more: list[events.SceneEvent], purpose: Purpose = "turn") -> Reply:
        request = request_for(self._conversation(more), "doctor", purpose)
        retrier = Retrier(_Unsupervised(self.log), ProviderSettings(tries=_TRIES))
        try:
            reply = retrier.call(lambda cancel: self.model.complete(request, cancel), CALL_SECONDS)
        except OutOfTime:
            raise MachineError(f"No reply came in {duration(CALL_SECONDS)}.") from None
        except Refused as refusal:
            raise MachineError(f"The model declined: {refusal}.") from None
        self._replies.append(reply)
        if problem := why_unused(reply, "turn", None):
            raise MachineError(f"The reply could not be used: {problem.rstrip('.')}.")
        return reply

    def _limits(self) -> Iterator[Finding]:
        profile = self.model.profile
        if window := profile.context_window:
            yield Finding("Window", State.OK, f"{window:,} tokens")
        else:
            remedy = "Each attempt would learn it from its first overflow. Set context_window in its [models] table."
            yield Finding("Window", State.NOTE, "unknown", remedy)
        cap = profile.settings.get("max_output_tokens")
        found = (
            f"{cap:,} tokens" if cap else "the room that is left in the window" if window else "the server's default"
        )
        if cut := [reply.usage.output_tokens for reply in self._replies if reply.stop is Stop.TOKEN_LIMIT]:
            found += f"; a reply was cut at {cut[0]:,} tokens"
        if cut or not (cap or window):
            yield Finding(
                "Output cap", State.NOTE, found, "Set max_output_tokens to the most that the model can write."
            )
        else:
            yield Finding("Output cap", State.OK, found)
        if not self._replies:
            return
        setting = self._replies[0].reasoning or "the provider's default"
        if any(reply.thinking or reply.usage.reasoning_tokens for reply in self._replies):
            yield Finding("Reasoning", State.OK, setting)
        else:
            remedy = "If the model should reason, ask for that with options in its [models] table."
            yield Finding("Reasoning", State.NOTE, f"none was seen, with {setting}", remedy)

    def _costs(self) -> Iterator[Finding]:
        if later := self._replies[1:]:
            read, sent = sum(r.usage.cache_read_tokens for r in later), sum(r.usage.input_tokens for r in later)
            if read:
                yield Finding("Caching", State.OK, f"{read / sent:.0%} of the later calls' input came from the cache")
            else:
                remedy = (
                    "Without it each turn pays in full for all before it. Check prompt_caching, or change the route."
                )
                yield Finding("Caching", State.NOTE, "no input came from a cache", remedy)
        if not (price := self.model.profile.price):
            yield Finding("Price", State.NOTE, "unknown", "Set price in its [models] table, or --budget is refused.")
            return
        found = f"${price['input']:g} in and ${price['output']:g} out, per million tokens"
        if any(reply.cost_usd is None for reply in self._replies):
            yield Finding("Price", State.NOTE, f"{found}, but the server counts none, so costs will be unknown")
        else:
            spent = sum(reply.cost_usd or 0 for reply in self._replies)
            yield Finding("Price", State.OK, f"{found}; these calls cost ${spent:.3f}")


def _green_card(name: str) -> Image:
    PIL.Image.new("RGB", (512, 512), (0, 170, 0)).save(encoded := BytesIO(), "JPEG")
    return Image(name, "image/jpeg", encoded.getvalue())


def _quoted(text: str) -> str:
    return repr(one_line(text.strip())[:60])
