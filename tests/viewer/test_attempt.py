"""An attempt's page, without a browser."""

import re

from tests.support.attempts import store_entry
from tests.support.playthroughs import FLAGS, add_playthrough

PAGE = "/attempts/3d/alpha/cube"


def test_a_playthrough_shows_its_pictures_and_each_finding_once(store, viewer):
    folder = add_playthrough(store_entry(store, {"index.html": b"<p>"}, flags=FLAGS).folder)
    html = viewer.get(PAGE).text
    pictures = re.findall(r'src="([^"]*frame-\d.jpg)"', html)
    assert [viewer.get(picture).content for picture in pictures] == [
        f.read_bytes() for f in sorted(folder.glob("*.jpg"))
    ]
    assert (html.count("&lt;one&gt; colour at 30 s.</p>"), html.count(">approximate<")) == (1, 1)
    assert "held ArrowUp" in html and "Some draws were skipped." in html

    (folder / "playthrough.json").write_text("{")
    html = viewer.get(PAGE).text
    assert "playthrough.json is damaged" in html and "&lt;one&gt; colour at 30 s.</p>" in html
