"""A medium's pipeline: all that the scheduler and the commands need to know about making its entries."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from importlib import import_module
from pathlib import Path
from typing import Any, ClassVar, Protocol

from harness.entrant import Entrant
from harness.events import Event, Logged, read_transcript
from harness.store import Attempt, RunStore, StoredAttempt
from paragone_base import InputError
from paragone_base.settings import Section, Settings, validated
from task_specs import Suite
from task_specs.benchmarks import BENCHMARKS, Benchmark, Medium

# Imported when first used, so that music loads no sandbox and scenes no audio library.
_PIPELINES: dict[Medium, str] = {
    "page": "harness.agent.pipeline.ScenePipeline",
    "audio": "harness.music.pipeline.TrackPipeline",
}


@dataclass(frozen=True)
class Setup:
    """What a pipeline works with. `log` takes a line of news for the user."""

    benchmark: Benchmark
    settings: Settings
    store: RunStore
    sandbox: str
    log: Callable[[str], None]


class Pipeline(Protocol):
    """Makes and imports the entries of one medium. Opening one needs no key, sandbox or network."""

    # The table of settings whose values a command's flags replace, and its schema.
    settings_table: ClassVar[str]
    settings_schema: ClassVar[type[Section]]
    # The base class of its transcripts' events.
    events: ClassVar[type[Event]]
    # Attempts at once for a provider that has no limit of its own.
    default_concurrency: ClassVar[int]
    # Whether a paid call that was under way on a lost node is made again in the same run.
    repeats_lost_calls: ClassVar[bool]
    # Whether a record's `clock_seconds` is kept up while the attempt runs.
    has_live_clock: ClassVar[bool]

    def __init__(self, setup: Setup) -> None: ...

    def entrant(self, name: str, base_url: str | None, own: Any) -> Entrant:
        """Open the model called `name`. `own` is a user's own object for it, or None."""

    def machine_conditions(self) -> dict[str, Any]:
        """The conditions that depend on this machine, and so must agree across a cluster."""

    def entry_conditions(self) -> dict[str, Any]:
        """The conditions that an entry gains when it is ruled on, as far as they are known beforehand."""

    def capacity(self) -> int | None:
        """How many attempts fit on this machine at once, or None if only providers limit them."""

    def check_storage(self, unfinished: Sequence[Attempt]) -> None:
        """Raise WriteError if what these attempts pay for would be lost to a write error that they met before."""

    def import_entries(self, suite: Suite, model: str, folder: Path) -> list[StoredAttempt]:
        """Store and rule on entries that were made elsewhere."""


def open_pipeline(setup: Setup) -> Pipeline:
    """Open the pipeline of a benchmark's medium."""
    return _pipeline_class(setup.benchmark)(setup)


def read_events(stored: StoredAttempt, offset: int = 0) -> Iterator[Logged]:
    """Read the transcript of an attempt of any medium, from a byte offset."""
    return read_transcript(stored.folder, _pipeline_class(BENCHMARKS[stored.record.benchmark]).events, offset)


def with_flags(settings: Settings, benchmark: Benchmark, **flags: float | None) -> Settings:
    """Put a command's flags in place of the values in the pipeline's table. None is a flag that was not given."""
    pipeline = _pipeline_class(benchmark)
    given = {name: value for name, value in flags.items() if value is not None}
    for name, value in given.items():
        flag = "--" + name.replace("_", "-")
        if name not in pipeline.settings_schema.model_fields:
            raise InputError(f"{flag} does not apply to the {benchmark.name} benchmark. Leave it out.")
        validated(pipeline.settings_schema, {name: value}, flag)
    table = pipeline.settings_table
    return replace(settings, tables={**settings.tables, table: settings.tables.get(table, {}) | given})


def _pipeline_class(benchmark: Benchmark) -> type[Pipeline]:
    module, _, name = _PIPELINES[benchmark.medium].rpartition(".")
    found: type[Pipeline] = getattr(import_module(module), name)
    return found
