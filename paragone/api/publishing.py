"""`paragone.publish` and `paragone.verify`."""

from paragone.api.common import (
    Log,
    PathLike,
    SettingsSource,
    as_path,
    documented_errors,
    no_log,
    optional_path,
    read_settings,
    require_count,
)
from paragone.publishing.publication import Choices, Publication, Published
from paragone.publishing.scenes import checked_url
from paragone.publishing.verifying import differences
from paragone_base import InputError
from paragone_base.progress import Progress, no_progress
from rating.reading.sources import VoteSources
from rating.settings import Cluster, Options, RatingSettings

_LONGEST_TITLE = 120


@documented_errors()
def publish(
    votes: VoteSources,
    *,
    out: PathLike,
    runs: PathLike = "runs",
    title: str | None = None,
    scene_url: str | None = None,
    scene_out: PathLike | None = None,
    prompts: int | None = 20,
    seed: int = 0,
    briefs: bool = False,
    benchmark: str | None = None,
    cluster: Cluster | None = None,
    anchor: str | None = None,
    min_votes: int | None = None,
    include_public: bool = False,
    dry_run: bool = False,
    settings: SettingsSource = None,
    log: Log = no_log,
    progress: Progress = no_progress,
) -> Published:
    """Write a static site, as `paragone publish` does. `prompts=None` takes every track.

    `log` hears the size before anything is written.
    """
    require_count("prompts", prompts)
    if title and len(title) > _LONGEST_TITLE:
        raise InputError(f"The title has {len(title):,} characters, and the limit is {_LONGEST_TITLE}.")
    publication = Publication(
        votes,
        as_path(runs),
        as_path(out),
        optional_path(scene_out),
        Choices(title or "Paragone", prompts, seed, briefs, None if scene_url is None else checked_url(scene_url)),
        Options(benchmark, cluster, anchor, min_votes, include_public=include_public),
        read_settings(settings).section("rating", RatingSettings),
    )
    for line in publication.sizes():
        log(line)
    return publication.result(None if dry_run else publication.write(progress))


@documented_errors()
def verify(site: PathLike, *, scene_out: PathLike | None = None, log: Log = no_log) -> list[str]:
    """Fit a published site's boards again, and list each number, entry and file that differs.

    Live scenes are read from `scene_out`, or else SITE-scenes. `log` hears if they are not there to check.
    """
    return list(differences(as_path(site), optional_path(scene_out), log))
