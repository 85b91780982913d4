"""A panel's database as a file: notices damage, reads it without changing a byte, and writes whole copies.

Only SQLite opens the file. Closing any other descriptor of it would drop the locks that this process holds.
"""

import os
import secrets
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TypeVar

from paragone_base import InputError, MachineError
from paragone_base.errors import require_format
from paragone_base.files import flush_folder

DATABASE = Path("panel", "panel.db")
BACKUPS = "backups"  # A folder beside the database.
APPLICATION_ID = int.from_bytes(b"PRGN")
BUSY_SECONDS = 30

_SMALLEST_PAGE = 512
_MOST_READS = 5

Result = TypeVar("Result")


class DamagedDatabase(InputError):
    """The file is empty, cut, missing or corrupt. It is never taken for a panel with no votes."""

    def __init__(self, path: Path, cause: str) -> None:
        super().__init__(f"{path} is damaged ({cause}). Put a backup in its place with paragone panel restore.")
        self.cause = cause


def exists(path: Path) -> bool:
    """Whether there is a panel. A log or a backup with no database beside it means that one was lost."""
    if path.exists():
        return True
    traces = [trace for trace in (log_files(path)[0], path.with_name(BACKUPS)) if trace.exists()]
    if traces and not path.exists():  # Another process may have made it meanwhile.
        raise DamagedDatabase(path, f"it is missing, though {traces[0].name} is there")
    return bool(traces)


def log_files(path: Path) -> tuple[Path, Path]:
    """The write-ahead log, which holds the latest votes while a server runs or after it is killed, and its index."""
    return path.with_name(f"{path.name}-wal"), path.with_name(f"{path.name}-shm")


def stamp(path: Path) -> list[tuple[int, int] | None]:
    """A value that changes whenever the database does."""
    return [_size_and_time(path), _size_and_time(log_files(path)[0])]


def read(path: Path, newest_format: int, reader: Callable[[sqlite3.Connection], Result]) -> Result:
    """Call `reader` on a consistent snapshot. It needs no write access and no free space, and makes no file."""
    for _ in range(_MOST_READS):
        before = stamp(path)
        if not before[0] or not before[0][0]:
            raise DamagedDatabase(path, "it is empty")
        if before[0][0] % _SMALLEST_PAGE:
            raise DamagedDatabase(path, "it is cut short")
        has_log = bool(before[1] and before[1][0])
        # SQLite would make a log and an index that are missing. With no index there is no writer to take locks
        # against, so the file is read without them, and read again if a writer came meanwhile.
        is_locked = bool(before[1]) and log_files(path)[1].exists()
        options = "readonly_shm=1" if is_locked else "vfs=unix-none" if has_log else "immutable=1"
        address = f"{path.absolute().as_uri()}?mode=ro&{options}"
        try:
            with explaining(path), closing(sqlite3.connect(address, BUSY_SECONDS, uri=True)) as connection:
                if not is_locked:
                    connection.execute("PRAGMA locking_mode = EXCLUSIVE")  # The log's index is then kept in memory.
                connection.execute("PRAGMA temp_store = MEMORY")
                connection.execute("BEGIN")
                stored_format(connection, path, newest_format)
                result = reader(connection)
            if is_locked or stamp(path) == before:
                return result
        except (DamagedDatabase, MachineError):
            if stamp(path) == before:
                raise
    raise MachineError(f"{path} kept changing while it was being read. Try again.")


def stored_format(connection: sqlite3.Connection, path: Path, newest: int) -> int:
    """The format of a panel's database. Any other file is refused."""
    found, application, tables = connection.execute(
        "SELECT *, (SELECT count(*) FROM sqlite_master) FROM pragma_user_version, pragma_application_id"
    ).fetchone()
    if not tables:
        raise DamagedDatabase(path, "it is empty")
    if application != APPLICATION_ID:
        raise InputError(f"{path} is not a panel's database. Move it away.")
    require_format(found, newest, path)
    return int(found)


def require_whole(connection: sqlite3.Connection, path: Path, *, thorough: bool = False) -> None:
    """Read every page. `thorough` also holds each index against its table, which takes several times as long."""
    (verdict,) = connection.execute(f"PRAGMA {'integrity_check' if thorough else 'quick_check'}(1)").fetchone()
    if verdict != "ok":
        raise DamagedDatabase(path, verdict.splitlines()[-1])


def write_copy(source: sqlite3.Connection, path: Path) -> None:
    """Save a database as one new file, whole or not at all. Raises FileExistsError rather than replace one."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{secrets.token_hex(8)}.partial")
    partial.touch(0o600)  # It holds panelists' names and Prolific ids.
    try:
        with explaining(path), closing(sqlite3.connect(partial)) as copy:
            source.backup(copy)
            copy.execute("PRAGMA journal_mode = WAL")  # Or two processes that open it first would race to set it.
        try:
            os.link(partial, path)
        except OSError as error:  # A removable disk may have no hard links.
            if path.exists():
                raise FileExistsError(path) from error
            partial.rename(path)
    finally:
        partial.unlink(missing_ok=True)
    flush_folder(path.parent)


@contextmanager
def explaining(path: Path) -> Iterator[None]:
    """Turn SQLite's errors about the file or the machine into ours."""
    try:
        yield
    except sqlite3.DatabaseError as error:
        cause = getattr(error, "sqlite_errorname", "")
        if cause.startswith(("SQLITE_NOTADB", "SQLITE_CORRUPT")):
            raise DamagedDatabase(path, str(error)) from None
        if isinstance(error, sqlite3.OperationalError) and cause != "SQLITE_ERROR":
            raise MachineError(f"{path}: {error}. Check its permissions and the free space.") from None
        raise


def _size_and_time(path: Path) -> tuple[int, int] | None:
    try:
        status = path.stat()
    except FileNotFoundError:
        return None
    return status.st_size, status.st_mtime_ns
