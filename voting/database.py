"""The panel's SQLite file. The server and the command line may have it open at once."""

import json
import secrets
import sqlite3
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from datetime import UTC, datetime
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any

from paragone_base import MachineError
from voting import database_file
from voting.database_file import APPLICATION_ID, BUSY_SECONDS, DamagedDatabase, explaining

Clock = Callable[[], float]

RESTORE = "restore"  # The kind of action that a restore logs.


@cache
def migrations() -> tuple[str, ...]:
    """The SQL migration scripts, in order. Script N takes a database from format N - 1 to format N."""
    scripts = sorted(files("voting").joinpath("migrations").iterdir(), key=lambda script: script.name)
    return tuple(script.read_text(encoding="utf-8") for script in scripts if script.name.endswith(".sql"))


def new_id(letter: str) -> str:
    """Make an id that is unique across panels, and that no spreadsheet takes for a number."""
    return letter + secrets.token_hex(10)


def iso_time(seconds: float) -> str:
    """Spell seconds since 1970 as ISO 8601, in UTC."""
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


class Database:
    """Opens the file at `path`, making or migrating it as needed.

    With `read_only` it is a copy in memory, in the newest format, and nothing on disk is made or changed.
    """

    def __init__(self, path: Path, clock: Clock, scripts: Sequence[str] | None = None, read_only: bool = False) -> None:
        self.path = path
        self.clock = clock
        self.lock = threading.RLock()
        self._scripts = migrations() if scripts is None else scripts
        self._file: tuple[int, int] | None = None
        self._log: int | None = None
        with explaining(path):
            self._connection = self._copy_to_memory() if read_only else self._open_file()
        self._known_restore = self.last_action(RESTORE)

    def close(self) -> None:
        """Close the connection."""
        with self.lock:
            self._connection.close()

    @contextmanager
    def transaction(self, *, flush: bool = True) -> Iterator[None]:
        """Run the block as one write transaction, on disk when it ends. A nested one is part of the outer one.

        Without `flush` it survives a kill, but a power cut can undo it until the next one that is flushed. After a
        restore, ids in memory may stand for other rows, so none can begin until `take_in_restore`.
        """
        with self.lock:
            if self._connection.in_transaction:
                yield
                return
            with explaining(self.path):
                try:
                    if not flush:
                        self._connection.execute("PRAGMA synchronous = NORMAL")
                    self._connection.execute("BEGIN IMMEDIATE")
                    with self._connection:
                        self._require_same_file()
                        if self.last_action(RESTORE) != self._known_restore:
                            raise MachineError(f"{self.path} has just been restored from a backup. Try again.")
                        yield
                finally:
                    if not flush:
                        self._connection.execute("PRAGMA synchronous = FULL")

    def take_in_restore(self) -> bool:
        """Whether a backup was restored since the last call. If so, the caller must forget all that it has read."""
        with self.lock:
            # A file that was put in place by hand still has our log beside it, which would corrupt it.
            is_new_file = _identity(self.path) not in (None, self._file) and self._log_identity() != self._log
            if self._file and is_new_file:
                with explaining(self.path):
                    earlier, self._connection = self._connection, self._open_file()
                earlier.close()
            elif self.last_action(RESTORE) == self._known_restore:
                return False
            self._known_restore = self.last_action(RESTORE)
            return True

    def rows(self, query: str, *values: object) -> list[Any]:
        """Run one statement, and return its rows."""
        with self.lock:
            try:
                return self._connection.execute(query, values).fetchall()
            except sqlite3.DatabaseError:
                with explaining(self.path):
                    raise

    def row(self, query: str, *values: object) -> Any:
        """Return a query's first row, or None."""
        return next(iter(self.rows(query, *values)), None)

    def value(self, query: str, *values: object) -> Any:
        """Return the first column of a query's first row, or None."""
        return row[0] if (row := self.row(query, *values)) else None

    def insert(self, table: str, **columns: object) -> int:
        """Add a row, and return its rowid."""
        marks = ", ".join("?" * len(columns))
        query = f"INSERT INTO {table} ({', '.join(columns)}) VALUES ({marks}) RETURNING rowid"
        return int(self.value(query, *columns.values()))

    def scan(self, query: str, *values: object) -> list[Any]:
        """Run a long query on a connection of its own, so that voters do not wait for it."""
        if not self._file:
            return self.rows(query, *values)
        self._require_same_file()
        with explaining(self.path), closing(self._connect_to_file()) as connection:
            return connection.execute(query, values).fetchall()

    def record(self, kind: str, **detail: object) -> int:
        """Add to the log of what staff did. A running server sees the log grow, and reloads what it keeps in memory."""
        return self.insert("actions", time=self.clock(), kind=kind, detail=json.dumps(detail))

    def last_action(self, kind: str | None = None) -> int:
        """The id of the latest logged action, or of the latest of one kind. 0 if there is none."""
        if kind:
            return self.value("SELECT max(id) FROM actions WHERE kind = ?", kind) or 0
        return self.value("SELECT max(id) FROM actions") or 0

    def check_thoroughly(self) -> None:
        """Raise DamagedDatabase unless every index agrees with its table."""
        with self.lock, explaining(self.path):
            database_file.require_whole(self._connection, self.path, thorough=True)

    def save_as(self, path: Path) -> None:
        """Write all of it to one new file."""
        with self.lock:
            database_file.write_copy(self._connection, path)

    def _copy_to_memory(self) -> sqlite3.Connection:
        connection = _connect(":memory:")
        try:
            connection.execute("PRAGMA temp_store = MEMORY")
            found = 0
            if database_file.exists(self.path):
                database_file.read(self.path, len(self._scripts), lambda stored: stored.backup(connection))
                database_file.require_whole(connection, self.path)
                found = database_file.stored_format(connection, self.path, len(self._scripts))
            _migrate(connection, self._scripts, found)
        except BaseException:
            connection.close()
            raise
        return connection

    def _open_file(self) -> sqlite3.Connection:
        path, newest = self.path, len(self._scripts)
        if not database_file.exists(path):
            # It appears whole, so an empty one is always damage.
            with closing(self._copy_to_memory()) as new, suppress(FileExistsError):
                database_file.write_copy(new, path)
        # A connection that can write would fold the log into a damaged file, or delete it.
        database_file.read(path, newest, lambda stored: database_file.require_whole(stored, path))
        connection = self._connect_to_file()
        try:
            for setting in ("journal_mode = WAL", "synchronous = FULL", "foreign_keys = ON", "cache_size = -65536"):
                connection.execute(f"PRAGMA {setting}")
            if database_file.stored_format(connection, path, newest) < newest:
                connection.execute("BEGIN IMMEDIATE")
                with connection:  # Another process may have migrated it since the first look.
                    _migrate(connection, self._scripts, database_file.stored_format(connection, path, newest))
        except BaseException:
            connection.close()
            raise
        self._file, self._log = _identity(path), self._log_identity()
        return connection

    def _log_identity(self) -> int | None:
        with suppress(FileNotFoundError):
            return database_file.log_files(self.path)[0].stat().st_ino
        return None

    def _connect_to_file(self) -> sqlite3.Connection:
        return _connect(f"{self.path.absolute().as_uri()}?mode=rw")

    def _require_same_file(self) -> None:
        """Raise DamagedDatabase if the open file was deleted, emptied or replaced.

        SQLite would go on writing to it, and the votes would be lost.
        """
        if self._file and _identity(self.path) != self._file:
            raise DamagedDatabase(self.path, "it was emptied, moved or replaced while it was open")


def _identity(path: Path) -> tuple[int, int] | None:
    with suppress(FileNotFoundError):
        if (status := path.stat()).st_size:
            return status.st_dev, status.st_ino
    return None


def _connect(address: str) -> sqlite3.Connection:
    connection = sqlite3.connect(address, BUSY_SECONDS, isolation_level=None, check_same_thread=False, uri=True)
    connection.row_factory = sqlite3.Row
    return connection


def _migrate(connection: sqlite3.Connection, scripts: Sequence[str], found: int) -> None:
    for script in scripts[found:]:
        for statement in _statements(script):
            connection.execute(statement)
    connection.execute(f"PRAGMA application_id = {APPLICATION_ID}")
    connection.execute(f"PRAGMA user_version = {len(scripts)}")


def _statements(script: str) -> Iterator[str]:
    """Split an SQL script into statements. `executescript` would commit, and a migration must be atomic."""
    statement = ""
    for line in script.splitlines(keepends=True):
        statement += line
        if sqlite3.complete_statement(statement):
            yield statement
            statement = ""
    yield statement
