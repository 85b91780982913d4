"""What an attempt learns of its server's limits, from the requests that it accepts, refuses or trims."""

from dataclasses import dataclass, field

from harness.agent.events import Limit
from harness.errors import BadRequest, ContextOverflow
from harness.models import wire
from harness.models.protocol import Reply
from harness.models.sizes import Size, fewest_tokens

_BELOW_REFUSED = 0.7
_SMALLEST_LIKELY_WINDOW = 16_000
_SMALLEST_LIKELY_IMAGE_LIMIT = 8
_TRIM_SLACK_TOKENS = 1000


@dataclass
class LearntLimits:
    """The largest request that was accepted, and the limits that refusals have shown."""

    accepted: Size = field(default_factory=Size)
    in_force: dict[str, int] = field(default_factory=dict)
    suspected: bool = False

    def add(self, limit: Limit) -> None:
        """Apply a limit that is in force. One that is not only marks size as suspect, for the next refusal."""
        if limit.in_force:
            self.in_force[limit.measure] = limit.value
        else:
            self.suspected = True

    def most(self, measure: str, stated: int | None = None) -> float:
        """The lower of the stated limit and the learnt one, which is never below a size that was accepted."""
        learnt = max(self.in_force.get(measure, float("inf")), getattr(self.accepted, measure))
        return min(learnt, stated or float("inf"))

    def shown_by(self, refusal: BadRequest, refused: Size, window: int | None, detail: str) -> Limit | None:
        """The limit that explains a refusal, or None if a request so large has been accepted."""
        likely = refused.tokens >= (window / 2 if window else _SMALLEST_LIKELY_WINDOW)
        if isinstance(refusal, ContextOverflow):
            measure = refusal.measure
        else:
            fewest_images = _SMALLEST_LIKELY_IMAGE_LIMIT if likely else 1
            measure = "images" if refused.images > self.accepted.images >= fewest_images else "tokens"
        accepted, size = getattr(self.accepted, measure), getattr(refused, measure)
        if size <= accepted:
            return None
        # Something in the newest turn may have been the cause. A wrong limit would hold the model back to the end.
        in_force = isinstance(refusal, ContextOverflow) or measure == "images" or likely or self.suspected
        # After a leap in size, the largest accepted request says little.
        return Limit(measure, max(accepted, int(_BELOW_REFUSED * size), 1), in_force, detail)


@dataclass
class TrimDetector:
    """Keeps a lower bound on the tokens of a growing conversation. A server that counts fewer has trimmed it."""

    fewest: int = 0
    reasoning: int = 0  # Servers may leave earlier reasoning out.
    has_trimmed: bool = False

    def add_text(self, text: str) -> None:
        """Raise the lower bound for text added to the conversation, once a server's count has set one."""
        if self.fewest:
            self.fewest += fewest_tokens(text)

    def add_reply(self, reply: Reply) -> None:
        """Set `has_trimmed` from a reply's input count, and raise the bound. Estimated counts are ignored."""
        usage = reply.usage
        if not usage.input_tokens or reply.raw_usage.get("estimated"):
            return
        self.has_trimmed = usage.input_tokens < self.fewest - _TRIM_SLACK_TOKENS
        self.fewest = max(self.fewest, usage.input_tokens - self.reasoning)
        has_thought = reply.thinking or "</think>" in reply.text
        self.reasoning += usage.reasoning_tokens or (usage.output_tokens if has_thought else 0)
        for call in reply.tool_calls:
            self.add_text(wire.valid_arguments(call.arguments))
