"""A music model entered in a benchmark: takes one attempt from its prompt to its normalised track."""

import time
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

from harness.errors import LeaseLost, ModelFailure, Refused
from harness.events import read_transcript
from harness.music.calls import calls, pending_job
from harness.music.events import CallStart, ProviderError, TrackEvent
from harness.music.generation import Generation
from harness.music.nearest import method_settings, nearest_settings, request_fields
from harness.music.provider import MusicProvider, Request
from harness.music.settings import MusicSettings
from harness.music.tracks import Normalizer, find_original
from harness.retry import ProviderSettings, Retrier
from harness.store import Attempt, DamagedAttempt, Finding, Hold, RunStore, Status
from harness.store.record import timestamp
from harness.supervisor import Supervisor
from paragone_base.settings import Settings
from task_specs import Suite, Task


class TrackEntrant:
    """The Entrant for tracks. `service` makes the calls."""

    def __init__(self, name: str, service: MusicProvider, settings: Settings, store: RunStore) -> None:
        model = service.model
        self.name = name
        self.provider = model.provider or model.service
        self.most_usd = model.price
        self.price_is_known = model.price is not None
        self.variables = service.variables
        self._service, self._model, self._store = service, model, store
        self._settings = MusicSettings.read(settings)
        self._retries = settings.entry("providers", self.provider, ProviderSettings)
        self._asked = method_settings(service.vocals)
        self._nearest = nearest_settings(self._asked, model)
        self._normalizer = Normalizer(store, self._settings)

    def most_spent_usd(self, folder: Path, record: Attempt | None) -> float:
        """Add up the calls that were or may have been billed, using today's price where none is on record."""
        if record:
            prices = [call["price"] for call in calls(record) if call["billed"] != "no"]
        else:
            prices = []
            with suppress(DamagedAttempt, OSError):
                prices += (None for one in read_transcript(folder, TrackEvent) if isinstance(one.event, CallStart))
        return sum((self.most_usd or 0) if price is None else price for price in prices)

    def require_key(self) -> None:
        """Raise AccountError if the provider's key is missing or malformed. Nothing is sent."""
        self._service.require_key()

    def describe(self, task: Task) -> dict[str, Any]:
        """For --dry-run: the paid `calls` that the task still needs, their cost, the request and any notes.

        It needs no key, and sends and writes nothing.
        """
        notes = [self._model.note] * bool(self._model.note)
        notes += [caution.detail for caution in self._service.cautions(task.text)]
        needed = 1
        if stored := self._store.find(task.benchmark, self.name, task.id):
            if stored.record.status.is_final or pending_job(stored.record) or find_original(stored.folder):
                needed = 0
            elif any(call["billed"] != "no" for call in calls(stored.record)):
                notes.append(f"An earlier call for {task.id} brought no track, and may have been billed.")
        most_usd = self.most_usd if needed else 0
        return {"calls": needed, "most_usd": most_usd, **self._details(task.text), "notes": notes}

    def plan(self, suite: Suite, task: Task) -> Attempt:
        """Build a new attempt's record, with the method's settings, the model's nearest ones and the request."""
        model = self._model
        request = request_fields(self._nearest, model, "{prompt}")
        return Attempt.new(
            suite,
            task,
            self.name,
            origin="scripted" if self._service.scripted else "generated",
            conditions={"asked": asdict(self._asked)},
            model_settings={"model": model.model, "version": model.version, "request": request},
            cost_usd=0 if self.price_is_known else None,
            flags=self._service.cautions(task.text),
            details=self._details(task.text),
        )

    def work(self, hold: Hold, supervisor: Supervisor) -> None:
        """Generate or collect the track, then normalise it. A refusal or a model's failure ends it with no entry."""
        if not hold.record.status.is_final:
            try:
                self._generate(hold, supervisor)
            except Refused as error:
                _end_without_track(hold, Status.REFUSED, error)
            except ModelFailure as error:
                _end_without_track(hold, Status.FAILED, error)
            else:
                hold.update(status=Status.FINISHED, ended_at=timestamp())
        if not hold.record.is_settled:
            supervisor.report("normalising")
            self._normalizer.rule(hold)

    def _generate(self, hold: Hold, supervisor: Supervisor) -> None:
        retrier = Retrier(supervisor, self._retries, lambda error: ProviderError(str(error)).log(hold))
        started = time.monotonic()
        try:
            Generation(self._service, self._request(hold.record.brief.text), hold, retrier, self._settings).run()
        finally:
            record, seconds = hold.record, time.monotonic() - started - retrier.waited
            with suppress(OSError, LeaseLost):
                hold.update(
                    clock_seconds=round(record.clock_seconds + seconds, 3),
                    waiting_seconds=round(record.waiting_seconds + retrier.waited, 3),
                )

    def _request(self, prompt: str) -> Request:
        return self._service.request(request_fields(self._nearest, self._model, prompt))

    def _details(self, prompt: str) -> dict[str, Any]:
        request = self._request(prompt)
        sent = {"url": self._service.url(request.path), "query": request.query, "body": request.body}
        return {"asked": asdict(self._asked), "nearest": asdict(self._nearest), "sent": sent}


def _end_without_track(hold: Hold, status: Status, error: Exception) -> None:
    reason = Finding(code="no_entry", detail="No track was made.")
    hold.update(status=status, detail=str(error), ended_at=timestamp(), eligible=False, reasons=[reason])
