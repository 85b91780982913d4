"""The result of one trial, and a fresh sandbox to make it in."""

import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from sandboxes import Backend, CommandResult, Limits, Outcome, Sandbox, SandboxSpec

PATIENCE = 300


@dataclass(frozen=True)
class Proof:
    """The result of one trial. `detail` says what was seen, whether it passed or not."""

    name: str
    passed: bool
    detail: str


@contextmanager
def fresh_sandbox(backend: Backend, limits: Limits) -> Iterator[Sandbox]:
    """Start a sandbox on an empty temporary workspace, and remove both after the block."""
    with (
        tempfile.TemporaryDirectory(prefix="paragone-") as workspace,
        closing(backend.start(SandboxSpec(Path(workspace), limits=limits))) as sandbox,
    ):
        yield sandbox


def ending(result: CommandResult) -> str:
    """How a command ended, in a few words."""
    if result.outcome is not Outcome.EXITED:
        return result.outcome.replace("_", " ")
    last_words = result.stderr.strip().splitlines()[-1:] if result.exit_code else []
    return ": ".join([f"exit status {result.exit_code}", *last_words])[:300]
