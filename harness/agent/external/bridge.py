"""Answers an external agent's requests, one at a time, under the limits and accounts of our own loop."""

from dataclasses import dataclass

from harness.agent.caller import Caller
from harness.agent.events import Block, RequestRefused
from harness.agent.external.answers import HttpAnswer, error_answer, reply_answer
from harness.agent.external.history import History
from harness.agent.external.rules import Admitted, admit
from harness.agent.external.server import HttpRequest
from harness.agent.external.shapes import NotAllowed
from harness.agent.loop import BLOCKED_DEVIATION, TRIES
from harness.errors import BadReply, BadRequest, Blocked, ContextOverflow, Refused
from harness.models import NoVision
from harness.models.client import Client
from harness.models.protocol import Reply, Request, Stop
from harness.models.sizes import Size, most_input_tokens
from paragone_base.text import without_secrets

_MORE_TOKENS_AN_IMAGE = 5000  # An agent's images are not shrunk, as ours are.


class OutOfTurns(Exception):
    """The agent asked for a reply after its last turn."""


@dataclass
class Bridge:
    """Passes an agent's requests to the model, for one start of its command.

    `refusals` are those since the last reply. `is_waiting` is true while a call to the model is under way.
    """

    client: Client
    caller: Caller
    history: History

    def __post_init__(self) -> None:
        self.replies = 0
        self.is_waiting = False
        self.refusals: list[RequestRefused] = []
        self._unclaimed: tuple[Admitted, HttpAnswer] | None = None

    def serve(self, request: HttpRequest) -> None:
        """Answer a request. An exception means that the agent's command must stop, and leaves it unanswered."""
        if request.is_abandoned():
            request.answer.cancel()
            return
        try:
            admitted = admit(self.client.api, request.path, request.content)
            # An agent whose own timeout passed asks again. It must not lose a turn, nor the run pay twice.
            is_repeat = self._unclaimed and self._unclaimed[0] == admitted
            answer = self._unclaimed[1] if self._unclaimed and is_repeat else self._answer(admitted)
            self._unclaimed = (admitted, answer) if request.is_abandoned() else None
        except NotAllowed as refusal:
            answer = self._refuse("bridge", str(refusal), "not_allowed")
        except ContextOverflow as overflow:
            # In the words by which agents know that they must shorten their history.
            detail = f"The prompt is too long, and exceeds the model's maximum context length: {overflow}"
            answer = self._refuse("provider", detail, "context_length_exceeded")
        except (BadRequest, NoVision) as rejection:
            answer = self._refuse("provider", str(rejection), "rejected_by_provider")
        request.answer.set_result(answer)

    def _answer(self, admitted: Admitted) -> HttpAnswer:
        journal = self.caller.journal
        turn = journal.conversation.turns + 1
        if turn > journal.scene.max_turns:
            self.history.add_results(admitted)
            raise OutOfTurns
        self.caller.supervisor.report("waiting for a reply")
        request = Request("", self.history.add(admitted), (), journal.hold.record.task, turn, forwarded=admitted.fields)
        self.is_waiting = True
        reply = self._reply(request)
        self.is_waiting = False
        self.history.add_reply(reply)
        self.replies, self.refusals = self.replies + 1, []
        if reply.stop is Stop.REFUSAL:
            raise Refused(reply.text or "The model declined to go on.")
        return reply_answer(admitted, reply, self.client.listed_id)

    def _reply(self, request: Request) -> Reply:
        journal, conversation = self.caller.journal, self.caller.journal.conversation
        most_tokens = most_input_tokens(request) + _MORE_TOKENS_AN_IMAGE * Size.of(request.messages, 0).images
        try:
            while len(conversation.unused) < TRIES:
                reply = self.caller.send(request, most_tokens)
                if conversation.turns == request.turn:
                    return reply
        except Blocked as block:
            journal.hold.update(begun=True)  # Or the next run would start afresh, and forget the block.
            journal.log(Block(request.turn, without_secrets(str(block))))
            if len(conversation.blocks) < TRIES:
                raise Blocked(
                    f"The provider's moderation blocked the call ({block}). Run the same command later. "
                    f"This is block {len(conversation.blocks)} of the {TRIES} that end the attempt."
                ) from None
            journal.add_deviation(BLOCKED_DEVIATION)
            raise Refused(f"The provider's moderation blocked {TRIES} runs in a row: {block}") from None
        raise BadReply(
            f"{TRIES} replies in a row could not be used: {conversation.unused[-1]}. "
            "They cost no turn. Run the same command to resume."
        )

    def _refuse(self, by: str, detail: str, code: str) -> HttpAnswer:
        journal, self.is_waiting = self.caller.journal, False
        self.refusals.append(RequestRefused(journal.conversation.turns + 1, by, without_secrets(detail)))
        journal.log(self.refusals[-1])
        return error_answer(self.refusals[-1].detail, code)
