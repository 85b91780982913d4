"""What a judge has to do, found and checked before anything is spent."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from statistics import fmean

from harness.models.price import Price
from harness.models.protocol import Request
from harness.models.sizes import audio_tokens, likely_input_tokens
from harness.store import Damage, RunStore
from harness.usage import Usage
from paragone_base.errors import InputError, nearest
from rating.attempts import Attempts
from rating.notices import counted, listing
from task_specs import Benchmark
from voting.judge.calling import ModelJudge
from voting.judge.evidence import PRESENTERS, request_for
from voting.judge.pairs import Entry, Pair, choose_pairs
from voting.judge.verdicts import JudgeFolder, Verdict
from voting.outcomes import RunOutcomes

_USUAL_REPLY_TOKENS = 2000


@dataclass(frozen=True)
class Estimate:
    """What --dry-run prints. Of the `calls`, `stored` have a verdict already, and the dollars are for the rest."""

    judge: str
    models: tuple[str, ...]
    tasks: int
    pairs: int
    calls: int
    stored: int
    # Both are None where the price is unknown.
    usd: float | None
    most_usd: float | None


@dataclass(frozen=True)
class JudgingPlan:
    """The pairs that a judge is to rule on.

    `attempts` are those of the chosen models and tasks, failed ones too. `notes` say what is left out.
    """

    benchmark: Benchmark
    store: RunStore
    judge: ModelJudge
    folder: JudgeFolder
    models: Sequence[str]
    attempts: Attempts
    pairs: Sequence[Pair]
    damaged: Sequence[Damage]
    notes: Sequence[str]

    @cached_property
    def calls(self) -> dict[str, Pair]:
        """Each pair in both orders, by the name of its call."""
        return {one.call: one for pair in self.pairs if not pair.is_identical for one in (pair, pair.reversed)}

    @cached_property
    def waiting(self) -> list[Pair]:
        """The calls that had no verdict when the plan was made."""
        return [pair for call, pair in self.calls.items() if call not in self._stored]

    @cached_property
    def _stored(self) -> dict[str, Verdict]:
        return self.verdicts()

    def verdicts(self) -> dict[str, Verdict]:
        """Read the verdicts that the calls have now."""
        found = ((call, self.folder.verdict(call)) for call in self.folder.calls() & self.calls.keys())
        return {call: verdict for call, verdict in found if verdict}

    def request(self, pair: Pair) -> Request:
        """What the judge is sent."""
        presenter, profile = PRESENTERS[self.benchmark.medium], self.judge.model.profile
        first, second = (presenter.parts(entry, pair, profile) for entry in (pair.first, pair.second))
        return request_for(pair, self.judge.prompt, first, second)

    def estimate(self) -> Estimate:
        """Estimate from the cost of the stored verdicts, or else from the size of the requests."""
        outline, judge = cache(PRESENTERS[self.benchmark.medium].outline), self.judge
        requests = [request_for(one, judge.prompt, outline(one.first), outline(one.second)) for one in self.waiting]
        most = [usd for request in requests if (usd := judge.most_usd(request)) is not None]
        most_usd = sum(most) if len(most) == len(requests) else None
        usd = most_usd
        if known := [one.cost_usd for one in self._stored.values() if one.cost_usd is not None]:
            usd = fmean(known) * len(requests)
        elif most_usd and judge.model.profile.price:
            price = Price.model_validate(judge.model.profile.price)
            likely = sum(price.cost(Usage(likely_input_tokens(one), _USUAL_REPLY_TOKENS)) for one in requests)
            usd = min(most_usd, likely + sum(judge.audio_surcharge(audio_tokens(one.messages)) for one in requests))
        tasks = len({pair.first.record.task for pair in self.pairs})
        counts = tasks, len(self.pairs), len(self.calls), len(self._stored)
        return Estimate(judge.name, tuple(self.models), *counts, usd, most_usd)


def plan_judging(
    benchmark: Benchmark, store: RunStore, judge: ModelJudge, models: Sequence[str], tasks: Sequence[str]
) -> JudgingPlan:
    """Choose the pairs among these models and tasks, or all. It needs no key, and writes nothing."""
    presenter = PRESENTERS[benchmark.medium]
    sense, verb = presenter.sense
    if not getattr(judge.model.profile, sense):
        raise InputError(
            f"{judge.name} cannot {verb}, so it cannot judge {benchmark.entry_noun}s. Name a model that can. "
            f"If this one does, set {sense} = true in its [models] table; audio needs openai-chat/ or litellm/."
        )
    found = RunOutcomes(store.root, benchmark.name)
    outcomes = found.attempts.outcomes
    for kind, wanted in {"model": models, "task": tasks}.items():
        known = {getattr(one, kind) for one in found.attempts.outcomes}
        for name in sorted(set(wanted) - known):
            raise InputError(
                f"{store.root} has no {benchmark.title} attempt with the {kind} {name!r}.{nearest(name, known)}"
            )
        outcomes = tuple(one for one in outcomes if not wanted or getattr(one, kind) in wanted)
    settled = defaultdict(list)
    for one in outcomes:
        if one.is_failure or one.outcome == "eligible":
            settled[one.task].append(one)
    shared = [one for group in settled.values() if len(group) > 1 for one in group]
    chosen = list(dict.fromkeys(models)) or sorted({one.model for one in shared})
    if not shared or not {one.model for one in shared}.issuperset(chosen):
        lacking = listing(set(chosen) - {one.model for one in shared}) or "any model"
        raise InputError(
            f"{store.root} has no {benchmark.title} task that {lacking} and another model have both finished. "
            "Judging needs two models: make their entries with paragone run."
        )
    entries = [Entry(store.require(benchmark.name, one.model, one.task)) for one in shared if not one.is_failure]
    folder = JudgeFolder.at(store.root, benchmark.name, judge.version)
    notes = []
    if pending := sum(one.outcome == "pending" for one in outcomes):
        notes.append(f"Left out, as unfinished or unchecked: {counted(pending, 'attempt')}.")
    wordings = {entry.record.task: entry.record.brief.hash for entry in entries}
    if reworded := {one.record.task for one in entries if one.record.brief.hash != wordings[one.record.task]}:
        notes.append(f"Entries that were made from different wordings do not meet, at {listing(reworded)}.")
    asked = {(one.model, one.task) for one in outcomes}
    plan = JudgingPlan(
        benchmark,
        store,
        judge,
        folder,
        chosen,
        replace(found.attempts, outcomes=outcomes),
        choose_pairs(entries, folder.calls()),
        [damage for damage in found.damaged if (damage.model, damage.task) in asked],
        notes,
    )
    for pair in plan.waiting:
        presenter.check(pair, judge.model.profile)
    return plan
