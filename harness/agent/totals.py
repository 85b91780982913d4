"""The figures in an attempt's record that its transcript adds up to."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field

from harness.agent.events import Answer, Pause, ProviderError, Restart, ToolEnd, TurnReply
from harness.events import Event
from harness.models.protocol import Stop
from harness.usage import Usage


@dataclass
class Totals:
    """Running sums of an attempt's tokens, cost and time. Summaries, unused replies and dropped turns count too."""

    usage: Usage = field(default_factory=Usage)
    cost_usd: float | None = 0
    maybe_billed_usd: float = 0
    clock_seconds: float = 0
    waiting_seconds: float = 0
    stopped_seconds: float = 0
    tool_calls: Counter[str] = field(default_factory=Counter)
    first_look_turn: int | None = None
    hosts: list[str] = field(default_factory=list)
    served_by: list[str] = field(default_factory=list)
    reasoning: list[str] = field(default_factory=list)
    cut_replies: int = 0

    def add(self, event: Event, tool_names: Collection[str]) -> None:
        """Count one event. A call of a tool that is not in `tool_names` is counted as "unknown"."""
        match event:
            case Pause(stopped=seconds) | Restart(stopped=seconds):
                self.stopped_seconds += seconds or 0
            case ProviderError(most_usd=usd):
                self.maybe_billed_usd += usd or 0
            case ToolEnd(is_render=True) if self.first_look_turn is None:
                self.first_look_turn = event.turn
            case Answer():
                self._add_answer(event, tool_names)

    def _add_answer(self, answer: Answer, tool_names: Collection[str]) -> None:
        self.usage += answer.usage
        self.cost_usd = None if answer.cost_usd is None or self.cost_usd is None else self.cost_usd + answer.cost_usd
        if answer.stop is Stop.TOKEN_LIMIT:
            self.cut_replies += 1
        if isinstance(answer, TurnReply):
            self.tool_calls.update(call.name if call.name in tool_names else "unknown" for call in answer.calls)
        named = (self.hosts, answer.host), (self.served_by, answer.model), (self.reasoning, answer.reasoning)
        for seen, value in named:
            if value and value not in seen:
                seen.append(value)
