"""What the automatic check and the playthrough found in an attempt, for review and the viewer to show."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Self, TypeVar

from harness.checker.playthrough import Playthrough
from harness.checker.verdict import Verdict
from harness.store import Finding, StoredAttempt
from harness.store.stored import CHECK, PLAYTHROUGH
from paragone_base import InputError

_SHOWN = re.compile(
    r"images/[0-9a-f]+\.jpg|check/(screenshot\.png|canvas\.png|console\.log)|playthrough/frame-\d{1,9}\.jpg"
    r"|output/track\.mp3"
)
_PLAYTHROUGH_FLAG = "In the playthrough"

File = TypeVar("File")


@dataclass(frozen=True)
class Evidence:
    """An attempt's verdict, playthrough and flags, for display.

    `flags` leaves out those that the playthrough lists itself. `problems` names the files that are damaged.
    """

    verdict: Verdict | None
    playthrough: Playthrough | None
    flags: list[Finding]
    problems: list[str]

    @classmethod
    def read(cls, stored: StoredAttempt) -> Self:
        """Read an attempt's evidence. A damaged file does not hide the rest."""
        problems: list[str] = []

        def read(reader: Callable[[Path], File], name: str) -> File | None:
            try:
                return reader(stored.folder / name)
            except InputError as error:
                problems.append(str(error))
            except OSError as error:
                problems.append(f"Cannot read {stored.folder / name}: {error.strerror}.")
            return None

        verdict, playthrough = read(Verdict.read, CHECK), read(Playthrough.read, PLAYTHROUGH)
        played = {finding.code for finding in playthrough.findings} if playthrough else set()
        flags = [f for f in stored.record.flags if not (f.code in played and f.detail.startswith(_PLAYTHROUGH_FLAG))]
        return cls(verdict, playthrough, flags, problems)


def attempt_file(stored: StoredAttempt, name: str) -> Path | None:
    """A picture, log or track that a page may show. A runs folder can come from elsewhere, so links are refused."""
    path = stored.folder.resolve() / name
    return path if _SHOWN.fullmatch(name) and path.resolve() == path and path.is_file() else None
