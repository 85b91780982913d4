"""How often the default 95% intervals hold a model's true rating, on votes dealt by the panel's own pairing.

    python -m benchmarks.coverage [--runs N] [--votes N...] [--prompts N]

Each run draws models, an offset for each entry, and a taste for each rater. The true rating is what endless votes
would give over endless tasks and raters. These spreads are assumed, not measured on real votes. A run takes about half
a minute of one core.
"""

import argparse
import os
import sys
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context

import numpy as np

from benchmarks.measuring import Targets
from rating import fit_pairs, rate
from rating.ballots import WELL_MEASURED_VOTES
from rating.bradley_terry import ELO_PER_LOGIT
from rating.results import OVERALL
from rating.uncertainty import NORMAL_95
from task_specs import BENCHMARKS
from voting.pairing import History, Pairer, Tally
from voting.settings import PanelSettings

MODELS = 15
MODEL_SD, ENTRY_SD, TASTE_SD = 120, 150, 40
SCENES = 55
SESSION_VOTES = 24
MOST_SESSIONS = 5


def true_elo(skills):
    """The ratings that endless votes would give, by Gauss-Hermite quadrature over entries and raters' tastes."""
    nodes, weights = np.polynomial.hermite_e.hermegauss(41)
    gaps = (skills[:, None] - skills)[..., None] + nodes * np.sqrt(2 * (ENTRY_SD**2 + TASTE_SD**2))
    return fit_pairs(1e6 * (1 / (1 + np.exp(-gaps / ELO_PER_LOGIT))) @ weights).elo


def cast_votes(benchmark, skills, tasks, count, random):
    """Rows of a vote file. A rater sits one session or more, and meets no pair twice."""
    entries = skills[:, None] + random.normal(0, ENTRY_SD, (MODELS, tasks))
    grid = {str(model): {task: model * tasks + task for task in range(tasks)} for model in range(MODELS)}
    tally, rows = Tally(), []
    pairer = Pairer(grid, tally, PanelSettings().uniform_share, random)
    while len(rows) < count:
        rater, taste, history = f"r{len(rows)}", random.normal(0, TASTE_SD, MODELS), History(set(), set())
        for _ in range(SESSION_VOTES * min(random.geometric(0.6), MOST_SESSIONS)):
            pair = pairer.choose(history)
            history.pairs.add(pair)
            history.entries.update(pair)
            (a, task), (b, _) = (divmod(entry, tasks) for entry in pair[:: random.choice([1, -1])])
            a_wins = entries[a, task] + taste[a] - entries[b, task] - taste[b] > ELO_PER_LOGIT * random.logistic()
            tally.add_votes(*map(str, (a, b) if a_wins else (b, a)))
            category = benchmark.categories[task % len(benchmark.categories)]
            winner = "model_a" if a_wins else "model_b"
            rows.append(
                {
                    "model_a": a,
                    "model_b": b,
                    "winner": winner,
                    "task": task,
                    "rater": rater,
                    benchmark.category: category,
                }
            )
    return rows


def covered(board, truth):
    """The number of ratings, and of those held by the headline interval, by the method's, and by the rank range."""
    true = {rating.model: truth[int(rating.model)] for rating in board.ratings}
    # A board is centred on its well-measured models, listed or not.
    centre = [rating for rating in board.ratings if not rating.provisional] or board.ratings
    unlisted = [truth[int(one.model)] for one in board.unrated if one.votes >= WELL_MEASURED_VOTES]
    shift = 1000 - np.mean([*(true[rating.model] for rating in centre), *unlisted])
    return sum(
        np.array(
            [
                1,
                rating.low <= true[rating.model] + shift <= rating.high,
                (rating.other or rating).low <= true[rating.model] + shift <= (rating.other or rating).high,
                rating.best_rank <= sum(elo >= true[rating.model] for elo in true.values()) <= rating.worst_rank,
            ]
        )
        for rating in board.ratings
    )


def one_run(benchmark, tasks, sizes, run):
    """What `covered` counts, for the overall board and for the others together, at each number of votes."""
    random, counts = np.random.default_rng([tasks, run]), defaultdict(int)
    skills = random.normal(0, MODEL_SD, MODELS)
    rows, truth = cast_votes(benchmark, skills, tasks, max(sizes), random), true_elo(skills)
    for size in sizes:
        for board in rate(rows[:size], benchmark=benchmark.name).boards:
            if board.ratings:
                counts[board.slice != OVERALL, size] += covered(board, truth)
    return counts


def report(benchmark, tasks, sizes, runs, targets):
    """Simulate `runs` panels in parallel, and check that coverage is 93 to 98% at each number of votes in `sizes`."""
    counts = defaultdict(lambda: np.zeros((runs, 4)))
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    with ProcessPoolExecutor(mp_context=get_context("spawn")) as workers:
        for run, found in enumerate(workers.map(partial(one_run, benchmark, tasks, sizes), range(runs))):
            for board, numbers in found.items():
                counts[board][run] = numbers
    print(f"\n{benchmark.title}: {MODELS} models, {tasks:,} tasks, {runs} runs")
    for (is_slice, size), by_run in sorted(counts.items()):
        ratings = by_run[:, 0].sum()
        headline, method, ranks = 100 * by_run[:, 1:].sum(axis=0) / ratings
        margin = NORMAL_95 * np.linalg.norm(100 * by_run[:, 1] - headline * by_run[:, 0]) / ratings
        targets.holds(
            f"{f'by {benchmark.category}' if is_slice else 'overall'}, {size:,} votes: {headline:.1f}% ± {margin:.1f} "
            f"(target: 93 to 98%); the method's interval {method:.1f}%, rank ranges {ranks:.1f}%",
            93 <= headline <= 98,
        )


def main():
    """Measure coverage for the 3D and vocal benchmarks, and exit with 1 if a target is missed."""
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--runs", type=int, default=40)
    parser.add_argument("--votes", type=int, nargs="+", default=[2000, 10_000, 50_000])
    parser.add_argument("--prompts", type=int, default=100)
    arguments, targets = parser.parse_args(), Targets()
    for name, tasks in ("3d", SCENES), ("vocal", arguments.prompts):
        report(BENCHMARKS[name], tasks, arguments.votes, arguments.runs, targets)
    sys.exit(targets.exit_status)


if __name__ == "__main__":
    main()
