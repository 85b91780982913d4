"""An attempt's page, without a browser."""

import re
from html import unescape

import pytest

from harness.store import Finding
from tests.support.attempts import planned, store_entry
from tests.support.panel import open_panel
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


def test_a_rejected_entry_is_not_eligible_on_any_page_and_its_page_gives_the_reason(store, viewer):
    for task in ("cube", "cone", "ring"):
        store_entry(store, {"index.html": b"<p>"}, task=task, eligible=task != "ring")
    assert "67%" in viewer.get("/models").text
    with open_panel(store.root) as panel:
        panel.review.reject(entry := panel.catalog.find("3d", "alpha", "cube"), "Shows a <sphere>")
        assert "33%" in viewer.get("/models").text
        assert viewer.get("/?show=rejected").text.count('class="cell"') == 1
        assert "Rejected in review:</b> Shows a &lt;sphere&gt;" in viewer.get(PAGE).text
        assert ">eligible<" not in viewer.get(PAGE).text
        assert ",false,rejected," in viewer.get("/attempts.csv").text
        panel.review.approve(entry)
        assert "67%" in viewer.get("/models").text
    (store.root / "panel/panel.db").write_bytes(b"")
    assert "rejected are shown as eligible, because" in viewer.get("/models").text
    assert viewer.get("/attempts.csv").status_code == 409


def test_a_finding_links_to_the_line_of_source_that_it_names(store, viewer):
    script = "".join(f"line {number} <b>\r\n" for number in range(1, 2500)) + "x" * 9000 + "THE FAULT" + "y" * 9000
    detail = "<Oops> at js/my%20scene.js?v=2:9:4 at (js/my%20scene.js:2500:9003) at vendor/three.js:7 and 10:30"
    files = {"index.html": b"<p>", "js/my scene.js": script.encode()}
    store_entry(store, files, eligible=False, reasons=[Finding(code="page_error", detail=detail)])
    (finding,) = re.findall("<b>page_error</b>.*", viewer.get(PAGE).text)
    assert "&lt;Oops&gt;" in finding
    first, last = (viewer.get(unescape(link)).text for link in re.findall('href="(.*?)"', finding))
    assert re.search('id="L9" class=marked>.*line 9 &lt;b&gt;<', first)
    assert re.search('id="L2500" class=marked>.*…x+THE FAULTy+…<', last)


@pytest.mark.parametrize("name", ["%2e%2e/attempt.json", "link.js", "%00", "x" * 300, "{folder}/attempt.json"])
def test_only_the_entrys_own_files_are_shown_as_source(store, viewer, name):
    stored = store_entry(store, {"index.html": b"<p>"})
    (stored.output / "link.js").symlink_to(stored.folder / "attempt.json")
    assert viewer.get(f"{PAGE}/source/{name.format(folder=stored.folder)}").status_code == 404


def test_colour_codes_are_dropped_even_where_a_passage_is_cut(store, viewer, add_turn):
    with store.hold("3d", "alpha", "cube") as hold:
        hold.save(planned(begun=True))
        add_turn(hold, 1, output="\x1b[1;31mError\x1b[0m\x1b(B \x1b]8;;file:///a\x07here\x1b]8;;\x07\x00")
        add_turn(hold, 2, output="\x1b[32m.\x1b[0m" * 2000)
    html = viewer.get(PAGE).text
    assert "Error here\\x00<" in html
    assert "Show 700 more" in html and "\x1b" not in html and "[32m" not in html


def test_a_damaged_transcript_is_shown_up_to_the_damage(store, viewer, add_turn):
    with store.hold("3d", "alpha", "cube") as hold:
        hold.save(planned(begun=True))
        for turn in (1, 2, 3):
            add_turn(hold, turn)
    transcript = hold.folder / "transcript.jsonl"
    transcript.write_bytes(transcript.read_bytes().replace(b'"Reply 3."', b"{"))
    html = viewer.get(PAGE).text
    assert "Reply 1." in html and re.search("Damaged:.*Line 5 of", html)
