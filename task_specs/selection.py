"""Finds the folder of the suite in force for a benchmark."""

from pathlib import Path
from typing import Any

from pydantic import create_model

from paragone_base.errors import InputError
from paragone_base.settings import Section, Settings
from task_specs.benchmarks import BENCHMARKS, DEFAULT_BENCHMARK, benchmark_named
from task_specs.folder import BUILT_IN, PROMPTS, read_manifest, read_suite
from task_specs.tasks import Suite


def select_suite(benchmark: str, folder: Path | None = None, settings: Settings | None = None) -> Suite:
    """Read the suite in `folder`, else the one that the settings name, else the built-in one."""
    row = benchmark_named(benchmark)
    return read_suite(row, folder or _configured(row.name, settings or Settings.load()) or BUILT_IN)


def benchmarks_in(folder: Path) -> list[str]:
    """The benchmarks that a user's folder holds suites for."""
    if inside := [benchmark for benchmark in BENCHMARKS if (folder / benchmark).is_dir()]:
        return inside
    if named := read_manifest(folder).benchmark:
        return [named]
    if (folder / PROMPTS).exists():
        choices = " or ".join(row.name for row in BENCHMARKS.values() if row.task_noun == "prompt")
        raise InputError(f"{folder} does not say which benchmark it is for. Name {choices}.")
    return [DEFAULT_BENCHMARK]


def _configured(benchmark: str, settings: Settings) -> Path | None:
    fields: dict[str, Any] = dict.fromkeys(BENCHMARKS, (Path | None, None))
    chosen = getattr(settings.section("suites", create_model("Suites", __base__=Section, **fields)), benchmark)
    return settings.resolve(chosen) if chosen else None
