"""Simulated panelists, for the demo. They vote through the real sessions, on a clock of their own."""

import time
from collections.abc import Mapping
from dataclasses import dataclass
from math import comb
from pathlib import Path
from random import Random

from harness.store import RunStore
from paragone_base import InputError
from task_specs import BENCHMARKS
from voting.panel import Panel
from voting.raters import Voter
from voting.sessions import Comparison, Side
from voting.settings import CHECK_EVERY


@dataclass
class ManualClock:
    """A clock that moves only when told to."""

    now: float

    def __call__(self) -> float:
        """The time in seconds, so that the clock can stand in for `time.time`."""
        return self.now

    def advance(self, seconds: float) -> None:
        """Move the clock forward."""
        self.now += seconds


def simulate_votes(
    runs: Path | str, benchmark: str, elo: Mapping[str, float], *, panelists: int = 12, careless: int = 1, seed: int = 0
) -> int:
    """Have simulated panelists each sit one session on the approved entries. Returns how many votes they cast.

    They prefer models as often as `elo` predicts, and answer checks rightly. `careless` of them pick at random and miss
    the checks. Where no check pair is marked, the best entry against the worst becomes one on some tasks.
    """
    if not RunStore(runs).is_demo:
        raise InputError(f"{runs} is not the demo's folder, and simulated votes cannot mix with real ones.")
    clock, random = ManualClock(time.time()), Random(seed)
    with Panel(runs, clock=clock, seed=seed) as panel:
        if missing := panel.pools.get(benchmark).grid.keys() - elo.keys():
            raise InputError(f"The simulation needs a rating for {', '.join(sorted(missing))}.")
        _mark_checks(panel, benchmark, elo)
        votes = 0
        for number in range(panelists):
            (invitation,) = panel.raters.invite(benchmark, name=f"Simulated panelist {number + 1}", sessions=1)
            voter = panel.raters.identify(invitation.token)
            with panel.database.transaction():
                votes += _sit(panel, voter, clock, random, None if number < careless else elo)
        return votes


def _mark_checks(panel: Panel, benchmark: str, elo: Mapping[str, float]) -> None:
    pool = panel.pools.get(benchmark)
    if not pool.checks:
        meets_once = BENCHMARKS[benchmark].reveals_models
        pairs = sum(len(rivals) // 2 if meets_once else comb(len(rivals), 2) for rivals in pool.by_task.values())
        wanted = max(min(pairs, panel.settings.session_length) // CHECK_EVERY, pairs > 1)
        for rivals in list(pool.by_task.values())[:wanted]:
            worst, *_, best = sorted(rivals, key=lambda entry: elo[entry.model])
            panel.checks.mark(best, worst)


def _sit(panel: Panel, voter: Voter, clock: ManualClock, random: Random, elo: Mapping[str, float] | None) -> int:
    votes = 0
    while isinstance(comparison := panel.sessions.current(voter, begin=True), Comparison):
        row = panel.database.row("SELECT * FROM comparisons WHERE id = ?", comparison.id)
        a, b = (panel.catalog.get(row[side]) for side in ("entry_a", "entry_b"))
        if answer := panel.database.value("SELECT winner FROM checks WHERE id = ?", row["quality_check"]):
            prefers_a = (answer == a.id) == (elo is not None)
        else:
            prefers_a = random.random() < (1 / (1 + 10 ** ((elo[b.model] - elo[a.model]) / 400)) if elo else 0.5)
        winner: Side = "a" if prefers_a else "b"
        seconds = [panel.gates[voter.benchmark] * random.uniform(1, 2) for _ in "ab"]
        clock.advance(sum(seconds) + 1)
        panel.sessions.vote(voter, comparison.id, winner, *seconds)
        votes += 1
    return votes
