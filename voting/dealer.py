"""Decides what fills a place in a session: a quality check, or the pair that the ranking needs."""

from dataclasses import dataclass
from itertools import chain
from math import comb
from random import Random

import numpy as np

from voting.database import Database
from voting.histories import Histories
from voting.pairing import History, Pair, Pairer, Tally
from voting.pool import Check, Pool
from voting.raters import Voter
from voting.settings import CHECK_EVERY


@dataclass(frozen=True)
class Session:
    """One voting session. `seed` decides which checks it asks, and where."""

    id: str
    length: int
    seed: int


@dataclass(frozen=True)
class Deal:
    """Two entries' ids, in their sides' order, and the check pair's id if they are one."""

    entry_a: int
    entry_b: int
    check: int | None


class Dealer:
    """Chooses comparisons. Call it with the database's lock held.

    Public votes have a tally of their own, so they cannot steer the panel.
    """

    def __init__(self, database: Database, uniform_share: float, random: np.random.Generator) -> None:
        self._database = database
        self._uniform_share = uniform_share
        self._random = random
        self._histories = Histories(database)
        self._tallies: dict[tuple[str, str], tuple[int, Tally]] = {}
        self._pairers: dict[tuple[str, str], Pairer] = {}

    def new_seed(self) -> int:
        """Draw the seed for a new session."""
        return int(self._random.integers(2**62))

    def deal(self, voter: Voter, session: Session, place: int, pool: Pool) -> Deal | None:
        """Choose the comparison for a place in a session. None if the voter has had all there is."""
        history = self._histories.of(voter)
        block, step = divmod(place, CHECK_EVERY)
        is_owed = voter.source == "panel" and not self._has_check(session, block)
        later_blocks = session.length // CHECK_EVERY - block - 1 if voter.source == "panel" else 0
        planned = _planned_checks(voter, session.seed, pool, history, later_blocks + is_owed)
        check = planned[0] if planned and is_owed else None
        if check and step >= Random(f"{session.seed} {block}").randrange(CHECK_EVERY):
            return self._sided((check.winner, check.loser), check.id)

        # An ordinary comparison must not use up a check that this session has yet to ask.
        kept = {(check.winner, check.loser) for check in planned}
        kept_entries = set(chain.from_iterable(kept)) if voter.rules.reveals_models else set()
        pairer = self._pairer(voter, pool)
        if pair := pairer.choose(History(history.pairs | kept, history.entries, history.barred | kept_entries)):
            return self._sided(pair)
        if check:
            return self._sided((check.winner, check.loser), check.id)
        pair = pairer.choose(history) if kept else None
        return self._sided(pair) if pair else None

    def pairs_left(self, voter: Voter, pool: Pool, most: int) -> int:
        """Count the comparisons that the voter could still be dealt, up to `most`."""
        history, meets_once = self._histories.of(voter), voter.rules.reveals_models
        dealt = () if meets_once else history.pairs
        pairs, usable = 0, set()
        for rivals in pool.by_task.values():
            usable |= (entries := {entry.id for entry in rivals} - history.barred)
            pairs += len(entries) // 2 if meets_once else comb(len(entries), 2)
            if pairs - len(dealt) >= most:  # Nearly always, and after a few tasks.
                return most
        return min(most, pairs - sum(a in usable and b in usable for a, b in dealt))

    def checks_left(self, voter: Voter, pool: Pool, most: int) -> int:
        """Count the checks that the voter could still be asked, up to `most`."""
        return len(_planned_checks(voter, 0, pool, self._histories.of(voter), most))

    def tally(self, benchmark: str, source: str) -> Tally:
        """The wins that steer the choice of pairs."""
        withdrawal = self._database.last_action("withdrawal")
        known = self._tallies.get((benchmark, source))
        if not known or known[0] != withdrawal:
            known = self._tallies[benchmark, source] = (withdrawal, self._read_tally(benchmark, source))
        return known[1]

    def _pairer(self, voter: Voter, pool: Pool) -> Pairer:
        key = (voter.benchmark, voter.source)
        tally, pairer = self.tally(*key), self._pairers.get(key)
        if not pairer or pairer.grid is not pool.grid or pairer.tally is not tally:
            pairer = self._pairers[key] = Pairer(pool.grid, tally, self._uniform_share, self._random)
        return pairer

    def _sided(self, pair: Pair, check: int | None = None) -> Deal:
        first, second = pair if self._random.integers(2) else pair[::-1]
        return Deal(first, second, check)

    def _has_check(self, session: Session, block: int) -> bool:
        query = """SELECT 1 FROM comparisons
                   WHERE session = ? AND state IN ('open', 'voted') AND place / ? = ? AND quality_check IS NOT NULL"""
        return bool(self._database.row(query, session.id, CHECK_EVERY, block))

    def _read_tally(self, benchmark: str, source: str) -> Tally:
        query = "SELECT id, model FROM entries WHERE benchmark = ? AND withdrawn IS NULL"
        models = dict(self._database.rows(query, benchmark))
        tally = Tally()
        for winner, loser in self._database.rows(
            """SELECT iif(winner = 'a', entry_a, entry_b), iif(winner = 'a', entry_b, entry_a)
               FROM comparisons CROSS JOIN raters ON raters.id = rater
               WHERE state = 'voted' AND quality_check IS NULL AND benchmark = ? AND source = ?
                   AND withdrawn IS NULL""",
            *(benchmark, source),
        ):
            if winner in models and loser in models:
                tally.add_votes(models[winner], models[loser])
                tally.uses[winner] += 1
                tally.uses[loser] += 1
        return tally


def _planned_checks(voter: Voter, seed: int, pool: Pool, history: History, count: int) -> list[Check]:
    """The next `count` checks that the voter can be asked, in an order that `seed` decides."""
    planned: list[Check] = []
    entries: set[int] = set()
    for index in np.random.default_rng(seed).permutation(len(pool.checks)).tolist():
        if len(planned) == count:
            break
        pair = ((check := pool.checks[index]).winner, check.loser)
        if history.allows(*pair) and not (voter.rules.reveals_models and entries.intersection(pair)):
            planned.append(check)
            entries.update(pair)
    return planned
