"""Opens the sandbox that a model would get, for a person."""

import os
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from harness.agent.environment import SceneEnvironment
from harness.agent.external.tables import AgentProgram
from harness.agent.external.task import TASK_FILE, TASK_NAME, task_text
from harness.store.stored import OUTPUT
from paragone_base.trees import remove_tree
from sandboxes.attached import attached
from sandboxes.protocol import CommandResult
from sandboxes.terminal import interact
from task_specs import Task


def open_shell(
    environment: SceneEnvironment, command: Sequence[str], task: Task | None, agent: AgentProgram | None
) -> CommandResult:
    """Run `command`, or else bash, on this process's standard streams. The workspace is deleted afterwards."""
    is_terminal = os.isatty(0) and os.isatty(1)
    files = {TASK_NAME: task_text(environment.external_instructions, task.text)} if task else {}
    variables = {"PARAGONE_TASK_FILE": TASK_FILE} if task else {}
    if is_terminal:
        variables["TERM"] = "xterm-256color"
    if len(command) == 1:  # As for ssh, one argument is a script.
        command = ["bash", "-c", command[0]]
    environment.backend.prepare(environment.progress)
    workspace = Path(tempfile.mkdtemp(prefix="paragone-shell-"))
    try:
        (workspace / OUTPUT).mkdir()
        spec = environment.sandbox_spec(workspace)
        spec = replace(spec, environment={**spec.environment, **variables})
        spec = agent.mounted_in(spec, environment.progress) if agent else spec
        argv = command or ["env", r"PS1=sandbox:\w\$ ", "bash", "--norc"]
        with attached(environment.backend, spec, argv, "terminal" if is_terminal else "pipes", files) as running:
            return interact(running, is_terminal)
    finally:
        remove_tree(workspace)
