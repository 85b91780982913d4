"""Keeps the models' names from a panel that is still voting."""

from collections.abc import Collection
from pathlib import Path

from paragone.publishing.public_votes import Columns
from paragone_base import InputError
from voting import database_file
from voting.database import migrations
from voting.database_file import DATABASE

_STILL_VOTING = """
    SELECT DISTINCT entries.benchmark
    FROM comparisons c CROSS JOIN raters ON raters.id = c.rater CROSS JOIN entries ON entries.id IN (entry_a, entry_b)
    WHERE source = 'panel' AND shown_at IS NOT NULL AND NOT scripted
        AND entries.benchmark NOT IN (SELECT benchmark FROM closed WHERE closed_at IS NOT NULL)"""


def require_closed(runs: Path, benchmarks: Collection[str], votes: Columns) -> None:
    """Raise InputError if a real panel has begun on one of the benchmarks, whoever cast the votes to be published."""
    if not database_file.exists(runs / DATABASE):
        exported = zip(votes["source"], votes["simulated"], votes["session"], votes["entry_a"], strict=True)
        if any(
            source == "panel" and not simulated and session and entry for source, simulated, session, entry in exported
        ):
            raise InputError(
                f"These votes are a panel's, but {runs} has no panel, so nothing says whether voting is closed or "
                "what review rejected. Name the panel's own folder with --runs."
            )
        return
    rows = database_file.read(
        runs / DATABASE, len(migrations()), lambda stored: stored.execute(_STILL_VOTING).fetchall()
    )
    if voting := sorted({row[0] for row in rows}.intersection(benchmarks)):
        others = ", or publish another alone with --benchmark" if len(benchmarks) > len(voting) else ""
        raise InputError(
            f"The panel is still voting on {' and '.join(voting)}, and the site would tell it who made each entry. "
            f"Close it with paragone panel close {voting[0]} and export the votes again{others}."
        )
