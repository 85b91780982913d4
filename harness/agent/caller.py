"""Calls the model, within the run's budget and the attempt's clock, and records what it says."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from harness.agent.conversation import Conversation
from harness.agent.events import ProviderError, SceneEvent, Summary, TurnReply, UnusedReply
from harness.agent.journal import Journal
from harness.agent.notices import notice
from harness.agent.replies import bounded, why_unused
from harness.errors import BadReply, Blocked, OutOfTime, RequestRejected, Transient, may_be_billed
from harness.models.protocol import Model, Reply, Request, Stop, UserMessage
from harness.models.sizes import most_input_tokens
from harness.retry import ProviderSettings, Retrier
from harness.supervisor import Supervisor
from paragone_base.text import without_secrets

Purpose = Literal["turn", "summary"]


def request_for(conversation: Conversation, task: str, purpose: Purpose) -> Request:
    """The next request. A summary keeps the tools on offer until the model has once failed to write it."""
    insists = purpose == "summary" and bool(conversation.unused)
    messages = list(conversation.messages)
    if purpose == "summary":
        messages.append(UserMessage(notice("ask_for_summary") + (f" {notice('summary_again')}" if insists else "")))
    turn = conversation.turns + 1
    return Request(conversation.instructions, messages, conversation.tools, task, turn, purpose, forbid_tools=insists)


@dataclass(frozen=True)
class Caller:
    """Makes an attempt's model calls."""

    model: Model
    journal: Journal
    supervisor: Supervisor
    provider: ProviderSettings

    def call(self, purpose: Purpose, changes: Sequence[SceneEvent] = ()) -> None:
        """Ask the model for the next turn or a summary, and record its reply.

        `changes` apply to this request, and go on record only if it gets a reply that can be used.
        """
        request = request_for(self.journal.conversation.after(changes), self.journal.hold.record.task, purpose)
        self.send(request, most_input_tokens(request), changes)

    def send(self, request: Request, most_tokens: int, changes: Sequence[SceneEvent] = ()) -> Reply:
        """Pay for one reply, record it as a turn, a summary or unused, and return it whole."""
        self.supervisor.reserve(most_usd := self.model.most_usd(most_tokens))
        cost: float | None = 0
        try:
            reply = self._complete(request, most_usd)
            cost = reply.cost_usd
        except OutOfTime:
            cost = None  # The provider bills for a reply that we cut short, and does not say how much.
            self.journal.log(ProviderError(request.turn, "The clock ran out during this call.", most_usd))
            raise
        except Exception as error:
            if may_be_billed(error):
                cost = None
                self.journal.log(ProviderError(request.turn, without_secrets(str(error)), most_usd))
            raise
        else:
            self._record(request, bounded(reply), changes)
            return reply
        finally:
            self.supervisor.settle(cost)

    def _record(self, request: Request, reply: Reply, changes: Sequence[SceneEvent]) -> None:
        journal, conversation = self.journal, self.journal.conversation
        previous = conversation.reply if conversation.turns and not self.model.profile.scripted else None
        if not (detail := why_unused(reply, request.purpose, previous)):
            if not journal.hold.record.begun:
                journal.hold.update(begun=True)
            for event in (*changes, (TurnReply if request.purpose == "turn" else Summary).of(request.turn, reply)):
                journal.log(event)
            journal.save_totals()
            return
        journal.log(UnusedReply.of(request.turn, reply, during=request.purpose, detail=without_secrets(detail)))
        journal.save_totals()
        match reply.stop:
            case Stop.BLOCKED:
                raise Blocked(detail)
            case Stop.OTHER_MODEL:
                raise RequestRejected(detail)
            case Stop.UNKNOWN:
                raise BadReply(f"No turn was used up: {detail}. Check the account, then run the same command.")

    def _complete(self, request: Request, most_usd: float | None) -> Reply:
        def record(error: Transient) -> None:
            billed = most_usd if error.may_be_billed else None
            self.journal.log(ProviderError(request.turn, without_secrets(str(error)), billed))
            if error.may_be_billed:  # It has used up what was reserved, so the next try needs room of its own.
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
