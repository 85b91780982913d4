"""The agent loop. Each step is chosen from the conversation alone, so an attempt can resume after any of them."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

from harness.agent.caller import Caller, Purpose, request_for
from harness.agent.conversation import Conversation
from harness.agent.events import Block, Correction, End, ImagesRefused, Limit, Notice, Overflow, SceneEvent
from harness.agent.journal import Journal
from harness.agent.notices import notice
from harness.agent.settings import SceneSettings
from harness.agent.tools import Tools
from harness.errors import (
    BadReply,
    BadRequest,
    Blocked,
    ContextOverflow,
    ModelFailure,
    OutOfTime,
    Refused,
    RequestRejected,
)
from harness.models import NoVision
from harness.models.protocol import ModelProfile, Reply, Stop
from harness.models.sizes import Size, likely_input_tokens
from harness.store import Status
from harness.supervisor import Supervisor
from paragone_base.text import duration, without_secrets

COUNTDOWN_TURNS = 20
CLOCK_WARNING_SHARE = 1 / 6
SUMMARY_AT_CONTEXT_SHARE = 0.7
SUMMARY_AT_IMAGE_SHARE = 0.9
TRIES = 3  # For unused replies and fruitless overflows in one run, and for runs that end in a block.
MOST_DECLINED_SUMMARIES = TRIES * TRIES
NO_VISION_DEVIATION = "the model cannot see images"
BLOCKED_DEVIATION = "ended by the provider's moderation, not by the model"
TRIMMED_DEVIATION = "the server trimmed the prompt without saying so"
_ROUTE_AND_LIMITS = ("model", "context_window", "max_images", "max_image_bytes")
_CORRECT_AND_RESUME = "The conversation is kept whole. Correct the model's limits or route, then run the same command."


@dataclass(frozen=True)
class AgentLoop:
    """Alternates model calls and tool calls until the attempt ends."""

    journal: Journal
    caller: Caller
    tools: Tools
    supervisor: Supervisor
    profile: ModelProfile
    scene: SceneSettings

    @property
    def conversation(self) -> Conversation:
        """The attempt's state, which the journal updates with each event that it logs."""
        return self.journal.conversation

    def run(self) -> None:
        """Take steps until the attempt ends, and log its status. An exception leaves it ready to resume."""
        if served_by := self.profile.settings.get("served_by"):
            self.journal.add_deviation(f"the settings accept {served_by} as the model that answers")
        try:
            while not (ending := self._ending()):
                self.supervisor.check()
                self._step()
        except OutOfTime:
            ending = Status.TIME_LIMIT, ""
        except Refused as refusal:
            ending = Status.REFUSED, str(refusal)
        except ModelFailure as failure:
            ending = Status.FAILED, str(failure)
        self.journal.log(End(ending[0].value, without_secrets(ending[1])))

    def _ending(self) -> tuple[Status, str] | None:
        conversation = self.conversation
        if conversation.finish_reason is not None:
            return Status.FINISHED, conversation.finish_reason
        if conversation.reply.stop is Stop.REFUSAL:
            return Status.REFUSED, conversation.reply.text or "The model declined to go on."
        if self.journal.time_left <= 0:
            return Status.TIME_LIMIT, ""
        if conversation.turns >= self.scene.max_turns and not conversation.unanswered:
            return Status.TURN_LIMIT, ""
        if conversation.declined_summaries >= MOST_DECLINED_SUMMARIES:
            return Status.FAILED, f"The model declined to write a summary {MOST_DECLINED_SUMMARIES} times in a row."
        if len(conversation.blocks) >= TRIES:
            return Status.REFUSED, f"The provider's moderation blocked {TRIES} runs in a row: {conversation.blocks[-1]}"
        return None

    def _step(self) -> None:
        conversation = self.conversation
        if unanswered := conversation.unanswered:
            self.supervisor.report(f"running {conversation.reply.tool_calls[unanswered[0]].name[:40]}")
            self.tools.answer(unanswered[0])
        elif any(self.profile.settings.get(name) != conversation.settings.get(name) for name in self._compared):
            self.journal.log(Correction({name: self.profile.settings[name] for name in self._compared}))
        elif conversation.trimming.has_trimmed:
            self._learn_from_trimming()
        elif self._summary_is_due():
            self.supervisor.report("summarising")
            self._ask("summary")
        else:
            for kind, text in self._notices().items():
                if kind not in conversation.told:
                    self.journal.log(Notice(kind, text))
            self.supervisor.report("waiting for a reply")
            self._ask("turn")

    @property
    def _compared(self) -> list[str]:
        return [name for name in _ROUTE_AND_LIMITS if name in self.profile.settings]

    def _summary_is_due(self) -> bool:
        conversation, profile = self.conversation, self.profile
        if not conversation.turns_since_summary:
            return False
        limits, images = conversation.limits, conversation.images
        return (
            conversation.overflowed
            or conversation.context_tokens >= SUMMARY_AT_CONTEXT_SHARE * limits.most("tokens", profile.context_window)
            or Size.of(conversation.messages, 0).bytes >= SUMMARY_AT_IMAGE_SHARE * limits.most("bytes")
            or len(images) >= max(1, SUMMARY_AT_IMAGE_SHARE * limits.most("images", profile.max_images))
            or sum(len(image.data) for image in images) >= SUMMARY_AT_IMAGE_SHARE * profile.max_image_bytes
        )

    def _notices(self) -> dict[str, str]:
        conversation = self.conversation
        notices = {kind: notice(kind) for kind in sorted(conversation.owed)}
        if isinstance(last := conversation.messages[-1], Reply):
            notices["nudge"] = notice("nudge" if last.stop is Stop.COMPLETE else "cut_reply")
        at_limit = notice("entry_at_limit" if self.scene.entry_at_limit else "no_entry_at_limit")
        turns_left = self.scene.max_turns - conversation.turns
        if conversation.turns and turns_left <= COUNTDOWN_TURNS:
            notices["countdown"] = notice(
                "countdown" if turns_left > 1 else "last_turn", turns=turns_left, at_limit=at_limit
            )
        if self.journal.time_left <= CLOCK_WARNING_SHARE * self.scene.time_limit:
            notices["clock"] = notice("clock", time=duration(self.journal.time_left), at_limit=at_limit)
        return notices

    def _ask(self, purpose: Purpose) -> None:
        conversation = self.conversation
        if len(conversation.unused) >= TRIES:
            raise BadReply(
                f"{TRIES} replies in a row could not be used: {conversation.unused[-1]}. "
                "They cost no turn. Run the same command to resume."
            )
        try:
            self._call_or_shrink(purpose)
        except NoVision as refusal:
            if not conversation.images:
                raise
            self.journal.add_deviation(NO_VISION_DEVIATION)
            self.journal.log(ImagesRefused(without_secrets(str(refusal))))
        except Blocked as block:
            self.journal.hold.update(begun=True)  # Or the next run would start afresh, and forget the block.
            self.journal.log(Block(conversation.turns + 1, without_secrets(str(block))))
            if len(conversation.blocks) < TRIES:
                raise Blocked(
                    f"The provider's moderation blocked the call ({block}). Such blocks often pass: run the same "
                    f"command later. This is block {len(conversation.blocks)} of the {TRIES} that end the attempt."
                ) from None
            self.journal.add_deviation(BLOCKED_DEVIATION)

    def _call_or_shrink(self, purpose: Purpose) -> None:
        """Call the model. A refused request is sent once more, then in smaller forms, as any refusal may be of size."""
        conversation = self.conversation
        if conversation.opening_tokens or conversation.turns:
            with suppress(BadRequest):
                return self.caller.call(purpose)
        try:
            return self.caller.call(purpose)
        except BadRequest as error:
            refusal = error
        for next_purpose, changes in self._smaller_requests(purpose, refusal):
            with suppress(BadRequest):
                self.caller.call(next_purpose, changes)
                return self._record_limits()
        if not isinstance(refusal, ContextOverflow):
            raise RequestRejected(f"{refusal} {_CORRECT_AND_RESUME}" if conversation.turns else str(refusal))
        if not conversation.turns:
            raise RequestRejected(
                f"The instructions and the brief leave the model no room: {refusal}. "
                "Lower its output limit in paragone.toml, or give its server a larger context."
            )
        raise RequestRejected(f"The request is too large even when cut back: {refusal}. {_CORRECT_AND_RESUME}")

    def _smaller_requests(self, purpose: Purpose, refusal: BadRequest) -> Iterator[tuple[Purpose, list[SceneEvent]]]:
        """Ways to shrink a refused request, from the one that loses least."""
        conversation, detail = self.conversation, without_secrets(str(refusal))
        request = request_for(conversation, self.journal.hold.record.task, purpose)
        refused = Size.of(request.messages, likely_input_tokens(request))
        accepted = conversation.limits.accepted
        if refused.images and accepted.tokens and not accepted.images and not isinstance(refusal, ContextOverflow):
            yield purpose, [ImagesRefused(detail)]
        limit = conversation.limits.shown_by(refusal, refused, self.profile.context_window, detail)
        learnt = [limit] if limit else []
        turns = conversation.turns_since_summary
        # Two turns back, a request is smaller than one that was accepted. If it too is refused, size is no cause.
        is_about_size = isinstance(refusal, ContextOverflow) or not accepted.tokens
        counts = {min(2**power, turns - 1) for power in range(turns.bit_length() + 1 if is_about_size else 2)}
        for dropped in sorted(count for count in counts if count > 0):
            yield "summary", [*learnt, *[Overflow(purpose, detail)] * dropped]
        # With every turn dropped there is nothing to summarise, and nothing gained: it must not go on for ever.
        if turns and (is_about_size or turns == 1) and conversation.fruitless_overflows < TRIES:
            yield "turn", [*learnt, *[Overflow(purpose, detail)] * turns, Notice("dropped", notice("dropped"))]

    def _learn_from_trimming(self) -> None:
        conversation = self.conversation
        self.journal.add_deviation(TRIMMED_DEVIATION)
        window = conversation.limits.accepted.tokens
        if SUMMARY_AT_CONTEXT_SHARE * window <= conversation.opening_tokens:
            raise RequestRejected(
                f"The server trims prompts to {window:,} tokens, which leaves the model no room. "
                "Give it a larger context, then run the same command."
            )
        self.journal.log(Limit("tokens", window, True, TRIMMED_DEVIATION))
        self._record_limits()

    def _record_limits(self) -> None:
        if self.conversation.images_refused:
            self.journal.add_deviation(NO_VISION_DEVIATION)
        for measure, value in self.conversation.limits.in_force.items():
            self.journal.add_deviation(f"learnt a limit of {value:,} {measure} a request")
