"""The vote file that is published: what a fit needs, with pseudonyms for people and codes for free text."""

import csv
import io
from collections.abc import Callable, Collection

import numpy as np

from harness.store.names import public_name
from paragone_base.text import spreadsheet_cell
from rating.duplicates import find_duplicates
from rating.reading.layouts import JUDGE
from rating.reading.votes import Votes
from task_specs.benchmarks import DEFAULT_BENCHMARK

# Columns that are published as they are. A column that is named nowhere here stays private.
_KEPT = ("genre", "domain", "winner", "check_answer", "simulated")
_JUDGES = ("judge_version", "order_changed", "same_maker")
_HASHES = ("entry_a", "entry_b")
_UNSCORED = "no_preference"

Columns = dict[str, list[str]]


def public_votes(votes: Votes, benchmark: str | None, tasks: Collection[str]) -> Columns:
    """The columns to publish: the votes without duplicates, timestamps or real ids.

    A task that is not in `tasks` gets a pseudonym too, since it may be a prompt's text.
    """
    asked = votes["benchmark"].where(lambda name: benchmark is None or name in ("", benchmark))
    rows = np.flatnonzero(asked & ~find_duplicates(votes))

    def cells(field: str, change: Callable[[str], str] = str) -> list[str]:
        column = votes[field]
        changed: list[str] = np.array(list(map(change, column.values)), dtype=object)[column.codes[rows]].tolist()
        return changed

    source = cells("source", lambda name: name or "panel")
    rater, session, other_task = _numbering("rater"), _numbering("session"), _numbering("unlisted")
    columns = {
        "benchmark": cells("benchmark", lambda name: name or benchmark or DEFAULT_BENCHMARK),
        "task": [task if task in tasks else other_task(task) for task in cells("task")],
        "model_a": cells("model_a", public_name),
        "model_b": cells("model_b", public_name),
        **{field: cells(field) for field in _KEPT},
        "source": source,
        "rater": [
            public_name(name) if kind == JUDGE else rater(name)
            for name, kind in zip(cells("rater"), source, strict=True)
        ],
        "session": list(map(session, cells("session"))),
        "withdrawn": cells("withdrawn", _withdrawal_code),
        "mixed_conditions": cells("mixed_conditions", lambda remark: remark and "allowed by staff"),
        **{field: cells(field) for field in _JUDGES if JUDGE in source},
        **{
            field: ["" if cell == "nan" else cell for cell in times[rows].astype(str).tolist()]
            for field, times in votes.seconds.items()
        },
        **{field: list(map(_hash_only, found)) for field, found in votes.look_up(_HASHES, rows).items()},
    }
    for row, winner in enumerate(columns["winner"]):
        if winner == _UNSCORED:  # Our own layout has no such winner.
            columns["winner"][row], columns["withdrawn"][row] = "tie", _UNSCORED
    return columns


def as_csv(columns: Columns) -> bytes:
    """Encode the columns as CSV for a spreadsheet: UTF-8 with a byte order mark, and with formulas escaped."""
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(columns)
    escaped = ({cell: spreadsheet_cell(cell) for cell in set(cells)} for cells in columns.values())
    writer.writerows(
        zip(*(map(safe.get, cells) for safe, cells in zip(escaped, columns.values(), strict=True)), strict=True)
    )
    return text.getvalue().encode("utf-8-sig")


def _numbering(noun: str) -> Callable[[str], str]:
    """Number names in order of appearance. Unlike a hash, a number cannot be matched against a list of known ids."""
    numbers: dict[str, int] = {}
    return lambda name: name and f"{noun}-{numbers.setdefault(name, len(numbers) + 1)}"


def _withdrawal_code(reason: str) -> str:
    kind = reason.partition(":")[0]
    return kind if kind in ("", "rejected", "discarded") else "withdrawn"


def _hash_only(cell: str) -> str:
    return cell if len(cell) == 64 and not cell.strip("0123456789abcdef") else ""
