"""Reads votes from JSON and JSON Lines files."""

import json
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from paragone_base import InputError
from rating.reading.frames import read_columns, read_records
from rating.reading.layouts import NotVotes, match_header
from rating.reading.scanning import MAX_ROW_BYTES, Scan, ScanFailed, connection, file_literal, identifier, is_large
from rating.reading.tables import Table

MAX_JSON_MIB = 2048
# What DuckDB cannot scan is parsed whole, which takes several times the file's size in memory.
MAX_PARSED_MIB = 512

_SPACE = re.compile(r"\s*")
_DECIMAL = re.compile(r"-?\d+\.\d+")
# Numbers stay as they are written, so that a model called 1.10 keeps its name.
_DECODER = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=lambda name: "" if name == "NaN" else name)


def read_json(path: Path) -> Table:
    """Read a JSON or JSON Lines vote file. Raises InputError if it is invalid or over the size limit."""
    mib = path.stat().st_size / 2**20
    if mib > MAX_JSON_MIB:
        raise InputError(
            f"{path} is over {MAX_JSON_MIB:,} MiB, the limit for a JSON vote file. Split it, or use CSV or Parquet."
        )
    if is_large(path):
        try:
            return _scanned(path)
        except ScanFailed:
            if mib > MAX_PARSED_MIB:
                raise InputError(
                    f"{path} is over {MAX_PARSED_MIB} MiB, the limit for JSON that is not a plain list of votes or one "
                    "vote a line. Check that it is whole, or use CSV or Parquet."
                ) from None
    lines, values = [], []
    for line, value in _values(path):
        lines.append(line)
        values.append(value)
    if not values and path.suffix.lower() == ".json":
        raise NotVotes(f"{path} is empty. A JSON vote file is a list of objects with model_a, model_b and winner.")
    if len(values) == 1:
        return _read_document(values[0], str(path))
    table = read_records(values, str(path))
    table.row_number = lines.__getitem__
    return table


def _values(path: Path) -> Iterator[tuple[int, Any]]:
    """Each top-level value, with the line on which it starts."""
    text = path.read_text(encoding="utf-8-sig")
    line, start, end = 1, 0, 0
    while (space := _SPACE.match(text, end)) and space.end() < len(text):
        line, start = line + text.count("\n", start, space.end()), space.end()
        try:
            value, end = _DECODER.raw_decode(text, start)
        except json.JSONDecodeError as error:
            raise InputError(
                f"{path}, line {error.lineno}, column {error.colno} is not valid JSON: {error.msg}."
            ) from None
        except RecursionError:
            raise InputError(f"{path}, line {line} is nested too deeply to be a vote.") from None
        yield line, value


def _read_document(document: Any, name: str) -> Table:
    """A list of votes, one vote, an object of columns, or an object that holds the list."""
    if not isinstance(document, dict):
        return read_records(document if isinstance(document, list) else [document], name)
    if header := match_header(list(document), name):
        first = document[header.headings[header.places["model_a"]]]
        if isinstance(first, list):
            return read_columns(document, name)
        if isinstance(first, dict):
            # pandas writes each column as an object from the index to the cell.
            columns = {heading: cells for heading, cells in document.items() if isinstance(cells, dict)}
            return read_columns({heading: [*map(cells.get, first)] for heading, cells in columns.items()}, name)
    else:
        lists = [value for value in document.values() if isinstance(value, list) and _holds_votes(value, name)]
        if len(lists) == 1:
            return read_records(lists[0], name)
    return read_records([document], name)


def _holds_votes(items: list[Any], name: str) -> bool:
    return bool(items and isinstance(items[0], dict) and match_header(list(items[0]), name))


def _scanned(path: Path) -> Table:
    with path.open("rb") as file:
        is_list = file.read(1000).lstrip().startswith(b"[")
    options = (
        f"{file_literal(path)}, format = '{'array' if is_list else 'newline_delimited'}', "
        f"maximum_object_size = {MAX_ROW_BYTES}, compression = 'uncompressed', hive_partitioning = false"
    )
    with connection() as database:
        # A field such as `withdrawn` may first appear in the last vote, so no sample will do.
        query = f"SELECT json_keys(json), count(*) FROM read_json_objects({options}) GROUP BY ALL"
        shapes = database.execute(query).fetchall()
    headings = sorted({heading for shape, _ in shapes for heading in shape or ()})
    header = match_header(headings, str(path))
    if not header or not all(shape for shape, _ in shapes) or sum(votes for _, votes in shapes) == 1:
        raise ScanFailed
    texts = {field: identifier(headings[place]) for field, place in header.places.items()}
    columns = ", ".join(f"{name}: 'VARCHAR'" for name in texts.values())
    scan = Scan(f"read_json({options}, records = true, columns = {{{columns}}})", texts)
    table = scan.table(str(path), header, lambda row: row + 1 if is_list else _line_number(path, row))
    # DuckDB respells an unquoted 1.10 as 1.1, which may be another model.
    if any(_DECIMAL.fullmatch(name) for side in ("model_a", "model_b") for name in table.columns[side].values):
        raise ScanFailed
    return table


def _line_number(path: Path, row: int) -> int:
    with path.open("rb") as file:
        return next(islice((number for number, line in enumerate(file, 1) if line.strip()), row, None))
