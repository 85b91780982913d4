"""Chooses the pairs to judge, so that their number grows with the number of models and not with its square."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

from harness.store import Attempt, StoredAttempt
from paragone_base.files import hash_text
from paragone_base.trees import hash_tree

# The rivals that each entry meets, at the least. Up to four models, that is every pair.
RIVALS = 3


@dataclass(frozen=True, eq=False)
class Entry:
    """An eligible entry."""

    stored: StoredAttempt

    @property
    def record(self) -> Attempt:
        """The record of the attempt that made it."""
        return self.stored.record

    @cached_property
    def hash(self) -> str:
        """The hash of its files."""
        return self.record.entry_hash or hash_tree(self.stored.output)

    @cached_property
    def key(self) -> str:
        """A short hash of all that a verdict on it depends on: its files and its brief."""
        return hash_text(self.hash + self.record.brief.hash)[:16]


@dataclass(frozen=True)
class Pair:
    """Two entries for one task, in the order in which they are shown."""

    first: Entry
    second: Entry

    @property
    def call(self) -> str:
        """The name under which its verdict is kept."""
        return f"{self.first.record.task}.{self.first.key}.{self.second.key}"

    @property
    def reversed(self) -> "Pair":
        """The same entries in the other order, which has a verdict of its own."""
        return Pair(self.second, self.first)

    @property
    def is_identical(self) -> bool:
        """Whether the two have the same files, so that they tie without a call."""
        return self.first.key == self.second.key


def choose_pairs(entries: Iterable[Entry], begun: Collection[str]) -> list[Pair]:
    """The pairs, task by task, each in order of name. Entries whose briefs are worded differently never meet.

    Pairs with a call in `begun` are always kept, so a new model adds only pairs of its own.
    """
    groups = defaultdict(list)
    for entry in sorted(entries, key=lambda entry: (entry.record.task, entry.record.model)):
        groups[entry.record.task, entry.record.brief.hash].append(entry)
    return [Pair(group[a], group[b]) for group in groups.values() for a, b in sorted(_at_one_task(group, begun))]


def _at_one_task(entries: Sequence[Entry], begun: Collection[str]) -> Iterator[tuple[int, int]]:
    """Keep the pairs that were begun, then add some until each entry has its rivals and all are linked."""
    places = range(len(entries))
    rivals: list[set[int]] = [set() for _ in places]
    linked = [{place} for place in places]

    def join(a: int, b: int) -> tuple[int, int]:
        rivals[a].add(b)
        rivals[b].add(a)
        if b not in linked[a]:
            for place in (together := linked[a] | linked[b]):
                linked[place] = together
        return min(a, b), max(a, b)

    def shuffled(*chosen: int) -> str:
        """An order that differs from task to task, and is the same every time."""
        return hash_text(ascii([entries[0].record.task, *(entries[place].record.model for place in chosen)]))

    for a, b in combinations(places, 2):
        if (pair := Pair(entries[a], entries[b])).call in begun or pair.reversed.call in begun:
            yield join(a, b)
    for a in sorted(places, key=lambda place: (len(rivals[place]), shuffled(place))):
        while len(rivals[a]) < min(RIVALS, len(entries) - 1):
            free = (b for b in places if b != a and b not in rivals[a])
            yield join(a, min(free, key=lambda b: (b in linked[a], len(rivals[b]), shuffled(a, b))))
    while apart := [place for place in places if place not in linked[0]]:
        yield join(min(linked[0], key=shuffled), min(apart, key=shuffled))
