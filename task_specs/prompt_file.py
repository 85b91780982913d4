"""Reads the file that `tasks submit` is given: one prompt a line, or a table with a column of prompts."""

import re
from pathlib import Path

from paragone_base.errors import InputError
from task_specs.files import Row, read_single_column, read_table, read_text

_LIST_MARK = re.compile(r"^((?P<number>\d{1,5})[.)]|[-*•])\s+")
_YEARS = range(1000, 3000)
_QUOTED = re.compile(r'"((?:[^"]|"")*)"')


def read_prompts(path: Path) -> list[tuple[int, str]]:
    """Read each prompt with its line number, without list marks. Raises InputError if the file has none."""
    text = read_text(path)
    lines = [(number, line.strip()) for number, line in enumerate(text.split("\n"), 1) if line.strip()]
    tabbed = any("\t" in _LIST_MARK.sub("", line) for _, line in lines)
    headed = bool(lines) and read_table(path, lines[0][1], ("text",)) is not None
    if tabbed or headed or path.suffix.lower() in (".csv", ".tsv"):
        prompts = [(row.line, _unlisted(row.line, row.cells["text"])) for row in _table(path, text)]
    else:
        prompts = [(number, _unquoted(_unlisted(number, line))) for number, line in lines]
    if not prompts:
        raise InputError(f"{path} holds no prompts. Write one a line, or one a row under the heading 'prompt'.")
    return prompts


def _table(path: Path, text: str) -> list[Row]:
    rows = read_table(path, text, ("text",))
    if rows is None and (rows := read_single_column(path, text)) is None:
        raise InputError(
            f"{path} seems to have several columns, and none is headed 'prompt'. "
            "Add a header row, or save it as a .txt file with one prompt a line and no tabs."
        )
    return rows


def _unlisted(line: int, text: str) -> str:
    """Strip a line's bullet or list number.

    The number in "1985. A synth-pop song" is kept as a year, unless it is on line 1985 or later.
    """
    mark = _LIST_MARK.match(text)
    if not mark or ((number := int(mark["number"] or 0)) in _YEARS and number > line):
        return text
    return text[mark.end() :]


def _unquoted(line: str) -> str:
    return match[1].replace('""', '"') if (match := _QUOTED.fullmatch(line)) else line
