"""Attempts that were begun by an earlier release, or on an earlier build."""

import json
from dataclasses import asdict

import pytest

from harness.scheduler.attempt import run_attempt
from harness.scheduler.context import RunContext, RunSpec
from harness.scheduler.jobs import plan_jobs, refuse_changed_resume
from harness.store import Status, pooling_mismatches
from paragone_base import InputError
from paragone_base.settings import Settings
from task_specs import load_suite
from tests.product.frozen import thawed
from tests.support.agents import events_of
from tests.support.attempts import planned
from tests.support.model_servers import AnthropicServer, Turn
from tests.support.supervisors import Unsupervised

TOOLCHAIN = {"three": "0.186.0", "blender": "4.5.18", "python": "3.11.17", "node": "22.22.3", "chromium": "156.0.1"}
CONDITIONS = {"instructions": "old", "toolchain": TOOLCHAIN, "library": "none", "limits": {"max_turns": 250}}


@pytest.mark.sandbox
def test_the_first_releases_attempt_goes_on_with_the_instructions_and_tools_that_it_began_with(tmp_path, monkeypatch):
    folder = thawed(tmp_path)
    (folder / "assets.lock").unlink()  # The library is not kept with the frozen files.
    monkeypatch.setattr("harness.agent.environment.render_instructions", lambda *_, **__: "New instructions.")
    toml = folder / "paragone.toml"  # Its model has been retired since.
    toml.write_text(toml.read_text().replace("[models.alpha]", '[models.alpha]\nserved_by = "claude-sonnet-4-5"'))
    settings = Settings.load(folder / "paragone.toml")
    suite = load_suite("3d", settings=settings)
    with AnthropicServer(lambda seen: Turn("Still here.")) as server:
        monkeypatch.setenv(server.key_variable, server.key)
        context = RunContext(RunSpec("3d", folder / "runs", settings, "local", server.url), print)
        # Only what depends on this machine is brought up to date.
        record = folder / "runs/3d/alpha/pinball/attempt.json"
        before = json.loads(record.read_text())
        before["conditions"]["limits"] |= asdict(context.pipeline.environment.limits)
        before["conditions"]["library"] = context.pipeline.environment.conditions["library"]
        record.write_text(json.dumps(before))
        (job,) = plan_jobs(context, ["alpha"], suite, [suite.task("pinball")])
        run_attempt(context, job.planned, Unsupervised())

    stored = context.store.find("3d", "alpha", "pinball")
    (start,) = events_of(stored, "start")
    assert (stored.record.status, stored.record.turns) == ("turn_limit", 30)
    assert server.requests[0].system == start["instructions"]
    assert [tool["description"] for tool in server.requests[0].body["tools"]] == [
        tool["description"] for tool in start["tools"]
    ]
    assert stored.record.conditions == before["conditions"]
    assert "resumed after the instructions, notices or tools had changed" in stored.record.deviations


def changed(**changes):
    toolchain = TOOLCHAIN | changes.pop("toolchain", {})
    return planned(model="beta", status=Status.FINISHED, conditions=CONDITIONS | {"toolchain": toolchain} | changes)


@pytest.mark.parametrize(
    "drift", [{"chromium": "158.0.2"}, {"python": "3.11.2"}, {"node": "22.23.0"}, {"blender": "4.5.19"}], ids=str
)
def test_the_drift_of_a_build_bars_neither_a_resume_nor_voting(drift):
    refuse_changed_resume(planned(begun=True, conditions=CONDITIONS), changed(toolchain=drift))
    assert not pooling_mismatches([planned(status=Status.FINISHED, conditions=CONDITIONS), changed(toolchain=drift)])


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"toolchain": {"python": "3.12.1"}}, "toolchain.python"),
        ({"toolchain": {"three": "0.186.1"}}, "toolchain.three"),
        ({"limits": {"max_turns": 30}}, "limits.max_turns"),
        ({"library": "other"}, "library"),
    ],
)
def test_other_changes_still_bar_both(change, named):
    with pytest.raises(InputError, match=named):
        refuse_changed_resume(planned(begun=True, conditions=CONDITIONS), changed(**change, instructions="new"))
    (mismatch,) = pooling_mismatches([planned(status=Status.FINISHED, conditions=CONDITIONS), changed(**change)])
    assert mismatch.detail.startswith(named)


def test_a_changed_brief_bars_a_resume():
    with pytest.raises(InputError, match="wording"):
        refuse_changed_resume(planned(begun=True), planned(text="Make something else."))
