"""`paragone.run` and `paragone.plan`."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from threading import Event
from typing import TYPE_CHECKING, Any, TypeAlias, TypedDict, Unpack

from harness.pipeline import with_flags
from harness.scheduler.context import RunContext, RunSpec
from harness.scheduler.launch import Launch, choose_tasks
from harness.scheduler.plan import Plan, plan_of
from harness.scheduler.progress import Progress
from harness.store import StoredAttempt
from paragone.api.common import (
    Log,
    PathLike,
    SettingsSource,
    as_path,
    documented_errors,
    listed,
    model_name,
    no_log,
    optional_path,
    read_settings,
    require_count,
    require_known_options,
)
from paragone.api.results import RunResult, rows
from paragone.verdicts import ended_line
from paragone_base import InputError
from task_specs import benchmark_named, load_suite

if TYPE_CHECKING:
    from harness.models.protocol import Model
    from harness.music.provider import MusicProvider

OneModel: TypeAlias = "str | Model | MusicProvider"
Models: TypeAlias = "OneModel | Iterable[OneModel] | Mapping[str, Model | MusicProvider]"


class RunOptions(TypedDict, total=False):
    """The flags of `paragone run`, as keywords. `log` takes each line of news."""

    agent: str | Iterable[str] | None
    tasks: str | Iterable[str] | None
    sample: int | None
    suite: PathLike | None
    base_url: str | None
    max_turns: int | None
    time_limit: float | None
    jobs: int | None
    budget_usd: float | None
    dual_mono: bool
    accept: str | Iterable[str] | None
    ray: str | None
    runs: PathLike
    sandbox: str
    settings: SettingsSource
    log: Log


@documented_errors()
def run(
    benchmark: str,
    models: Models,
    *,
    progress: Callable[[Progress], None] | None = None,
    stop: Event | None = None,
    **options: Unpack[RunOptions],
) -> RunResult:
    """Take models through a benchmark. The same call resumes.

    A model is a name, or a `Model` or `MusicProvider` of your own; a mapping gives such objects their names.
    `progress` is called from this thread, about twice a second. Setting `stop` pauses the run once the calls under
    way have ended. So does KeyboardInterrupt, which is then raised again.

    Raises InputError or MachineError if the run cannot start. What goes wrong later is in the result.
    """
    launch = launch_of(benchmark, models, **options)
    with launch.prepared(stop) as ready:
        outcome = ready.go(_Callbacks(progress, launch.context.log))
    attempts = tuple(rows(outcome.attempts, outcome.damaged))
    return RunResult(attempts, outcome.faults, outcome.pauses, outcome.spent_usd)


@documented_errors()
def plan(benchmark: str, models: Models, *, like: PathLike | None = None, **options: Unpack[RunOptions]) -> Plan:
    """Say what `run` would do, and estimate its dollars and hours. It needs no key and spends nothing.

    Estimates come from the models' finished attempts in `runs`, and in the runs folder `like`.
    """
    launch = launch_of(benchmark, models, **options)
    with launch.prepared(needs_keys=False) as ready:
        return plan_of(ready, launch.suite, optional_path(like))


def launch_of(benchmark: str, models: Models, **options: Unpack[RunOptions]) -> Launch:
    """Read the settings and the suite, and check the arguments of `run`."""
    require_known_options(options, RunOptions)
    require_count("jobs", options.get("jobs"))
    require_count("sample", options.get("sample"))
    task_ids = listed(options.get("tasks"))
    if not task_ids and options.get("tasks") is not None:
        raise InputError("The list of tasks is empty. Leave it out to run the whole suite.")
    row, runs, named = benchmark_named(benchmark), as_path(options.get("runs", "runs")), _by_name(models)
    settings = with_flags(
        read_settings(options.get("settings")),
        row,
        max_turns=options.get("max_turns"),
        time_limit=options.get("time_limit"),
        dual_mono=options.get("dual_mono") or None,
    )
    suite = load_suite(row.name, optional_path(options.get("suite")), settings, runs)
    tasks = choose_tasks(suite, task_ids, options.get("sample"))
    if agents := listed(options.get("agent")):
        if not row.has_turns:
            raise InputError(f"--agent does not apply to the {row.name} benchmark. Leave it out.")
        from harness.agent.external.tables import entrant_name

        named = {entrant_name(name, agent, settings): model for name, model in named.items() for agent in agents}
    own = {name: model for name, model in named.items() if model is not None}
    spec = RunSpec(row.name, runs, settings, options.get("sandbox", "auto"), options.get("base_url"), own)
    return Launch(
        RunContext(spec, options.get("log", no_log)),
        list(named),
        suite,
        tasks,
        at_once=options.get("jobs"),
        budget_usd=options.get("budget_usd"),
        ray_address=options.get("ray"),
        accept=listed(options.get("accept")),
    )


def _by_name(models: Models) -> dict[str, Any]:
    """Each model's own object, or None for one that is opened by its name."""
    pairs = models.items() if isinstance(models, Mapping) else [(model_name(each), each) for each in listed(models)]
    named: dict[str, Any] = {}
    for name, model in pairs:
        if name is None:
            raise InputError(f"A {type(model).__name__} has no name. Give it one: models={{NAME: model}}.")
        own = None if model is name else model
        if named.setdefault(name, own) is not own:
            raise InputError(f"Two models are called {name!r}. Give each its own name: models={{NAME: model, ...}}.")
    if not named:
        raise InputError("Name at least one model.")
    return named


@dataclass(frozen=True)
class _Callbacks:
    progress: Callable[[Progress], None] | None
    log: Log

    def show(self, progress: Progress) -> None:
        if self.progress:
            self.progress(progress)

    def ended(self, stored: StoredAttempt, cause: str | None) -> None:
        self.log(ended_line(stored, cause))
