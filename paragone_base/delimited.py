"""Reads CSV and TSV as spreadsheets save them and people type them."""

import csv
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Literal

from paragone_base.errors import InputError

SEPARATORS = ",;\t|"
HEADER_SEARCH_ROWS = 50
LONGEST_HEADER = 100_000


def header_candidates(lines: Iterable[str]) -> Iterator[tuple[int, str, list[str]]]:
    """Yield each way to read a header, as a line number, a separator and headings. A title may lie above it.

    Earlier lines come first, and within a line the separator that it has most of.
    """
    for number, line in enumerate(islice(lines, HEADER_SEARCH_ROWS), 1):
        for separator in sorted(SEPARATORS, key=line.count, reverse=True):
            yield number, separator, next(csv.reader([line[:LONGEST_HEADER]], delimiter=separator), [])


def records(
    path: Path, lines: Iterable[str], separator: str, *, skip: int, padded: bool, unit: Literal["line", "row"]
) -> Iterator[tuple[int, list[str], bool]]:
    """Yield each record after the first `skip` lines: its number, its cells, and whether it spans lines.

    An editor numbers by line and a spreadsheet by row. In a `padded` file, spaces follow the separators.
    """
    reader = csv.reader(islice(lines, skip, None), delimiter=separator, skipinitialspace=padded, strict=True)
    number, lines_read = skip + 1, 0
    try:
        for cells in reader:
            span, lines_read = reader.line_num - lines_read, reader.line_num
            yield number, cells, span > 1
            number += span if unit == "line" else 1
    except csv.Error as error:
        raise InputError(f"{path}, {unit} {number} is not valid CSV ({error}). Check its double quotes.") from None
