"""Text files and tables as people save them."""

import io
import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from paragone_base.delimited import SEPARATORS, header_candidates, records
from paragone_base.errors import InputError
from task_specs.wording import duplicate_key

MAX_FILE_BYTES = 16 * 2**20

_NO_SEPARATOR = "\x1f"
_QUOTED_CELL = re.compile(r'"[^"]*"')
_COLUMN_NAMES = {
    "id": ("id", "task", "taskid", "promptid"),
    "genre": ("genre", "category"),
    "text": ("text", "prompt", "prompts", "prompttext"),
}
_COLUMNS = {name: column for column, names in _COLUMN_NAMES.items() for name in names}


@dataclass(frozen=True)
class Row:
    """A row of a table: its line number, and its cells by column."""

    line: int
    cells: Mapping[str, str]


def read_text(path: Path) -> str:
    """Read a UTF-8 file within the size limit, or raise InputError."""
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise InputError(f"{path} is over {MAX_FILE_BYTES // 2**20} MiB. Split it.")
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        text = "\0"
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    if "\0" in text:
        raise InputError(f"{path} is not UTF-8 text. Save it again as UTF-8 (in a spreadsheet, as CSV UTF-8).")
    return text


def read_table(path: Path, text: str, required: Collection[str]) -> list[Row] | None:
    """The rows under the first header that names the `required` columns; None if there is no such header."""
    lines = io.StringIO(text).readlines()
    for line, separator, cells in header_candidates(lines):
        if any(other in cell for cell in cells for other in SEPARATORS if _column(cell)):
            continue
        if set(required) <= {_column(cell) for cell in cells}:
            # A spreadsheet quotes only its own separator, and a single column does not show which that is.
            return list(_rows(path, lines, line - 1, separator if len(cells) > 1 else _NO_SEPARATOR))
    return None


def read_single_column(path: Path, text: str) -> list[Row] | None:
    """The cells of a table without a header; None if it may have more than one column."""
    if set(SEPARATORS) & set(_QUOTED_CELL.sub("", text)):
        return None
    found = _records(path, io.StringIO(text).readlines(), 0, _NO_SEPARATOR)
    return [Row(line, {"text": cells[0]}) for line, cells in found if any(cells)]


def _column(heading: str) -> str | None:
    return _COLUMNS.get(duplicate_key(heading))


def _rows(path: Path, lines: list[str], start: int, separator: str) -> Iterator[Row]:
    found = _records(path, lines, start, separator)
    _, headings = next(found)
    columns = [_column(heading) for heading in headings]
    for column in _COLUMN_NAMES:
        if columns.count(column) > 1:
            raise InputError(f"{path}, line {start + 1}: two columns hold the {column}. Rename one.")
    while not headings[-1]:
        headings.pop()
    for line, cells in found:
        if any(cells[len(headings) :]):
            raise InputError(
                f"{path}, line {line}: there are more cells than headings. "
                f"Put text that holds {separator!r} in double quotes, or give the column a heading."
            )
        if any(cells) and [_column(cell) for cell in cells] != columns:
            named = {column: cell for column, cell in zip(columns, cells, strict=False) if column}
            yield Row(line, dict.fromkeys(_COLUMN_NAMES, "") | named)


def _records(path: Path, lines: list[str], start: int, separator: str) -> Iterator[tuple[int, list[str]]]:
    trimmed = (line.rstrip(" \n") + "\n" for line in lines)
    for line, cells, _ in records(path, trimmed, separator, skip=start, padded=True, unit="line"):
        yield line, [cell.strip() for cell in cells]
