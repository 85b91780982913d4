"""Runs one of the sandbox's programs on a copy of a scene, and brings back its files."""

import json
import os
import shlex
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from threading import Event, Thread

from harness.checker.entry import copy_entry
from harness.errors import Paused
from paragone_base.text import one_line
from sandboxes.inside.checking.report import LONGEST_STRETCH, PROGRESS_FILE, REPORT_FILE, Rules
from sandboxes.protocol import (
    PROGRAMS,
    VENDOR,
    WORKSPACE,
    Backend,
    CommandResult,
    Limits,
    Outcome,
    SandboxSpec,
    UnreadableFile,
)

_ENTRY = "/entry"
_LARGEST_FILE = 2**24
_EXHAUSTED = {Outcome.OUT_OF_MEMORY: "memory", Outcome.TOO_MANY_PROCESSES: "processes"}
_POLL = 0.5

Files = dict[str, bytes]
Say = Callable[[str], None]


def say_nothing(line: str) -> None:
    """The callback for a caller that is not watching."""


@dataclass(frozen=True)
class Run:
    """How a program ended, and the files that it left."""

    result: CommandResult
    files: Files

    @property
    def exhausted(self) -> str:
        """A sentence saying that the scene ran out of memory or processes, or "" if it did not."""
        if self.result.outcome in _EXHAUSTED and PROGRESS_FILE in self.files:
            return f"The scene used up the sandbox's {_EXHAUSTED[self.result.outcome]}."
        return ""

    @property
    def fault(self) -> str:
        """Why the program failed or left no report, or "" if it succeeded."""
        result = self.result
        if result.outcome is not Outcome.EXITED:
            return result.outcome.replace("_", " ")
        if not result.exit_code and REPORT_FILE in self.files:
            return ""
        lines = result.stderr.strip().splitlines() or [f"exit status {result.exit_code}"]
        return one_line(lines[-1])[:300].rstrip(".")


@dataclass(frozen=True)
class SceneCopy:
    """A read-only copy of an entry. Each run has a fresh sandbox."""

    backend: Backend
    limits: Limits
    scratch: Path
    mounts: dict[str, Path]
    cancel: Event | None
    say: Say

    def run(self, program: str, rules: Rules, names: Sequence[str]) -> Run:
        """Run the module `program` in a fresh sandbox, and fetch its report and the files in `names`.

        Raises Paused if it is cancelled.
        """
        workspace = Path(tempfile.mkdtemp(dir=self.scratch))
        command = shlex.join(["python3", "-m", program, _ENTRY, VENDOR, WORKSPACE, json.dumps(asdict(rules))])
        # Only a backstop: the program ends each of its waits by itself.
        backstop = LONGEST_STRETCH * (10 * rules.longest_wait + 2 * rules.watch + 120)
        files = {}
        with closing(self.backend.start(SandboxSpec(workspace, self.mounts, self.limits))) as sandbox:
            with _following(workspace / PROGRESS_FILE, self.say):
                result = sandbox.run(f"cd {PROGRAMS} && {command}", backstop, self.cancel)
            for name in (PROGRESS_FILE, REPORT_FILE, *names):
                with suppress(UnreadableFile):
                    files[name] = sandbox.read_file(f"{WORKSPACE}/{name}", _LARGEST_FILE)
        if result.outcome is Outcome.CANCELLED:
            raise Paused("The check was stopped.")
        return Run(result, files)


@contextmanager
def copied(
    scene: Path, vendor: Path | None, backend: Backend, limits: Limits, cancel: Event | None, say: Say
) -> Iterator[SceneCopy]:
    """Copy an entry to a temporary folder for the block. `vendor`, if given, replaces the sandbox's libraries."""
    with tempfile.TemporaryDirectory(prefix="paragone-check-") as scratch:
        entry = Path(scratch) / "entry"
        copy_entry(scene, entry)
        mounts = {_ENTRY: entry} | ({VENDOR: vendor.resolve()} if vendor else {})
        yield SceneCopy(backend, limits, Path(scratch), mounts, cancel, say)


@contextmanager
def _following(path: Path, say: Say) -> Iterator[None]:
    """During the block, call `say` with each line that is added to a file in the sandbox's workspace."""
    done = Event()

    def follow() -> None:
        said, is_last = 0, False
        while not is_last:
            is_last = done.wait(_POLL)
            # The sandbox could put a link or a pipe there.
            with suppress(OSError), open(os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as file:
                lines = (file.read(2**16) or b"").decode(errors="replace").split("\n")[:-1]
                for line in lines[said:]:
                    say(one_line(line))
                said = len(lines)

    follower = Thread(target=follow, daemon=True)
    follower.start()
    try:
        yield
    finally:
        done.set()
        follower.join()
