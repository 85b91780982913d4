"""The two promises: what a release offered still works, and what it stored still opens."""

import csv
import json
import sqlite3
from contextlib import closing
from importlib import import_module

import httpx
import pytest

from asset_library.lock import Lock
from harness.agent.journal import Journal
from harness.agent.settings import SceneSettings
from harness.checker import Verdict
from harness.models import open_model
from harness.scheduler.context import RunContext, RunSpec
from harness.store import RunStore
from paragone_base.settings import Settings
from paragone_base.trees import hash_tree
from task_specs import Submissions, load_suite
from tests.product.frozen import FORMAT_1, thawed
from tests.product.surface import commands, names
from tests.support.cli import paragone
from viewer.server import serving
from voting import Panel


@pytest.fixture
def folder(tmp_path):
    return thawed(tmp_path)


def rows(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_every_public_name_parameter_and_flag_is_still_there():
    def in_order(parameters):
        return [name for name in parameters if not name.startswith(("--", "*"))]

    now = commands() | names()
    for name, before in json.loads((FORMAT_1 / "surface.json").read_text()).items():
        assert name in now
        if before is None:  # A type that programs are given, and do not make.
            continue
        assert set(before) <= set(now[name]), name
        assert in_order(now[name])[: len(in_order(before))] == in_order(before), name
        assert all(before.get(one) for one, is_required in now[name].items() if is_required), name


def test_the_run_folder_opens_whole(folder):
    store = RunStore(folder / "runs")
    scene, unfinished, *tracks = store.attempts()
    assert [one.record.status for one in (scene, unfinished)] == ["finished", "interrupted"]
    assert len(tracks) == 9
    for stored in [scene, *tracks, *store.discarded()]:
        written = json.loads((stored.folder / "attempt.json").read_text())
        assert written.items() <= stored.record.model_dump(mode="json").items()
    assert all(one.record.entry_hash == hash_tree(one.output) for one in [scene, *tracks])
    assert Verdict.read(scene.folder / "check").eligible
    assert [task.category for task in Submissions(store.root).approved("vocal")] == ["Pop"]
    with serving(store, 0) as address:
        assert (
            "First a picture." in httpx.get(f"{address}attempts/3d/alpha/black-hole", trust_env=False, timeout=120).text
        )


def test_an_unfinished_attempt_is_ready_to_go_on(folder):
    with RunStore(folder / "runs").hold("3d", "alpha", "pinball") as hold:
        journal = Journal(hold, SceneSettings())
    conversation = journal.conversation
    assert (conversation.turns, conversation.unanswered, len(conversation.images)) == (1, [], 1)
    assert journal.totals.cost_usd == hold.record.cost_usd
    assert "signature" in json.dumps(conversation.reply.state)


def test_the_panel_database_gives_the_export_that_it_gave_then(folder):
    with Panel(folder / "runs") as panel:
        assert len(panel.pools.get("vocal").entries) == 9
        panel.export(folder / "now.csv")
    then, now = rows(folder / "votes.csv"), rows(folder / "now.csv")
    assert len(then) == 72
    assert all(old.items() <= new.items() for old, new in zip(then, now, strict=True))


def test_the_vote_export_gives_the_votes_that_it_gave_then(folder):
    rated = json.loads(paragone("rate", "votes.csv", "--json", cwd=folder).stdout)
    found = {one["model"]: (round(one["elo"]), one["provisional"]) for one in rated["boards"][0]["ratings"]}
    assert found == {"tone-a": (1133, False), "tone-b": (867, False), "tone-c": (758, True)}
    assert (rated["rated"], rated["excluded"]) == (46, {"failed_session": 3, "check": 23})


def test_the_settings_suite_and_lock_open(folder):
    settings, store = Settings.load(folder / "paragone.toml"), RunStore(folder / "runs")
    schemas = {
        "assets": "asset_library.settings.AssetSettings",
        "check": "harness.checker.CheckSettings",
        "music": "harness.music.MusicSettings",
        "panel": "voting.settings.PanelSettings",
        "rating": "rating.RatingSettings",
        "run": "harness.scheduler.settings.RunSettings",
        "sandbox": "sandboxes.SandboxSettings",
        "scenes": "harness.agent.settings.SceneSettings",
    }
    for table, path in schemas.items():
        module, _, name = path.rpartition(".")
        read = settings.section(table, getattr(import_module(module), name))
        assert read.model_dump(mode="json", exclude_unset=True) == settings.tables[table]
    stored = store.find("3d", "alpha", "pinball").record
    assert open_model("alpha", settings).profile.settings.items() <= stored.model_settings.items()
    assert RunContext(RunSpec("vocal", store.root, settings), print).entrant("song").most_usd == 0.5
    assert load_suite("3d", settings=settings).hash == stored.suite.hash
    assert len(Lock.read(folder / "assets.lock").packs) == 3


@pytest.mark.parametrize(
    ("name", "command"),
    [
        ("runs/3d/alpha/pinball/attempt.json", "discard 3d --model alpha --task pinball --reason x"),
        ("runs/panel/panel.db", "panel invite vocal"),
        ("paragone.toml", "tasks list 3d"),
        ("suite/3d/suite.toml", "tasks list 3d"),
        ("assets.lock", "assets verify"),
    ],
)
def test_a_newer_format_is_refused_and_left_unchanged(folder, name, command):
    file = folder / name
    if file.suffix == ".db":
        with closing(sqlite3.connect(file)) as database:
            database.execute("PRAGMA user_version = 1000")
    else:
        file.write_text(file.read_text().replace('"format": 1', '"format": 2').replace("format = 1", "format = 2"))
    before = hash_tree(folder)
    assert "Upgrade Paragone" in paragone(*command.split(), cwd=folder, expect=2).stderr
    assert hash_tree(folder) == before
