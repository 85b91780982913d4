"""Prints attempts, for run, import and status."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from harness.store import Attempt, Damage, Finding, StoredAttempt
from paragone.terminal import note, print_json, print_line, print_table
from paragone_base.errors import InputError, nearest
from paragone_base.text import dollars, duration

_LONGEST_NOTE = 300


def verdict(record: Attempt) -> str:
    if record.eligible is None:
        return "not checked" if record.status.is_final else "-"
    return ruling(record.reasons) if record.eligible or record.reasons else "ineligible"


def ruling(reasons: Sequence[Finding]) -> str:
    return f"ineligible: {', '.join(dict.fromkeys(reason.code for reason in reasons))}" if reasons else "eligible"


def by_models(attempts: Sequence[StoredAttempt], models: Sequence[str] | None, runs: Path) -> list[StoredAttempt]:
    known = {stored.record.model for stored in attempts}
    for model in models or ():
        if model not in known:
            raise InputError(f"{runs} has no attempt by {model!r}.{nearest(model, known)}")
    return [stored for stored in attempts if not models or stored.record.model in models]


def name_damage(damaged: Sequence[Damage]) -> int:
    """Name each damaged attempt on standard error. Returns the exit status: 1 if there is any."""
    for damage in damaged:
        note(f"Damaged: {damage.benchmark} {damage.model} {damage.task}: {damage.problem}")
    return int(bool(damaged))


def print_attempts(attempts: Sequence[StoredAttempt], as_json: bool) -> int:
    """Returns the exit status: 1 unless every attempt is final and eligible."""
    if as_json:
        print_json([stored.summary() for stored in attempts])
    elif attempts:
        _print_rows(attempts)
        _print_notes([stored.record for stored in attempts])
    return 0 if all(stored.record.eligible for stored in attempts) else 1


def _print_rows(attempts: Sequence[StoredAttempt]) -> None:
    benchmarks = {stored.record.benchmark for stored in attempts}
    picture = "Screenshot" if benchmarks == {"3d"} else "Screenshot or track" if "3d" in benchmarks else "Track"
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
        record.turns if made_here and record.benchmark == "3d" else "-",
        duration(record.clock_seconds) if made_here else "-",
        dollars(record.cost_usd) if made_here else "-",
        verdict(record),
        (stored.screenshot if record.benchmark == "3d" else stored.track.exists() and stored.track) or "-",
    ]


def _print_notes(records: Sequence[Attempt]) -> None:
    notes = [f"{record.model} {record.task}: {text[:_LONGEST_NOTE]}" for record in records for text in _notes(record)]
    deviations = Counter(text for record in records if record.started_at for text in record.deviations)
    notes += [f"Deviation from the method, in {count} of {len(records)}: {text}" for text, count in deviations.items()]
    costs = [record.cost_usd for record in records if record.begun and record.origin != "imported"]
    unknown = f", and {costs.count(None)} of unknown cost" if None in costs else ""
    spent = "unknown" if set(costs) == {None} else dollars(sum(cost or 0 for cost in costs)) + unknown
    final, eligible = sum(r.status.is_final for r in records), sum(bool(r.eligible) for r in records)
    print_line()
    for line in [*notes, f"{final} of {len(records)} final, {eligible} eligible. Cost: {spent}."]:
        print_line(line)


def _notes(record: Attempt) -> list[str]:
    stopped = [record.detail] if record.detail and record.started_at and record.status != "finished" else []
    findings = [f"{finding.code}: {finding.detail}" for finding in [*record.reasons[:3], *record.flags]]
    return stopped + findings
