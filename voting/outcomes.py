"""Reads what became of each attempt in a runs folder, for the export and for `rate --runs`."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from harness.store import Attempt, RunStore, StoredAttempt
from harness.store.damage import Damage
from harness.store.discards import Discard
from harness.store.names import model_folder
from harness.store.record import timestamp
from paragone_base import InputError
from rating.attempts import AttemptOutcome, Attempts, Outcome
from task_specs import BENCHMARKS
from voting import database_file
from voting.catalog import Catalog
from voting.database import Database, migrations
from voting.database_file import DATABASE
from voting.eligibility import is_rejected, reviewed

# A benchmark, a model and a task.
_Name = tuple[str, str, str]

_SHOWN_AND_REPORTED = """
    SELECT entries.benchmark, model, task, count(*), count(reports.entry)
    FROM comparisons c CROSS JOIN raters ON raters.id = c.rater CROSS JOIN entries ON entries.id IN (entry_a, entry_b)
        LEFT JOIN reports ON reports.comparison = c.id AND reports.entry = entries.id
    WHERE state IN ('voted', 'reported') AND source = 'panel' AND raters.withdrawn IS NULL
    GROUP BY entries.benchmark, model, task"""


class RunOutcomes:
    """The attempts of a runs folder as they stand after review and discards. Reading them changes nothing on disk."""

    def __init__(self, runs: Path | str, benchmark: str | None = None) -> None:
        self._store = RunStore(runs)
        if not self._store.root.is_dir():
            raise InputError(f"There is no runs folder at {runs}. Name another, or leave out --runs.")
        scan = self._store.scan(benchmark)
        self.damaged: Sequence[Damage] = scan.damaged
        self.stored = reviewed(scan.attempts, self._store.root)
        self._records = {_name(one.record): one.record for one in self.stored}
        self._discards = _discards(self._store, {model for _, model, _ in self._records}, benchmark)

    @cached_property
    def attempts(self) -> Attempts:
        """The outcome of each model at each task, in the form that `rate` takes as `attempts`."""
        damaged, votes = {_name(damage) for damage in self.damaged}, self._shown_and_reported()
        outcomes = []
        for name in sorted({*self._records, *self._discards, *damaged}):
            found = AttemptOutcome(*name, "damaged") if name in damaged else self._outcome(name)
            shown, reports = votes.get(name, (0, 0))
            outcomes.append(replace(found, discards=len(self._discards.get(name, ())), shown=shown, reports=reports))
        return Attempts(tuple(outcomes), timestamp(), self._store.is_demo)

    def _outcome(self, name: _Name) -> AttemptOutcome:
        """The outcome of one model at one task.

        Until a new attempt is settled, a finished one that was discarded counts, as a failure.
        """
        record = self._records.get(name)
        if record and record.is_settled:
            return _described(
                record, "rejected" if is_rejected(record) else "eligible" if record.eligible else "failed"
            )
        earlier = [discard.record for discard in self._discards.get(name, ()) if discard.record]
        if finished := [one for one in earlier if one.is_settled]:
            return _described(finished[-1], "discarded")
        return AttemptOutcome(*name, "pending", record.brief.category if record else "")

    def _shown_and_reported(self) -> dict[_Name, tuple[int, int]]:
        if not database_file.exists(path := self._store.root / DATABASE):
            return {}
        rows = database_file.read(
            path, len(migrations()), lambda stored: stored.execute(_SHOWN_AND_REPORTED).fetchall()
        )
        return {(benchmark, model, task): (shown, reports) for benchmark, model, task, shown, reports in rows}


def excluded_entries(database: Database, catalog: Catalog) -> dict[int, str]:
    """Why the votes on an entry no longer count, by its id: it was rejected, discarded, or failed a later check."""
    eligible = catalog.entries
    rows = database.rows("SELECT id, benchmark, model, task, hash, verdict, reason FROM entries")
    discards, reasons = _discards(catalog.store, {row["model"] for row in rows}), {}
    for row in rows:
        name = row["benchmark"], row["model"], row["task"]
        # A discard whose record is lost may have been any of the task's entries that have gone.
        same = [one for one in discards.get(name, ()) if not one.record or one.record.entry_hash in (None, row["hash"])]
        # The same files may have been restored or made again since a discard.
        record = _record_of(catalog.store, name, row["hash"]) if same or row["id"] not in eligible else None
        if row["verdict"] == "rejected":
            reasons[row["id"]] = f"rejected: {row['reason']}"
        elif record and record.eligible is False:
            reasons[row["id"]] = f"failed: {', '.join(reason.code for reason in record.reasons)}"
        elif same and not record:
            reasons[row["id"]] = f"discarded: {max(same, key=lambda one: (_has_hash(one), one.time)).reason}"
    return reasons


def _discards(store: RunStore, models: Iterable[str], benchmark: str | None = None) -> dict[_Name, list[Discard]]:
    """The discards of attempts that had begun, oldest first. One whose record is lost is known by its folder."""
    names = {model_folder(model): model for model in models}
    found = defaultdict(list)
    for one in sorted(store.discards(), key=lambda discard: discard.time):
        if benchmark in (None, one.benchmark) and (not one.record or one.record.begun or one.record.status.is_final):
            found[one.benchmark, names.get(one.folder.parts[-3], one.model), one.task].append(one)
    return dict(found)


def _has_hash(discard: Discard) -> bool:
    return bool(discard.record and discard.record.entry_hash)


def _record_of(store: RunStore, name: _Name, entry_hash: str) -> Attempt | None:
    """The record of the whole attempt that holds this entry, if there is one."""
    found = store.inspect(store.folder(*name))
    return found.record if isinstance(found, StoredAttempt) and found.record.entry_hash == entry_hash else None


def _name(item: Attempt | Damage) -> _Name:
    return item.benchmark, item.model, item.task


def _described(record: Attempt, outcome: Outcome) -> AttemptOutcome:
    # An imported entry took no turns that we could count.
    has_turns = BENCHMARKS[record.benchmark].has_turns and record.origin != "imported"
    agent = record.details.get("agent", {})
    return AttemptOutcome(
        *_name(record),
        outcome,
        category=record.brief.category,
        reasons=tuple(reason.code for reason in record.reasons),
        other_agent=agent["name"] if agent.get("departs_from_method") else "",
        cost_usd=record.cost_usd,
        tokens=record.usage.total_tokens if has_turns else None,
        turns=record.turns if has_turns else None,
        seconds=record.details.get("audio", {}).get("source", {}).get("seconds"),
    )
