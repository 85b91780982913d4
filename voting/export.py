"""The vote file. It holds every vote: only `rating` decides what counts."""

import csv
import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from paragone_base import InputError
from paragone_base.files import write_atomically
from paragone_base.text import spreadsheet_cell
from rating.arrays import Mask
from rating.attempts import Attempts, attempts_path, is_attempts_file
from rating.notices import counted
from rating.reading import votes as vote_files
from rating.reading.names import name_key
from rating.reading.sources import holds_votes
from task_specs import BENCHMARKS
from voting.database import Database

Row = Sequence[Any]

_NEWER = "iif(a.id > b.id, a.{0}, b.{0})"
_COLUMNS = {
    "vote_id": "vote_id",
    "benchmark": "a.benchmark",
    "task": "a.task",
    "genre": f"iif(a.benchmark IN by_genre, {_NEWER.format('category')}, NULL)",
    "domain": f"iif(a.benchmark IN by_genre, NULL, {_NEWER.format('category')})",
    "model_a": "a.model",
    "model_b": "b.model",
    "winner": "'model_' || c.winner",
    "rater": "rater",
    "session": "session",
    "time": "strftime('%Y-%m-%dT%H:%M:%SZ', ended_at, 'unixepoch')",
    "source": "source",
    "check_answer": "iif(checks.id IS NULL, NULL, iif(checks.winner = a.id, 'model_a', 'model_b'))",
    "seconds_a": "seconds_a",
    "seconds_b": "seconds_b",
    "withdrawn": "coalesce(raters.withdrawn, a.withdrawn, b.withdrawn, checks.withdrawn, gone_a.reason, gone_b.reason)",
    "entry_a": "a.hash",
    "entry_b": "b.hash",
    "suite": _NEWER.format("suite"),
    "mixed_conditions": "mixed_conditions",
    "simulated": "iif(a.scripted OR b.scripted, 'true', NULL)",
    "fps_a": "fps_a",
    "fps_b": "fps_b",
}
COLUMNS = tuple(_COLUMNS)

_NUMBERS = ("seconds_a", "seconds_b", "fps_a", "fps_b")
_MOST_SHEET_ROWS = 2**20 - 1
_ID, _WITHDRAWN = COLUMNS.index("vote_id"), COLUMNS.index("withdrawn")
# How the reasons of `outcomes.excluded_entries` begin.
_EXCLUSIONS = ("rejected: ", "discarded: ", "failed: ")


def read_votes(
    database: Database,
    benchmark: str | None = None,
    rater: str | None = None,
    columns: Sequence[str] = COLUMNS,
    excluded: Mapping[int, str] | None = None,
) -> list[Row]:
    """Read the votes in the order of casting. Those on an `excluded` entry are withdrawn, with its reason."""
    by_genre = [name for name, row in BENCHMARKS.items() if row.category == "genre"]
    return database.scan(
        f"""WITH excluded AS MATERIALIZED (SELECT CAST(key AS INTEGER) AS id, value AS reason FROM json_each(?)),
                by_genre AS (SELECT value FROM json_each(?))
            SELECT {", ".join(_COLUMNS[name] for name in columns)}
            FROM comparisons c CROSS JOIN raters ON raters.id = rater
                CROSS JOIN entries a ON a.id = entry_a CROSS JOIN entries b ON b.id = entry_b
                LEFT JOIN checks ON checks.id = quality_check
                LEFT JOIN excluded gone_a ON gone_a.id = a.id LEFT JOIN excluded gone_b ON gone_b.id = b.id
            WHERE state = 'voted' AND a.benchmark = coalesce(?, a.benchmark) {"AND rater = ?" if rater else ""}
            ORDER BY ended_at, c.rowid""",
        *(json.dumps(excluded or {}), json.dumps(by_genre), benchmark),
        *([rater] if rater else []),
    )


def write_votes(rows: Sequence[Row], path: Path, attempts: Attempts | None = None, reasons: Iterable[str] = ()) -> int:
    """Write the vote file in the format of its suffix, and any `attempts` beside it.

    An earlier file is replaced only by a whole new one that has all its votes, and the withdrawals that were typed
    into it. `reasons` are those ever given in the panel, which may have been undone. Returns how many were typed.
    """
    require_vote_path(path)
    typed: dict[str, str] = {}
    if holds_votes(path):
        earlier, ids = _read_earlier(path, rows)
        found = np.flatnonzero(typed_withdrawals(earlier, reasons)).tolist()
        typed = {ids[row]: earlier["withdrawn"][row] for row in found}
    rows = [(*row[:_WITHDRAWN], typed[row[_ID]], *row[_WITHDRAWN + 1 :]) if row[_ID] in typed else row for row in rows]
    replace_votes(COLUMNS, rows, path, attempts)
    return len(typed)


def typed_withdrawals(votes: vote_files.Votes, reasons: Iterable[str]) -> Mask:
    """Which votes were withdrawn in the file itself. `reasons` are those ever given in the panel."""
    known = set(map(name_key, reasons))
    return votes["withdrawn"].where(
        lambda text: bool(text) and name_key(text) not in known and not text.startswith(_EXCLUSIONS)
    )


def require_vote_path(path: Path) -> None:
    """Raise InputError unless a vote file can have this name."""
    if is_attempts_file(path):
        raise InputError(f"{path} is a name for the attempts file that goes beside the votes. Choose another.")
    if path.suffix.lower() not in _WRITERS:
        raise InputError(f"Cannot tell the format of {path}. End its name in one of {', '.join(_WRITERS)}.")


def replace_votes(columns: Sequence[str], rows: Sequence[Row], path: Path, attempts: Attempts | None) -> None:
    """Write a vote file with these columns, in place of whatever is there."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory() as folder:
        _WRITERS[path.suffix.lower()](columns, rows, draft := Path(folder) / f"votes{path.suffix.lower()}")
        # In this order a kill leaves older votes with newer attempts, which `rate` notices.
        if attempts is not None:
            write_atomically(attempts_path(path), attempts.as_text().encode())
        write_atomically(path, draft.read_bytes())


def _read_earlier(path: Path, rows: Sequence[Row]) -> tuple[vote_files.Votes, list[str]]:
    """An earlier export and its vote ids. Raises InputError unless `rows` has all its votes."""
    remedy = "It was left as it is. Export to a new file"
    try:
        earlier = vote_files.read_votes(path)
    except InputError as error:
        raise InputError(
            f"{path} may hold votes that this export lacks. {remedy}. It cannot be read: {error}"
        ) from None
    exported = {row[_ID] for row in rows}
    ids = earlier.look_up(["vote_id"], np.arange(len(earlier)))["vote_id"]
    if lost := sum(vote_id not in exported for vote_id in ids):
        raise InputError(
            f"{path} holds {counted(lost, 'vote')} that this export lacks. {remedy}, "
            "and check the benchmark, --runs, and whether the panel was restored from an older backup."
        )
    return earlier, ids


def _cells(row: Row) -> list[Any]:
    return [spreadsheet_cell(cell) if isinstance(cell, str) else cell for cell in row]


def _write_delimited(columns: Sequence[str], rows: Sequence[Row], path: Path) -> None:
    # Without a byte-order mark, Excel garbles any text that is not ASCII.
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.writer(file, delimiter="\t" if path.suffix == ".tsv" else ",")
        writer.writerow(columns)
        writer.writerows(map(_cells, rows))


def _write_json(columns: Sequence[str], rows: Sequence[Row], path: Path) -> None:
    lines = [json.dumps(dict(zip(columns, row, strict=True))) for row in rows]
    text = "[\n" + ",\n".join(lines) + "\n]\n" if path.suffix == ".json" else "".join(f"{line}\n" for line in lines)
    path.write_text(text, encoding="utf-8")


def _write_parquet(columns: Sequence[str], rows: Sequence[Row], path: Path) -> None:
    import duckdb

    _write_json(columns, rows, lines := path.with_suffix(".jsonl"))
    types = {name: "DOUBLE" if name in _NUMBERS else "VARCHAR" for name in columns}
    with duckdb.connect() as connection:
        connection.read_json(str(lines), columns=types, format="newline_delimited").write_parquet(str(path))


def _write_sheet(columns: Sequence[str], rows: Sequence[Row], path: Path) -> None:
    from openpyxl import Workbook

    if len(rows) > _MOST_SHEET_ROWS:
        raise InputError(f"A sheet holds {_MOST_SHEET_ROWS:,} votes, and there are {len(rows):,}. Export to .csv.")
    book = Workbook(write_only=True)
    sheet = book.create_sheet("votes")
    for row in [columns, *rows]:
        sheet.append(_cells(row))
    book.save(path)


_WRITERS: dict[str, Callable[[Sequence[str], Sequence[Row], Path], None]] = {
    ".csv": _write_delimited,
    ".tsv": _write_delimited,
    ".json": _write_json,
    ".jsonl": _write_json,
    ".parquet": _write_parquet,
    ".xlsx": _write_sheet,
}
