"""The pairs that model judges have ruled on, a page at a time."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

from harness.store import RunStore, StoredAttempt
from paragone_base import InputError
from voting.judge.verdicts import Card, JudgeFolder, Ruling, Verdict, reversed_call

PAIRS_A_PAGE = 40


@dataclass(frozen=True)
class JudgedPair:
    """A judge's verdicts on one pair of entries.

    `verdicts` has one or both orders. `attempts` follow the first, with None for an entry that is gone.
    """

    task: str
    verdicts: list[Verdict]
    attempts: list[StoredAttempt | None]
    ruling: Ruling | None


@dataclass(frozen=True)
class JudgedPage:
    """One page of a judge's pairs. `judges` are by version, and `version` is the one shown."""

    judges: dict[str, Card]
    version: str
    tasks: list[str]
    pairs: list[JudgedPair]
    problems: list[str]
    number: int
    pages: int

    @classmethod
    def read(cls, store: RunStore, benchmark: str, version: str, task: str, number: int) -> Self:
        """Read one page of a judge's pairs. Without a version, it is the first judge's."""
        folders = {folder.path.name: folder for folder in JudgeFolder.all_in(store.root, benchmark)}
        judges = {name: folder.card() for name, folder in folders.items()}
        if not judges:
            return cls({}, "", [], [], [], 1, 1)
        folder = folders.get(version) or next(iter(folders.values()))
        calls = sorted({min(call, reversed_call(call)) for call in folder.calls()})
        tasks = sorted({_task(call) for call in calls})
        calls = [call for call in calls if task in ("", _task(call))]
        pages = max(1, -(-len(calls) // PAIRS_A_PAGE))
        number = min(number, pages)
        pairs, problems = [], []
        for call in calls[(number - 1) * PAIRS_A_PAGE : number * PAIRS_A_PAGE]:
            try:
                verdicts = [one for one in map(folder.verdict, (call, reversed_call(call))) if one]
                if verdicts:
                    attempts = list(_attempts(store, benchmark, _task(call), verdicts[0]))
                    pairs.append(
                        JudgedPair(_task(call), verdicts, attempts, Ruling.of(*verdicts) if verdicts[1:] else None)
                    )
            except InputError as error:
                problems.append(str(error))
        return cls(judges, folder.path.name, tasks, pairs, problems, number, pages)


def _task(call: str) -> str:
    return call.partition(".")[0]


def _attempts(store: RunStore, benchmark: str, task: str, verdict: Verdict) -> Iterator[StoredAttempt | None]:
    for model, entry_hash in zip(verdict.models, verdict.entries, strict=True):
        stored = store.find(benchmark, model, task)
        yield stored if stored and stored.record.entry_hash in (None, entry_hash) else None
