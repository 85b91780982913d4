"""What an attempt makes of a stop, an overflow or a summary at an awkward moment."""

import time
from io import BytesIO

import PIL.Image
import pytest

from harness import clock
from harness.agent.images import encode_for_model
from harness.agent.restarting_sandbox import RestartingSandbox
from harness.errors import AccountError
from harness.usage import Usage
from tests.support.agents import FINISH, events_of, shell
from tests.support.model_servers import Fault, Turn, call

FULL = Usage(90_000, 1)
OVERFLOW = [Fault.overflow()] * 2  # A refused request is sent once more.
WINDOW = {"context_window": 100_000}


def in_order(*answers):
    """Answers the requests for turns one after another, whatever the conversation holds."""
    left = iter(answers)
    return lambda seen: next(left)


def test_a_finish_beside_a_command_that_was_cut_off_does_not_hand_in_half_an_entry(attempt, monkeypatch):
    def killed(sandbox, *arguments):
        (sandbox.output / "index.html").write_text("<ht")
        raise SystemExit

    script = [Turn(calls=[call("code_exec", cmd="./build"), *FINISH.calls]), shell("rm output/index.html")]
    with monkeypatch.context() as patch:
        patch.setattr(RestartingSandbox, "run", killed)
        attempt(script, raises=SystemExit)
    (seen,) = attempt(script).requests
    assert "has not been run again" in seen.results[0]
    assert seen.results[1].startswith("Refused")


def test_two_restarts_in_a_row_are_told_once_and_not_again_a_turn_later(attempt):
    for script in (in_order(Turn("Hello."), Fault.no_credit()), in_order(Fault.no_credit())):
        attempt(script, max_turns=3, raises=AccountError)
    last = attempt([Turn("Hello.")] * 3).requests[-1]
    assert sum("was restarted" in text for text in last.said) == 1


def test_a_restart_is_told_even_if_an_overflow_takes_its_notice(attempt):
    attempt(in_order(Turn("Hello."), Fault.no_credit()), max_turns=2, raises=AccountError)
    last = attempt(in_order(*OVERFLOW, Turn("One."), Turn("Two.")), max_turns=2).requests[-1]
    assert sum("was restarted" in text for text in last.said) == 1


def test_a_refusal_is_not_taken_for_a_summary(attempt):
    serving = {"summaries": [Turn("I cannot help with that.", stop="refusal"), Turn("The table is built.")]}
    last = attempt([Turn("One.", usage=FULL), Turn("Two.")], serving=serving, model=WINDOW).requests[-1]
    assert "The table is built." in last.said[1]


def test_the_clock_stands_still_while_the_runner_is_suspended(attempt, monkeypatch):
    def suspended_for_a_day(seen):
        monkeypatch.setattr(clock, "monotonic", lambda: time.monotonic() + 86_400)
        return Turn("Hello.")

    record = attempt(suspended_for_a_day, max_turns=2).record
    assert (record.status, record.turns) == ("turn_limit", 2)
    assert record.stopped_seconds == pytest.approx(86_400, abs=300)
    assert record.clock_seconds < 300


def test_flushing_the_workspace_is_off_the_clock(attempt, monkeypatch):
    flushes = []
    monkeypatch.setattr("harness.agent.restarting_sandbox.flush_tree", lambda *arguments: flushes.append(1000))
    monkeypatch.setattr("harness.agent.journal.running_seconds", lambda: clock.running_seconds() + sum(flushes))
    assert attempt([shell("true")]).record.clock_seconds < sum(flushes)


def test_no_call_is_paid_for_once_waiting_has_used_up_the_clock(attempt):
    script = [Fault.rate_limit(retry_after=1), Turn("Too late.")]
    record = attempt(script, time_limit=0.9, clock_counts_waiting=True).record
    assert (record.status, record.turns) == ("time_limit", 0)


def test_an_attempt_records_each_host_that_served_it(attempt):
    first = attempt(in_order(Turn("One."), Fault.no_credit()), max_turns=2, raises=AccountError)
    done = attempt([Turn("One."), Turn("Two.")])
    hosts = [run.requests[0].headers["host"] for run in (first, done)]
    assert [event["host"] for event in events_of(done.stored, "reply")] == hosts
    assert done.record.hosts == list(dict.fromkeys(hosts))


@pytest.mark.parametrize(
    ("size", "sent"), [((1, 1), (32, 32)), ((8, 16), (32, 64)), ((4096, 1), (2000, 32)), ((640, 480), (640, 480))]
)
def test_an_image_is_never_too_small_or_too_thin_for_a_server(size, sent):
    source = BytesIO()
    PIL.Image.new("RGB", size).save(source, "PNG")
    assert PIL.Image.open(BytesIO(encode_for_model(source.getvalue()))).size == sent
