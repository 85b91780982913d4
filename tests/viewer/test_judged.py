import paragone
from paragone.demo.judge import ScriptedJudge
from tests.support.judging import TASKS, OwnJudge, store_scenes


def test_each_pair_is_shown_with_both_verdicts_and_their_reasons(store, viewer):
    store_scenes(store.root, {"new": 20, "old": 10}, TASKS[:2])
    assert "No model has judged" in viewer.get("/judged?benchmark=3d").text
    (vote, _), (scripted, _) = (
        paragone.judge("3d", one, runs=store.root).votes for one in (OwnJudge(), ScriptedJudge())
    )
    shown = viewer.get("/judged", params={"benchmark": "3d", "judge": vote["judge_version"], "task": TASKS[0]}).text
    assert shown.count("Its &lt;b&gt;form.") == shown.count("it picked <bdi>new</bdi>") == 2
    assert "<bdi>new</bdi> wins" in shown and "not by people" in shown
    shown = viewer.get("/judged", params={"benchmark": "3d", "judge": scripted["judge_version"]}).text
    assert ", a script" in shown and shown.count("it changed with the order") == 2 and scripted["simulated"]
