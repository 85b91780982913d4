"""One source's votes, with every cell checked and spelled in one way."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from paragone_base import InputError
from rating.arrays import Integers, Mask
from rating.reading import cells
from rating.reading.layouts import NO_VERDICT, ONE_HOT, key
from rating.reading.scanning import fingerprints
from rating.reading.tables import Cells, Column, Fingerprints, Seconds, Table

_THOUSANDS_OR_DECIMALS = {".": re.compile(r"[1-9]\d{0,2},\d{3}"), ",": re.compile(r"[1-9]\d{0,2}\.\d{3}")}


@dataclass(eq=False)
class Sheet:
    """One source's table without its empty rows and repeated headers. Row indexes here count only the votes."""

    table: Table

    @cached_property
    def rows(self) -> int:
        """The number of votes."""
        return self.table.rows if self._kept is None else len(self._kept)

    def place(self, row: int) -> str:
        """Where a vote is in its source, as in "votes.csv, row 7"."""
        return self.table.place(self._table_row(row))

    def error(self, row: int, field: str, cause: str) -> InputError:
        """Make an error that names the source, row and column of a vote's field."""
        return self.table.error(self._table_row(row), field, cause)

    def look_up(self, fields: Sequence[str], rows: Integers) -> Cells:
        """The raw text of `fields` in the given rows."""
        return self.table.look_up(fields, rows if self._kept is None else self._kept[rows])

    def columns(self) -> dict[str, Column]:
        """Check and normalise the text fields. An absent one is all empty, and an invalid cell raises InputError."""
        places, labels = self.table.header.places, self.table.header.layout.labels
        winners = dict(labels) | {kind: kind for kind in NO_VERDICT if "order_changed" in places}
        rules = {
            "model_a": cells.model,
            "model_b": cells.model,
            "winner": cells.one_of(winners, "winner", optional=False),
            "check_answer": cells.one_of({"model_a": "model_a", "model_b": "model_b"} | dict(labels), "answer"),
            "benchmark": cells.benchmark,
            "source": cells.source,
            "judge_version": cells.name,
            "order_changed": cells.switch("true", "false"),
            "same_maker": cells.one_of({side: side for side in ("model_a", "model_b", "both")}, "side"),
            **dict.fromkeys(["task", "genre", "domain", "rater", "session"], cells.name),
            **dict.fromkeys(["withdrawn", "mixed_conditions"], cells.remark),
            "simulated": cells.mark,
        }
        columns = {field: self._column(field, rule) for field, rule in rules.items() if field in places}
        if "winner" not in columns:
            columns["winner"] = self._one_hot_winner()
        if "is_instrumental" in places and "benchmark" not in places:
            columns["benchmark"] = self._column("is_instrumental", cells.switch("instrumental", "vocal"))
        if "anony" in places and "withdrawn" not in places:
            columns["withdrawn"] = self._column("anony", cells.switch("", "the voter saw the models' names"))
        return {field: columns.get(field) or Column.empty(self.rows) for field in rules}

    def seconds(self, field: str) -> Seconds | None:
        """A column of viewing or listening times, with NaN for an empty cell. None if the source lacks it."""
        if field in self.table.seconds:
            return self.table.seconds[field][self._selection]
        if field not in self.table.columns:
            return None
        raw = self._column(field, str)
        for other_mark, pattern in _THOUSANDS_OR_DECIMALS.items():
            in_use = any(cell.rstrip("0123456789").endswith(other_mark) for cell in raw.values)
            if in_use and (unclear := raw.where(pattern.fullmatch)).any():
                row = int(unclear.argmax())
                cause = (
                    f"{raw[row]!r} may mark thousands or decimals, as other cells have {other_mark!r}. Use one mark."
                )
                raise self.error(row, field, cause)
        column = self._column(field, cells.seconds)
        return np.array([float(value or "nan") for value in column.values], dtype=np.float32)[column.codes]

    def vote_ids(self, beside_scans: bool) -> Fingerprints | None:
        """A hash of each vote's id, with 0 for none, or None if the source has no such column.

        With `beside_scans` the hashes are DuckDB's, to match those of scanned files.
        """
        if self.table.vote_ids is not None:
            return self.table.vote_ids[self._selection]
        if "vote_id" not in self.table.columns:
            return None
        column = self._column("vote_id", cells.name)
        if beside_scans:
            return fingerprints(column.values)[column.codes]
        return np.array([hash(value) % 2**64 | 1 if value else 0 for value in column.values], np.uint64)[column.codes]

    def release(self) -> None:
        """Free the table's times and vote ids once they have been copied. Errors can still name a row."""
        self.table.seconds, self.table.vote_ids = {}, None

    @cached_property
    def _kept(self) -> Integers | None:
        table = self.table
        blank = self._in_both_models(lambda cell, field: not cell.strip())
        if blank.any():
            for column in table.columns.values():
                blank &= column.where(lambda cell: not cell.strip())
            for seconds in table.seconds.values():
                blank &= np.isnan(seconds)
            if table.vote_ids is not None:
                blank &= table.vote_ids == 0
        dropped = blank | self._in_both_models(lambda cell, field: key(cell) == key(table.header.heading(field)))
        if dropped.any() and "winner" in table.columns:
            dropped &= blank | table.columns["winner"].where(
                lambda cell: key(cell) == key(table.header.heading("winner"))
            )
        if (repeated := dropped & ~blank).any():
            self._require_same_headings(np.flatnonzero(repeated))
        return np.flatnonzero(~dropped) if dropped.any() else None

    def _require_same_headings(self, rows: Integers) -> None:
        """Refuse a second header in another order, whose votes would be read under the wrong headings."""
        for field, column in self.table.columns.items():
            for row in rows.tolist():
                if key(column[row]) not in ("", key(self.table.header.heading(field))):
                    cause = (
                        f"a second header has {cells.quoted(column[row])} here. Save each table as a file of its own."
                    )
                    raise self.table.error(row, field, cause)

    def _in_both_models(self, test: Callable[[str, str], bool]) -> Mask:
        columns = self.table.columns
        in_a = columns["model_a"].where(lambda cell: test(cell, "model_a"))
        return in_a & columns["model_b"].where(lambda cell: test(cell, "model_b"))

    @property
    def _selection(self) -> slice | Integers:
        return slice(None) if self._kept is None else self._kept

    def _table_row(self, row: int) -> int:
        return row if self._kept is None else int(self._kept[row])

    def _column(self, field: str, rule: cells.Rule) -> Column:
        raw = self.table.columns[field]
        codes = raw.codes[self._selection]
        used = np.ones(len(raw.values), dtype=bool)
        if self._kept is not None or not self.rows:
            used[:] = False
            used[codes] = True
        values, causes = [], {}
        for code, (cell, is_used) in enumerate(zip(raw.values, used.tolist(), strict=True)):
            cell = cell.strip()
            try:
                values.append(rule(cells.unescaped(cell) if self.table.is_escaped else cell) if is_used else "")
            except ValueError as error:
                causes[code] = str(error)
                if len(causes) > 1000:
                    break
        if causes:
            row = int(np.isin(codes, list(causes)).argmax())
            raise self.error(row, field, causes[int(codes[row])])
        return Column(codes, values)

    def _one_hot_winner(self) -> Column:
        marks = np.array([self._column(field, cells.switch("yes", "")).where(bool) for field in ONE_HOT])
        if (wrong := marks.sum(axis=0) != 1).any():
            raise self.error(int(wrong.argmax()), ONE_HOT[0], f"exactly one of {', '.join(ONE_HOT)} must be 1.")
        return Column(marks.argmax(axis=0).astype(np.uint8), ["model_a", "model_b", "tie"])
