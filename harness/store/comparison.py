"""Names the differences between attempts: those that bar a resume, and those that bar pooling."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from harness.keys import FROM_ENVIRONMENT, with_keys_hashed
from harness.store.record import Attempt
from task_specs import BENCHMARKS

# The key in a record's details for the differences that its run accepted: each condition's values that may meet.
ACCEPTED = "accepted"

# How many parts of a version must agree. The rest comes with the day of the build and with the back end.
_BINDING_VERSION_PARTS = {"toolchain.chromium": 0, "toolchain.node": 1, "toolchain.python": 2, "toolchain.blender": 2}
# The settings of a language model that say what its server takes.
_CORRECTABLE = ("context_window", "max_output_tokens", "max_images", "max_image_bytes", "vision", "served_by")
_GUESSES = (None, 128_000, 32_000)  # Format 1 stored these for a window or cap that no list had.
_CORRECTED = "resumed with a correction"


@dataclass(frozen=True)
class Mismatch:
    """Entries for one task that differ in the condition `name`. If a run has `accepted` that, they may still meet."""

    benchmark: str
    task: str
    detail: str
    name: str = ""
    values: tuple[str, ...] = ()
    accepted: bool = False


def differences(before: Mapping[str, Any], after: Mapping[str, Any]) -> list[str]:
    """Name each value that differs between two nested tables."""
    old, new = _flattened(before), _flattened(after)
    return [
        f"{name} was {_shown(old.get(name))} and is now {_shown(new.get(name))}"
        for name in sorted(old.keys() | new.keys())
        if old.get(name) != new.get(name)
    ]


def binding(conditions: Mapping[str, Any]) -> dict[str, Any]:
    """The conditions that must agree, by dotted name: all but the toolchain's drift."""
    flat = _flattened(conditions)
    for name in flat.keys() & _BINDING_VERSION_PARTS:
        if version := ".".join(str(flat.pop(name)).split(".")[: _BINDING_VERSION_PARTS[name]]):
            flat[name] = version
    return flat


def resume_differences(stored: Attempt, planned: Attempt) -> list[str]:
    """The changes that bar `stored` from going on as `planned`."""

    def fixed(attempt: Attempt) -> dict[str, Any]:
        return binding(_conditions(attempt) | {"instructions": None})

    return differences(fixed(stored), fixed(planned)) + settings_differences(stored, planned)


def settings_differences(stored: Attempt, planned: Attempt) -> list[str]:
    """The changes in a model's settings that make it another model."""
    return _settings_changes(stored, planned, corrections=False)


def settings_corrections(stored: Attempt, planned: Attempt) -> list[str]:
    """The changes in a language model's limits, or in its route to the same model."""
    return _settings_changes(stored, planned, corrections=True)


def model_differences(others: Iterable[Attempt], planned: Attempt) -> tuple[Attempt, list[str]] | None:
    """Find the first of a model's attempts whose settings conflict with `planned`, and the differences.

    Returns None if there is none. A model's limits may change only to free a stuck attempt.
    """
    others = [other for other in others if other.begun and other.origin != "imported"]
    was_stuck = any(not other.status.is_final or _CORRECTED in str(other.deviations) for other in others)
    for other in others:
        # A limit that was unknown or guessed may always become known.
        settings = {
            name: planned.model_settings.get(name)
            if value in _GUESSES or planned.model_settings.get(name) is None
            else value
            for name, value in (dict.fromkeys(_CORRECTABLE) | other.model_settings).items()
        }
        corrections = [] if was_stuck else settings_corrections(other.changed(model_settings=settings), planned)
        if changes := settings_differences(other, planned) + corrections:
            return other, changes
    return None


def _settings_changes(stored: Attempt, planned: Attempt, corrections: bool) -> list[str]:
    """Name the changed model settings: the correctable ones if `corrections`, or else all the others.

    A header from the environment is a key, so it is not compared.
    """
    old, new = (_flattened(with_keys_hashed(attempt.model_settings)) for attempt in (stored, planned))
    keys = {name for flat in (old, new) for name, value in flat.items() if value == FROM_ENVIRONMENT}
    correctable = set(_CORRECTABLE) if "context_window" in old else set()
    if correctable and old.get("model") != new.get("model"):
        from harness.models.names import same_model

        if same_model(str(old.get("model")), str(new.get("model"))):
            correctable |= {"model", "options", "headers"}  # Each API spells them in its own way.
    names = {name for name in {*old, *new} - keys if (name.partition(".")[0] in correctable) == corrections}
    return differences(*({name: flat[name] for name in flat.keys() & names} for flat in (old, new)))


def resume_deviations(stored: Attempt, planned: Attempt) -> list[str]:
    """The changes that a resume allows and puts on record. The attempt keeps the conditions that it began with."""
    old, new = stored.conditions, planned.conditions
    drift = differences({"toolchain": old.get("toolchain", {})}, {"toolchain": new.get("toolchain", {})})
    deviations = [f"resumed on another build: {change}" for change in drift]
    deviations += [f"{_CORRECTED}: {change}" for change in settings_corrections(stored, planned)]
    if old.get("instructions") != new.get("instructions"):
        deviations.append("resumed after the instructions, notices or tools had changed")
    return deviations


def pooling_mismatches(attempts: Iterable[Attempt]) -> list[Mismatch]:
    """The differences that keep final attempts from being voted on side by side."""
    found = mismatches(attempt for attempt in attempts if attempt.status.is_final)
    return [mismatch for mismatch in found if not mismatch.accepted]


def accepted_mismatches(attempts: Iterable[Attempt]) -> list[Mismatch]:
    """The differences between final attempts that were accepted with `run --accept`."""
    found = mismatches(attempt for attempt in attempts if attempt.status.is_final)
    return [mismatch for mismatch in found if mismatch.accepted]


def mismatches(attempts: Iterable[Attempt]) -> list[Mismatch]:
    """Every difference between the attempts at a task. A condition that an attempt does not record is not compared."""
    groups: dict[tuple[str, str, str], dict[str, list[Attempt]]] = defaultdict(lambda: defaultdict(list))
    for attempt in attempts:
        for name, value in compared_conditions(attempt).items():
            groups[attempt.benchmark, attempt.task, name][str(value)].append(attempt)
    return [_mismatch(*key, by_value) for key, by_value in sorted(groups.items()) if len(by_value) > 1]


def compared_conditions(attempt: Attempt) -> dict[str, Any]:
    """All in which an attempt must agree with the others at its task, by dotted name."""
    conditions = _conditions(attempt) | _provenance(attempt)
    if "check" in conditions or "instructions" in conditions:  # Only the rules that were changed are on record.
        changed = _flattened(conditions.get("check", {}))
        conditions["check"] = ", ".join(f"{name} = {changed[name]}" for name in sorted(changed)) or "default rules"
    return binding(conditions)


def _mismatch(benchmark: str, task: str, name: str, by_value: Mapping[str, list[Attempt]]) -> Mismatch:
    sides = [f"{_shown(value)} for {', '.join(one.model for one in group)}" for value, group in by_value.items()]
    acceptances = (one.details.get(ACCEPTED, {}).get(name, ()) for group in by_value.values() for one in group)
    accepted = any(by_value.keys() <= set(values) for values in acceptances)
    return Mismatch(benchmark, task, f"{name}: {'; '.join(sides)}", name, tuple(by_value), accepted)


def _provenance(attempt: Attempt) -> dict[str, Any]:
    """The conditions that say how an entry was made. Imported tracks count as generated, and scenes do not.

    Importing is how some music services take part, but an imported scene had tools and tries of its own.
    """
    if attempt.origin != "imported":
        return {"entries": attempt.origin}
    if not BENCHMARKS[attempt.benchmark].has_turns:
        return {"entries": "generated"}
    return {"entries": "imported"} | ({"libraries": attempt.vendor} if attempt.vendor else {})


def _conditions(attempt: Attempt) -> dict[str, Any]:
    return {"wording": attempt.brief.hash, **attempt.conditions}


def _flattened(table: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for name, value in table.items():
        flat |= _flattened(value, f"{prefix}{name}.") if isinstance(value, Mapping) else {prefix + name: value}
    return flat


def _shown(value: Any) -> str:
    text = "unset" if value is None else str(value)
    return re.sub(r"\b([0-9a-f]{12})[0-9a-f]{52}\b", r"\1", text)
