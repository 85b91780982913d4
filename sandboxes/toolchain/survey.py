"""Asks a built back end what it holds, which also shows that it still starts."""

import json
import tempfile
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from paragone_base import MachineError
from paragone_base.trees import hash_tree
from sandboxes.protocol import Sandbox, SandboxSpec, Toolchain


def survey(start: Callable[[SandboxSpec], Sandbox], vendor: Path) -> Toolchain:
    """Start a sandbox to read its tools' versions, and hash `vendor`. Raises MachineError if a tool fails."""
    with (
        tempfile.TemporaryDirectory(prefix="paragone-") as workspace,
        closing(start(SandboxSpec(Path(workspace)))) as sandbox,
    ):
        result = sandbox.run("python3 -m inside.versions", timeout=120)
    if result.exit_code != 0:
        cause = " ".join(result.stderr.split())[-300:] or result.outcome
        raise MachineError(f"The sandbox's toolchain does not work ({cause}). Run `paragone doctor`.")
    return Toolchain(json.loads(result.stdout), vendor, hash_tree(vendor))
