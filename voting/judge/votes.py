"""A judge's verdicts as a vote file, with a row for each pair that was asked in both orders."""

from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path

from harness.store.comparison import mismatches
from paragone_base import InputError
from paragone_base.files import hash_json
from rating.reading.layouts import JUDGE
from rating.reading.sources import holds_votes
from rating.reading.votes import read_votes
from voting.export import replace_votes, require_vote_path
from voting.judge.makers import have_one_maker, model_id
from voting.judge.pairs import Pair
from voting.judge.plan import JudgingPlan
from voting.judge.verdicts import Ruling

COLUMNS = (
    *("vote_id", "benchmark", "task", "genre", "domain", "model_a", "model_b", "winner", "source", "rater"),
    *("judge_version", "prompt_hash", "order_changed", "same_maker", "time", "entry_a", "entry_b", "suite"),
    *("mixed_conditions", "simulated"),
)

Vote = dict[str, str | None]

_SIDES = {"first": "model_a", "second": "model_b"}
_SAME_MAKER = {(True, True): "both", (True, False): "model_a", (False, True): "model_b", (False, False): None}


def judged_votes(plan: JudgingPlan) -> Iterator[Vote]:
    """The votes that the stored verdicts give."""
    verdicts, judge = plan.verdicts(), plan.judge
    judge_id = model_id(judge.name, judge.model.profile.settings)
    is_own = cache(lambda model: have_one_maker(judge_id, model))
    for pair in plan.pairs:
        forward, backward = verdicts.get(pair.call), verdicts.get(pair.reversed.call)
        if forward and backward:
            ruling, time = Ruling.of(forward, backward), f"{max(forward.time, backward.time)[:19]}Z"
        elif pair.is_identical:
            ruling, time = Ruling("tie", None), None
        else:
            continue
        a, b = pair.first.record, pair.second.record
        own_a, own_b = (is_own(model_id(one.model_alone, one.model_settings)) for one in (a, b))
        is_simulated = judge.card.scripted or plan.store.is_demo or "scripted" in (a.origin, b.origin)
        yield dict.fromkeys(COLUMNS) | {
            "vote_id": "j" + hash_json([judge.version, a.benchmark, a.model, b.model, pair.call])[:24],
            "benchmark": a.benchmark,
            "task": a.task,
            plan.benchmark.category: a.brief.category,
            "model_a": a.model,
            "model_b": b.model,
            "winner": _SIDES.get(ruling.answer, ruling.answer),
            "source": JUDGE,
            "rater": judge.name,
            "judge_version": judge.version,
            "prompt_hash": judge.card.prompt_hash,
            "order_changed": None if ruling.order_changed is None else str(ruling.order_changed).lower(),
            "same_maker": _SAME_MAKER[own_a, own_b],
            "time": time,
            "entry_a": pair.first.hash,
            "entry_b": pair.second.hash,
            "suite": a.suite.hash,
            "mixed_conditions": _differences(pair),
            "simulated": "true" if is_simulated else None,
        }


def require_replaceable(path: Path, plan: JudgingPlan) -> None:
    """Raise InputError unless the votes can go there. Only this judge's own votes may be replaced."""
    require_vote_path(path)
    plan.store.refuse_as_output(path)
    if path.is_dir():
        raise InputError(f"{path} is a folder. Name a file, such as {path / 'judged.csv'}.")
    if holds_votes(path):
        earlier = read_votes(path)
        is_own = earlier["judge_version"].where(plan.judge.version.__eq__)
        if not (is_own & earlier["benchmark"].where(plan.benchmark.name.__eq__)).all():
            raise InputError(
                f"{path} holds votes by people, by another judge or on another benchmark. Choose another --out."
            )


def write_judged_votes(votes: Sequence[Vote], path: Path, plan: JudgingPlan) -> None:
    """Write the vote file, with the attempts beside it."""
    require_replaceable(path, plan)
    replace_votes(COLUMNS, [list(vote.values()) for vote in votes], path, plan.attempts)


def _differences(pair: Pair) -> str | None:
    return ", ".join(mismatch.name for mismatch in mismatches([pair.first.record, pair.second.record])) or None
