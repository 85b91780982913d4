"""Reads votes from Excel workbooks."""

import warnings
import zlib
from collections.abc import Iterator
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile

from paragone_base import InputError
from paragone_base.delimited import HEADER_SEARCH_ROWS
from rating.reading.layouts import Header, match_header, no_header
from rating.reading.tables import Table, as_text, from_rows

MAX_UNPACKED_BYTES = 2 * 2**30

NumberedRows = Iterator[tuple[int, list[object]]]

_UNCALCULATED = object()


def read_workbook(path: Path) -> Table:
    """Read the one sheet of an xlsx file that has a vote header. Raises InputError if none or several have."""
    from openpyxl import load_workbook
    from openpyxl.formula.tokenizer import TokenizerError
    from openpyxl.formula.translate import TranslatorError

    try:
        with ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
                raise InputError(f"{path} unpacks to over {MAX_UNPACKED_BYTES // 2**30} GiB. Save it as CSV.")
        # openpyxl warns of styles and extensions that it drops, which hold no votes.
        with (
            warnings.catch_warnings(action="ignore"),
            closing(load_workbook(path, read_only=True)) as typed,
            closing(load_workbook(path, read_only=True, data_only=True)) as calculated,
        ):
            return _read_sheets(
                {sheet.title: _rows(sheet, calculated[sheet.title]) for sheet in typed.worksheets}, path
            )
    except (BadZipFile, KeyError, ValueError, SyntaxError, zlib.error, EOFError) as error:
        raise InputError(f"{path} is not a readable xlsx file ({error}). Save it again, with no password.") from None
    except (TokenizerError, TranslatorError) as error:
        raise InputError(f"{path} has a formula that cannot be read ({error}). Save it as CSV.") from None


def _rows(typed: Any, calculated: Any) -> NumberedRows:
    """A sheet's values. Only `typed` shows where the formulas are, and only `calculated` has their results."""
    # Some programs record a wrong size, which would cut the votes short.
    typed.reset_dimensions()
    calculated.reset_dimensions()
    results = enumerate(calculated.iter_rows(), 1)
    for number, cells in enumerate(typed.iter_rows(), 1):
        if any(cell.data_type == "f" for cell in cells):
            saved = next(row for place, row in results if place == number)
            yield (
                number,
                [_result(new) if old.data_type == "f" else old.value for old, new in zip(cells, saved, strict=True)],
            )
        else:
            yield number, [cell.value for cell in cells]


def _result(cell: Any) -> object:
    # A formula that came out as empty text has another type.
    return _UNCALCULATED if cell.value is None and cell.data_type == "n" else cell.value


def _read_sheets(sheets: dict[str, NumberedRows], path: Path) -> Table:
    found, candidates = {}, []
    for title, rows in sheets.items():
        for _, cells in islice(rows, HEADER_SEARCH_ROWS):
            candidates.append([as_text(cell) for cell in cells])
            if header := match_header(candidates[-1], f"{path}, sheet {title!r}"):
                found[title] = header, rows
                break
    if not found:
        raise no_header(str(path), candidates)
    if len(found) > 1:
        raise InputError(
            f"{path} has votes on the sheets {' and '.join(map(repr, found))}, and one may be a copy. "
            "Save each sheet that should count as a file of its own."
        )
    [(header, rows)] = found.values()
    return from_rows(str(path), header, _votes(rows, header, path))


def _votes(rows: NumberedRows, header: Header, path: Path) -> NumberedRows:
    for number, cells in rows:
        if not cells:
            continue
        cells += [None] * (len(header.headings) - len(cells))
        for field, place in header.places.items():
            if cells[place] is _UNCALCULATED:
                raise InputError(
                    f"{path}, row {number}, column {header.heading(field)}: the formula has no saved result. "
                    "Open the file in a spreadsheet program and save it, or type the value."
                )
        yield number, cells
