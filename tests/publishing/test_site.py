import json
import re
from urllib.parse import urlsplit

import numpy as np
import PIL.Image
import pytest

import paragone
from harness.audio.playback import playback_bytes
from paragone import InputError
from paragone.publishing.media import POSTER_BYTES
from paragone_base.settings import Settings
from tests.support.cli import paragone as command
from tests.support.panel import add_entry, track


def test_the_boards_are_those_of_rate_and_every_link_is_relative_and_whole(project):
    project.add_scenes()
    project.add_failure()
    project.add_tracks()
    project.votes += [project.votes[0] | {"vote_id": "twice"}] * 2
    published = project.publish(anchor="beta=1100")
    rated = paragone.rate(project.vote_file(), runs=project.runs, anchor="beta=1100", min_votes=0, settings=Settings())
    assert published.leaderboards.as_json()["boards"] == rated.as_json()["boards"]
    assert f"<b>{rated.board('3d').ratings[0].elo:.0f}</b>" in project.text("index.html")
    for path in project.site.rglob("*.html"):
        text = path.read_text()
        assert "<b>Gamma" not in text
        for link in set(re.findall(r'(?:href|src)="([^"#][^"]*)"', text)) - {"data:,"}:
            assert not link.startswith("/") and (path.parent / urlsplit(link).path).is_file(), (path, link)


def test_entries_show_how_they_fared_and_failures_show_why(project):
    project.add_scenes()
    project.add_failure()
    project.publish()
    assert re.findall(r"Won (\d) of 8", project.text("3d/tasks/task-0.html")) == ["6", "4", "2"]
    assert "frame-3.jpg" in project.text("3d/tasks/task-0.html")
    for page in map(project.text, ["3d/tasks/hard.html", "3d/models/beta.html"]):
        assert "The model ran out of turns. Its code raised an error" in page and "screenshot.jpg" in page
    assert "$1.50" in project.text("3d/models/beta.html")


def test_judged_and_simulated_boards_keep_their_labels(project):
    project.add_scenes()
    for vote in project.votes:
        vote |= {"source": "judge", "rater": "the-judge", "order_changed": "false", "simulated": "true"}
    project.publish()
    for name in "index.html", "3d/index.html", "3d/models/alpha.html", "3d/tasks/task-0.html", "3d/compare.html":
        assert ">model-judged<" in project.text(name) and "These votes are simulated" in project.text(name)
    assert "by the-judge, not by people" in project.text("index.html")
    assert paragone.verify(project.site) == []


def test_an_entrant_with_an_agent_of_its_own_is_labelled(project):
    project.add_scenes(1)
    project.add_failure("beta", details={"agent": {"name": "mini", "departs_from_method": True, "folder": "/home/kim"}})
    project.publish()
    assert "with an agent of their own: beta" in project.text("index.html") and b"kim" not in project.everything()
    for name in "index.html", "3d/index.html", "3d/models/beta.html", "3d/tasks/task-0.html":
        assert set(re.findall(r"<bdi>([^<]*)</bdi>(?:</a>)? <span[^>]*>own agent", project.text(name))) == {"beta"}


def test_tracks_are_a_stated_seeded_sample_whose_size_is_told_first(project):
    project.add_tracks()
    told = []

    def sampled(**options):
        project.publish(log=lambda line: told.append((line, project.site.exists())), **options)
        return {path.parent.name.rpartition("-")[0] for path in project.site.rglob("*.mp3")}

    first = sampled(prompts=2)
    assert "will hold about" in told[0][0] and not told[0][1]
    assert sorted(int(task[-1]) % 2 for task in first) == [0, 1]
    assert "2 of 6 prompts, drawn evenly over genres with seed 0" in project.text("vocal/index.html")
    assert first < sampled(prompts=4) < sampled(prompts=None)
    assert sampled(prompts=2, seed=1) != first


def test_a_mono_track_is_as_loud_as_for_voters(project):
    project.add_tracks(1)
    details = {"audio": {"source": {"channels": 1}, "after": {"loudness_lufs": -14}}}
    add_entry(project.runs, "vocal", "alpha", "mono", {"track.mp3": track(30)}, details=details)
    project.publish()
    (published,) = project.site.glob("media/mono-*/track.mp3")
    assert published.read_bytes() == playback_bytes(project.store.find("vocal", "alpha", "mono")) != track(30)
    assert paragone.verify(project.site) == []


def test_a_poster_of_noise_keeps_to_its_size(project):
    project.add_scenes(1)
    noise = np.random.default_rng(0).integers(0, 2, (360, 640, 3), dtype=np.uint8) * 255
    PIL.Image.fromarray(noise).save(project.store.folder("3d", "alpha", "task-0") / "playthrough/frame-1.jpg")
    project.publish()
    assert 2000 < max(path.stat().st_size for path in project.site.rglob("*.webp")) <= POSTER_BYTES


def test_publishing_again_rewrites_only_what_changed(project):
    project.add_scenes()
    project.publish(scene_url="https://scenes.example")
    (project.site / "CNAME").write_text("mine")

    def rewritten():
        before = {path: path.stat().st_mtime_ns for path in project.root.glob("site*/**/*") if path.is_file()}
        project.publish(scene_url="https://scenes.example")
        return {path.name for path, time in before.items() if path.stat().st_mtime_ns != time}

    assert rewritten() == set()
    project.votes.append(project.votes[0])
    assert {name for name in rewritten() if name.startswith(("task", "frame", "poster"))} == {"task-0.html"}
    poster = next(project.site.rglob("poster.webp"))
    poster.write_bytes(bytes(poster.stat().st_size))
    assert rewritten() == {"poster.webp", "files.json"}
    project.add_tracks(1)
    project.publish(scene_url="https://scenes.example", benchmark="vocal")
    assert not (project.root / "site-scenes/scenes").exists() and project.text("CNAME") == "mine"


def test_verify_names_each_number_entry_and_file_that_differs(project):
    project.add_scenes()
    project.add_tracks(2)
    elo = project.publish().leaderboards.board("3d").ratings[0].elo
    assert paragone.verify(project.site) == []

    def found_after(name, change):
        kept = (path := project.site / name).read_bytes()
        path.write_bytes(change(kept.decode("latin-1")).encode("latin-1"))
        found = paragone.verify(project.site)
        path.write_bytes(kept)
        return "\n".join(found)

    found = found_after("data/boards.json", lambda text: text.replace(str(round(elo, 6)), "1500.0", 1))
    assert "3d all ratings alpha elo: the site says 1500.0" in found
    found = found_after("index.html", lambda text: text.replace(f"<b>{elo:.0f}</b>", "<b>1500</b>", 1))
    assert re.fullmatch(rf"index.html: after .*alpha.*' it says '1500', and the data gives '{elo:.0f}'", found)
    assert "alpha elo" in found_after("data/votes.csv", lambda text: text.replace(",model_a,,", ",model_b,,", 1))
    entry_hash = project.votes[0]["entry_a"]
    found = found_after("data/site.json", lambda text: text.replace(entry_hash, "0" * 64))
    assert "3d: alpha at task-0: the entry's hash" in found
    name = next(entry["track"] for entry in json.loads(project.text("data/site.json"))["entries"] if "track" in entry)
    assert f"at song-0: {name} has changed" in found_after(name, lambda text: text + "x")
    (project.site / name).unlink()
    assert paragone.verify(project.site) == [f"vocal: <b>Gamma</b> at song-0: {name} is missing"]


def test_votes_on_other_files_than_the_stored_ones_are_refused(project):
    project.add_scenes(1)
    project.votes[0]["entry_a"] = "0" * 64
    with pytest.raises(InputError, match=r"other files .* 3d: alpha at task-0"):
        project.publish()
    assert not project.site.exists()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"out": "."}, "holds the runs folder"),
        ({"out": "runs/3d"}, "Paragone keeps"),
        ({"out": "mine"}, "was not published there"),
        ({"scene_url": "https://scenes.example", "scene_out": "site/scenes"}, "own origin"),
        ({"scene_url": "/scenes"}, "cannot be the scenes' address"),
        ({"scene_url": "https://kim:word@scenes.example"}, "cannot be the scenes' address"),
        ({"prompts": 0}, "whole number"),
    ],
)
def test_a_bad_choice_is_refused_before_anything_is_written(project, monkeypatch, options, message):
    project.add_scenes(1)
    (project.root / "mine/data").mkdir(parents=True)
    monkeypatch.chdir(project.root)
    with pytest.raises(InputError, match=message):
        project.publish(**options)
    assert not list(project.root.rglob("files.json"))


def test_the_command_lists_what_is_public_and_verify_sets_the_status(project):
    project.add_scenes(1)
    printed = command("publish", project.vote_file(), "--out", "site", cwd=project.root).stdout.splitlines()
    assert printed[0].startswith("site will hold about") and "pictures of 3 scenes" in printed[-2]
    (project.site / "3d/models/beta.html").unlink()
    verified = command("publish", "--verify", "site", cwd=project.root, expect=1)
    assert verified.stdout == "3d/models/beta.html is missing\n"


def test_votes_without_their_runs_folder_are_sent_to_rate(project):
    project.add_scenes(1)
    with pytest.raises(InputError, match="From votes alone, paragone rate --out"):
        paragone.publish(project.vote_file(), out=project.site, runs=project.root / "none")


def test_the_figures_beside_the_leading_board_are_its_own(project):
    project.add_scenes(2)
    project.add_tracks(3)
    project.publish()
    totals = (project.site / "index.html").read_text().partition('class="totals"')[2].partition("</p>")[0]
    assert "2 tasks" in totals and "24 votes" in totals


def test_real_votes_are_published_from_a_file_whose_other_benchmark_is_simulated(project):
    project.add_scenes(2)
    project.add_tracks(3)
    project.votes = [vote | {"simulated": vote["benchmark"] == "vocal"} for vote in project.votes]
    with pytest.raises(InputError, match="Rate them apart, as with --benchmark"):
        project.publish()
    assert not project.publish(benchmark="3d").leaderboards.simulated
    assert project.publish(benchmark="vocal").leaderboards.simulated
