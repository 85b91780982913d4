"""Every source's votes as one table."""

from bisect import bisect_right
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from paragone_base import InputError
from rating.arrays import Integers
from rating.reading.layouts import SECONDS
from rating.reading.names import MAX_COMPARED, usual_spellings
from rating.reading.sheets import Sheet
from rating.reading.sources import IN_MEMORY, VoteSources, open_tables
from rating.reading.tables import Cells, Column, Fingerprints, Seconds
from rating.results import Input


@dataclass(eq=False)
class Votes:
    """The checked votes of all sources, as one column for each field.

    A column's values are sorted and distinct, and the first is "". The two model columns share theirs.
    """

    columns: dict[str, Column]
    seconds: dict[str, Seconds]
    vote_ids: Fingerprints | None
    sheets: Sequence[Sheet]
    inputs: tuple[Input, ...]
    files: Sequence[Path]
    # Names that were read as another spelling, with that spelling.
    respelled: Mapping[str, str]

    def __len__(self) -> int:
        return len(self["winner"].codes)

    def __getitem__(self, field: str) -> Column:
        return self.columns[field]

    def place(self, row: int) -> str:
        """Where a vote is in the source that it came from, as in "votes.csv, row 7"."""
        sheet, row = self._locate(row)
        return sheet.place(row)

    def error(self, row: int, field: str, cause: str) -> InputError:
        """Make an error that names the source, row and column of a vote's field."""
        sheet, row = self._locate(row)
        return sheet.error(row, field, cause)

    def look_up(self, fields: Sequence[str], rows: Integers) -> Cells:
        """Fetch from the sources the text of fields that are not kept in `columns`. `rows` must be sorted."""
        found: Cells = {field: [] for field in fields}
        edges = np.searchsorted(rows, starts := self.starts())
        for sheet, start, (first, last) in zip(self.sheets, starts, pairwise(edges), strict=False):
            if first < last:
                for field, cells in sheet.look_up(fields, rows[first:last] - start).items():
                    found[field] += map(str.strip, cells)
        return found

    def starts(self) -> list[int]:
        """The first row of each sheet, and then the number of rows."""
        return [0, *accumulate(sheet.rows for sheet in self.sheets)]

    def _locate(self, row: int) -> tuple[Sheet, int]:
        starts = self.starts()
        index = bisect_right(starts, row) - 1
        return self.sheets[index], row - starts[index]


def read_votes(sources: VoteSources) -> Votes:
    """Read, check and join the sources, giving each name one spelling. Bad input raises InputError."""
    tables = list(open_tables(sources))
    sheets = [Sheet(table) for table, _ in tables]
    inputs = tuple(
        Input(Path(sheet.table.name).name if sha256 else IN_MEMORY, sha256, sheet.table.header.layout.name, sheet.rows)
        for sheet, (_, sha256) in zip(sheets, tables, strict=True)
    )
    parts = [sheet.columns() for sheet in sheets]
    seconds = {
        field: _joined([sheet.seconds(field) for sheet in sheets], sheets, np.float32("nan")) for field in SECONDS
    }
    any_scanned = any(sheet.table.vote_ids is not None for sheet in sheets)
    vote_ids = _joined([sheet.vote_ids(any_scanned) for sheet in sheets], sheets, np.uint64(0))
    for sheet in sheets:
        sheet.release()
    columns = {}
    for field in parts[0]:
        sharing = ("model_a", "model_b") if field.startswith("model_") else (field,)
        values = sorted({"", *(value for part in parts for name in sharing for value in part[name].values)})
        codes = {value: code for code, value in enumerate(values)}
        recoded = [part[field].recoded(codes) for part in parts]
        columns[field] = Column(recoded[0] if len(parts) == 1 else np.concatenate(recoded), values)
    timed = {field: times for field, times in seconds.items() if times is not None}
    files = [Path(table.name) for table, sha256 in tables if sha256]
    return Votes(columns, timed, vote_ids, sheets, inputs, files, _merge_spellings(columns))


def _merge_spellings(columns: dict[str, Column]) -> dict[str, str]:
    """Give each model, genre, domain and task one spelling, in place. Returns the changes."""
    respelled: dict[str, str] = {}
    for fields in ("model_a", "model_b"), ("genre",), ("domain",), ("task",):
        is_comparable = len(columns[fields[0]].values) <= MAX_COMPARED
        if is_comparable and (changes := usual_spellings([columns[field] for field in fields])):
            values = [value for value in columns[fields[0]].values if value not in changes]
            codes = {value: code for code, value in enumerate(values)}
            codes |= {rare: codes[usual] for rare, usual in changes.items()}
            columns |= {field: Column(columns[field].recoded(codes), values) for field in fields}
            respelled |= changes
    return respelled


def _joined(parts: Sequence[NDArray[Any] | None], sheets: Sequence[Sheet], empty: Any) -> NDArray[Any] | None:
    if len(parts) == 1 or all(part is None for part in parts):
        return parts[0]
    return np.concatenate(
        [np.full(sheet.rows, empty) if part is None else part for part, sheet in zip(parts, sheets, strict=True)]
    )
