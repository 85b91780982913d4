"""The dashboard's figures, and a music voter's own board. `rating` makes every judgement in them."""

import time
from collections import Counter
from collections.abc import Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from multiprocessing import get_context
from pathlib import Path

from harness.store.names import public_name
from rating import Board, Leaderboards, RatingSettings, judge_sessions, rate
from voting.catalog import Catalog
from voting.database import Database
from voting.export import Row, read_votes
from voting.outcomes import excluded_entries
from voting.raters import Voter

# Rating more would hold the interpreter for long enough to slow the voters down.
_MOST_VOTES_IN_PROCESS = 5000
_PERSONAL = ("benchmark", "task", "genre", "model_a", "model_b", "winner", "rater")
_JUDGED = (*_PERSONAL, "domain", "session", "source", "check_answer", "seconds_a", "seconds_b", "withdrawn")


@dataclass(frozen=True)
class Overview:
    """The dashboard's figures for one benchmark.

    The counts by model, task and pair take in every vote cast. `verdicts` counts sessions by rater and verdict.
    """

    by_source: Counter[str]
    by_model: Counter[str]
    by_task: Counter[str]
    by_pair: Counter[tuple[str, str]]
    verdicts: Counter[tuple[str, str]]
    leaderboards: Leaderboards


def overview(database: Database, catalog: Catalog, benchmark: str, settings: RatingSettings) -> Overview:
    """Rate a benchmark's votes as they stand, and count them."""
    excluded = excluded_entries(database, catalog)
    if (database.value("SELECT max(rowid) FROM comparisons") or 0) <= _MOST_VOTES_IN_PROCESS:
        return _overview(database, benchmark, excluded, settings)
    with ProcessPoolExecutor(1, get_context("spawn")) as worker:
        return worker.submit(_overview_of_file, database.path, benchmark, excluded, settings).result()


def _overview_of_file(path: Path, benchmark: str, excluded: Mapping[int, str], settings: RatingSettings) -> Overview:
    with closing(Database(path, time.time, read_only=True)) as database:
        return _overview(database, benchmark, excluded, settings)


def _overview(database: Database, benchmark: str, excluded: Mapping[int, str], settings: RatingSettings) -> Overview:
    votes = _columns(_JUDGED, read_votes(database, benchmark, columns=_JUDGED, excluded=excluded))
    pairs = Counter(zip(votes["model_a"], votes["model_b"], strict=True))
    return Overview(
        by_source=Counter(votes["source"]),
        by_model=Counter(votes["model_a"]) + Counter(votes["model_b"]),
        by_task=Counter(votes["task"]),
        by_pair=pairs + Counter({(second, first): count for (first, second), count in pairs.items()}),
        verdicts=Counter((session.rater, session.verdict) for session in judge_sessions(votes, settings)),
        leaderboards=rate(votes, settings=settings, min_votes=0),
    )


def personal_boards(database: Database, voter: Voter, settings: RatingSettings) -> tuple[Board, ...]:
    """Rate one voter's votes. Checks and failed sessions count, or the board would show the voter which they were."""
    votes = _columns(_PERSONAL, read_votes(database, voter.benchmark, voter.id, _PERSONAL))
    votes |= {side: list(map(public_name, votes[side])) for side in ("model_a", "model_b")}
    return rate(votes, rater=voter.id, settings=settings).boards


def _columns(names: Sequence[str], rows: Sequence[Row]) -> dict[str, list[str]]:
    return {name: [row[index] for row in rows] for index, name in enumerate(names)}
