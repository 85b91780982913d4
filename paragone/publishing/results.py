"""The boards and each entry's record, fitted from a site's data folder alone."""

from collections import defaultdict
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np

from paragone.publishing.catalog import VOTES, Catalog, Entry, Task, slug
from rating import Board, Leaderboards, ModelStats, Rating, RatingSettings, rate
from rating.attempts import AttemptOutcome, Attempts
from rating.judged import by_voter
from rating.leaderboards import count_votes
from rating.reading.sources import VoteSources
from rating.results import OVERALL
from rating.settings import Options
from task_specs import BENCHMARKS
from task_specs.benchmarks import Benchmark

# The judge who cast some votes, or None for people.
Voter = str | None
_OUTCOMES = {"model_a": (0, 2), "tie": (1, 1), "model_b": (2, 0)}


@dataclass
class Result:
    """One model at one task. `duels` holds its wins, ties and losses, by voter and then by rival."""

    model: str
    task: Task
    attempt: AttemptOutcome
    entry: Entry
    duels: dict[Voter, dict[str, list[int]]] = field(default_factory=dict)

    def record(self, voter: Voter) -> tuple[int, int, int]:
        """Wins, ties and losses against all rivals."""
        wins, ties, losses = map(sum, zip((0, 0, 0), *self.duels.get(voter, {}).values(), strict=True))
        return wins, ties, losses

    def strength(self, voter: Voter) -> float:
        """The share of wins, drawn towards a half so that one lucky vote does not lead. A failure is last."""
        wins, ties, losses = self.record(voter)
        return (wins + ties / 2 + 1) / (wins + ties + losses + 2) if self.attempt.outcome == "eligible" else -1

    @property
    def is_shown(self) -> bool:
        """Whether the entry is eligible and has a published poster or track."""
        return self.attempt.outcome == "eligible" and bool(self.entry.poster or self.entry.track)


@dataclass
class Section:
    """One benchmark's part of the site. The people's board leads, where there is one."""

    benchmark: Benchmark
    boards: list[Board]
    stats: dict[str, ModelStats]
    tasks: list[Task]
    results: list[Result]
    anchor: str | None

    @cached_property
    def overall(self) -> list[Board]:
        """The boards over all tasks: one for people, if they voted, and one for each judge."""
        return [board for board in self.boards if board.slice == OVERALL]

    @property
    def voter(self) -> Voter:
        """The judge behind the leading board, or None for people. That voter's preferences order the entries."""
        return self.overall[0].judge_name

    @cached_property
    def ratings(self) -> dict[str, Rating]:
        """The leading board's ratings, by model. An unrated model is absent."""
        return {one.model: one for one in self.overall[0].ratings}

    @cached_property
    def models(self) -> list[str]:
        """Every model, the best first."""
        rated = [one.model for board in self.overall for one in board.ratings]
        unrated = [one.model for board in self.overall for one in board.unrated]
        return list(dict.fromkeys([*rated, *unrated, *sorted(self.stats)]))

    @cached_property
    def other_agents(self) -> set[str]:
        """The entrants that depart from the method's harness."""
        return {result.model for result in self.results if result.attempt.other_agent}

    @cached_property
    def ranked(self) -> list[Result]:
        """Every result, the most preferred first."""
        places = {model: place for place, model in enumerate(self.models)}
        return sorted(self.results, key=lambda one: (-one.strength(self.voter), places[one.model], one.task.id))

    @cached_property
    def by_task(self) -> dict[str, list[Result]]:
        """Each task's results by its id, the most preferred first."""
        found: dict[str, list[Result]] = {task.id: [] for task in self.tasks}
        for result in self.ranked:
            found[result.task.id].append(result)
        return found

    @cached_property
    def by_model(self) -> dict[str, list[Result]]:
        """Each model's results, the most preferred first. A model with none has an empty list."""
        found: dict[str, list[Result]] = {model: [] for model in self.models}
        for result in self.ranked:
            found[result.model].append(result)
        return found

    def best(self, count: int) -> list[Result]:
        """The most preferred entries that can be shown, each for another task."""
        found: dict[str, Result] = {}
        for result in self.ranked:
            if result.is_shown:
                found.setdefault(result.task.id, result)
        return list(found.values())[:count]

    def slices(self, overall: Board) -> list[Board]:
        """The boards by domain or genre that go with an overall one."""
        return [one for one in self.boards if one.slice != OVERALL and one.judge_name == overall.judge_name]

    def model_page(self, model: str) -> str:
        """The path of a model's page, from the site's root."""
        return f"{self.benchmark.name}/models/{slug(model)}.html"

    def task_page(self, task: Task) -> str:
        """The path of a task's page, from the site's root."""
        return f"{self.benchmark.name}/tasks/{slug(task.id)}.html"


@dataclass(frozen=True)
class Site:
    """All that the pages show.

    `strangers` names each entry whose counted votes were cast on other files, and `since_failed` each one that
    has counted votes but is no longer eligible.
    """

    catalog: Catalog
    leaderboards: Leaderboards
    sections: list[Section]
    strangers: list[str]
    since_failed: list[str]

    @classmethod
    def read(cls, folder: Path) -> Self:
        """Load a site's data folder, fit its boards, and count each entry's wins, ties and losses."""
        catalog = Catalog.read(folder)
        leaderboards = fit(folder / VOTES, catalog.options, catalog.settings)
        counting = count_votes(folder / VOTES, catalog.options, catalog.settings, None)
        tasks = {(task.benchmark, task.id): task for task in catalog.tasks}
        entries = {(entry.benchmark, entry.model, entry.task): entry for entry in catalog.entries}
        results: dict[str, dict[tuple[str, str], Result]] = defaultdict(dict)
        for one in counting.outcomes:
            task = tasks.setdefault((one.benchmark, one.task), Task(benchmark=one.benchmark, id=one.task))
            entry = entries.get((one.benchmark, one.model, one.task))
            entry = entry or Entry(benchmark=one.benchmark, model=one.model, task=one.task)
            results[one.benchmark][one.model, one.task] = Result(one.model, task, one, entry)
        votes, sections, strangers, since_failed = counting.table, [], set(), set()
        for name, asked in counting.asked.items():
            for voter, own in by_voter(votes, asked).items():
                rows = np.flatnonzero(own & counting.eligibility.eligible)
                cells = [
                    np.array(votes[column].values, dtype=object)[votes[column].codes[rows]].tolist()
                    for column in ("task", "model_a", "model_b", "winner")
                ]
                hashes = votes.look_up(["entry_a", "entry_b"], rows)
                for task_id, a, b, winner, *voted_on in zip(*cells, hashes["entry_a"], hashes["entry_b"], strict=True):
                    for model, rival, outcome, voted in zip((a, b), (b, a), _OUTCOMES[winner], voted_on, strict=True):
                        if result := results[name].get((model, task_id)):
                            result.duels.setdefault(voter, {}).setdefault(rival, [0, 0, 0])[outcome] += 1
                            if voted and result.entry.hash not in (None, voted):
                                strangers.add(f"{name}: {model} at {task_id}")
                            elif voted and result.attempt.is_failure:
                                since_failed.add(f"{name}: {model} at {task_id}")
            sections.append(
                Section(
                    BENCHMARKS[name],
                    [board for board in leaderboards.boards if board.benchmark == name],
                    {one.model: one for one in leaderboards.models if one.benchmark == name},
                    [task for task in tasks.values() if task.benchmark == name],
                    list(results[name].values()),
                    leaderboards.options.anchor,
                )
            )
        return cls(catalog, leaderboards, sections, sorted(strangers), sorted(since_failed))


def fit(
    votes: VoteSources, options: Options, settings: RatingSettings, attempts: Attempts | None = None
) -> Leaderboards:
    """Fit the leaderboards as `paragone rate` does. `options.rater` is ignored: a site has no personal boards."""
    return rate(
        votes,
        benchmark=options.benchmark,
        cluster=options.cluster,
        anchor=options.anchor,
        min_votes=options.min_votes,
        include_public=options.include_public,
        settings=settings,
        attempts=attempts,
    )
