"""An attempt whose files cannot be trusted: cut, changed, missing, or mixed with another attempt's."""

from dataclasses import dataclass
from pathlib import Path

from paragone_base import InputError

REMEDY = "Restore the attempt from a backup, or set it aside with paragone discard."


class DamagedAttempt(InputError):
    """One attempt is damaged. Other work can go on, so it counts as an item that failed."""

    exit_status = 1


@dataclass(frozen=True)
class Damage:
    """A damaged attempt. `problem` is one line that names the file, the cause and the remedy.

    Where none of a model's records can be read, `model` is the name of its folder.
    """

    benchmark: str
    model: str
    task: str
    folder: Path
    problem: str

    def __str__(self) -> str:
        return self.problem
