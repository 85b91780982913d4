"""Names the differences between attempts: those that bar a resume, and those that bar pooling."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from harness.store.record import Attempt

# How many parts of a version must agree. The rest comes with the day of the build and with the back end.
_BINDING_VERSION_PARTS = {"toolchain.chromium": 0, "toolchain.node": 1, "toolchain.python": 2, "toolchain.blender": 2}


@dataclass(frozen=True)
class Mismatch:
    """Entries for one task that were not made under the same conditions."""

    benchmark: str
    task: str
    detail: str


def differences(before: Mapping[str, Any], after: Mapping[str, Any]) -> list[str]:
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
        return binding(_conditions(attempt) | {"instructions": None}) | attempt.model_settings

    return differences(fixed(stored), fixed(planned))


def resume_deviations(stored: Attempt, planned: Attempt) -> list[str]:
    """The changes that a resume allows and puts on record. The attempt keeps the conditions that it began with."""
    old, new = stored.conditions, planned.conditions
    drift = differences({"toolchain": old.get("toolchain", {})}, {"toolchain": new.get("toolchain", {})})
    deviations = [f"resumed on another build: {change}" for change in drift]
    if old.get("instructions") != new.get("instructions"):
        deviations.append("resumed after the instructions, notices or tools had changed")
    return deviations


def pooling_mismatches(attempts: Iterable[Attempt]) -> list[Mismatch]:
    """A condition that an attempt does not record, as an imported one records no limits, is not compared."""
    models: dict[tuple[str, str, str], dict[Any, list[str]]] = defaultdict(lambda: defaultdict(list))
    for attempt in attempts:
        if attempt.status.is_final:
            for name, value in binding(_conditions(attempt) | _provenance(attempt)).items():
                models[attempt.benchmark, attempt.task, name][str(value)].append(attempt.model)
    return [
        Mismatch(benchmark, task, f"{name}: " + "; ".join(f"{_shown(v)} for {', '.join(m)}" for v, m in by.items()))
        for (benchmark, task, name), by in sorted(models.items())
        if len(by) > 1
    ]


def _provenance(attempt: Attempt) -> dict[str, Any]:
    """Importing is how some music services take part, but an imported scene had tools and tries of its own."""
    if attempt.origin != "imported":
        return {"entries": attempt.origin}
    if attempt.benchmark != "3d":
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
    return text[:12] if len(text) == 64 and text.isalnum() else text
