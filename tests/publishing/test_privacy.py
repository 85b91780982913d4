import pytest

import paragone
from harness.store.names import public_name
from paragone import InputError
from paragone_base.settings import Settings
from task_specs import load_suite
from tests.support.attempts import edit_record
from tests.support.judging import TASKS, OwnJudge, store_scene, store_scenes
from tests.support.panel import add_entry, new_voter, open_panel

LIVE = {"scene_url": "https://scenes.example"}


def vote_once(panel, voter):
    comparison = panel.sessions.current(voter, begin=True)
    panel.database.clock.advance(60)
    panel.sessions.vote(voter, comparison.id, "a", 30, 30)


def test_nothing_private_is_in_any_file(project, monkeypatch):
    monkeypatch.setenv("SOME_API_KEY", "sk-private-key")
    project.add_scenes()
    project.add_failure(detail="private words", hosts=["private.example:8000"], deviations=["base_url: private"])
    files = {"index.html": b"key = 'sk-private-key'", ".env": b"private", "run.php": b"private"}
    folder = add_entry(project.runs, "3d", "vllm//mnt/private/step-9", "task-0", files, vendor="abc")
    (folder / "transcript.jsonl").write_text('{"type": "user", "text": "private"}\n')
    for number, vote in enumerate(project.votes):
        vote |= {"session": f"private-{vote['rater']}", "vote_id": f"private-{number}", "prolific_id": "private"}
        vote |= {"entry_a": "", "time": "2031-01-01T00:00:00Z"}
    project.votes[0] |= {"withdrawn": "rejected: private reason"}
    project.votes[1] |= {"withdrawn": "Kim's private reason"}
    project.votes[2] |= {"mixed_conditions": "private toolchain"}
    project.votes[3] |= {"task": "A private prompt", "model_b": "vllm//mnt/private/step-9", "entry_b": ""}
    project.publish(**LIVE)
    public = project.everything().lower()
    for secret in "private", "kim", "gpu7", "2031", "make task-0", str(project.root).lower():
        assert secret.encode() not in public.replace(b"privatedatabases", b""), secret
    assert [vote["withdrawn"] for vote in project.public_votes()[:3]] == ["rejected", "withdrawn", ""]
    assert {vote["rater"] for vote in project.public_votes()} == {f"rater-{number}" for number in (1, 2, 3, 4)}
    assert "step-9-" in project.text("3d/tasks/task-0.html")


def test_only_built_in_briefs_are_published_unless_asked(project):
    project.add_scenes(1)
    task = load_suite("3d", settings=Settings()).task("pinball")
    add_entry(project.runs, "3d", "alpha", "pinball", {"index.html": b"a"}, text=task.text)
    add_entry(project.runs, "3d", "alpha", "volcano", {"index.html": b"b"}, text="Our own volcano.")
    assert "only the id and domain of 2 briefs" in project.publish().public[0]
    assert task.text[:30] in project.text("3d/tasks/pinball.html") and b"Our own" not in project.everything()
    project.publish(briefs=True)
    assert "Our own volcano." in project.text("3d/tasks/volcano.html")


def test_an_open_panel_bars_its_benchmark_and_a_rejected_entry_is_taken_down(project):
    project.add_scenes()
    project.add_tracks(2)
    with open_panel(project.runs) as panel:
        panel.review.approve_all()
        voter = new_voter(panel)
        project.publish(**LIVE)
        assert b"scene-0-1" in project.everything()

        vote_once(panel, voter)
        with pytest.raises(InputError, match="still voting on 3d"):
            project.publish(**LIVE)
        assert project.publish(benchmark="vocal", out=project.root / "music").leaderboards.board("3d") is None

        (entry,) = [one for one in panel.catalog.entries.values() if (one.model, one.task) == ("alpha", "task-1")]
        panel.review.reject(entry, "A signature by Kim")
        panel.sessions.set_closed("3d", True)
        panel.export(export := project.root / "export.csv")
    project.votes = [vote for vote in project.votes if vote["task"] == "task-0"]  # So that every model has a vote.
    votes = [export, project.vote_file()]
    project.publish(votes, **LIVE)
    public = project.everything()
    assert not any(secret.encode() in public for secret in ("scene-0-1", "Kim", voter.id))
    assert len(list(project.site.glob("media/task-1-*"))) == 2
    assert "Review rejected it" in project.text("3d/tasks/task-1.html")
    assert paragone.verify(project.site) == []

    edit_record(project.store.folder("3d", "alpha", "task-1"), eligible=False)
    project.publish(votes, **LIVE)
    assert len(list(project.site.glob("media/task-1-*"))) == 2


def test_a_panel_on_scripted_entries_needs_no_closing(project):
    project.add_scenes()
    for folder in project.store.folders():
        edit_record(folder, origin="scripted")
    with open_panel(project.runs) as panel:
        panel.review.approve_all()
        vote_once(panel, new_voter(panel))
        panel.export(export := project.root / "export.csv")
    assert project.publish(export).leaderboards.simulated


def test_a_panels_votes_need_the_panel(project):
    project.add_scenes(1)
    project.votes[0]["session"] = "one"
    with pytest.raises(InputError, match="has no panel"):
        project.publish()


def test_models_and_tasks_that_the_votes_are_not_about_stay_private(project):
    store_scenes(project.runs, {"new": 40, "old": 20, "broken": None, "secret": 60, "unready": None}, TASKS[:3])
    store_scene(project.runs, "new", "held-out", None)
    store_scene(project.runs, "old", "held-out", 20)
    votes, said = project.root / "judged.csv", []
    paragone.judge("3d", OwnJudge(), models=["new", "old", "broken"], tasks=TASKS[:3], runs=project.runs, out=votes)
    published = project.publish(votes, log=said.append)
    assert published.leaderboards.as_json()["boards"] == paragone.rate(votes).as_json()["boards"]
    assert not any(name in project.everything() for name in (b"secret", b"unready", b"held-out"))
    assert "broken" in project.text("3d/tasks/task-0.html") and "secret and unready" in said[-1]
    votes.with_suffix(".attempts.json").unlink()
    project.publish(votes)
    assert b"secret" not in project.everything()


def test_votes_from_before_an_entry_was_rejected_are_refused(project):
    project.add_scenes(1)
    with open_panel(project.runs) as panel:
        (entry,) = [one for one in panel.catalog.entries.values() if one.model == "alpha"]
        panel.review.reject(entry, "It is signed")
    with pytest.raises(InputError, match=r"since been rejected.*: 3d: alpha at task-0\."):
        project.publish()


@pytest.mark.parametrize("model", ["vllm/./private/step-9", "vllm/../private/step-9", "~/private/step-9"])
def test_a_path_in_a_name_is_cut_to_its_end(model):
    assert public_name(model).startswith("step-9-")
