"""Attempts as a CSV table, one a row. An empty cell means unknown, or that it does not apply."""

import csv
import io
from collections.abc import Iterable
from dataclasses import asdict
from typing import Any

from harness.agent.tool_specs import TOOL_NAMES
from harness.store import StoredAttempt
from harness.store.damage import Damage
from harness.usage import Usage
from paragone_base.text import spreadsheet_cell
from task_specs import BENCHMARKS

COLUMNS = (
    *("benchmark", "model", "task", "category", "origin", "status", "detail", "eligible", "reasons", "flags"),
    *("turns", "clock_seconds", "waiting_seconds", "stopped_seconds", "cost_usd", "maybe_billed_usd"),
    *asdict(Usage()),
    *(f"{tool}_calls" for tool in (*TOOL_NAMES, "unknown")),
    *("first_look_turn", "assets", "hosts", "deviations", "started_at", "ended_at", "suite", "entry_hash", "path"),
)


def attempts_csv(attempts: Iterable[StoredAttempt | Damage]) -> bytes:
    """The table as a file's bytes. A damaged attempt has a row too, with the status `damaged`."""
    text = io.StringIO()
    writer = csv.DictWriter(text, COLUMNS)
    writer.writeheader()
    for stored in attempts:
        writer.writerow({name: _cell(value) for name, value in _row(stored).items()})
    return text.getvalue().encode("utf-8-sig", errors="replace")  # Without the mark, Excel misreads accents.


def _row(stored: StoredAttempt | Damage) -> dict[str, Any]:
    if isinstance(stored, Damage):
        names = {"benchmark": stored.benchmark, "model": stored.model, "task": stored.task}
        return names | {"status": "damaged", "detail": stored.problem, "path": str(stored.folder)}
    record = stored.record
    has_turns = BENCHMARKS[record.benchmark].has_turns
    row = record.model_dump(mode="json", include=set(COLUMNS)) | {
        "category": record.brief.category,
        "reasons": list(dict.fromkeys(finding.code for finding in record.reasons)),
        "flags": list(dict.fromkeys(finding.code for finding in record.flags)),
        "suite": record.suite.hash,
        "path": str(stored.folder),
    }
    if record.origin == "imported" or not has_turns:
        row["maybe_billed_usd"] = None
    if record.origin == "imported":
        return row | dict.fromkeys(["turns", "clock_seconds", "waiting_seconds", "stopped_seconds", "cost_usd"])
    if not has_turns:
        return row | {"turns": None}
    if "agent" in record.model_settings:  # Its tools are not those of the columns.
        return row | asdict(record.usage)
    calls = {f"{tool}_calls": record.tool_calls.get(tool, 0) for tool in (*TOOL_NAMES, "unknown")}
    return row | asdict(record.usage) | calls


def _cell(value: Any) -> Any:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        return f"{value:.8f}".rstrip("0").rstrip(".")
    text = "; ".join(value) if isinstance(value, list) else value
    return spreadsheet_cell(text) if isinstance(text, str) else text
