"""The [rating] section of paragone.toml, and the choices that belong to one call."""

import math
from dataclasses import dataclass
from typing import Literal

from pydantic import Field

from paragone_base.settings import Section
from task_specs import BENCHMARKS

Cluster = Literal["task", "rater", "both", "none"]

# The published method fixes these. It is silent on the other numbers.
PUBLISHED_SETTINGS = ("min_seconds_3d", "min_seconds_music")


class RatingSettings(Section):
    """The [rating] settings. The report prints each description beside the value in force."""

    operator: str = Field(default="", max_length=200)
    statement: str = Field(default="", max_length=10_000)
    min_seconds_3d: int = Field(default=30, ge=0, le=3600, description="Seconds with each scene before a vote counts")
    min_seconds_music: int = Field(default=10, ge=0, le=3600, description="Seconds of each track before a vote counts")
    pass_share: float = Field(default=0.75, ge=0, le=1, description="Share of its checks that a session must get right")
    weight_exponent: float = Field(
        default=0.5, ge=0, le=1, description="A music vote weighs 1 / n to this power, if its rater cast n"
    )
    min_model_votes: int = Field(default=100, ge=0, description="Votes that list a music model")
    min_genre_votes: int = Field(default=300, ge=0, description="Votes that list a genre")
    min_genre_model_votes: int = Field(default=30, ge=0, description="Votes that list a model on a genre's board")
    personal_unlock_votes: int = Field(default=30, ge=0, description="Votes that unlock a personal board")
    personal_confident_votes: int = Field(default=100, ge=0, description="Votes below which a personal board warns")
    prior_votes: float = Field(
        default=0.25,
        ge=0.01,
        le=100,
        description="Imaginary wins, and losses, that keep a provisional rating finite",
    )
    wider_ratio: float = Field(
        default=1.25, ge=1, description="With --cluster none, how much wider a clustered interval draws a warning"
    )
    thin_pair_votes: int = Field(default=10, ge=1, description="Votes below which the audit calls a pair thin")

    def min_seconds(self, benchmark: str) -> int:
        """Seconds with each side before a vote on that benchmark counts."""
        return int(getattr(self, BENCHMARKS[benchmark].min_seconds_setting))

    def checks_to_pass(self, checks: int) -> int:
        """How many of its checks a session must get right."""
        # In floating point, 0.28 * 25 is above 7.
        return math.ceil(round(self.pass_share * checks, 9))

    def passes(self, right: int, checks: int) -> bool:
        """Whether a session with that many right answers passes."""
        return right >= self.checks_to_pass(checks)


@dataclass(frozen=True)
class Options:
    """The choices of one call to `rate`."""

    benchmark: str | None = None
    cluster: Cluster | None = None
    anchor: str | None = None
    min_votes: int | None = None
    rater: str | None = None
    include_public: bool = False
    anchor_elo: float = 1000
