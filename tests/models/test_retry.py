import time
from email.utils import formatdate
from threading import Event

import pytest

from harness.errors import AccountError, ContextOverflow, GaveUp, OutOfTime, Paused, RequestRejected, Transient
from harness.retry import ProviderSettings, Retrier
from paragone_base.retry import retry_after
from tests.models.talk import ALL
from tests.support.model_servers import Fault, Turn
from tests.support.model_servers.script import PASSING_FAULTS
from tests.support.supervisors import Unsupervised


class Impatient(Unsupervised):
    """Notes each wait, and does not wait."""

    def __init__(self):
        super().__init__()
        self.waits, self.reports = [], []

    def back_off(self, seconds):
        self.waits.append(seconds)

    def report(self, activity):
        self.reports.append(activity)


def failing(*errors):
    left = list(errors)

    def request(cancel):
        if left:
            raise left.pop(0)
        return "reply"

    return request


@pytest.mark.parametrize("route", ALL)
def test_one_call_outlasts_every_kind_of_passing_fault(talk_to, route):
    talk, failures = talk_to(route, [*PASSING_FAULTS, Turn("At last.")]), []
    reply = Retrier(Impatient(), on_failure=failures.append).call(lambda cancel: talk.ask(cancel=cancel), 600)
    assert reply.text == "At last."
    assert len(failures) == len(talk.server.requests) - 1 == len(PASSING_FAULTS) >= 8


def test_the_waits_double_up_to_a_minute_and_then_it_gives_up():
    supervisor = Impatient()
    with pytest.raises(GaveUp, match=r"failed 10 times, last with: overloaded\. Run the same command"):
        Retrier(supervisor).call(failing(*[Transient("overloaded")] * 10))
    assert [int(wait) for wait in supervisor.waits] == [1, 2, 4, 8, 16, 32, 60, 60, 60]
    assert len(supervisor.reports) == 9
    assert supervisor.reports[-1] == "waiting 1 min for the provider: overloaded"


def test_retry_after_outranks_the_longest_wait():
    supervisor = Impatient()
    assert Retrier(supervisor).call(failing(Transient("slow down", retry_after=300))) == "reply"
    assert supervisor.waits == [300]


def test_a_wait_of_hours_is_left_to_the_user():
    with pytest.raises(GaveUp, match="asks for a wait of 6 h"):
        Retrier(Impatient()).call(failing(Transient("daily limit", retry_after=6 * 3600)))


def test_the_wait_is_really_waited_and_kept_off_the_clock(talk_to):
    talk = talk_to(ALL[0], [Fault.rate_limit(0.3), Turn("Hello.")])
    retrier = Retrier(Unsupervised(), ProviderSettings(first_wait=0))
    retrier.call(lambda cancel: talk.ask(cancel=cancel))
    first, second = talk.server.requests
    assert second.time - first.time >= 0.3
    assert retrier.waited >= 0.25


@pytest.mark.parametrize("kind", [AccountError, RequestRejected, ContextOverflow, KeyError])
def test_no_other_error_is_tried_again(kind):
    with pytest.raises(kind):
        Retrier(Impatient()).call(failing(kind("no")), 600)


def test_a_pause_ends_the_waiting():
    class Pausing(Impatient):
        def wait_for_provider(self):
            if self.waits:
                raise Paused

    with pytest.raises(Paused):
        Retrier(Pausing()).call(failing(Transient("overloaded")))


def test_the_clock_cuts_a_call_short_and_cancels_it():
    cancelled = Event()
    with pytest.raises(OutOfTime):
        Retrier(Impatient()).call(lambda cancel: cancel.wait() and cancelled.set(), 0.05)
    assert cancelled.wait(60)


def test_nothing_is_sent_once_the_time_is_up():
    with pytest.raises(OutOfTime):
        Retrier(Impatient()).call(failing(AssertionError()), 0)


@pytest.mark.parametrize(
    ("headers", "seconds"),
    [
        ({"retry-after": " 30 "}, 30),
        ({"retry-after": "1.5"}, 1.5),
        ({"retry-after": "2", "retry-after-ms": "1250"}, 1.25),
        ({"retry-after": "Wed, 21 Oct 2015 07:28:00 GMT"}, 0),
        *(({"retry-after": text}, None) for text in ("", "soon", "-5", "nan", "inf", "1 Jan 99999 00:00:00 GMT")),
        ({}, None),
    ],
)
def test_retry_after_is_read_in_each_of_its_forms(headers, seconds):
    assert retry_after(headers) == seconds


def test_retry_after_may_be_a_date():
    assert retry_after({"retry-after": formatdate(time.time() + 1000, usegmt=True)}) == pytest.approx(1000, abs=100)
