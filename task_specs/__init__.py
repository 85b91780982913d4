"""Briefs, music prompts and each benchmark's rules."""

from task_specs.benchmarks import BENCHMARKS, Benchmark, BenchmarkName, benchmark_named
from task_specs.briefs import picture_notices
from task_specs.categories import DOMAINS, GENRES
from task_specs.linting import Finding, lint
from task_specs.loader import load_suite
from task_specs.sampling import sample
from task_specs.submissions import Receipt, Submission, Submissions
from task_specs.tasks import Suite, Task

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
