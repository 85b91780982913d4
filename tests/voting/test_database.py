import sqlite3
import time
from contextlib import closing

import pytest

from paragone_base import InputError
from tests.product.frozen import thawed
from tests.support.panel import open_panel
from voting.database import Database, migrations
from voting.database_file import DATABASE


def opened(path, *more):
    return closing(Database(path, time.time, [*migrations(), *more]))


def test_a_later_release_migrates_and_an_earlier_one_refuses_without_a_change(tmp_path):
    path = tmp_path / "panel.db"
    with opened(path) as database:
        database.record("close")
    with opened(path, "ALTER TABLE actions ADD COLUMN who TEXT DEFAULT 'staff';") as database:
        assert tuple(database.row("SELECT kind, who FROM actions")) == ("close", "staff")
    before = path.read_bytes()
    with pytest.raises(InputError, match="Upgrade Paragone"):
        opened(path)
    assert path.read_bytes() == before


def test_a_database_of_format_1_keeps_every_cell_and_takes_more_votes(tmp_path):
    def stored():
        with closing(sqlite3.connect(runs / DATABASE)) as database:
            tables = [name for (name,) in database.execute("SELECT name FROM sqlite_master WHERE type = 'table'")]
            rows = {name: database.execute(f"SELECT * FROM {name} ORDER BY rowid").fetchall() for name in tables}
            return database.execute("PRAGMA user_version").fetchone()[0], rows

    runs = thawed(tmp_path) / "runs"
    version, before = stored()
    assert (version, bool(before["comparisons"])) == (1, True)
    with open_panel(runs) as panel:
        version, after = stored()
        assert version == len(migrations())
        for name, rows in before.items():
            assert [new[: len(old)] for old, new in zip(rows, after[name], strict=True)] == rows
        voter = panel.raters.identify(panel.raters.invite("vocal")[0].token)
        comparison = panel.sessions.current(voter, begin=True)
        panel.database.clock.advance(20)
        assert panel.sessions.vote(voter, comparison.id, "a", 10, 10).models


def test_a_migration_is_whole_or_not_at_all(tmp_path):
    with opened(tmp_path / "panel.db"), pytest.raises(sqlite3.OperationalError):
        opened(tmp_path / "panel.db", "DROP TABLE actions;\nNONSENSE;")
    with opened(tmp_path / "panel.db") as database:
        assert database.last_action() == 0


def test_another_file_is_named_and_left_alone(tmp_path):
    (tmp_path / "text.db").write_text("not a database " * 100)
    with pytest.raises(InputError, match="is damaged"):
        opened(tmp_path / "text.db")
    with closing(sqlite3.connect(tmp_path / "other.db")) as other:
        other.execute("CREATE TABLE songs (name)")
    with pytest.raises(InputError, match="not a panel's database"):
        opened(tmp_path / "other.db")
