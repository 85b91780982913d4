"""How many votes the panel's pairing saves against uniform pairing, and whether it biases the ratings.

    python -m benchmarks.pairing [--runs N]

Each run draws true ratings, and gives each entry an offset of its own. Both pairings then vote on that same field.
Error is the squared error of the gaps between models that are truly neighbours. It falls as 1 / votes, so the ratio
of errors is the ratio of votes that reach one precision. A newcomer is level once its interval is within a quarter of
the median one.
"""

import argparse
import sys
from dataclasses import dataclass

import numpy as np

from benchmarks.measuring import Targets
from rating import fit_pairs
from rating.bradley_terry import ELO_PER_LOGIT
from rating.uncertainty import NORMAL_95
from voting.pairing import History, Pairer, Tally
from voting.settings import PanelSettings

MODELS = 20
TASKS = 10
VOTES = 6000
ENTRY_SD_ELO = 40
NEWCOMER_PATIENCE = 5000


@dataclass(frozen=True)
class Outcome:
    """One simulation's rating errors in Elo and votes, by model. `catch_up` is the votes that a newcomer needed."""

    errors: np.ndarray
    standard_errors: np.ndarray
    votes: np.ndarray
    catch_up: int


def field(spread, random):
    """Each entry's strength in logits, by model and task."""
    strengths = np.sort(random.normal(0, spread, MODELS))[:, None] + random.normal(0, ENTRY_SD_ELO, (MODELS, TASKS))
    return strengths / ELO_PER_LOGIT


def true_elo(strengths):
    """What endless uniform votes would give."""
    return fit_pairs(1e6 * (1 / (1 + np.exp(strengths[None] - strengths[:, None]))).mean(axis=2)).elo


def vote(strengths, tally, uniform_share, count, random):
    """Add `count` simulated votes to `tally`, and return all its wins as a matrix of [winner, loser]."""
    grid = {str(model): {task: model * TASKS + task for task in range(TASKS)} for model in range(len(strengths))}
    pairer, flat, anyone = Pairer(grid, tally, uniform_share, random), strengths.ravel(), History()
    for luck in random.logistic(size=count):
        a, b = pairer.choose(anyone)
        winner, loser = (a, b) if flat[a] - flat[b] > luck else (b, a)
        tally.add_votes(str(winner // TASKS), str(loser // TASKS))
    return np.array([[tally.wins[winner, loser] for loser in grid] for winner in grid])


def simulate(strengths, uniform_share, random, with_newcomer):
    """Cast VOTES votes and fit them. `with_newcomer` then adds an average model, and votes until it is level."""
    tally = Tally()
    wins = vote(strengths, tally, uniform_share, VOTES, random)
    fit = fit_pairs(wins)
    catch_up = 0
    enlarged = np.vstack([strengths, strengths.mean(axis=0)])
    while with_newcomer and catch_up < NEWCOMER_PATIENCE:
        errors = fit_pairs(vote(enlarged, tally, uniform_share, 100, random)).standard_errors
        catch_up += 100
        if errors[-1] <= 1.25 * np.median(errors):
            break
    return Outcome(fit.elo - true_elo(strengths), fit.standard_errors, (wins + wins.T).sum(axis=1), catch_up)


def report(spread, runs, targets):
    """Compare both pairings on `runs` fields whose ratings have a standard deviation of `spread` Elo."""
    random = np.random.default_rng(spread)
    fields = [field(spread, random) for _ in range(runs)]
    truths = np.array([true_elo(strengths) for strengths in fields])
    order = np.argsort(truths)
    centred = truths - truths.mean(axis=1, keepdims=True)
    print(f"\n{MODELS} models with SD {spread} Elo, {VOTES:,} votes, {runs} runs")
    gap_errors, stretches, coverages, catch_ups = [], [], [], []
    for name, share in [("uniform", 1), ("panel", PanelSettings().uniform_share)]:
        outcomes = [simulate(strengths, share, random, run < 5) for run, strengths in enumerate(fields)]
        errors = np.array([outcome.errors for outcome in outcomes])
        gap_errors.append((np.diff(np.take_along_axis(errors, order, axis=1)) ** 2).mean(axis=1))
        # Adaptive pairing could push the ends of the board out, or pull them in.
        stretches.append(100 * (errors * centred).sum(axis=1) / (centred**2).sum(axis=1))
        coverages.append(100 * np.mean([abs(one.errors) < NORMAL_95 * one.standard_errors for one in outcomes]))
        catch_ups.append(np.median([outcome.catch_up for outcome in outcomes[:5]]))
        gave_up = catch_ups[-1] >= NEWCOMER_PATIENCE
        least = np.mean([outcome.votes.min() / outcome.votes.mean() for outcome in outcomes])
        print(
            f"{name:8} gap error {gap_errors[-1].mean() ** 0.5:.1f} Elo, "
            f"rating error {(errors**2).mean() ** 0.5:.1f} Elo, "
            f"scale {stretches[-1].mean():+.1f}% ± {NORMAL_95 * stretches[-1].std() / runs**0.5:.1f}, "
            f"coverage {coverages[-1]:.1f}%, least voted model {least:.0%} of the mean, "
            f"a newcomer is level after {'over ' if gave_up else ''}{catch_ups[-1]:,.0f} votes"
        )
    savings = 100 * (gap_errors[0] - gap_errors[1]) / gap_errors[0].mean()
    targets.at_least(f"votes saved (± {NORMAL_95 * savings.std() / runs**0.5:.0f})", savings.mean(), 0, "%")
    targets.at_most("bias of the scale", abs(stretches[1].mean()), 2, "%")
    targets.at_least("coverage of 95% intervals", coverages[1], 93, "%")
    targets.holds("a newcomer catches up sooner than with uniform pairing", catch_ups[1] < catch_ups[0])


def main():
    """Compare the pairings on a narrow field and a wide one, and exit with 1 if a target is missed."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=100)
    runs, targets = parser.parse_args().runs, Targets()
    for spread in (100, 250):
        report(spread, runs, targets)
    sys.exit(targets.exit_status)


if __name__ == "__main__":
    main()
