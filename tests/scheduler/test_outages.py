"""Long outages, prompts that always fail, lost nodes and unknown costs. Music stands in where no sandbox is needed."""

from threading import Event
from types import SimpleNamespace

import pytest

from harness.scheduler import queue
from harness.scheduler.concurrency import Concurrency, seconds_left
from harness.scheduler.context import RunContext, RunSpec
from harness.scheduler.executor import LocalExecutor, NodeLost
from harness.scheduler.run import Run
from paragone_base.settings import Settings
from task_specs import Suite, Task
from tests.support.agents import until
from tests.support.music_http import HANG_UP, Answer
from tests.support.music_servers import ElevenLabs, Replicate

MODEL = "elevenlabs/music_v2"
DOWN = Answer(503, b"Down")
NO_WATCHER = SimpleNamespace(show=lambda progress: None, ended=lambda stored, cause: None)


@pytest.fixture
def prepare(tmp_path, monkeypatch):
    def prepare(server, prompts, model=MODEL, price=1, at_once=1, budget=None, executor=LocalExecutor):
        for name, value in server.env.items():
            monkeypatch.setenv(name, value)
        tables = {
            "models": {model: {"price": price} if price else {}},
            "providers": {model.partition("/")[0]: {"tries": 1}},
            "music": {"poll_seconds": 0.01},
            "run": {"min_free_mib": 0},
        }
        context = RunContext(RunSpec("vocal", tmp_path, Settings(tables), base_url=server.url), print)
        tasks = tuple(Task("vocal", f"song-{n}", "Folk", f"A song about the number {n}") for n in range(prompts))
        chosen = executor(context)
        return Run(context, chosen.plan([model], Suite("test", "1", "vocal", tasks), tasks), chosen, at_once, budget)

    return prepare


def eligible(result):
    return [bool(stored.record.eligible) for stored in result.attempts]


@pytest.fixture
def overnight(monkeypatch):
    monkeypatch.setattr(queue, "MOST_OUTAGES", 2)
    monkeypatch.setattr(queue, "FIRST_OUTAGE_WAIT", 0.001)
    monkeypatch.setattr(queue, "UNATTENDED_AFTER_SECONDS", 0)


def test_an_unattended_run_waits_out_an_outage_longer_than_its_tries(prepare, overnight):
    with ElevenLabs() as server:
        server.on_create.extend([DOWN] * 2)
        result = prepare(server, 2).go(NO_WATCHER)
    assert (eligible(result), result.faults) == ([True] * 2, ())
    assert [stored.record.cost_usd for stored in result.attempts] == [1, 1]


def test_an_outage_that_never_ends_stops_the_model(prepare, overnight):
    with ElevenLabs() as server:
        server.on_create.extend([DOWN] * 500)
        result = prepare(server, 100).go(NO_WATCHER)
    assert result.faults[-1] == f"{MODEL} was stopped after 3 faults in a row."
    assert len(server.orders) < 20


def test_a_young_run_does_not_wait_and_names_the_outage(prepare):
    with ElevenLabs() as server:
        server.on_create.extend([DOWN] * 10)
        result = prepare(server, 10).go(NO_WATCHER)
    assert len(server.orders) == 3
    assert ["Down" in fault for fault in result.faults] == [True, True, True, False]


@pytest.mark.parametrize("fault", [DOWN, HANG_UP])
def test_prompts_that_always_fail_do_not_bar_the_way_to_the_rest(prepare, fault):
    with ElevenLabs() as server:
        for _ in range(2):
            server.on_create.extend([fault] * 3)
            result = prepare(server, 4).go(NO_WATCHER)
    assert eligible(result) == [False, False, False, True]


def test_a_paid_call_on_a_lost_node_is_not_repeated_in_the_same_run(prepare):
    class LosingNodes(LocalExecutor):
        def run(self, planned, supervisor, at_once):
            def die(cost_usd):
                raise NodeLost("The worker was lost.")

            names = "check", "reserve", "is_within_budget", "report", "back_off", "wait_for_provider"
            heard = {name: getattr(supervisor, name) for name in names}
            super().run(planned, SimpleNamespace(**heard, settle=die), at_once)

    with ElevenLabs() as server:
        server.on_create.append(HANG_UP)
        result = prepare(server, 1, executor=LosingNodes).go(NO_WATCHER)
    assert len(server.orders) == 1
    assert "may have been billed" in result.faults[0]


def test_a_paid_job_is_still_collected_after_the_credit_runs_out(prepare):
    polled, stopped = Event(), Event()
    with Replicate() as server:
        server.pending_polls = 2
        server.on_create.extend([lambda call: None, lambda call: polled.wait(240) and Answer(402, b"No credit")])
        server.on_poll.append(lambda call: (polled.set(), stopped.wait(240), None)[-1])
        watcher = SimpleNamespace(show=NO_WATCHER.show, ended=lambda stored, cause: stopped.set())
        result = prepare(server, 3, "replicate/elevenlabs/music", at_once=2).go(watcher)
    assert (sum(eligible(result)), len(server.orders)) == (1, 2)


def test_the_budget_counts_tracks_that_were_made_before_there_was_a_price(prepare):
    with ElevenLabs() as server:
        prepare(server, 1, price=None).go(NO_WATCHER)
        result = prepare(server, 3, budget=2).go(NO_WATCHER)
    assert eligible(result) == [True, True, False]


def test_the_display_has_the_time_of_a_track_that_is_under_way(prepare):
    shown = []
    with ElevenLabs() as server:
        server.on_create.append(lambda call: until(lambda: any(row.clock_seconds for row in shown), 30) and None)
        watcher = SimpleNamespace(show=lambda progress: shown.extend(progress.working), ended=NO_WATCHER.ended)
        assert eligible(prepare(server, 1).go(watcher)) == [True]


def test_rays_news_of_a_dead_node_stays_off_standard_output(monkeypatch, capsys):
    from ray._private.worker import print_to_stdstream

    from harness.scheduler.cluster.connection import connected

    monkeypatch.setenv("RAY_USAGE_STATS_ENABLED", "0")
    monkeypatch.setattr("ray.init", lambda *arguments, **options: None)
    monkeypatch.setattr("ray.shutdown", lambda: None)
    with connected("auto"):
        print_to_stdstream({"lines": ["A node is dead."], "pid": "raylet", "is_err": False}, ignore_prefix=False)
    out, err = capsys.readouterr()
    assert (out, "A node is dead." in err) == ("", True)


def test_the_time_left_is_that_of_the_slowest_provider():
    places = Concurrency(12, {"slow": 2, "quick": 10})
    assert seconds_left(places, {"slow": 100, "quick": 1}, [("slow", 40), ("slow", 60)], {"slow": 9}) == 500
    assert seconds_left(places, {}, [], {"slow": 9}) is None
