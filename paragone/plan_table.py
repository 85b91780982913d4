"""Prints what a run would do, for --dry-run."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict

from harness.scheduler.estimate import Estimate, Range
from harness.scheduler.plan import Plan, PlannedAttempt
from paragone.terminal import note, print_json, print_line, print_table
from paragone_base.text import dollars, duration


def print_plan(plan: Plan, as_json: bool) -> None:
    """Print a dry run's attempts and estimates.

    With --json, each row has its model's `estimate`, and the lines about the whole run go to standard error.
    """
    if as_json:
        estimates = {estimate.model: asdict(estimate) for estimate in plan.estimates}
        print_json([_json_row(one) | {"estimate": estimates.get(one.model)} for one in plan.attempts])
        for line in _estimate_lines(plan):
            note(line)
        return
    print_table(["Model", "Task", "Action"], ([one.model, one.task, one.action] for one in plan.attempts))
    print_line()
    for estimate in plan.estimates:
        _print_model([one for one in plan.attempts if one.model == estimate.model and one.action in _PAID])
    for deviation in plan.deviations:
        print_line(f"Deviation from the method: {deviation}")
    for line in _estimate_lines(plan):
        print_line(line)
    actions = Counter(one.action for one in plan.attempts)
    print_line(
        f"Would start {actions['start']}, resume {actions['resume']}, check {actions['check']} and leave "
        f"{actions['leave']} that are final, {plan.at_once} at a time. Nothing was spent."
    )


_PAID = ("start", "resume")


def _json_row(one: PlannedAttempt) -> dict[str, object]:
    return {"benchmark": one.benchmark, "model": one.model, "task": one.task, "action": one.action, **one.details}


def _print_model(attempts: Sequence[PlannedAttempt]) -> None:
    first, calls = attempts[0], sum(one.details["calls"] for one in attempts)
    costs = [one.details["most_usd"] for one in attempts if "most_usd" in one.details]
    cost = ", with no price set" if None in costs else f", costing at most {dollars(sum(costs))}" if costs else ""
    print_line(f"{first.model}: up to {calls:,} calls{cost}. For {first.task}:")
    for name, value in first.details.items():
        if name not in ("calls", "most_usd") and value not in ([], {}):
            print_line(f"  {name}: {'unknown' if value is None else json.dumps(value, ensure_ascii=False)}")


def _estimate_lines(plan: Plan) -> Iterator[str]:
    yield from map(_model_line, plan.estimates)
    if plan.hours:
        yield f"Estimate for the run: {_dollars(plan.usd)}, and {_hours(plan.hours)} with {plan.at_once} at a time."


def _model_line(estimate: Estimate) -> str:
    if not estimate.hours:
        return (
            f"No estimate{' of time' if estimate.usd else ''} for {estimate.model}, as it has no finished attempt "
            "to go by. Run a pilot with --sample 3, or name a runs folder that has some with --like DIR."
        )
    basis = f"{estimate.based_on} finished {'attempt' if estimate.based_on == 1 else 'attempts'}"
    caution = " Those had other turn or time limits, so it may be far off." if estimate.other_limits else ""
    return (
        f"Estimate for {estimate.attempts} more by {estimate.model}, from {basis}: {_dollars(estimate.usd)}, "
        f"and {_hours(estimate.hours)} one at a time.{caution}"
    )


def _dollars(usd: Range | None) -> str:
    return " to ".join(dict.fromkeys(map(dollars, usd))) if usd else "an unknown cost"


def _hours(hours: Range) -> str:
    if hours.high >= 1:
        return f"{hours.low:,.1f} to {hours.high:,.1f} hours"
    return " to ".join(dict.fromkeys(duration(end * 3600) for end in hours))
