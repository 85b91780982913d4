"""Music prompts that people send in. They wait outside the rotation until staff decide on them.

A prompt is `submissions/BENCHMARK/received/ID.json` in the runs folder, and its decision is `decided/ID.json` beside
that. The id is a hash of the wording and each file is created exclusively, so processes need no lock: of two that
send the same prompt, or decide on the same one, the first wins and the second is told.
"""

import json
import os
import secrets
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path
from typing import Literal, TypeVar

from pydantic import BaseModel, ConfigDict

from paragone_base.errors import InputError, nearest, require_format
from paragone_base.files import flush_folder, hash_text, json_bytes, write_atomically
from paragone_base.settings import validated
from task_specs.benchmarks import BENCHMARKS
from task_specs.categories import choose_genre
from task_specs.files import read_text
from task_specs.selection import select_suite
from task_specs.tasks import Suite, Task
from task_specs.wording import duplicate_key, prompt_problem, tidy_prompt

FORMAT = 1
MAX_BATCH = 10_000
MAX_PENDING = 20_000
MAX_NOTE_CHARACTERS = 500


class Submission(BaseModel):
    """A prompt as it was sent in."""

    model_config = ConfigDict(frozen=True)

    id: str
    text: str
    submitter: str = ""
    submitted_at: datetime


class Decision(BaseModel):
    """Staff's decision on a prompt. `genre` is None if it was rejected."""

    genre: str | None = None
    reason: str = ""
    decided_at: datetime

    def __str__(self) -> str:
        return f"approved as {self.genre}" if self.genre else f"rejected ({self.reason})"


@dataclass(frozen=True)
class Receipt:
    """What became of one prompt. For a duplicate, `id` is the prompt that it repeats. `detail` is a sentence."""

    text: str
    status: Literal["accepted", "duplicate", "invalid"]
    id: str | None
    detail: str


@dataclass(frozen=True)
class MergedPrompt:
    """What a merge did with one prompt. `detail` explains a clash or damage."""

    id: str
    path: Path
    outcome: Literal["added", "updated", "unchanged", "clash", "damaged"]
    detail: str = ""


Record = TypeVar("Record", Submission, Decision)


class Submissions:
    """The submitted prompts in one runs folder."""

    def __init__(self, runs_folder: Path) -> None:
        self._runs = runs_folder

    def submit(
        self, benchmark: str, texts: Iterable[str], *, submitter: str = "", suite: Suite | None = None
    ) -> list[Receipt]:
        """Store prompts for review, and return a receipt for each, in order.

        Duplicates are sought in `suite`, by default the one in force.
        """
        received = self._folder(benchmark, "received")
        submitter = _note(submitter, "A submitter's name")
        prompts = [tidy_prompt(text) for text in islice([texts] if isinstance(texts, str) else texts, MAX_BATCH + 1)]
        if len(prompts) > MAX_BATCH:
            raise InputError(f"At most {MAX_BATCH:,} prompts can be submitted at once. Send them in parts.")
        if (waiting := len(self._pending_ids(benchmark))) + len(prompts) > MAX_PENDING:
            raise InputError(
                f"{waiting:,} {benchmark} prompts are waiting, and the limit is {MAX_PENDING:,}. "
                "Try again when some have been reviewed."
            )
        known = {duplicate_key(task.text): task.id for task in (suite or select_suite(benchmark)).tasks}
        return [_receive(received, prompt, submitter, known) for prompt in prompts]

    def pending(self, benchmark: str) -> list[Submission]:
        """List the prompts that wait for a decision, oldest first."""
        waiting = (self._submission(benchmark, name) for name in self._pending_ids(benchmark))
        return sorted(waiting, key=lambda submission: (submission.submitted_at, submission.id))

    def approved(self, benchmark: str) -> tuple[Task, ...]:
        """List the approved prompts as tasks, in the order of approval."""
        decisions = {name: self._decision(benchmark, name) for name in _ids(self._folder(benchmark, "decided"))}
        return tuple(
            Task(benchmark, name, genre, self._submission(benchmark, name).text, submitted=True)
            for name in sorted(decisions, key=lambda name: (decisions[name].decided_at, name))
            if (genre := decisions[name].genre)
        )

    def find(self, benchmark: str, id: str) -> Submission:
        """A submitted prompt, decided or not."""
        known = _ids(self._folder(benchmark, "received"))
        if (name := id.strip().lower()) not in known:
            hint = nearest(name[:80], known) or f" See paragone tasks pending {benchmark}."
            raise InputError(f"There is no submitted {benchmark} prompt {id[:80]!r}.{hint}")
        return self._submission(benchmark, name)

    def approve(self, benchmark: str, id: str, genre: str, *, suite: Suite | None = None, revise: bool = False) -> Task:
        """Put a prompt in the rotation, with a built-in genre or one of `suite`'s. `revise` replaces a decision."""
        submission = self.find(benchmark, id)
        own = (task.category for task in (suite or select_suite(benchmark)).tasks)
        genre = choose_genre(genre, dict.fromkeys([*BENCHMARKS[benchmark].categories, *own]))
        self._decide(benchmark, submission.id, Decision(genre=genre, decided_at=datetime.now(UTC)), revise)
        return Task(benchmark, submission.id, genre, submission.text, submitted=True)

    def reject(self, benchmark: str, id: str, reason: str, *, revise: bool = False) -> None:
        """Keep a prompt out of the rotation. It stays on record, and cannot be submitted again."""
        submission = self.find(benchmark, id)
        if not (reason := _note(reason, "A reason")):
            raise InputError("A rejection needs a reason. Say in a few words what is wrong with the prompt.")
        self._decide(benchmark, submission.id, Decision(reason=reason, decided_at=datetime.now(UTC)), revise)

    def merge(self, benchmark: str, sources: Sequence["Submissions"], *, dry_run: bool = False) -> list[MergedPrompt]:
        """Bring in other folders' prompts and decisions. Two decisions that disagree are a clash, and neither moves."""
        merged = []
        for name in sorted(set().union(*(_ids(source._folder(benchmark, "received")) for source in sources))):
            try:
                merged.append(self._merge_prompt(benchmark, name, sources, dry_run))
            except InputError as error:
                merged.append(MergedPrompt(name, self._file(benchmark, "received", name), "damaged", str(error)))
        return merged

    def _merge_prompt(self, benchmark: str, name: str, sources: Sequence["Submissions"], dry_run: bool) -> MergedPrompt:
        received = self._file(benchmark, "received", name)
        holders = [one for one in (self, *sources) if one._file(benchmark, "received", name).exists()]
        prompts = {one: one._submission(benchmark, name) for one in holders}
        decided = [one for one in holders if one._file(benchmark, "decided", name).exists()]
        decisions = {one: one._decision(benchmark, name) for one in decided}
        # One id covers every spelling, and an approved prompt's tracks were made from one of them.
        if len({(made.genre, made.genre and prompts[one].text) for one, made in decisions.items()}) > 1:
            said = " and ".join(f"{prompts[one].text!r} was {made} in {one._runs}" for one, made in decisions.items())
            return MergedPrompt(name, received, "clash", f"{said}. Make them agree with --revise, and merge again.")
        if (best := [*decided, *holders][0]) is self:
            return MergedPrompt(name, received, "unchanged")
        if not dry_run:
            received.parent.mkdir(parents=True, exist_ok=True)
            write_atomically(received, _stored(prompts[best]))
            if best in decisions:
                _create(self._file(benchmark, "decided", name), decisions[best])
        return MergedPrompt(name, received, "updated" if self in holders else "added")

    def _file(self, benchmark: str, folder: str, name: str) -> Path:
        return self._folder(benchmark, folder) / f"{name}.json"

    def decision(self, benchmark: str, id: str) -> Decision | None:
        """The decision on a submitted prompt, or None while it waits."""
        name = self.find(benchmark, id).id
        return self._decision(benchmark, name) if name in _ids(self._folder(benchmark, "decided")) else None

    def reopen(self, benchmark: str, id: str, decided_at: datetime) -> None:
        """Take back the decision that was made at `decided_at`, so that the prompt waits again."""
        name = self.find(benchmark, id).id
        if not (decision := self.decision(benchmark, name)) or decision.decided_at != decided_at:
            raise InputError("That decision has been undone or replaced since, so nothing was changed.")
        self._require_no_attempts(benchmark, name, decision)
        (path := self._folder(benchmark, "decided") / f"{name}.json").unlink()
        flush_folder(path.parent)

    def _require_no_attempts(self, benchmark: str, name: str, decision: Decision) -> None:
        if any(self._runs.glob(f"{benchmark}/*/{name}/attempt.json")):
            raise InputError(f"{name} was {decision} and has attempts. Discard them before you revise the decision.")

    def _decide(self, benchmark: str, name: str, decision: Decision, revise: bool) -> None:
        path = self._folder(benchmark, "decided") / f"{name}.json"
        if _create(path, decision):
            return
        earlier = _read(path, Decision)
        if earlier.genre == decision.genre and not (revise and earlier.reason != decision.reason):
            return
        self._require_no_attempts(benchmark, name, earlier)
        if not revise:
            raise InputError(f"{name} was already {earlier}. To change that, use --revise on the command line.")
        write_atomically(path, _stored(decision))

    def _folder(self, benchmark: str, name: str) -> Path:
        takers = [row.name for row in BENCHMARKS.values() if row.takes_submissions]
        if benchmark not in takers:
            raise InputError(f"Prompts are submitted for {' or '.join(takers)}, not {benchmark}. Name one of those.")
        return self._runs / "submissions" / benchmark / name

    def _pending_ids(self, benchmark: str) -> set[str]:
        return _ids(self._folder(benchmark, "received")) - _ids(self._folder(benchmark, "decided"))

    def _submission(self, benchmark: str, name: str) -> Submission:
        return _read(self._folder(benchmark, "received") / f"{name}.json", Submission)

    def _decision(self, benchmark: str, name: str) -> Decision:
        return _read(self._folder(benchmark, "decided") / f"{name}.json", Decision)


def _receive(folder: Path, text: str, submitter: str, known: dict[str, str]) -> Receipt:
    if problem := prompt_problem(text):
        return Receipt(text, "invalid", None, f"It {problem}.")
    key = duplicate_key(text)
    if key in known:
        return Receipt(text, "duplicate", known[key], f"It is already in the suite, as {known[key]}.")
    name = f"sub-{hash_text(key)[:12]}"
    submission = Submission(id=name, text=text, submitter=submitter, submitted_at=datetime.now(UTC))
    if not _create(folder / f"{name}.json", submission):
        return Receipt(text, "duplicate", name, f"It was already submitted, as {name}.")
    return Receipt(text, "accepted", name, "It is waiting for review.")


def _note(text: str, what: str) -> str:
    if len(text := tidy_prompt(text)) > MAX_NOTE_CHARACTERS:
        raise InputError(f"{what} can have at most {MAX_NOTE_CHARACTERS} characters. Shorten it.")
    return text.encode(errors="replace").decode()


def _ids(folder: Path) -> set[str]:
    return {path.stem for path in folder.glob("sub-" + "[0-9a-f]" * 12 + ".json")}


def _stored(record: BaseModel) -> bytes:
    return json_bytes({"format": FORMAT, **record.model_dump(mode="json")})


def _create(path: Path, record: BaseModel) -> bool:
    """Create a file atomically. Returns False, and changes nothing, if it exists."""
    if path.exists():
        return False
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{secrets.token_hex(8)}.new")
    write_atomically(partial, _stored(record))
    try:
        os.link(partial, path)
    except FileExistsError:
        return False
    finally:
        partial.unlink()
    flush_folder(path.parent)
    return True


def _read(path: Path, schema: type[Record]) -> Record:
    try:
        table = json.loads(read_text(path))
    except (ValueError, RecursionError):
        table = None
    if not isinstance(table, dict):
        raise InputError(f"{path} is damaged. Restore it from a backup, or remove it.")
    require_format(table.get("format"), FORMAT, path)
    return validated(schema, table, f"{path}:")
