"""Writes an attempt's transcript, and keeps its conversation, clock and record in step with it."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from harness.agent.conversation import Conversation
from harness.agent.events import Pause, SceneEvent
from harness.agent.images import stored_image
from harness.agent.settings import SceneSettings
from harness.agent.totals import Totals
from harness.clock import running_seconds, suspended_seconds
from harness.events import Event, read_transcript
from harness.store import Hold


class Journal:
    """An attempt's open transcript. Each event is on disk before it takes effect."""

    def __init__(self, hold: Hold, scene: SceneSettings) -> None:
        self.hold, self.scene = hold, scene
        self.conversation = Conversation(lambda name: stored_image(hold.folder, name), hold.record.model_settings)
        self.totals = Totals()
        self.last_time: str | None = None
        for logged in read_transcript(hold.folder, SceneEvent):
            self._apply(logged.event, logged.time, logged.clock, logged.waiting)
        self._suspended = suspended_seconds()
        self._clock, self._waiting = self.totals.clock_seconds, self.totals.waiting_seconds

    @property
    def time_left(self) -> float:
        """The seconds left of the attempt's time limit. Negative once it is overrun."""
        return self.scene.time_limit - self._clock

    @contextmanager
    def on_the_clock(self) -> Iterator[None]:
        """Charge the block's time to the attempt's clock, which runs only during model replies and tool calls."""
        started = running_seconds()
        try:
            yield
        finally:
            self._clock += running_seconds() - started

    def count_as_waiting(self, seconds: float) -> None:
        """Take time that was lost to a provider back off the clock."""
        self._clock -= 0 if self.scene.clock_counts_waiting else seconds
        self._waiting += seconds

    def log(self, event: SceneEvent) -> None:
        """Append an event with the clock's readings, then apply it. A suspension since the last is logged first."""
        before, self._suspended = self._suspended, suspended_seconds()
        if self._suspended > before:
            self.log(Pause(stopped=round(self._suspended - before, 3)))
        times = {"clock": round(self._clock, 3), "waiting": round(self._waiting, 3)}
        self._apply(event, self.hold.log(event.type, **times, **event.as_json())["time"], **times)

    def save_totals(self, **changes: Any) -> None:
        """Write the turn count and the totals to the attempt's record, along with any other `changes`."""
        self.hold.update(turns=self.conversation.turns, **vars(self.totals), **changes)

    def add_deviation(self, text: str) -> None:
        """Add a deviation from the method to the attempt's record, unless it is already there."""
        if text not in self.hold.record.deviations:
            self.hold.update(deviations=[*self.hold.record.deviations, text])

    def _apply(self, event: Event, time: str, clock: float, waiting: float) -> None:
        self.last_time = time
        self.totals.clock_seconds, self.totals.waiting_seconds = clock, waiting
        self.totals.add(event, self.conversation.tool_names)
        self.conversation.apply(event)
