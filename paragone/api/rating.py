"""`paragone.rate`."""

import rating
from paragone.api.common import PathLike, SettingsSource, as_path, documented_errors, read_settings
from rating.reading.sources import VoteSources
from rating.settings import Cluster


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
    runs: PathLike | None = None,
    settings: SettingsSource = None,
) -> rating.Leaderboards:
    """Turn votes into leaderboards, as `paragone rate` does. `votes` is files, data frames or rows.

    With `runs`, the attempts are read from that folder, and not from the file that the panel exports beside the votes.
    """
    attempts = None
    if runs:
        from voting.outcomes import RunOutcomes

        attempts = RunOutcomes(as_path(runs), benchmark).attempts
    return rating.rate(
        votes,
        benchmark=benchmark,
        cluster=cluster,
        anchor=anchor,
        min_votes=min_votes,
        rater=rater,
        include_public=include_public,
        settings=read_settings(settings).section("rating", rating.RatingSettings),
        attempts=attempts,
    )
