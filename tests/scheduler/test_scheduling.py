import json
import os
import pty
import subprocess
from contextlib import suppress
from threading import Event

import pytest

from harness.store import RunStore
from harness.usage import Usage
from tests.support.agents import only_attempt, run_scenes, scene_run, started, until
from tests.support.cli import PARAGONE, paragone
from tests.support.model_servers import ChatServer, Fault, Turn

pytestmark = pytest.mark.usefixtures("unconfined")

THREE = ("black-hole", "colosseum", "pinball")
TALK = Turn("Thinking aloud.", usage=Usage(100, 1000))


def define(folder, more="", **servers):
    """Each server is a model, and a provider of the same name. A reply costs $1."""
    tables = [
        f'[models.{name}]\nmodel = "{server.model}"\nbase_url = "{server.url}"\nprovider = "{name}"\n'
        "max_output_tokens = 1000\nprice = { input = 0, output = 1000 }\n"
        for name, server in servers.items()
    ]
    (folder / "paragone.toml").write_text("\n".join([*tables, more]))
    return [f"--model={name}" for name in servers]


def test_the_budget_counts_calls_in_flight_pauses_and_holds_across_runs(tmp_path):
    with ChatServer(lambda seen: Turn(TALK.text, usage=TALK.usage, seconds=0.1)) as server:
        arguments = [*define(tmp_path, priced=server), "--max-turns", 2, "--jobs", 3]
        for _ in range(2):
            done = run_scenes(tmp_path, *arguments, "--budget", 2.5, tasks=THREE, env=server.env)
            assert len(server.requests) == 2
            assert "budget of $2.50 is reached" in done.stderr
            assert {row["status"] for row in done.rows if row["turns"] < 2} == {"interrupted"}
        done = run_scenes(tmp_path, *arguments, "--budget", 6, tasks=THREE, env=server.env)
    assert [(row["status"], row["cost_usd"]) for row in done.rows] == [("turn_limit", 2)] * 3
    assert len(server.requests) == 6


def test_replies_of_unknown_cost_still_count_against_the_budget_after_a_resume(tmp_path):
    with ChatServer(lambda seen: TALK) as server:
        server.reports_usage = False
        for _ in range(2):
            done = run_scenes(tmp_path, *define(tmp_path, one=server), "--budget", 2.5, env=server.env)
    assert (len(server.requests), done.rows[0]["cost_usd"]) == (2, None)


def test_a_reply_that_breaks_off_counts_against_the_budget_and_a_refused_call_does_not(tmp_path):
    with ChatServer([TALK, Fault.http(503), Fault.cut(), Fault.ends_early(), TALK]) as server:
        arguments = [*define(tmp_path, "[providers.priced]\nfirst_wait = 0.01", priced=server), "--max-turns", 2]
        for _ in range(2):
            assert "$3.00 is spent" in run_scenes(tmp_path, *arguments, "--budget", 3.5, env=server.env).stderr
    record = only_attempt(tmp_path).record
    assert (len(server.requests), record.status, record.cost_usd, record.maybe_billed_usd) == (4, "interrupted", 1, 2)


def test_a_budget_needs_a_price_and_a_dry_run_spends_nothing(tmp_path):
    with ChatServer([TALK]) as server:
        arguments = ["--model", "openai-chat/homemade", "--base-url", server.url]
        refused = run_scenes(tmp_path, *arguments, "--budget", 5, env=server.env, expect=2)
        planned = run_scenes(tmp_path, *arguments, "--dry-run", tasks=THREE, expect=0)
    assert "needs a price for openai-chat/homemade" in refused.stderr
    assert [(row["task"], row["action"]) for row in planned.rows] == [(task, "start") for task in THREE]
    assert not server.requests
    assert not list(tmp_path.iterdir())


@pytest.mark.slow
def test_a_provider_has_its_own_limit_and_crowding_is_a_deviation(tmp_path):
    slow = [Turn("Slowly.", seconds=1)]
    with ChatServer(slow) as narrow, ChatServer(slow) as wide:
        models = define(
            tmp_path, "[providers.narrow]\nconcurrency = 1\n[sandbox]\ncores = 1024", narrow=narrow, wide=wide
        )
        done = run_scenes(tmp_path, *models, "--max-turns", 1, "--jobs", 6, tasks=THREE, env=wide.env)
    assert narrow.most_in_flight == 1 < wide.most_in_flight
    assert all("4 attempts at once, where cores and memory allow 1" in row["deviations"] for row in done.rows)


def test_a_mistyped_provider_gets_the_right_name(tmp_path):
    (tmp_path / "paragone.toml").write_text("[providers.antropic]\nconcurrency = 1")
    done = run_scenes(tmp_path, "--model", "anthropic/claude", "--dry-run", expect=2)
    assert "Did you mean 'anthropic'" in done.stderr


@pytest.mark.slow
def test_a_rate_limit_closes_the_provider_to_all_its_attempts(tmp_path):
    limited = []

    def script(seen):
        if seen.turn == 2 and not limited:
            limited.append(seen)
            return Fault.rate_limit(retry_after=4)
        return Turn("On.", seconds=0.3)

    with ChatServer(script) as server:
        run_scenes(tmp_path, *define(tmp_path, one=server), "--max-turns=6", "--jobs=3", tasks=THREE, env=server.env)
    during = [seen.brief for seen in server.requests if 0 < seen.time - limited[0].time < 4]
    assert len(during) <= 2  # Each of the others may have had one call on its way.


def test_one_providers_outage_does_not_hold_up_another_even_with_one_place(tmp_path):
    with ChatServer(lambda seen: Fault.http(503, retry_after=900)) as down, ChatServer([TALK]) as up:
        arguments = scene_run(*define(tmp_path, down=down, up=up), "--max-turns", 1, "--jobs", 1, tasks=THREE)
        with started(arguments, tmp_path, up.env):
            store = RunStore(tmp_path / "runs")
            until(lambda: sum(stored.record.is_settled for stored in store.attempts()) == 3)
            assert len(down.requests) == 1
            until(lambda: "3 of 6 done" in paragone("status", cwd=tmp_path).stdout)


def test_a_bad_key_stops_its_provider_at_once_and_no_other(tmp_path):
    with ChatServer([TALK], key="a-different-key-0123456789") as locked, ChatServer([TALK]) as up:
        arguments = [*define(tmp_path, locked=locked, up=up), "--max-turns", 1, "--jobs", 1]
        done = run_scenes(tmp_path, *arguments, tasks=THREE, env=up.env, expect=3)
    assert [row["status"] for row in done.rows] == ["interrupted", "turn_limit"] * 3
    assert not any(stored.record.begun for stored in RunStore(tmp_path / "runs").attempts(model="locked"))
    assert done.stderr.splitlines()[-1].startswith("paragone: locked")


def test_a_nearly_full_disk_pauses(tmp_path):
    with ChatServer([TALK]) as server:
        models = define(tmp_path, f"[run]\nmin_free_mib = {2**40}", one=server)
        done = run_scenes(tmp_path, *models, env=server.env, expect=3)
    assert "nearly full" in done.stderr
    assert (done.rows[0]["status"], server.requests) == ("interrupted", [])


def test_progress_shows_in_plain_lines_in_status_and_in_the_log(tmp_path):
    release = Event()
    with ChatServer(lambda seen: TALK if seen.turn == 1 or release.wait(240) else None) as server:
        with started(scene_run(*define(tmp_path, one=server), "--max-turns", 2), tmp_path, server.env) as runner:
            until(lambda: "one pinball: turn 1, " in (tmp_path / "err.txt").read_text())
            shown = paragone("status", cwd=tmp_path).stdout
            release.set()
            runner.wait(240)
        assert "cost $1.00, waiting for a reply" in shown
        assert "0 of 1 done, 1 running" in shown
    assert "\x1b" not in (tmp_path / "err.txt").read_text()
    (log,) = (tmp_path / "runs/logs").iterdir()
    events = [json.loads(line) for line in log.read_text().splitlines()]
    assert (events[0]["event"], events[-1]["event"], events[-1]["spent_usd"]) == ("run started", "run ended", 2)


@pytest.mark.sandbox
def test_a_terminal_gets_a_live_table(tmp_path):
    with ChatServer([Turn("Slowly.", seconds=1)]) as server:
        ours, theirs = pty.openpty()
        command = [*PARAGONE, *scene_run(*define(tmp_path, one=server), "--max-turns", 1)]
        environment = os.environ | server.env | {"TERM": "xterm", "TTY_COMPATIBLE": "1"}
        with subprocess.Popen(command, cwd=tmp_path, env=environment, stdout=subprocess.PIPE, stderr=theirs) as runner:
            os.close(theirs)
            drawn = b""
            with suppress(OSError):
                while chunk := os.read(ours, 4096):
                    drawn += chunk
            os.close(ours)
            assert json.load(runner.stdout)[0]["turns"] == 1
    assert all(word in drawn for word in (b"Doing", b"waiting for a reply", b"1 running", b"\x1b[2K"))


@pytest.mark.parametrize("changed", ["context_window = 5000", "options = { seed = 1 }"])
def test_a_model_keeps_its_settings_from_task_to_task(tmp_path, changed):
    with ChatServer([TALK]) as server:
        run_scenes(tmp_path, *define(tmp_path, one=server), "--max-turns", 1, env=server.env)
        done = run_scenes(tmp_path, *define(tmp_path, changed, one=server), tasks=THREE, env=server.env, expect=2)
    assert "made pinball with other settings" in done.stderr
