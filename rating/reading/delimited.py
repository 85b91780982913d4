"""CSV and TSV, as spreadsheets save them and people type them."""

import csv
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np

from paragone_base import InputError
from paragone_base.delimited import LONGEST_HEADER, header_candidates, records
from rating.reading.layouts import NEEDS, Header, NotVotes, key, match_header, no_header
from rating.reading.scanning import MAX_ROW_BYTES, Scan, ScanFailed, connection, file_literal, is_large, literal
from rating.reading.tables import Table, from_rows


def read_delimited(path: Path) -> Table:
    """Read a CSV or TSV vote file, finding its separator and header row. DuckDB scans a large one."""
    # Exports that include whole conversations pass the module's default limit.
    csv.field_size_limit(max(csv.field_size_limit(), MAX_ROW_BYTES))
    file = _find_header(path)
    if is_large(path) and not file.header.is_padded:
        with suppress(ScanFailed):
            return file.scanned()
    return from_rows(str(path), file.header, file.rows())


@dataclass(frozen=True)
class _File:
    path: Path
    separator: str
    header: Header
    header_line: int

    def rows(self) -> Iterator[tuple[int, list[str]]]:
        """Yield each row below the header, with the number that a spreadsheet would show for it."""
        width, number, short = len(self.header.headings), self.header_line, False
        named = max(place for place, heading in enumerate(self.header.headings) if heading.strip()) + 1
        with self.path.open(encoding="utf-8-sig", newline="") as text:
            skip, padded = self.header_line, self.header.is_padded
            for number, cells, spans in records(self.path, text, self.separator, skip=skip, padded=padded, unit="row"):
                if spans:
                    self._refuse_swallowed_votes(number, cells)
                if len(cells) > width and "".join(cells[width:]).strip():
                    raise InputError(
                        f"{self.path}, row {number}, column {width + 1}: there are more cells than headings. "
                        f"Put a cell that holds {self.separator!r} in double quotes."
                    )
                short = len(cells) < named and bool("".join(cells).strip())
                if cells:
                    yield number, cells if len(cells) >= width else cells + [""] * (width - len(cells))
        if short and not self._ends_with_line_break():
            raise InputError(
                f"{self.path}, row {number}: the file ends in the middle of this row. Copy or export it again."
            )

    def scanned(self) -> Table:
        columns = ", ".join(f"c{place}: 'VARCHAR'" for place in range(len(self.header.headings)))
        options = (
            f"{file_literal(self.path)}, columns = {{{columns}}}, delim = {literal(self.separator)}, "
            f"skip = {self.header_line - 1}, auto_detect = false, quote = '\"', escape = '\"', comment = '', "
            "strict_mode = true, compression = 'none', hive_partitioning = false, buffer_size = 8000000"
        )
        if self.header_line > 1:
            # Were DuckDB to count a title's lines in another way, it would drop the first votes without a word.
            with connection() as database:
                first = database.execute(f"FROM read_csv({options}, header = false) LIMIT 1").fetchone() or ()
            if [cell or "" for cell in first] != self.header.headings:
                raise ScanFailed
        source = f"read_csv({options}, header = true)"
        scan = Scan(source, {field: f"c{place}" for field, place in self.header.places.items()})
        table = scan.table(str(self.path), self.header, lambda row: next(islice(self.rows(), row, None))[0])
        table.is_escaped = True
        if self._line_count() > self.header_line + table.rows:
            deque(self.rows(), maxlen=0)  # A cell may span lines, and only the slower reader looks into those.
        return table

    def _refuse_swallowed_votes(self, number: int, cells: list[str]) -> None:
        """Refuse a row in which two stray quotes, such as ditto marks, have joined several votes into one cell."""
        if (place := self.header.places.get("winner")) is None:
            return
        labels = set(map(key, self.header.layout.labels))
        lines = (line.split(self.separator, place + 1) for line in self.separator.join(cells).splitlines())
        if (votes := sum(len(line) > place and key(line[place]) in labels for line in lines)) > 1:
            column = next(column for column, cell in enumerate(cells, 1) if "\n" in cell or "\r" in cell)
            raise InputError(
                f"{self.path}, row {number}, column {column}: a double quote here joins {votes} votes into one row. "
                "Remove it, and the one that closes it."
            )

    def _line_count(self) -> int:
        with self.path.open("rb") as file:
            chunks = (np.frombuffer(chunk, np.uint8) for chunk in iter(lambda: file.read(2**18), b""))
            breaks = sum(int(np.count_nonzero(chunk == ord("\n"))) for chunk in chunks)
        return breaks + (not self._ends_with_line_break())

    def _ends_with_line_break(self) -> bool:
        with self.path.open("rb") as file:
            file.seek(-1, 2)
            return file.read() in b"\r\n"


def _find_header(path: Path) -> _File:
    candidates = []
    with path.open(encoding="utf-8-sig", newline="") as text:
        for number, separator, headings in header_candidates(iter(lambda: text.readline(LONGEST_HEADER), "")):
            if any("\0" in heading for heading in headings):
                raise UnicodeError
            if header := match_header(headings, str(path)):
                return _File(path, separator, header, number)
            candidates.append(headings)
    if not any(candidates):
        raise NotVotes(f"{path} is empty. {NEEDS}")
    raise no_header(str(path), candidates)
