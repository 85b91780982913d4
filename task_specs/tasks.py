"""Tasks, suites and their hashes."""

import re
import unicodedata
from dataclasses import dataclass
from functools import cached_property

from paragone_base.errors import InputError, nearest
from paragone_base.files import hash_json, hash_text

_ID = re.compile(r"[a-z][a-z0-9_-]{0,79}")
_WINDOWS_DEVICE = re.compile(r"con|prn|aux|nul|(com|lpt)\d")
_MONTH = (
    "jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|may|june?|july?|aug(ust)?|sep(t|tember)?|oct(ober)?|(nov|dec)(ember)?"
)
_SPREADSHEET_VALUE = re.compile(rf"true|false|na|nan|null|none|inf|infinity|({_MONTH})-?\d+(-\d+)?")


def id_problem(task_id: str) -> str | None:
    """Say why an id could not name a folder on every system, or survive in a vote file, if so."""
    if not _ID.fullmatch(task_id):
        return "must start with a letter and have at most 80 letters a-z, digits, hyphens and underscores"
    if _WINDOWS_DEVICE.fullmatch(task_id):
        return "cannot name a folder on Windows"
    if _SPREADSHEET_VALUE.fullmatch(task_id):
        return "would be read as a date or a value by a spreadsheet"
    return None


def tidy(text: str) -> str:
    """Remove what editors change unseen: line endings, byte-order marks, hard and trailing spaces, accents' form."""
    lines = unicodedata.normalize("NFC", text).removeprefix("\ufeff").replace("\xa0", " ").splitlines()
    return "\n".join(line.rstrip() for line in lines).strip()


@dataclass(frozen=True)
class Task:
    """A 3D brief or a music prompt. `category` is its domain or genre."""

    benchmark: str
    id: str
    category: str
    text: str
    title: str = ""
    submitted: bool = False

    @property
    def hash(self) -> str:
        """A hash of the text that a model sees."""
        return hash_text(tidy(self.text))


@dataclass(frozen=True)
class Suite:
    """The tasks of one benchmark. A `built_in` suite ships with Paragone."""

    name: str
    version: str
    benchmark: str
    tasks: tuple[Task, ...]
    description: str = ""
    built_in: bool = False

    @cached_property
    def hash(self) -> str:
        """A hash of the tasks, without submitted prompts, so that approving one changes no other task's record."""
        return hash_json(sorted([task.id, task.category, task.hash] for task in self.tasks if not task.submitted))

    def task(self, task_id: str) -> Task:
        """Find a task by its id. Raises InputError, with the nearest id."""
        for task in self.tasks:
            if task.id == task_id.strip().lower():
                return task
        hint = nearest(task_id, (task.id for task in self.tasks))
        name = self.benchmark
        raise InputError(f"There is no {name} task {task_id!r}.{hint} See paragone tasks list {name}.")
