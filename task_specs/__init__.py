"""Briefs, music prompts and each benchmark's rules.

Rating needs only the table of benchmarks, so the rest is imported when it is first used.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from task_specs.benchmarks import BENCHMARKS, Benchmark, BenchmarkName, benchmark_named
from task_specs.categories import DOMAINS, GENRES

if TYPE_CHECKING:
    from task_specs.briefs import picture_notices
    from task_specs.linting import Finding, lint
    from task_specs.loader import load_suite
    from task_specs.sampling import sample
    from task_specs.submissions import Receipt, Submission, Submissions
    from task_specs.tasks import Suite, Task
else:
    _MODULES = {
        "picture_notices": "briefs",
        "load_suite": "loader",
        "sample": "sampling",
        **dict.fromkeys(["Finding", "lint"], "linting"),
        **dict.fromkeys(["Receipt", "Submission", "Submissions"], "submissions"),
        **dict.fromkeys(["Suite", "Task"], "tasks"),
    }

    def __getattr__(name: str) -> object:
        if name not in _MODULES:
            raise AttributeError(f"module 'task_specs' has no attribute {name!r}")
        return getattr(import_module(f"task_specs.{_MODULES[name]}"), name)


__all__ = [
    "BENCHMARKS",
    "DOMAINS",
    "GENRES",
    "Benchmark",
    "BenchmarkName",
    "Finding",
    "Receipt",
    "Submission",
    "Submissions",
    "Suite",
    "Task",
    "benchmark_named",
    "lint",
    "load_suite",
    "picture_notices",
    "sample",
]
