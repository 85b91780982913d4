"""Writes an attempt's transcript, and keeps its conversation, clock and record in step with it."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from harness.agent.conversation import Conversation
from harness.agent.events import Event, Pause, parse
from harness.agent.images import stored_image
from harness.agent.settings import SceneSettings
from harness.agent.totals import Totals
from harness.clock import running_seconds, suspended_seconds
from harness.store import Hold


class Journal:
    """An attempt's open transcript. Each event is on disk before it takes effect."""

    def __init__(self, hold: Hold, scene: SceneSettings) -> None:
        self.hold, self.scene = hold, scene
        self.conversation = Conversation(lambda name: stored_image(hold.folder, name), hold.record.model_settings)
        self.totals = Totals()
        self.last_time: str | None = None
        for line in hold.events():
            self._apply(parse(line), line)
        self._suspended = suspended_seconds()
        self._clock, self._waiting = self.totals.clock_seconds, self.totals.waiting_seconds

    @property
    def time_left(self) -> float:
        return self.scene.time_limit - self._clock

    @contextmanager
    def on_the_clock(self) -> Iterator[None]:
        """The clock runs only while the model is replying or its tools are running."""
        started = running_seconds()
        try:
            yield
        finally:
            self._clock += running_seconds() - started

    def count_as_waiting(self, seconds: float) -> None:
        """Take time that was lost to a provider back off the clock."""
        self._clock -= 0 if self.scene.clock_counts_waiting else seconds
        self._waiting += seconds

    def log(self, event: Event) -> None:
        before, self._suspended = self._suspended, suspended_seconds()
        if self._suspended > before:
            self.log(Pause(stopped=round(self._suspended - before, 3)))
        times = {"clock": round(self._clock, 3), "waiting": round(self._waiting, 3)}
        self._apply(event, self.hold.log(event.type, **times, **event.as_json()))

    def save_totals(self, **changes: Any) -> None:
        self.hold.update(turns=self.conversation.turns, **vars(self.totals), **changes)

    def add_deviation(self, text: str) -> None:
        if text not in self.hold.record.deviations:
            self.hold.update(deviations=[*self.hold.record.deviations, text])

    def _apply(self, event: Event | None, line: Mapping[str, Any]) -> None:
        self.last_time = line["time"]
        self.totals.clock_seconds, self.totals.waiting_seconds = line["clock"], line["waiting"]
        if event:
            self.totals.add(event, self.conversation.tool_names)
            self.conversation.apply(event)
