"""Chooses what of a runs folder goes into the catalog."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from harness.store import StoredAttempt
from paragone.publishing.catalog import Entry, Task, slug
from paragone.publishing.folder import File
from paragone.publishing.media import MEDIA, Media, scene_media, track_media
from paragone_base.files import hash_json, hash_text
from paragone_base.settings import Settings
from rating.attempts import AttemptOutcome
from task_specs import BENCHMARKS, load_suite
from task_specs.benchmarks import Medium
from task_specs.tasks import tidy
from voting.eligibility import Rejections


@dataclass(frozen=True)
class _Showing:
    """How a medium is published. One that `is_sampled` is too large to publish whole."""

    media: Callable[[StoredAttempt, str], Media]
    is_sampled: bool
    runs_live: bool


_SHOWING: dict[Medium, _Showing] = {
    "page": _Showing(scene_media, is_sampled=False, runs_live=True),
    "audio": _Showing(track_media, is_sampled=True, runs_live=False),
}


@dataclass
class Collection:
    """The catalog's tasks and entries, their files, and the scenes that may run, by folder name."""

    tasks: list[Task] = field(default_factory=list)
    entries: list[Entry] = field(default_factory=list)
    files: dict[str, File] = field(default_factory=dict)
    scenes: dict[str, StoredAttempt] = field(default_factory=dict)

    def add_tasks(
        self,
        benchmark: str,
        outcomes: Sequence[AttemptOutcome],
        attempts: Sequence[StoredAttempt],
        prompts: int | None,
        seed: int,
        own_briefs: bool,
    ) -> None:
        """Add a benchmark's tasks, and choose the sample whose entries are published.

        Without `own_briefs`, a brief's text is published only if it is, word for word, a built-in one.
        """
        built_in = {tidy(task.text): task.title for task in load_suite(benchmark, settings=Settings()).tasks}
        briefs = {stored.record.task: stored.record.brief for stored in attempts}
        categories = {one.task: one.category for one in sorted(outcomes, key=lambda one: bool(one.category))}
        chosen = set(categories)
        if prompts is not None and _SHOWING[BENCHMARKS[benchmark].medium].is_sampled:
            chosen = sample({task: name for task, name in categories.items() if task in briefs}, prompts, seed)
        for task, category in sorted(categories.items()):
            title = text = ""
            if (brief := briefs.get(task)) and (own_briefs or tidy(brief.text) in built_in):
                title, text = brief.title if own_briefs else built_in[tidy(brief.text)], brief.text
            self.tasks.append(
                Task(benchmark=benchmark, id=task, category=category, title=title, text=text, sampled=task in chosen)
            )

    def add_entries(
        self, attempts: Iterable[StoredAttempt], rejections: Rejections, name_of: Callable[[str], str]
    ) -> None:
        """Add the settled attempts. Of one that review rejected, only the hash is taken."""
        sampled = {(task.benchmark, task.id) for task in self.tasks if task.sampled}
        for stored in attempts:
            record, model = stored.record, name_of(stored.record.model)
            if not record.is_settled:
                continue
            showing = _SHOWING[BENCHMARKS[record.benchmark].medium]
            fields: dict[str, Any] = {}
            if (record.benchmark, record.task) in sampled and not rejections.holds(stored):
                # A new entry gets a new address, so that no cache shows the old one.
                folder = f"{slug(record.task)}-{hash_json([record.benchmark, model, record.entry_hash])[:12]}"
                fields, files = showing.media(stored, f"{MEDIA}/{folder}")
                self.files |= files
                if showing.runs_live and record.eligible and record.vendor:
                    fields["scene"], self.scenes[folder] = folder, stored
            self.entries.append(
                Entry(
                    benchmark=record.benchmark,
                    model=model,
                    task=record.task,
                    hash=record.entry_hash,
                    origin=record.origin,
                    status=record.status.value,
                    **fields,
                )
            )


def sample(categories: dict[str, str], size: int, seed: int) -> set[str]:
    """Draw tasks, given each one's category. Categories take turns, and a larger size only adds tasks."""
    given: Counter[str] = Counter()
    turns = {}
    for task in sorted(categories, key=lambda task: hash_text(f"{seed} {task}")):
        turns[task] = given[categories[task]], hash_text(f"{seed} {categories[task]}")
        given[categories[task]] += 1
    return set(sorted(turns, key=turns.__getitem__)[:size])
