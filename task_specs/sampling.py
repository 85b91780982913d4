"""Takes a fixed, balanced sample of a suite."""

from collections import Counter

from paragone_base.errors import InputError
from paragone_base.files import hash_text
from task_specs.tasks import Suite, Task


def sample(suite: Suite, n: int) -> tuple[Task, ...]:
    """The same `n` tasks every time, balanced over categories, in the suite's order. A larger `n` only adds tasks.

    Categories take turns, each giving its tasks in the order of their ids' hashes. Submitted prompts come after
    all the others, so approving one changes no sample.
    """
    if n < 1:
        raise InputError(f"A sample needs at least 1 task, not {n}.")
    given: Counter[str] = Counter()
    turns = {}
    for task in sorted((task for task in suite.tasks if not task.submitted), key=lambda task: hash_text(task.id)):
        turns[task] = (given[task.category], hash_text(task.category))
        given[task.category] += 1
    order = sorted(turns, key=turns.__getitem__) + [task for task in suite.tasks if task.submitted]
    chosen = set(order[:n])
    return tuple(task for task in suite.tasks if task in chosen)
