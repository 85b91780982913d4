from collections.abc import Callable

from pydantic import Field

from paragone_base.settings import Section
from paragone_base.text import duration
from task_specs.method import MAX_TURNS, TIME_LIMIT_SECONDS

COMMAND_SECONDS = 300  # Stirrup's.
_WEEK = 7 * 24 * 60 * 60


class SceneSettings(Section):
    """The [scenes] table. The defaults are the method's, or our choices where it is silent."""

    max_turns: int = Field(default=MAX_TURNS, ge=1, le=100_000)
    time_limit: float = Field(default=TIME_LIMIT_SECONDS, gt=0, le=_WEEK)
    command_seconds: float = Field(default=COMMAND_SECONDS, gt=0, le=_WEEK)
    refuse_bad_finish: bool = True
    entry_at_limit: bool = True
    clock_counts_waiting: bool = False

    def deviations(self) -> list[str]:
        """A phrase for each limit or switch that is not at its default, such as "entry_at_limit = false"."""
        compared: list[tuple[str, float, float, Callable[[float], str]]] = [
            ("turn limit", self.max_turns, MAX_TURNS, str),
            ("time limit", self.time_limit, TIME_LIMIT_SECONDS, duration),
            ("command limit", self.command_seconds, COMMAND_SECONDS, duration),
        ]
        limits = [f"{name} {show(ours)}, not {show(due)}" for name, ours, due, show in compared if ours != due]
        switched = self.model_dump(exclude_defaults=True).items()
        return limits + [f"{name} = {str(value).lower()}" for name, value in switched if isinstance(value, bool)]
