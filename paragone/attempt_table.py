"""Prints attempts, for run, import and status."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from harness.store import Attempt, Damage, StoredAttempt
from paragone.terminal import note, print_json, print_line, print_table
from paragone.verdicts import verdict
from paragone_base.text import dollars, duration
from task_specs import BENCHMARKS

_LONGEST_NOTE = 300
_SAMPLES = {"page": "screenshot", "audio": "track"}


def name_damage(damaged: Sequence[Damage], other: str | None = None) -> int:
    """Name each damaged attempt, and any `other` damage, on standard error. Returns 1 if there is any, else 0."""
    for damage in damaged:
        note(f"Damaged: {damage.benchmark} {damage.model} {damage.task}: {damage.problem}")
    if other:
        note(other)
    return int(bool(damaged or other))


def print_attempts(attempts: Sequence[StoredAttempt], as_json: bool) -> int:
    """Print one attempt a row. Returns the exit status: 1 unless every attempt is final and eligible."""
    if as_json:
        print_json([stored.summary() for stored in attempts])
    elif attempts:
        _print_rows(attempts)
        records = [stored.record for stored in attempts]
        notes = [f"{one.model} {one.task}: {text[:_LONGEST_NOTE]}" for one in records for text in _notes(one)]
        _print_totals(records, notes)
    return 0 if all(stored.record.eligible for stored in attempts) else 1


def print_by_model(attempts: Sequence[StoredAttempt]) -> None:
    """Print one row for each benchmark and model."""
    groups = defaultdict(list)
    for record in (stored.record for stored in attempts):
        origin = "" if record.origin == "generated" else f" ({record.origin})"
        groups[record.benchmark, record.model + origin].append(record)
    numbers = ["Attempts", "Final", "Eligible", "Flagged", "Cost"]
    rows = ([*names, *_sums(records)] for names, records in groups.items())
    print_table(["Benchmark", "Model", *numbers, "The rest"], rows, right=numbers)
    _print_totals([stored.record for stored in attempts], [])


def _sums(records: Sequence[Attempt]) -> list[object]:
    rest = Counter(_why_not_eligible(record) for record in records if not record.eligible)
    return [
        len(records),
        sum(record.status.is_final for record in records),
        sum(bool(record.eligible) for record in records),
        sum(bool(record.flags) for record in records),
        _cost(records) if any(map(_was_paid_for, records)) else "-",
        ", ".join(f"{count} {cause}" for cause, count in rest.most_common()),
    ]


def _why_not_eligible(record: Attempt) -> str:
    if record.reasons:
        return record.reasons[0].code
    return verdict(record) if record.status == "finished" else record.status


def _print_rows(attempts: Sequence[StoredAttempt]) -> None:
    benchmarks = {stored.record.benchmark for stored in attempts}
    picture = " or ".join(sorted({_SAMPLES[BENCHMARKS[name].medium] for name in benchmarks})).capitalize()
    header = ["Benchmark", "Model", "Task", "Status", "Turns", "Time", "Cost", "Verdict", picture]
    first = 0 if len(benchmarks) > 1 else 1
    print_table(header[first:], (_row(stored)[first:] for stored in attempts), right={"Turns", "Time", "Cost"})


def _row(stored: StoredAttempt) -> list[object]:
    record = stored.record
    made_here = record.origin != "imported" and record.started_at is not None
    return [
        record.benchmark,
        record.model if record.origin == "generated" else f"{record.model} ({record.origin})",
        record.task,
        record.status,
        record.turns if made_here and BENCHMARKS[record.benchmark].has_turns else "-",
        duration(record.clock_seconds) if made_here else "-",
        dollars(record.cost_usd) if made_here else "-",
        verdict(record),
        stored.screenshot or (stored.track if stored.track.exists() else "-"),
    ]


def _print_totals(records: Sequence[Attempt], notes: Sequence[str]) -> None:
    deviations = Counter(text for record in records if record.started_at for text in record.deviations)
    final, eligible = sum(r.status.is_final for r in records), sum(bool(r.eligible) for r in records)
    doubtful = sum(record.maybe_billed_usd for record in records)
    billed = f", and up to {dollars(doubtful)} that may have been billed" if doubtful else ""
    print_line()
    for line in notes:
        print_line(line)
    for text, count in deviations.items():
        print_line(f"Deviation from the method, in {count} of {len(records)}: {text}")
    print_line(f"{final} of {len(records)} final, {eligible} eligible. Cost: {_cost(records)}{billed}.")


def _was_paid_for(record: Attempt) -> bool:
    return record.begun and record.origin != "imported"


def _cost(records: Sequence[Attempt]) -> str:
    costs = [record.cost_usd for record in records if _was_paid_for(record)]
    unknown = f", and {costs.count(None)} of unknown cost" if None in costs else ""
    return "unknown" if set(costs) == {None} else dollars(sum(cost or 0 for cost in costs)) + unknown


def _notes(record: Attempt) -> list[str]:
    stopped = [record.detail] if record.detail and record.started_at and record.status != "finished" else []
    findings = [f"{finding.code}: {finding.detail}" for finding in [*record.reasons[:3], *record.flags]]
    return stopped + findings
