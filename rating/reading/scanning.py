"""Reads large files with DuckDB: one pass for the distinct cells, and one for each row's codes."""

import glob
import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

import numpy as np

from rating.arrays import Integers, zeros
from rating.reading.layouts import PROVENANCE, SECONDS, Header
from rating.reading.tables import Cells, Column, Fingerprints, Table

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

# Below this, the standard library is done before DuckDB has started.
LARGE_FILE_BYTES = 2_000_000
MAX_ROW_BYTES = 16 * 2**20

_CONFIG: dict[str, Any] = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "temp_directory": "",
}
# Each thread holds a buffer of the file.
_MAX_THREADS = 4
_ROWS_FETCHED_AT_ONCE = 2_000_000
_SCANNING_MEMORY = "400MB"


class ScanFailed(Exception):
    """DuckDB could not read the file. For text, a slower reader then reads it or names the row at fault."""


@contextmanager
def connection() -> Iterator["DuckDBPyConnection"]:
    """Open an in-memory DuckDB database that loads no extensions. Its errors are raised as ScanFailed."""
    import duckdb

    try:
        with duckdb.connect(config=_CONFIG) as database:
            database.execute("SET enable_progress_bar = false; SET enable_external_file_cache = false")
            database.execute(f"SET threads = least(current_setting('threads'), {_MAX_THREADS})")
            yield database
    except (duckdb.Error, UnicodeError) as error:
        raise ScanFailed(str(error).splitlines()[0]) from None


def is_large(path: Path) -> bool:
    """Whether the file is large enough for DuckDB to read it sooner than the standard library."""
    return path.stat().st_size >= LARGE_FILE_BYTES


def literal(text: str) -> str:
    """Quote text as an SQL string.

    Binding a parameter instead makes DuckDB import pandas, which takes as long as reading a million votes.
    """
    return "'" + text.replace("'", "''") + "'"


def identifier(name: str) -> str:
    """Quote a column's name for SQL."""
    return '"' + name.replace('"', '""') + '"'


def file_literal(path: Path) -> str:
    """Quote a file's absolute path for SQL, escaped so that DuckDB does not expand it as a glob."""
    return literal(glob.escape(str(path.absolute())))


def fingerprints(vote_ids: Sequence[str]) -> Fingerprints:
    """Hash vote ids the way a scan does, so that duplicates are found across both readers."""
    cells = f"SELECT unnest(from_json({literal(json.dumps(vote_ids))}, '[\"VARCHAR\"]')) AS cell"
    with connection() as database:
        return np.asarray(database.execute(f"SELECT {_fingerprint('cell')} AS id FROM ({cells})").fetchnumpy()["id"])


def _fingerprint(text: str) -> str:
    return f"CASE WHEN trim({text}) != '' THEN hash(trim({text})) | 1 ELSE 0 END::UBIGINT"


@dataclass(frozen=True)
class Scan:
    """A file for DuckDB to read.

    `source` is an SQL table function, and `texts` has an expression over it for each field.
    """

    source: str
    texts: Mapping[str, str]

    def table(self, name: str, header: Header, row_number: Callable[[int], int] = lambda row: row + 1) -> Table:
        """Read the file into a Table. `row_number` maps a row's index to the number that errors show."""
        timed = [field for field in SECONDS if field in self.texts]
        plain = [field for field in self.texts if field not in ("vote_id", *SECONDS, *PROVENANCE)]
        # -1 marks a cell that is not a plain number, and so needs the closer look that text gets.
        extras = {
            field: f"CASE WHEN {self._text(field)} = '' THEN 'NaN'::FLOAT ELSE "
            f"coalesce(try_cast({self.texts[field]} AS FLOAT), -1) END"
            for field in timed
        }
        if "vote_id" in self.texts:
            extras["vote_id"] = _fingerprint(self.texts["vote_id"])
        columns, arrays = self._read(plain, extras)
        if unusual := [field for field in timed if ((arrays[field] < 0) | np.isinf(arrays[field])).any()]:
            columns |= self._read(unusual, {})[0]
        seconds = {field: arrays[field] for field in timed if field not in unusual}
        rows = len(columns["model_a"].codes)
        return Table(
            name, header, rows, columns, row_number, seconds=seconds, vote_ids=arrays.get("vote_id"), fetch=self._fetch
        )

    def _text(self, field: str) -> str:
        return f"coalesce({self.texts[field]}, '')"

    def _read(self, fields: list[str], extras: Mapping[str, str]) -> tuple[dict[str, Column], dict[str, Any]]:
        with TemporaryDirectory() as folder, connection() as database:
            # Left to itself, DuckDB keeps as much of a large file in memory as it has room for.
            database.execute(f"SET temp_directory = {literal(folder)}; SET memory_limit = '{_SCANNING_MEMORY}'")
            distinct = ", ".join(f"list(DISTINCT {self._text(field)}) AS {field}" for field in fields)
            database.execute(f"CREATE TABLE cells AS SELECT count(*) AS votes, {distinct} FROM {self.source}")
            [(rows,)] = database.execute("SELECT votes FROM cells").fetchall()
            values, selected = {}, dict(extras)
            for field in fields:
                kind = f"{field}_cell"
                database.execute(f"CREATE TYPE {kind} AS ENUM (SELECT unnest(coalesce({field}, [''])) FROM cells)")
                [(values[field],)] = database.execute(f"SELECT enum_range(NULL::{kind})").fetchall()
                if len(values[field]) > 1 or field == fields[0]:
                    selected[field] = f"enum_code({self._text(field)}::{kind})"
            arrays = self._arrays(database, selected, rows)
        return {field: Column(arrays.pop(field, zeros(rows)), values[field]) for field in fields}, arrays

    def _arrays(self, database: "DuckDBPyConnection", selected: Mapping[str, str], rows: int) -> dict[str, Any]:
        selection = ", ".join(f"{expression} AS read_{field}" for field, expression in selected.items())
        query = f"SELECT {selection} FROM {self.source}"
        if rows <= _ROWS_FETCHED_AT_ONCE:
            fetched = database.execute(query).fetchnumpy()
            return {field: np.asarray(fetched[f"read_{field}"]) for field in selected}
        # Fetching takes three times the memory of the result, so a long one is taken a column at a time.
        with TemporaryDirectory() as folder:
            codes = Path(folder, "codes.parquet")
            database.execute(f"COPY ({query}) TO {literal(str(codes))} (COMPRESSION uncompressed)")
            source = f"read_parquet({file_literal(codes)})"
            return {
                field: np.asarray(database.execute(f"SELECT read_{field} AS x FROM {source}").fetchnumpy()["x"])
                for field in selected
            }

    def _fetch(self, fields: Sequence[str], rows: Integers) -> Cells:
        cells = ", ".join(f"{self._text(field)} AS read_{field}" for field in fields)
        numbered = f"SELECT row_number() OVER () - 1 AS row, {cells} FROM {self.source}"
        wanted = f"SELECT unnest(string_split('{' '.join(map(str, rows.tolist()))}', ' '))::BIGINT"
        with connection() as database:
            found = database.execute(f"FROM ({numbered}) WHERE row IN ({wanted}) ORDER BY row").fetchnumpy()
        places = np.searchsorted(np.asarray(found["row"]), rows)
        return {field: np.asarray(found[f"read_{field}"])[places].tolist() for field in fields}
