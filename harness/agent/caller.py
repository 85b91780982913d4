"""Calls the model, within the run's budget and the attempt's clock, and records what it says."""

from dataclasses import dataclass
from typing import Literal

from harness.agent.conversation import reply_fields
from harness.agent.journal import Journal
from harness.agent.notices import notice
from harness.errors import OutOfTime, Transient
from harness.models.protocol import Message, Model, Reply, Request, ToolResult, UserMessage
from harness.retry import ProviderSettings, Retrier
from harness.supervisor import Supervisor
from paragone_base.text import without_secrets

# Upper bounds, for the budget: no tokeniser makes more than a token of a byte.
_TOKENS_FOR_TOOLS = 1500
_TOKENS_FOR_IMAGE = 2500


@dataclass(frozen=True)
class Caller:
    model: Model
    journal: Journal
    supervisor: Supervisor
    provider: ProviderSettings

    def call(self, purpose: Literal["turn", "summary"]) -> None:
        conversation, hold = self.journal.conversation, self.journal.hold
        turn = conversation.turns + 1
        asked = [UserMessage(notice("ask_for_summary"))] if purpose == "summary" else []
        messages = [*conversation.messages, *asked]
        request = Request(conversation.instructions, messages, conversation.tools, hold.record.task, turn, purpose)
        self.supervisor.reserve(most_usd := self.model.most_usd(_most_input_tokens(request)))
        cost: float | None = 0
        try:
            reply = self._complete(request, most_usd)
            cost = reply.cost_usd
        except OutOfTime:
            cost = None  # The provider bills for a reply that we cut short, and does not say how much.
            self.journal.log(
                "provider_error", turn=turn, detail="The clock ran out during this call.", most_usd=most_usd
            )
            raise
        else:
            if not hold.record.begun:
                hold.update(begun=True)
            self.journal.log("reply" if purpose == "turn" else "summary", turn=turn, **reply_fields(reply))
            self.journal.save_totals()
        finally:
            self.supervisor.settle(cost)

    def _complete(self, request: Request, most_usd: float | None) -> Reply:
        def record(error: Transient) -> None:
            billed = {"most_usd": most_usd} if error.may_be_billed else {}
            self.journal.log("provider_error", turn=request.turn, detail=without_secrets(str(error)), **billed)
            if billed:  # It has used up what was reserved, so the next try needs room of its own.
                self.journal.save_totals()
                self.supervisor.settle(None)
                self.supervisor.reserve(most_usd)

        retrier = Retrier(self.supervisor, self.provider, record, self.journal.scene.clock_counts_waiting)
        time_left = self.journal.time_left
        try:
            with self.journal.on_the_clock():
                return retrier.call(lambda cancel: self.model.complete(request, cancel), time_left)
        finally:
            self.journal.count_as_waiting(retrier.waited)


def _most_input_tokens(request: Request) -> int:
    """The provider's own count up to the newest reply that has one, and a bound for the rest."""
    tokens = 0
    for message in reversed(request.messages):
        if isinstance(message, Reply) and message.usage.input_tokens:
            return tokens + message.usage.total_tokens
        tokens += _most_tokens(message)
    return tokens + len(request.system.encode()) + _TOKENS_FOR_TOOLS


def _most_tokens(message: Message) -> int:
    tokens = len(message.text.encode(errors="replace")) + 20
    if isinstance(message, Reply):
        return tokens + len(message.thinking) + sum(len(call.arguments) for call in message.tool_calls)
    return tokens + _TOKENS_FOR_IMAGE if isinstance(message, ToolResult) and message.image else tokens
