"""No --out may name a file that Paragone keeps."""

import shutil
from pathlib import Path

import pytest
from typer.main import get_command

from harness.store.outputs import refuse_kept_path
from paragone.cli import app
from paragone_base import InputError
from paragone_base.trees import hash_tree
from tests.product.frozen import thawed
from tests.product.surface import commands
from tests.support.cli import paragone


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(thawed(tmp_path))
    monkeypatch.setenv("PARAGONE_CACHE", "cache")
    monkeypatch.setenv("PARAGONE_SETTINGS", "mine.toml")
    for name in ("mine.toml", ".env"):
        Path(name).touch()
    shutil.copy("runs/panel/panel.db", "monday.bak")
    shutil.copytree("runs/3d/alpha/pinball", "loose")
    Path("link").symlink_to("runs/panel")
    return tmp_path


def test_every_kept_file_is_refused_whichever_runs_folder_is_named(folder):
    kept = [path for path in Path().rglob("*") if path.is_file() and path.name != "votes.csv"]
    new = ["runs", "runs/logs/new", "runs/Panel/new", "runs/instrumental", "runs/DEMO", "link/new", "monday.bak-wal"]
    for path in [*kept, *map(Path, new), Path("suite/../runs/vendor/x"), Path("cache/toolchains/x")]:
        with pytest.raises(InputError, match="Choose another --out"):
            refuse_kept_path(path, Path("elsewhere"))
    with pytest.raises(InputError):
        refuse_kept_path(Path("empty/panel/panel.db"), Path("empty"))


@pytest.mark.parametrize(
    "name", [".", "votes.csv", "runs/votes.csv", "runs/report", "panel/a.csv", "3d", "suite/a.csv"]
)
def test_other_paths_are_free(folder, name):
    assert refuse_kept_path(Path(name), Path("runs")) is None


def test_every_command_with_an_out_obeys(folder):
    guarded = [name.split() for name, flags in commands().items() if "--out" in flags]
    assert len(guarded) >= 9
    required = {"rate": ["votes.csv"], "check": ["loose"], "play": ["loose"], "judge": ["3d", "--judge", "any"]}
    before = hash_tree(folder)
    for words in guarded:
        arguments = [*words, *required.get(words[0], []), "--out", "runs/panel/new.csv"]
        with pytest.raises(InputError, match="which Paragone keeps"):
            get_command(app).main(arguments, standalone_mode=False)
    refusal = paragone("export", "attempts", "--out", "runs/panel/panel.db", cwd=folder, expect=2)
    assert "which Paragone keeps" in refusal.stderr
    assert hash_tree(folder) == before
