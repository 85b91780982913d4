"""`paragone.rate` and `paragone.compare`."""

import os
from typing import TYPE_CHECKING

import rating
from paragone.api.common import PathLike, SettingsSource, as_path, documented_errors, read_settings
from rating import head_to_head
from rating.reading.sources import VoteSources
from rating.settings import Cluster

if TYPE_CHECKING:
    from voting.outcomes import RunOutcomes


@documented_errors()
def rate(
    votes: VoteSources,
    *,
    benchmark: str | None = None,
    cluster: Cluster | None = None,
    anchor: str | None = None,
    min_votes: int | None = None,
    rater: str | None = None,
    include_public: bool = False,
    runs: "PathLike | RunOutcomes | None" = None,
    settings: SettingsSource = None,
) -> rating.Leaderboards:
    """Turn votes into leaderboards, as `paragone rate` does. `votes` is files, data frames or rows.

    With `runs`, the attempts are read from that folder, and not from the file that the panel exports beside the votes.
    """
    return rating.rate(
        votes,
        benchmark=benchmark,
        cluster=cluster,
        anchor=anchor,
        min_votes=min_votes,
        rater=rater,
        include_public=include_public,
        settings=read_settings(settings).section("rating", rating.RatingSettings),
        attempts=_attempts(runs, benchmark),
    )


@documented_errors()
def compare(
    a: str,
    b: str,
    votes: VoteSources,
    *,
    benchmark: str | None = None,
    runs: "PathLike | RunOutcomes | None" = None,
    settings: SettingsSource = None,
) -> tuple[head_to_head.HeadToHead, ...]:
    """Set two models against each other task by task, as `paragone compare` does.

    There is one result for each benchmark that has both, and people and each model judge get their own.
    """
    rules = read_settings(settings).section("rating", rating.RatingSettings)
    return head_to_head.compare(a, b, votes, benchmark=benchmark, settings=rules, attempts=_attempts(runs, benchmark))


def read_outcomes(runs: PathLike | None, benchmark: str | None) -> "RunOutcomes | None":
    """Read a runs folder, if one is named. A command passes the result as `runs`, and then names what is `damaged`."""
    if not runs:
        return None
    from voting.outcomes import RunOutcomes

    return RunOutcomes(as_path(runs), benchmark)


def _attempts(runs: "PathLike | RunOutcomes | None", benchmark: str | None) -> rating.Attempts | None:
    outcomes = read_outcomes(runs, benchmark) if isinstance(runs, str | os.PathLike) else runs
    return outcomes.attempts if outcomes else None
