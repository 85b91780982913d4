"""Quality checks: pairs with an answer that nearly everyone gives."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import product

from paragone_base import InputError
from voting.catalog import Entry
from voting.database import Database
from voting.errors import Refused
from voting.pool import Pool, Pools

AGREEMENT = 0.9
LEAST_DIRECT_VOTES = 5
LEAST_VOTES_AN_ENTRY = 10
MOST_PROPOSALS = 50


@dataclass(frozen=True)
class Proposal:
    """A pair that could be a check, with the votes that suggest it."""

    winner: Entry
    loser: Entry
    evidence: str


@dataclass(frozen=True)
class MarkedCheck:
    """A marked pair, with how often it was asked and how often voters gave its answer."""

    id: int
    task: str
    winner: int
    loser: int
    winner_model: str
    loser_model: str
    retired: bool
    withdrawn: str | None
    asked: int
    agreed: int


class Checks:
    """Marks, corrects, retires and proposes check pairs."""

    def __init__(self, database: Database, pools: Pools) -> None:
        self._database = database
        self._pools = pools

    def mark(self, winner: Entry, loser: Entry, seen: int | None = None) -> bool:
        """Mark a pair, or correct its answer if it is marked already. Returns whether the pair is being asked.

        `seen` is the answer that a page showed, or 0 if it showed the pair as unmarked.
        """
        if (winner.benchmark, winner.task) != (loser.benchmark, loser.task) or winner.model == loser.model:
            raise InputError("A check pair is two models' entries for one task. Choose another pair.")
        self._pools.get(winner.benchmark)  # It may read the runs folder, which is too slow for a transaction.
        with self._database.transaction():
            query = "SELECT id, winner FROM checks WHERE (winner, loser) IN (VALUES (?1, ?2), (?2, ?1))"
            check_id, answer = self._database.row(query, winner.id, loser.id) or (0, 0)
            if seen not in (None, answer) and answer != winner.id:
                raise Refused("stale", "Nothing was changed: someone has given this pair the other answer. Reload.")
            if check_id:
                self.correct(check_id, winner.id)
            else:
                for entry in (winner, loser):
                    if entry.id not in self._pools.get(entry.benchmark).entries:
                        raise InputError(f"{entry} is not in voting, so it cannot be in a check. Approve it first.")
                check_id = self._database.insert("checks", winner=winner.id, loser=loser.id)
                self._database.record("check", winner=str(winner), loser=str(loser))
        return any(check.id == check_id for check in self._pools.get(winner.benchmark).checks)

    def correct(self, check_id: int, winner: int) -> None:
        """Make one of a pair's entries its answer, for past votes too. A retired or withdrawn pair stays so."""
        query = """UPDATE checks SET winner = ?2, loser = iif(winner = ?2, loser, winner)
                   WHERE id = ?1 AND ?2 IN (winner, loser) RETURNING id"""
        self._change("check corrected", query, check_id, winner=winner)

    def retire(self, check_id: int, retired: bool = True) -> None:
        """Stop asking a pair, or ask it again. The answers given so far stay checks."""
        query = "UPDATE checks SET retired = ?2 WHERE id = ?1 RETURNING id"
        self._change("check retired", query, check_id, retired=retired)

    def _change(self, action: str, query: str, check_id: int, **values: object) -> None:
        with self._database.transaction():
            if not self._database.rows(query, check_id, *values.values()):
                raise InputError("There is no such check pair. Reload the page.")
            self._database.record(action, check=check_id, **values)

    def marked(self, benchmark: str) -> list[MarkedCheck]:
        """Every marked pair. Those that are asked no more are included, as their answers may still judge sessions."""
        rows = self._database.scan(
            """SELECT checks.id, w.task, w.id, l.id, w.model, l.model, retired, checks.withdrawn,
                   coalesce(asked, 0), coalesce(agreed, 0)
               FROM checks JOIN entries w ON w.id = checks.winner JOIN entries l ON l.id = checks.loser LEFT JOIN (
                   SELECT quality_check, count(*) AS asked,
                       sum(iif(c.winner = 'a', entry_a, entry_b) = checks.winner) AS agreed
                   FROM comparisons c JOIN checks ON checks.id = quality_check WHERE state = 'voted' GROUP BY 1
               ) ON quality_check = checks.id
               WHERE w.benchmark = ? ORDER BY checks.id""",
            benchmark,
        )
        return [MarkedCheck(*row) for row in rows]

    def proposals(self, benchmark: str) -> list[Proposal]:
        """Unmarked pairs on which the panel's votes agree strongly."""
        rows = self._database.scan(
            """SELECT iif(winner = 'a', entry_a, entry_b), iif(winner = 'a', entry_b, entry_a), count(*)
               FROM comparisons JOIN raters ON raters.id = rater
               WHERE state = 'voted' AND quality_check IS NULL AND benchmark = ? AND source = 'panel'
                   AND withdrawn IS NULL
               GROUP BY 1, 2""",
            benchmark,
        )
        known = {frozenset(row) for row in self._database.rows("SELECT winner, loser FROM checks")}
        beats = Counter({(winner, loser): count for winner, loser, count in rows})
        agreed = _agreed(self._pools.get(benchmark), beats)
        return [one for one in agreed if frozenset((one.winner.id, one.loser.id)) not in known][:MOST_PROPOSALS]


def _agreed(pool: Pool, beats: Counter[tuple[int, int]]) -> Iterable[Proposal]:
    won: Counter[int] = Counter()
    lost: Counter[int] = Counter()
    direct = set()
    for (winner, loser), count in beats.most_common():
        won[winner] += count
        lost[loser] += count
        total = count + beats[loser, winner]
        if _is_lopsided(count, total, LEAST_DIRECT_VOTES) and {winner, loser} <= pool.entries.keys():
            direct.add((winner, loser))
            yield Proposal(pool.entries[winner], pool.entries[loser], f"{count} of {total} votes on this pair agree.")

    # With many models few pairs meet five times, but a task's best and worst entries soon stand out.
    for rivals in pool.by_task.values():
        column = [entry.id for entry in rivals]
        best = [entry for entry in column if _is_lopsided(won[entry], won[entry] + lost[entry], LEAST_VOTES_AN_ENTRY)]
        worst = [entry for entry in column if _is_lopsided(lost[entry], won[entry] + lost[entry], LEAST_VOTES_AN_ENTRY)]
        for winner, loser in product(best, worst):
            if not beats[loser, winner] and (winner, loser) not in direct:
                evidence = (
                    f"One won {won[winner]} of its {won[winner] + lost[winner]} votes, "
                    f"and the other lost {lost[loser]} of its {won[loser] + lost[loser]}."
                )
                yield Proposal(pool.entries[winner], pool.entries[loser], evidence)


def _is_lopsided(count: int, total: int, least: int) -> bool:
    return total >= least and count >= AGREEMENT * total
