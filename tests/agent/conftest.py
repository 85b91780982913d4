from types import SimpleNamespace

import pytest

from harness.scheduler.attempt import run_attempt
from harness.scheduler.context import RunContext, RunSpec
from paragone_base.settings import Settings
from task_specs import load_suite
from tests.support.model_servers import ChatServer
from tests.support.supervisors import Unsupervised


@pytest.fixture
def attempt(tmp_path, monkeypatch, unconfined):
    """Plays a script through the real loop and SDK, in a real sandbox if marked so. Calling it again resumes."""

    def play(script, *, server=ChatServer, serving=None, model=None, raises=None, supervisor=None, **scenes):
        with server(script, **(serving or {})) as running:
            for name, value in running.env.items():
                monkeypatch.setenv(name, value)
            tables = {
                "scenes": {"max_turns": len(script) if isinstance(script, list) else 250} | scenes,
                "models": {"tested": {"model": running.model, "provider": "loopback", **(model or {})}},
                "providers": {"loopback": {"first_wait": 0.01, "longest_wait": 0.02}},
            }
            context = RunContext(RunSpec("3d", tmp_path / "runs", Settings(tables), "local", running.url), print)
            suite = load_suite("3d")
            planned = context.entrant("tested").plan(suite, suite.task("pinball"))
            if raises:
                with pytest.raises(raises):
                    run_attempt(context, planned, supervisor or Unsupervised())
            else:
                run_attempt(context, planned, supervisor or Unsupervised())
        stored = context.store.find("3d", "tested", "pinball")
        results = [event for event in stored.events() if event["type"] == "tool_result"]
        return SimpleNamespace(stored=stored, record=stored.record, requests=running.requests, results=results)

    return play
