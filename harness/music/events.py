"""The events of a track's transcript. docs/formats.md describes each."""

from dataclasses import dataclass
from typing import Any, Literal

from harness.events import Event
from harness.store import Hold

Outcome = Literal["unknown", "pending", "delivered", "rejected", "refused", "failed", "lost", "no_audio", "unwritten"]
Billed = Literal["yes", "no", "maybe"]


@dataclass(frozen=True)
class TrackEvent(Event):
    """Any event of a track's transcript."""

    def log(self, hold: Hold) -> None:
        """Append the event to an attempt's transcript."""
        hold.log(self.type, **self.as_json())


@dataclass(frozen=True)
class CallStart(TrackEvent):
    """A paid call is about to go out."""

    type = "request"
    path: str
    body: dict[str, Any]
    query: dict[str, Any]


@dataclass(frozen=True)
class CallEnd(TrackEvent):
    """How the newest call ended. A pending call has its `job`, and a track that could not be stored its `bytes`."""

    type = "outcome"
    outcome: Outcome
    billed: Billed
    detail: str = ""
    job: dict[str, Any] | None = None
    bytes: int | None = None


@dataclass(frozen=True)
class ProviderError(TrackEvent):
    """A try that failed, and will be made again."""

    type = "provider_error"
    detail: str
