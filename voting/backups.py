"""Backs the panel's database up and restores it. Both are safe while a server runs."""

import sqlite3
import time
from contextlib import closing, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from harness.store.outputs import refuse_kept_path
from paragone_base import InputError
from paragone_base.files import flush_folder
from voting import database_file
from voting.database import RESTORE, Clock, Database, migrations
from voting.database_file import BACKUPS, BUSY_SECONDS, DATABASE, DamagedDatabase, explaining

BACKUP_SECONDS = 600
RECENT_BACKUPS = 6
DAILY_BACKUPS = 7

_AUTOMATIC = "automatic"
_VOTES = "SELECT vote_id FROM comparisons WHERE state = 'voted'"


@dataclass(frozen=True)
class Backup:
    """A whole copy of the database, in one file."""

    path: Path
    votes: int


@dataclass(frozen=True)
class Restoration:
    """The result of a restore.

    `replaced` is where the earlier database was kept, if there was one. `votes_left_behind` counts its votes that the
    backup lacks, and is None if it could not be read.
    """

    backup: Path
    votes: int
    replaced: Path | None
    votes_left_behind: int | None


def back_up(runs: Path, out: Path | None = None, clock: Clock = time.time) -> Backup:
    """Copy the database to a new file, by default in the panel's backups folder."""
    if not database_file.exists(runs / DATABASE):
        raise InputError(f"{runs} has no panel to back up. Check --runs.")
    if out:
        refuse_kept_path(out, runs)
    try:
        return _copy(runs / DATABASE, out or _new_path(runs, "manual", clock))
    except FileExistsError:
        raise InputError(f"{out} exists, and a backup replaces nothing. Choose a new name.") from None


def restore(runs: Path, backup: Path | None = None, clock: Clock = time.time) -> Restoration:
    """Put a backup in the database's place, and keep what was there in the backups folder.

    With no `backup`, a damaged database is replaced by the newest whole backup.
    """
    if not runs.is_dir():
        raise InputError(f"There is no runs folder at {runs}. Name it with --runs.")
    path = runs / DATABASE
    is_whole = _is_whole(path)
    if not backup and is_whole:
        raise InputError(f"{path} is whole. To go back all the same, name a backup, as from {path.with_name(BACKUPS)}.")
    with closing(_open_backup(backup) if backup else _newest_backup(runs)) as source:
        votes = {vote for (vote,) in source.rows(_VOTES)}
        if is_whole:
            kept = _new_path(runs, "before-restore", clock)
            left_behind = _replace_rows(path, source, kept, clock) - votes
            return Restoration(source.path, len(votes), kept, len(left_behind))
        source.insert("actions", time=clock(), kind=RESTORE, detail="{}")
        return Restoration(source.path, len(votes), _replace_file(runs, source, clock), None)


class AutomaticBackups:
    """A server's own backups: the latest few, and the last of each of the latest days."""

    def __init__(self, runs: Path, clock: Clock) -> None:
        self._runs = runs
        self._clock = clock
        self._stamp: object = None

    def make(self) -> None:
        """Back up, if anything has changed. A damaged database raises, so it never pushes a good backup out."""
        path = self._runs / DATABASE
        if (stamp := database_file.stamp(path)) == self._stamp:
            return
        _copy(path, _new_path(self._runs, _AUTOMATIC, self._clock))
        self._stamp = stamp
        backups = sorted(path.with_name(BACKUPS).glob(f"*-{_AUTOMATIC}.db"))
        last_of_day = {backup.name.partition("T")[0]: backup for backup in backups}
        for old in set(backups[:-RECENT_BACKUPS]) - set(list(last_of_day.values())[-DAILY_BACKUPS:]):
            old.unlink(missing_ok=True)


def _new_path(runs: Path, kind: str, clock: Clock, suffix: str = ".db") -> Path:
    """An unused name in the backups folder. Names sort by time."""
    moment = clock()
    while True:
        name = f"{datetime.fromtimestamp(moment, UTC):%Y-%m-%dT%H%M%S}Z-{kind}{suffix}"
        if not (path := (runs / DATABASE).with_name(BACKUPS) / name).exists():
            return path
        moment += 1


def _copy(path: Path, target: Path) -> Backup:
    with closing(_checked_copy(path)) as database:
        database.save_as(target)
        return Backup(target, len(database.rows(_VOTES)))


def _checked_copy(path: Path) -> Database:
    database = Database(path, time.time, read_only=True)
    try:
        database.check_thoroughly()
    except BaseException:
        database.close()
        raise
    return database


def _is_whole(path: Path) -> bool:
    with suppress(DamagedDatabase):
        if database_file.exists(path):
            _checked_copy(path).close()
            return True
    return False


def _open_backup(path: Path) -> Database:
    if not path.is_file():
        raise InputError(f"There is no backup at {path}.")
    try:
        return _checked_copy(path)
    except DamagedDatabase as error:
        raise InputError(f"The backup {path} is damaged ({error.cause}). Choose another.") from None


def _newest_backup(runs: Path) -> Database:
    folder = (runs / DATABASE).with_name(BACKUPS)
    # A copy from before a restore holds what staff chose to give up.
    for path in sorted([*folder.glob(f"*-{_AUTOMATIC}.db"), *folder.glob("*-manual.db")], reverse=True):
        with suppress(DamagedDatabase):
            return _checked_copy(path)
    raise InputError(f"There is no whole backup in {folder}. Name one that is kept elsewhere.")


def _replace_rows(path: Path, source: Database, kept: Path, clock: Clock) -> set[str]:
    """Keep a copy and replace every row in one transaction, so no vote falls between. Returns the earlier votes."""
    Database(path, clock).close()  # Migrates it to the backup's format.
    with explaining(path), closing(sqlite3.connect(path, BUSY_SECONDS, isolation_level=None)) as live, live:
        live.execute("BEGIN IMMEDIATE")
        database_file.read(path, len(migrations()), lambda stored: database_file.write_copy(stored, kept))
        earlier = {vote for (vote,) in live.execute(_VOTES)}
        (last_action,) = live.execute("SELECT coalesce(max(id), 0) FROM actions").fetchone()
        for (table,) in live.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall():
            live.execute(f'DELETE FROM "{table}"')
            if rows := source.rows(f'SELECT * FROM "{table}" ORDER BY rowid'):
                live.executemany(f'INSERT INTO "{table}" VALUES ({", ".join("?" * len(rows[0]))})', rows)
        # A running server must see an action that is new to it.
        action = max(last_action, source.last_action()) + 1
        live.execute("INSERT INTO actions VALUES (?, ?, ?, '{}')", (action, clock(), RESTORE))
    return earlier


def _replace_file(runs: Path, source: Database, clock: Clock) -> Path | None:
    """Move a damaged database away with its log, which SQLite would otherwise apply to the new file."""
    path = runs / DATABASE
    damaged = [file for file in (path, *database_file.log_files(path)) if file.exists()]
    folder = _new_path(runs, "damaged", clock, suffix="")
    if damaged:
        folder.mkdir(0o700, parents=True)
        for file in damaged:
            file.rename(folder / file.name)
        flush_folder(folder)
    source.save_as(path)
    return folder if damaged else None
