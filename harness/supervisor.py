"""How one attempt deals with the run around it."""

from typing import Protocol


class Supervisor(Protocol):
    """An attempt's only link to its run's budget, back-off and pause."""

    def check(self) -> None:
        """Called between steps. Raises Paused if the attempt should stop here."""

    def reserve(self, most_usd: float | None) -> None:
        """Called before a paid call. Waits for room in the budget and writes it in the ledger, or raises Paused."""

    def settle(self, cost_usd: float | None) -> None:
        """Called after a paid call, however it ended: frees what was reserved and counts what was spent.

        None is for a call that may have been billed: all that was reserved counts as spent.
        """

    def back_off(self, seconds: float) -> None:
        """Close the provider for a time, to every attempt that uses it."""

    def wait_for_provider(self) -> None:
        """Return when the provider is open, or raise Paused."""

    def report(self, activity: str) -> None:
        """Say in a few words what the attempt is doing."""
