"""A source's cells as text, before they are given a meaning."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import count, islice
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from paragone_base import InputError
from rating.arrays import Integers, Mask, narrow, zeros
from rating.reading.layouts import Header

Fingerprints = NDArray[np.uint64]
Seconds = NDArray[np.float32]
# The text of some rows, by field.
Cells = dict[str, list[str]]


_BATCH = 20_000


@dataclass(frozen=True, eq=False)
class Column:
    """A dictionary-encoded column of text.

    Row i holds `values[codes[i]]`, so a rule is applied once for each distinct cell.
    """

    codes: Integers
    values: Sequence[str]

    @classmethod
    def empty(cls, rows: int) -> Self:
        """A column in which every cell is ""."""
        return cls(zeros(rows), [""])

    def __getitem__(self, row: int) -> str:
        return self.values[int(self.codes[row])]

    def where(self, test: Callable[[str], object]) -> Mask:
        """Mark the rows whose text passes `test`, which is called once for each distinct value."""
        passes = np.array([bool(test(value)) for value in self.values], dtype=bool)
        if passes.all() or not passes.any():
            return np.full(len(self.codes), passes.any())
        return passes[self.codes]

    def recoded(self, codes: Mapping[str, int]) -> Integers:
        """Each row's code under the mapping `codes`. A value that it lacks becomes 0."""
        table = narrow([codes.get(value, 0) for value in self.values])
        return table[self.codes] if table.any() else zeros(len(self.codes))


@dataclass(eq=False)
class Table:
    """The unchecked cells of one source, as a column for each field that its header has."""

    name: str
    header: Header
    rows: int
    columns: dict[str, Column]
    # From a row's index to its number as the user sees it.
    row_number: Callable[[int], int] = lambda row: row + 1
    # Written for a spreadsheet, with an apostrophe before text that looks like a formula.
    is_escaped: bool = False
    # A large file leaves out of `columns` the fields in which nearly every cell differs. It has these instead.
    seconds: dict[str, Seconds] = field(default_factory=dict)
    vote_ids: Fingerprints | None = None
    fetch: Callable[[Sequence[str], Integers], Cells] | None = None

    def look_up(self, fields: Sequence[str], rows: Integers) -> Cells:
        """The text of `fields` in the given rows, with "" for an absent field. A scanned file is read again."""
        present = [name for name in fields if name in self.header.places]
        if self.fetch and present:
            found = self.fetch(present, rows)
        else:
            found = {name: [self.columns[name][row] for row in rows.tolist()] for name in present}
        return {name: found.get(name, [""] * len(rows)) for name in fields}

    def place(self, row: int) -> str:
        """Where a row is in the source, as in "votes.csv, row 7"."""
        return f"{self.name}, row {self.row_number(row)}"

    def error(self, row: int, name: str, cause: str) -> InputError:
        """Make an error that names the source, the row and the column of the field `name`."""
        return InputError(f"{self.place(row)}, column {self.header.heading(name)}: {cause}")


class _Encoder:
    def __init__(self) -> None:
        self._codes: defaultdict[str, int] = defaultdict(count().__next__)
        self._parts: list[Integers] = [narrow([])]

    def add(self, cells: Iterable[object]) -> None:
        texts = [cell if type(cell) is str else as_text(cell) for cell in cells]
        self._parts.append(narrow(list(map(self._codes.__getitem__, texts))))

    def column(self) -> Column:
        return Column(np.concatenate(self._parts), list(self._codes))


def encode(cells: Iterable[object]) -> Column:
    """Make a Column of cells of any type, converting each to text."""
    encoder = _Encoder()
    encoder.add(cells)
    return encoder.column()


def from_rows(name: str, header: Header, numbered: Iterable[tuple[int, Sequence[object]]]) -> Table:
    """Make a Table from (row number, cells) pairs. Each row must have a cell for every heading."""
    encoders = {field: _Encoder() for field in header.places}
    numbers: list[Integers] = [narrow([])]
    rows = iter(numbered)
    while batch := list(islice(rows, _BATCH)):
        numbers.append(narrow([number for number, _ in batch]))
        for field_name, place in header.places.items():
            encoders[field_name].add([cells[place] for _, cells in batch])
    row_numbers = np.concatenate(numbers)
    columns = {field: encoder.column() for field, encoder in encoders.items()}
    return Table(name, header, len(row_numbers), columns, lambda row: int(row_numbers[row]), is_escaped=True)


def as_text(cell: Any) -> str:
    """A typed cell as it would stand in a CSV file."""
    if cell is None or type(cell).__name__ in ("NAType", "NaTType"):
        return ""
    if isinstance(cell, float | np.floating):
        return "" if np.isnan(cell) else str(cell).removesuffix(".0")
    return str(cell).lower() if isinstance(cell, bool | np.bool_) else str(cell)
