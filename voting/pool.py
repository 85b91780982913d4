"""What is in voting: approved entries, on tasks where they can fairly meet."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property, lru_cache

from harness.store.comparison import Mismatch, mismatches
from harness.store.record import Brief
from paragone_base import InputError
from paragone_base.errors import nearest
from voting.catalog import Catalog, Entry
from voting.database import Database
from voting.errors import required_reason
from voting.pairing import Grid


@dataclass(frozen=True)
class Check:
    """A quality check: a pair of entries, by id, whose `winner` staff have marked as the right answer."""

    id: int
    winner: int
    loser: int


@dataclass(frozen=True, eq=False)
class Pool:
    """One benchmark's entries that are in voting, by task.

    `held` are the differences that keep a task out; `mixed` names those that staff accepted, by task.
    """

    by_task: dict[str, list[Entry]]
    marked: list[Check]
    held: list[Mismatch]
    mixed: dict[str, str]

    @cached_property
    def entries(self) -> dict[int, Entry]:
        """Every entry in the pool, by id."""
        return {entry.id: entry for rivals in self.by_task.values() for entry in rivals}

    @cached_property
    def grid(self) -> Grid:
        """The entries' ids by model and then by task, as the pairing takes them."""
        grid: dict[str, dict[str, int]] = defaultdict(dict)
        for entry in self.entries.values():
            grid[entry.model][entry.task] = entry.id
        return dict(grid)

    @cached_property
    def checks(self) -> list[Check]:
        """The marked check pairs that can be asked, because both their entries are in the pool."""
        return [check for check in self.marked if check.winner in self.entries and check.loser in self.entries]

    @cached_property
    def briefs(self) -> dict[str, Brief]:
        """Each task's newest brief. All its comparisons show that one, or the wording would tell the models apart."""
        return {
            task: max(rivals, key=lambda entry: (entry.record.started_at or "", entry.id)).record.brief
            for task, rivals in self.by_task.items()
        }


class Pools:
    """Builds and caches each benchmark's Pool."""

    def __init__(self, database: Database, catalog: Catalog) -> None:
        self._database = database
        self._catalog = catalog
        self._built: dict[str, tuple[int, dict[int, Entry], Pool]] = {}
        self._mismatches = lru_cache(maxsize=2**13)(lambda rivals: mismatches(e.record for e in rivals))

    def get(self, benchmark: str) -> Pool:
        """A benchmark's pool. It is the same object until staff act or the runs folder changes."""
        entries = self._catalog.entries
        with self._database.lock:
            action = self._database.last_action()
            built = self._built.get(benchmark)
            if not built or built[0] != action or built[1] is not entries:
                built = self._built[benchmark] = (action, entries, self._build(benchmark))
            return built[2]

    def allow_mixed(self, benchmark: str, reason: str, tasks: Collection[str] = ()) -> list[Mismatch]:
        """Accept the differences that hold `tasks` out, or all tasks. An entry approved later needs accepting too."""
        reason = required_reason(reason)
        held = self.get(benchmark).held
        known = {mismatch.task for mismatch in held}
        for task in tasks:
            if task not in known:
                raise InputError(f"No difference holds the {benchmark} task {task!r} out.{nearest(task, known)}")
        accepted = [mismatch for mismatch in held if not tasks or mismatch.task in tasks]
        with self._database.transaction():
            approved, _ = self._approved(benchmark)
            for mismatch in accepted:
                for entry in approved[mismatch.task]:
                    self._database.rows("UPDATE entries SET may_mix = ? WHERE id = ?", reason, entry.id)
                self._database.record("override", task=mismatch.task, difference=mismatch.detail, reason=reason)
        return accepted

    def _approved(self, benchmark: str) -> tuple[dict[str, list[Entry]], set[int]]:
        """The entries by task, and the ids of those that may mix."""
        rows = self._database.rows(
            """SELECT id, may_mix FROM entries WHERE benchmark = ? AND verdict = 'approved' AND withdrawn IS NULL
               ORDER BY task, model""",
            benchmark,
        )
        present = self._catalog.entries
        by_task = defaultdict(list)
        for entry_id, _ in rows:
            if entry := present.get(entry_id):
                by_task[entry.task].append(entry)
        return by_task, {entry_id for entry_id, may_mix in rows if may_mix}

    def _build(self, benchmark: str) -> Pool:
        approved, may_mix = self._approved(benchmark)
        checks = self._database.rows("SELECT id, winner, loser FROM checks WHERE NOT retired AND withdrawn IS NULL")
        pool = Pool({}, [Check(*row) for row in checks], [], {})
        for task, rivals in approved.items():
            found = self._mismatches(tuple(rivals))
            barring = [mismatch for mismatch in found if not mismatch.accepted]
            if barring and not may_mix.issuperset(entry.id for entry in rivals):
                pool.held.extend(barring)
            elif len(rivals) > 1:
                pool.by_task[task] = rivals
                if found:
                    pool.mixed[task] = ", ".join(mismatch.name for mismatch in found)
        return pool
