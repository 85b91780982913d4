"""Opens each source with the reader for its kind."""

import hashlib
import os
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Event
from typing import Any, Protocol, TypeAlias

from paragone_base import InputError
from rating.attempts import is_attempts_file
from rating.reading.delimited import read_delimited
from rating.reading.frames import read_columns, read_records
from rating.reading.json_files import read_json
from rating.reading.layouts import NotVotes
from rating.reading.parquet import read_parquet
from rating.reading.tables import Table
from rating.reading.workbooks import read_workbook


class DataFrame(Protocol):
    """A pandas or Polars frame."""

    @property
    def columns(self) -> Any:
        """The column labels."""


Source: TypeAlias = str | os.PathLike[str] | DataFrame | Mapping[str, Iterable[Any]]
VoteSources: TypeAlias = Source | Iterable[Source] | Iterable[Mapping[str, Any]]

IN_MEMORY = "data frame"

_READERS = {
    **dict.fromkeys([".json", ".jsonl", ".ndjson"], read_json),
    **dict.fromkeys([".parquet", ".pq"], read_parquet),
    **dict.fromkeys([".xlsx", ".xlsm"], read_workbook),
}
_UNREAD = (".xls", ".xlsb", ".ods", ".numbers", ".gz", ".zip", ".zst", ".bz2", ".xz")


def open_tables(sources: VoteSources) -> Iterator[tuple[Table, str | None]]:
    """Read each source, and yield its table with its file's SHA-256, or with None if it is in memory."""
    is_one = isinstance(sources, Mapping) or _is_file_or_frame(sources)
    if not is_one and not isinstance(sources, Iterable):
        raise InputError(f"Votes must be a path, a data frame or a list, not {type(sources).__name__}.")
    items: list[Any] = list(sources) if isinstance(sources, Iterable) and not is_one else [sources]
    if not is_one and not (items and all(map(_is_file_or_frame, items))):
        yield read_records(items, IN_MEMORY), None
        return
    # A pattern such as *.json takes in the attempts files too.
    if not (vote_sources := [item for item in items if not is_attempts_file(item)]):
        raise InputError(f"{items[0]} holds attempts, not votes. Name the vote file beside it.")
    with ThreadPoolExecutor(1) as background:
        for item in vote_sources:
            if isinstance(item, str | os.PathLike):
                yield _read_file(Path(item), background)
            else:
                yield read_columns(item, IN_MEMORY), None


def holds_votes(path: Path) -> bool:
    """Whether replacing the file could lose votes. One with a vote file's suffix that cannot be read may hold some."""
    if not (path.suffix.lower() in (".csv", ".tsv", *_READERS) and path.is_file() and path.stat().st_size):
        return False
    try:
        return any(table.rows for table, _ in open_tables(path))
    except InputError as error:
        return not isinstance(error, NotVotes)


def _is_file_or_frame(source: object) -> bool:
    return isinstance(source, str | os.PathLike) or hasattr(source, "columns")


def _read_file(path: Path, background: ThreadPoolExecutor) -> tuple[Table, str]:
    given_up = Event()
    try:
        before = path.stat()
        if path.is_dir():
            raise InputError(f"{path} is a folder. Name the vote files in it, as in {path / '*.json'}.")
        if not path.is_file():
            raise InputError(f"{path} is not a regular file. Save the votes to a file first.")
        if path.suffix.lower() in _UNREAD:
            raise InputError(f"{path}: {path.suffix} is not read. Use CSV, TSV, JSON, JSON Lines, Parquet or xlsx.")
        digest = background.submit(_sha256, path, given_up)
        table = _READERS.get(path.suffix.lower(), read_delimited)(path)
        sha256, after = digest.result(), path.stat()
    except UnicodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it again as UTF-8 (in a spreadsheet, CSV UTF-8).") from None
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror or error}.") from None
    finally:
        given_up.set()  # A refusal must not wait for the hash of a huge file.
    if (before.st_size, before.st_mtime_ns) != (after.st_size, after.st_mtime_ns):
        raise InputError(f"{path} changed while it was being read. Try again once it is written.")
    return table, sha256


def _sha256(path: Path, given_up: Event) -> str:
    digest = hashlib.sha256()
    with path.open("rb") as file:
        while not given_up.is_set() and (block := file.read(2**20)):
            digest.update(block)
    return digest.hexdigest()
