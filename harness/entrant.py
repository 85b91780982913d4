"""A model entered in a benchmark, as the scheduler sees it."""

from collections.abc import Collection
from pathlib import Path
from typing import Any, Protocol

from harness.store import Attempt, Hold
from harness.supervisor import Supervisor
from task_specs.tasks import Suite, Task


class Entrant(Protocol):
    """A model in a benchmark, as its pipeline opens it."""

    @property
    def provider(self) -> str:
        """Attempts with the same provider share a concurrency limit and back off together."""

    @property
    def price_is_known(self) -> bool:
        """Whether the most that a call can cost is known, as a budget needs."""

    @property
    def variables(self) -> Collection[str]:
        """The environment variables that the model's calls read, such as its key."""

    def most_spent_usd(self, folder: Path, record: Attempt | None) -> float:
        """The most that an attempt has spent, by its own files and today's price. `record` is None if it is lost.

        The ledger is brought up to this, for calls that were made before there was a ledger or a price.
        """

    def require_key(self) -> None:
        """Raise AccountError, naming the variable, if the provider's key is not set."""

    def plan(self, suite: Suite, task: Task) -> Attempt:
        """The record that a new attempt starts with. It costs nothing and writes nothing."""

    def describe(self, task: Task) -> dict[str, Any]:
        """For --dry-run: the most `calls`, `most_usd` for the whole task if that can be told, and what is sent."""

    def work(self, hold: Hold, supervisor: Supervisor) -> None:
        """Take the attempt from wherever it stopped until it is final and ruled on. Any exception interrupts it."""
