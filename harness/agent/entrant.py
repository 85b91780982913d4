"""A language model entered in the 3D benchmark: takes one attempt from its brief to its verdict."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from asset_library import assets_used
from harness.agent.builtin import Agent
from harness.agent.environment import SceneEnvironment
from harness.agent.events import Answer, ProviderError, Restart, SceneEvent
from harness.agent.journal import Journal
from harness.agent.loop import NO_VISION_DEVIATION
from harness.checker import keep_entry
from harness.events import read_transcript
from harness.ledger import ROUNDING_USD, Ledger
from harness.models.protocol import Model
from harness.store import Attempt, DamagedAttempt, Hold, RunStore
from harness.store.hold import WORKSPACE
from harness.store.record import timestamp
from harness.store.stored import OUTPUT
from harness.store.transcript import TRANSCRIPT_FILE
from harness.supervisor import Supervisor
from paragone_base.text import one_line
from task_specs import Suite, Task

_LONGEST_DETAIL = 500


@dataclass(frozen=True)
class SceneEntrant:
    """The Entrant for scenes. It keeps the workspace for its agent, then hands the entry in and has it checked."""

    name: str
    model: Model
    agent: Agent
    environment: SceneEnvironment
    store: RunStore

    @property
    def provider(self) -> str:
        """The provider whose concurrency limit and back-off apply, from the model's profile."""
        return self.model.profile.provider

    @property
    def price_is_known(self) -> bool:
        """Whether the model can give an upper bound on a call's cost, as a budget needs."""
        return self.model.most_usd(0) is not None

    @property
    def variables(self) -> Collection[str]:
        """The environment variables that the model reads. Empty for a user's own model that declares none."""
        return getattr(self.model, "variables", ())

    def most_spent_usd(self, folder: Path, record: Attempt | None) -> float:
        """An upper bound on an attempt's cost: from its record, else from its transcript at today's price."""
        if record and (record.cost_usd is not None or not self.price_is_known):
            return (record.cost_usd or 0) + record.maybe_billed_usd
        spent = 0.0
        with suppress(DamagedAttempt, OSError):
            for logged in read_transcript(folder, SceneEvent):
                match logged.event:
                    case Answer(cost_usd=None, usage=usage):
                        spent += self.model.most_usd(usage.input_tokens) or 0
                    case Answer(cost_usd=usd) | ProviderError(most_usd=usd):
                        spent += usd or 0
        return spent

    def require_key(self) -> None:
        """Make the model's checks before a first call, then show the user the notes in its profile."""
        self.model.require_key()
        for note in self.model.profile.notes:
            self.environment.progress(f"{self.name}: {note}")

    def plan(self, suite: Suite, task: Task) -> Attempt:
        """Build a new attempt's record, with the run's conditions, the model's settings and any deviations."""
        profile = self.model.profile
        attempt = Attempt.new(
            suite,
            task,
            self.name,
            origin="scripted" if profile.scripted else "generated",
            conditions=self.environment.conditions,
            model_settings={"context_window": profile.context_window, "vision": profile.vision, **profile.settings},
            deviations=self.environment.deviations + ([] if profile.vision else [NO_VISION_DEVIATION]),
            vendor=self.environment.toolchain.vendor_hash,
            cost_usd=0 if self.price_is_known else None,
            details={"sandbox": self.environment.backend.name, "price": profile.price},
        )
        return self.agent.planned(attempt)

    def describe(self, task: Task) -> dict[str, Any]:
        """For --dry-run: the turn limit as `calls`, and the model's settings, context window, price and notes."""
        profile = self.model.profile
        return {
            "calls": self.environment.scene.max_turns,
            "settings": dict(profile.settings),
            "context_window": profile.context_window,
            "price": profile.price,
            "notes": list(profile.notes),
        }

    def work(self, hold: Hold, supervisor: Supervisor) -> None:
        """Run or resume the agent, store its entry and check the scene, skipping the steps that are already done."""
        if not hold.record.status.is_final:
            self.store.keep_vendor(self.environment.toolchain.vendor, self.environment.toolchain.vendor_hash)
            if not hold.record.begun:  # Nothing was used up, so it starts afresh under today's settings.
                hold.remove(TRANSCRIPT_FILE)
            journal = Journal(hold, self.environment.scene)
            if not journal.conversation.ending:
                self.model.require_key()  # It loads the client's SDK, which must not happen on the clock.
                self._open(journal)
                self.agent.run(journal, supervisor)
            supervisor.report("storing the entry")
            self._hand_in(journal)
        if not hold.record.is_settled:
            hold.remove(WORKSPACE)
            supervisor.report("checking the scene")
            self.environment.checker.rule(hold, self.store, hold.lost)

    def _open(self, journal: Journal) -> None:
        hold = journal.hold
        if journal.last_time:
            stopped = datetime.now(UTC) - datetime.fromisoformat(journal.last_time)
            journal.log(Restart(stopped=max(0, round(stopped.total_seconds(), 3))))
        else:
            with hold.replacing(WORKSPACE) as workspace:
                (workspace / OUTPUT).mkdir()
            self.agent.begin(journal)
        if hold.record.begun:
            journal.save_totals()
        self._record_lost_calls(journal)

    def _record_lost_calls(self, journal: Journal) -> None:
        """Log spending that only the ledger has: a call under way at a kill, or one from before a fresh start."""
        totals = journal.totals
        lost_usd = Ledger.read(journal.hold.folder).most_usd - (totals.cost_usd or 0) - totals.maybe_billed_usd
        if totals.cost_usd is not None and lost_usd > ROUNDING_USD:
            detail = "A call of an earlier run brought no reply, and may have been billed."
            journal.log(ProviderError(journal.conversation.turns + 1, detail, lost_usd))
            journal.save_totals()

    def _hand_in(self, journal: Journal) -> None:
        hold, library = journal.hold, self.environment.library
        assert journal.conversation.ending
        status, detail = journal.conversation.ending
        if self.environment.scene.entry_at_limit or not status.is_limit:
            keep_entry(hold, hold.folder / WORKSPACE / OUTPUT)
        journal.save_totals(
            status=status,
            detail=one_line(detail)[:_LONGEST_DETAIL],
            ended_at=timestamp(),
            begun=True,
            assets=[asset.id for asset in assets_used(hold.folder / OUTPUT, library)] if library else [],
        )
