"""Loads the suite in force, with the approved prompts."""

from dataclasses import replace
from pathlib import Path

from paragone_base.settings import Settings
from task_specs.benchmarks import BENCHMARKS
from task_specs.selection import select_suite
from task_specs.submissions import Submissions
from task_specs.tasks import Suite


def load_suite(
    benchmark: str, folder: Path | None = None, settings: Settings | None = None, runs: Path | None = None
) -> Suite:
    """The suite in `folder`, else the one that the [suites] settings name, else the built-in one.

    With `runs`, the prompts approved in that runs folder follow the suite's own.
    """
    suite = select_suite(benchmark, folder, settings)
    if runs is None or not BENCHMARKS[suite.benchmark].takes_submissions:
        return suite
    own = {task.id for task in suite.tasks}
    approved = tuple(task for task in Submissions(runs).approved(suite.benchmark) if task.id not in own)
    return replace(suite, tasks=suite.tasks + approved)
