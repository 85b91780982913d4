from contextlib import ExitStack
from dataclasses import dataclass, field

import pytest

from harness.scheduler.attempt import run_attempt
from harness.scheduler.context import RunContext, RunSpec
from paragone_base.settings import Settings
from task_specs import Suite, Task
from tests.support.music_http import KEY
from tests.support.music_servers import SERVERS
from tests.support.supervisors import Unsupervised

PROMPT = 'Slow "café" waltz, {braces} & 100% accordion\'s charm'


class Books(Unsupervised):
    """Notes what a run's budget would be told."""

    def __init__(self):
        super().__init__()
        self.settled, self.waits = [], []

    def settle(self, cost_usd):
        self.settled.append(cost_usd)

    def back_off(self, seconds):
        self.waits.append(seconds)


@dataclass
class Trial:
    """One model at one prompt, against its loopback provider. Each `run` is as a new process would make it."""

    model: str
    benchmark: str
    server: object
    runs: object
    tables: dict
    prompt: str = PROMPT
    books: Books = field(default_factory=Books)

    @property
    def task(self):
        return Task(self.benchmark, "waltz", "Folk", self.prompt)

    @property
    def context(self):
        return RunContext(RunSpec(self.benchmark, self.runs, Settings(self.tables), base_url=self.server.url), print)

    @property
    def stored(self):
        return self.context.store.find(self.benchmark, self.model, "waltz")

    @property
    def record(self):
        return self.stored.record

    @property
    def calls(self):
        return [(call["outcome"], call["billed"]) for call in self.record.details["calls"]]

    @property
    def flags(self):
        return {flag.code for flag in self.record.flags}

    def describe(self):
        return self.context.entrant(self.model).describe(self.task)

    def run(self):
        context = self.context
        planned = context.entrant(self.model).plan(Suite("test", "1", self.benchmark, (self.task,)), self.task)
        run_attempt(context, planned, self.books)
        return self.record


@pytest.fixture
def trial(tmp_path, monkeypatch):
    """Whatever a test does, no key may be stored."""
    with ExitStack() as stack:

        def start(model, benchmark="instrumental", /, music=None, **entry):
            service = entry.get("model", model).partition("/")[0]
            server = stack.enter_context(SERVERS[service]())
            for name, value in server.env.items():
                monkeypatch.setenv(name, value)
            tables = {
                "models": {model: {"price": 0.5} | entry},
                "music": {"poll_seconds": 0.001} | (music or {}),
                "providers": {service: {"tries": 3, "first_wait": 0}},
            }
            return Trial(model, benchmark, server, tmp_path / "runs", tables)

        yield start
    assert not [path for path in tmp_path.rglob("*") if path.is_file() and KEY.encode() in path.read_bytes()]
