"""`paragone.judge`."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from threading import Event
from typing import Any

import rating
from harness.models import open_model
from harness.models.protocol import Model
from harness.retry import ProviderSettings
from harness.scheduler.launch import require_budget
from harness.scheduler.progress import Progress
from harness.scheduler.settings import RunSettings
from harness.store import Damage, RunStore
from paragone.api.common import (
    Log,
    PathLike,
    SettingsSource,
    as_path,
    documented_errors,
    listed,
    model_name,
    no_log,
    optional_path,
    read_settings,
    require_count,
)
from paragone_base import InputError
from rating.head_to_head import HeadToHead, compare
from rating.results import plain
from task_specs import benchmark_named
from voting.judge.calling import ModelJudge, read_prompt
from voting.judge.plan import Estimate, plan_judging
from voting.judge.run import JudgeRun
from voting.judge.votes import COLUMNS, Vote, judged_votes, require_replaceable, write_judged_votes


@dataclass(frozen=True)
class JudgeResult:
    """What a judge found. Two models get a `comparison`, and more get `leaderboards`. A dry run has only its `plan`."""

    plan: Estimate
    damaged: tuple[Damage, ...] = ()
    comparison: HeadToHead | None = None
    leaderboards: rating.Leaderboards | None = None
    # The rows of the vote file.
    votes: tuple[Vote, ...] = ()
    # The pairs that still lack an answer in one order or both.
    pairs_left: int = 0
    # What these pairs have cost, in earlier calls too. None if the price is unknown.
    spent_usd: float | None = None
    faults: tuple[str, ...] = ()
    pauses: tuple[str, ...] = ()

    def as_json(self) -> dict[str, Any]:
        """What `paragone judge --json` prints."""
        return {
            "source": "judge",
            "judge": self.plan.judge,
            **{name: plain(getattr(self, name)) for name in ("plan", "comparison")},
            "leaderboards": self.leaderboards and self.leaderboards.as_json(),
            **{name: plain(getattr(self, name)) for name in ("pairs_left", "spent_usd", "faults", "pauses")},
        }


@documented_errors()
def judge(
    benchmark: str,
    judge: str | Model,
    *,
    models: str | Iterable[str] | None = None,
    tasks: str | Iterable[str] | None = None,
    prompt: PathLike | None = None,
    base_url: str | None = None,
    jobs: int | None = None,
    budget_usd: float | None = None,
    dry_run: bool = False,
    out: PathLike | None = None,
    runs: PathLike = "runs",
    settings: SettingsSource = None,
    progress: Callable[[Progress], None] | None = None,
    stop: Event | None = None,
    log: Log = no_log,
) -> JudgeResult:
    """Have a language model judge pairs of entries, as `paragone judge` does. The same call resumes.

    `judge` is a model's name, or a `Model` of your own that has a `name`. `progress` and `stop` are as for `run`.
    Raises InputError or MachineError if judging cannot start. What goes wrong later is in the result.
    """
    require_count("jobs", jobs)
    require_budget(budget_usd)
    for kind, given in {"models": models, "tasks": tasks}.items():
        if given is not None and not given:
            raise InputError(f"The list of {kind} is empty. Leave it out to judge them all.")
    row, in_force = benchmark_named(benchmark), read_settings(settings)
    rules = in_force.section("rating", rating.RatingSettings)
    model = open_model(judge, in_force, base_url) if isinstance(judge, str) else judge
    if lacking := [part for part in ("profile", "require_key", "complete", "most_usd") if not hasattr(model, part)]:
        raise InputError(f"The judge is not a language model: it has no {', '.join(lacking)}. See docs/python.md.")
    if (name := model_name(judge)) is None:
        raise InputError(f"A {type(judge).__name__} has no name. Give it a `name`, which its votes will carry.")
    provider = in_force.entry("providers", model.profile.provider, ProviderSettings)
    chosen = ModelJudge(name, model, read_prompt(optional_path(prompt)), provider)
    plan = plan_judging(row, RunStore(as_path(runs)), chosen, listed(models), listed(tasks))
    if path := optional_path(out):
        require_replaceable(path, plan)
    for note in plan.notes:
        log(note)
    estimate, damaged = plan.estimate(), tuple(plan.damaged)
    if dry_run:
        return JudgeResult(estimate, damaged, pairs_left=len(plan.pairs) - len(list(judged_votes(plan))))
    run = JudgeRun(plan, in_force.section("run", RunSettings), jobs, budget_usd, stop)
    ending = run.go(progress or (lambda _: None))
    votes = tuple(judged_votes(plan))
    left = len(plan.pairs) - len(votes)
    comparison = leaderboards = None
    if votes or not left:
        if path:
            write_judged_votes(votes, path, plan)
        table = {column: [vote[column] for vote in votes] for column in COLUMNS}
        if len(plan.models) == 2:
            (comparison,) = compare(plan.models[0], plan.models[1], table, settings=rules, attempts=plan.attempts)
        else:
            leaderboards = rating.rate(table, settings=rules, attempts=plan.attempts)
    return JudgeResult(
        estimate, damaged, comparison, leaderboards, votes, left, run.known_usd(), ending.faults, ending.pauses
    )
