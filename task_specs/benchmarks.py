"""The table of benchmarks. A new benchmark is a row here and a suite."""

from dataclasses import dataclass, replace
from typing import Annotated, Literal

from pydantic import AfterValidator

from paragone_base.errors import InputError, nearest
from task_specs.categories import DOMAINS, GENRES

Medium = Literal["page", "audio"]


@dataclass(frozen=True, kw_only=True)
class Benchmark:
    """All that differs between benchmarks. Code reads the field that answers its question, never the name."""

    name: str
    title: str

    # A task is a brief, in a file of its own, or a prompt, in a row of a table.
    task_noun: Literal["brief", "prompt"]
    category: Literal["domain", "genre"]
    categories: tuple[str, ...]
    takes_submissions: bool

    # The medium is the key to a pipeline, which makes and imports entries, and to a player, which shows them.
    medium: Medium
    entry_noun: str
    # Whether an attempt is a conversation, with turns, tokens and tool calls.
    has_turns: bool
    # Whether an entry must have a voice, or must not. None where it may do either.
    vocals: bool | None = None

    # What reviewers check, beyond the rules for every entry.
    review_note: str = ""
    # The published time with each entry before a vote counts, and the [rating] setting that overrides it.
    min_seconds: int
    min_seconds_setting: Literal["min_seconds_3d", "min_seconds_music"]
    # Whether a voter learns the models' names after a vote. If so, no voter meets an entry twice.
    reveals_models: bool

    estimator: Literal["sandwich", "hessian"]
    weighs_raters: bool
    # Whether a model or a category is listed only once it has enough votes.
    has_vote_minimums: bool
    # Whether entries have a length in time, which the audit tests for an effect on votes.
    has_length: bool = False


_SCENES = Benchmark(
    name="3d",
    title="3D",
    task_noun="brief",
    category="domain",
    categories=DOMAINS,
    takes_submissions=False,
    medium="page",
    entry_noun="scene",
    has_turns=True,
    min_seconds=30,
    min_seconds_setting="min_seconds_3d",
    reveals_models=False,
    estimator="sandwich",
    weighs_raters=False,
    has_vote_minimums=False,
)
_VOCAL = Benchmark(
    name="vocal",
    title="Vocal",
    task_noun="prompt",
    category="genre",
    categories=GENRES,
    takes_submissions=True,
    medium="audio",
    entry_noun="track",
    has_turns=False,
    vocals=True,
    min_seconds=10,
    min_seconds_setting="min_seconds_music",
    reveals_models=True,
    estimator="hessian",
    weighs_raters=True,
    has_vote_minimums=True,
    has_length=True,
)
_INSTRUMENTAL = replace(
    _VOCAL, name="instrumental", title="Instrumental", vocals=False, review_note="Reject it if it has vocals."
)

BENCHMARKS: dict[str, Benchmark] = {row.name: row for row in (_SCENES, _INSTRUMENTAL, _VOCAL)}
# For a vote file or a page that names no benchmark.
DEFAULT_BENCHMARK = _SCENES.name


def benchmark_named(typed: str) -> Benchmark:
    """Find a benchmark by its name in any letter case. Raises InputError, with the nearest name."""
    if found := BENCHMARKS.get(typed.lower()):
        return found
    hint = nearest(typed, BENCHMARKS) or f" The benchmarks are {', '.join(BENCHMARKS)}."
    raise InputError(f"There is no benchmark {typed[:80]!r}.{hint}")


def benchmarks_of(medium: Medium) -> list[str]:
    """Name the benchmarks whose entries a medium's pipeline makes."""
    return [row.name for row in BENCHMARKS.values() if row.medium == medium]


def _in_table(name: str) -> str:
    if name not in BENCHMARKS:
        raise ValueError(f"it must be one of {', '.join(BENCHMARKS)}")
    return name


# A key of BENCHMARKS. Pydantic and FastAPI refuse any other.
BenchmarkName = Annotated[str, AfterValidator(_in_table)]
