"""One runs folder's panel, with its parts wired together."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, Self

import numpy as np

from harness.store import RunStore
from paragone_base import InputError
from paragone_base.settings import Settings
from rating.notices import counted
from rating.settings import RatingSettings
from task_specs import BENCHMARKS, BenchmarkName, Suite, load_suite
from voting import database_file
from voting.catalog import Catalog
from voting.checks import Checks
from voting.database import Clock, Database
from voting.database_file import DATABASE
from voting.dealer import Dealer
from voting.export import read_votes, write_votes
from voting.outcomes import RunOutcomes, excluded_entries
from voting.pool import Pools
from voting.raters import Raters
from voting.review import Review
from voting.sessions import Sessions
from voting.settings import CHECK_EVERY, PanelSettings
from voting.studies import Studies
from voting.withdrawals import Withdrawals


class Panel:
    """A runs folder's voting panel: its database, review, raters and sessions. Use it in `with`.

    `clock` and `seed` are for tests and simulations: no command or route can set them. With `read_only` it works on a
    copy of the database in memory, and makes or changes nothing on disk.
    """

    def __init__(
        self,
        runs: Path | str,
        settings: Settings | None = None,
        *,
        clock: Clock = time.time,
        seed: int | None = None,
        read_only: bool = False,
    ) -> None:
        self._all_settings = settings = settings or Settings()
        self.settings = settings.section("panel", PanelSettings)
        self.rating_settings = settings.section("rating", RatingSettings)
        self.gates = _gates(self.rating_settings)
        self.store = RunStore(runs)
        if not self.store.root.is_dir():
            raise InputError(f"There is no runs folder at {runs}. Make entries first, or name the folder with --runs.")
        self.database = Database(self.store.root / DATABASE, clock, read_only=read_only)
        self._random = np.random.default_rng(seed)
        self._make_parts()

    def take_in_restore(self) -> None:
        """Go on from a backup, if another process has restored one."""
        with self.database.lock:
            if self.database.take_in_restore():
                self._make_parts()

    def _make_parts(self) -> None:
        database = self.database
        self.catalog = Catalog(self.store, database)
        self.pools = Pools(database, self.catalog)
        self.review = Review(database, self.catalog, self.settings.giveaway_words)
        self.checks = Checks(database, self.pools)
        self.raters = Raters(database, self.settings.public)
        self.dealer = Dealer(database, self.settings.uniform_share, self._random)
        self.studies = Studies(database, self.raters)
        self.sessions = Sessions(
            database, self.catalog, self.pools, self.dealer, self.studies, self.settings, self.gates
        )
        self.withdrawals = Withdrawals(database, self.raters)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.database.close()

    @staticmethod
    def exists(runs: Path) -> bool:
        """Whether a runs folder has a panel. Raises DamagedDatabase if it had one that is now missing."""
        return database_file.exists(runs / DATABASE)

    @property
    def benchmarks(self) -> list[str]:
        """The benchmarks that have had an entry or a rater."""
        self.catalog.load()
        rows = self.database.rows("SELECT benchmark FROM entries UNION SELECT benchmark FROM raters")
        return [name for name in BENCHMARKS if name in {row["benchmark"] for row in rows}]

    def suite(self, benchmark: BenchmarkName) -> Suite:
        """Load a benchmark's suite, as the settings choose it."""
        return load_suite(benchmark, settings=self._all_settings)

    def export(
        self,
        path: Path,
        benchmark: str | None = None,
        outcomes: RunOutcomes | None = None,
        log: Callable[[str], None] | None = None,
    ) -> int:
        """Write the vote file and the attempts file beside it. Returns the number of votes."""
        attempts = (outcomes or RunOutcomes(self.store.root)).attempts
        rows = read_votes(self.database, benchmark, excluded=excluded_entries(self.database, self.catalog))
        if (typed := write_votes(rows, path, attempts, self.withdrawals.reasons())) and log:
            log(f"Withdrawals that were typed into {path}, and are kept: {typed:,}.")
        return len(rows)

    def departed(self, benchmark: str) -> list[Any]:
        """Entries that were changed or removed by hand after people voted on them, and whose votes still count."""
        accounted_for = {*self.catalog.entries, *excluded_entries(self.database, self.catalog)}
        return [row for row in self.withdrawals.voted_on(benchmark) if row["id"] not in accounted_for]

    def warnings(self, benchmark: str, sessions: int | None = 1) -> list[str]:
        """What staff should know before, and while, people sit `sessions` each. None is a link's default."""
        pool = self.pools.get(benchmark)
        found = [
            f"The {benchmark} task {held.task} is out of voting, as its entries differ in {held.detail}. "
            f"Run them again, or accept it with paragone panel allow-mixed {benchmark}."
            for held in pool.held
        ]
        wanted = self.settings.session_length // CHECK_EVERY
        if self.sessions.is_closed(benchmark):
            found.append(f"Voting on {benchmark} is closed. paragone panel reopen opens it again.")
        elif not pool.entries:
            found.append(f"No {benchmark} task has two approved entries to compare. See paragone review.")
        elif not pool.checks:
            found.append(f"There are no {benchmark} check pairs, so no session is checked. Mark some at /staff/checks.")
        elif len(pool.checks) < wanted:
            found.append(
                f"A {benchmark} session asks {wanted} checks, but only {len(pool.checks)} can be asked so far."
            )
        elif (checked := len(pool.checks) // wanted) < (sessions or 0):
            found.append(
                f"The {benchmark} check pairs last a panelist {counted(checked, 'session')}. Later ones are judged by "
                "the earlier checks alone. Mark more, or leave out --sessions."
            )
        return found


def _gates(rating: RatingSettings) -> dict[str, int]:
    """The seconds that a voter must spend with each side, by benchmark.

    A stricter [rating] raises them, so that no vote is wasted; nothing lowers them.
    """
    return {name: max(row.min_seconds, getattr(rating, row.min_seconds_setting)) for name, row in BENCHMARKS.items()}
