"""The grid and the index behind it, without a browser."""

import re
import shutil

from tests.support.agents import until
from tests.support.panel import add_entry

FILES = {"index.html": b"<p>"}


def cells(response):
    return re.findall(r'class="cell" href="/attempts/3d/(.*?)"', response.text)


def test_damaged_attempts_are_named_and_the_rest_are_shown(store, viewer):
    cut, lost, _ = (add_entry(store.root, "3d", "alpha", task, FILES) for task in ("cone", "cube", "ring"))
    record = (cut / "attempt.json").read_bytes()
    assert "(3 of 3)" in viewer.get("/models").text
    (cut / "attempt.json").write_bytes(record[:50])
    (lost / "attempt.json").unlink()

    assert cells(viewer.get("/")) == ["alpha/cone", "alpha/cube", "alpha/ring"]
    assert cells(viewer.get("/?show=damaged")) == ["alpha/cone", "alpha/cube"]
    for page in ("/", "/models"):
        assert re.search("includes: 2<.*cone/attempt.json is damaged", viewer.get(page).text, re.DOTALL)
    assert viewer.get("/attempts.csv").text.count(",damaged,") == 2
    assert "attempt.json is missing" in viewer.get("/attempts/3d/alpha/cube").text
    assert viewer.get("/attempts/3d/alpha/ring").status_code == 200

    (cut / "attempt.json").write_bytes(record)
    shutil.rmtree(lost)
    assert "(2 of 2)" in viewer.get("/models").text and "amaged" not in viewer.get("/models").text.split("<h1>")[1]


def test_pages_of_many_models_show_every_attempt_once(store, viewer, monkeypatch):
    monkeypatch.setattr("viewer.grid.CELLS_ON_A_PAGE", 4)
    monkeypatch.setattr("viewer.grid.MODELS_ON_A_PAGE", 2)
    everything = [f"{model}/{task}" for model in "abc" for task in "xyz"]
    for name in everything:
        add_entry(store.root, "3d", *name.split("/"), FILES)
    pages = [cells(viewer.get(f"/?page={page}&group={group}")) for page in (1, 2) for group in (1, 2)]
    assert sorted(name for page in pages for name in page) == everything
    assert "group=2" in viewer.get("/").text


def test_a_large_folder_is_kept_current_in_the_background(store, viewer, monkeypatch):
    monkeypatch.setattr("viewer.index.MOST_TO_SCAN_FOR_A_PAGE", 1)
    for task in ("cone", "cube"):
        add_entry(store.root, "3d", "alpha", task, FILES)
    assert "(2 of 2)" in viewer.get("/models").text
    add_entry(store.root, "3d", "alpha", "cube", FILES, eligible=False)
    add_entry(store.root, "3d", "alpha", "ring", FILES)
    until(lambda: "(2 of 3)" in viewer.get("/models").text)


def test_a_mistyped_address_gets_a_page(viewer):
    assert "This address has no valid page." in viewer.get("/?page=zero").text
