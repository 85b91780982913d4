"""The staff's pages, without a browser."""

import re

import pytest

from tests.support.panel import MODELS, SECRET, add_entry, client_for, open_panel, scene, serving
from tests.support.playthroughs import FLAGS, add_playthrough


@pytest.fixture
def site(runs):
    with open_panel(runs) as panel, serving(panel) as site:
        yield site


@pytest.fixture
def staff(site):
    with client_for(site.origin, follow_redirects=True) as client:
        client.post("/staff/sign-in", json={"secret": SECRET})
        yield client


def test_review_shows_the_playthrough_and_follows_no_link(runs, staff, tmp_path):
    folder = add_playthrough(add_entry(runs, "3d", MODELS[0], "cube", {"index.html": scene()}, flags=FLAGS))
    (tmp_path / "private").write_text("private")
    (folder / "frame-3.jpg").unlink()
    (folder / "frame-3.jpg").symlink_to(tmp_path / "private")
    html = staff.get("/staff/review").text
    pictures = re.findall(r'src="([^"]*frame-\d.jpg)"', html)
    assert [staff.get(picture).status_code for picture in pictures] == [200, 200, 200, 404]
    assert html.count("&lt;one&gt; colour") == 1
