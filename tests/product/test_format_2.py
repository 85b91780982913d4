"""The panel's database in format 2, and the files that came with it, still open."""

import httpx
import pytest

import paragone
from harness.checker import Playthrough
from harness.store import RunStore
from tests.product.frozen import FORMAT_2, thawed
from tests.product.test_format_1 import rows
from viewer.server import serving
from voting import Panel


@pytest.fixture
def folder(tmp_path):
    return thawed(tmp_path, FORMAT_2)


def test_the_panel_database_gives_the_export_that_it_gave_then(folder):
    with Panel(folder / "runs") as panel:
        panel.export(folder / "now.csv")
    then, now = rows(folder / "votes.csv"), rows(folder / "now.csv")
    assert len(then) == 75
    assert all(old.items() <= new.items() for old, new in zip(then, now, strict=True))


def test_the_export_rates_with_its_attempts_file(folder):
    ratings = paragone.rate(folder / "votes.csv", settings=folder / "paragone.toml").board("vocal").ratings
    assert sorted(rating.model for rating in ratings) == ["tone-a", "tone-b", "tone-c"]
    assert all(rating.with_failures for rating in ratings)


def test_playthroughs_and_a_judges_verdicts_open(folder):
    played = Playthrough.read(folder / "runs/3d/alpha/black-hole/playthrough")
    assert [frame.seconds for frame in played.frames] == [4, 9, 15, 19, 23, 30]
    with serving(RunStore(folder / "runs"), 0) as address:
        shown = httpx.get(f"{address}judged?benchmark=3d", trust_env=False, timeout=120).text
    assert shown.count("it picked <bdi>new</bdi>") == 2
