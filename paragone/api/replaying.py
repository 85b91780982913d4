"""What `paragone replay` does."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from harness.agent.environment import SceneEnvironment
from harness.agent.rerun import Rerun, rerun_all
from harness.checker.batch import stored_scenes
from harness.store import Damage, RunStore
from paragone.api.common import Log, read_settings
from viewer.replay_report import write_replay_report


@dataclass(frozen=True)
class Replay:
    """The attempts that were replayed, and the report's page. `faults` and `damaged` account for the rest."""

    reruns: Sequence[Rerun]
    faults: Sequence[str]
    damaged: Sequence[Damage]
    report: Path


def replay(
    runs: Path, models: Sequence[str], tasks: Sequence[str], out: Path, jobs: int | None, sandbox: str, log: Log
) -> Replay:
    """Run the commands of checked scenes again on today's toolchain, and write a report into `out`."""
    found = stored_scenes(RunStore(runs), models, tasks, lambda record: record.is_settled, "checked 3D attempt")
    environment = SceneEnvironment.open(read_settings(None), sandbox, log)
    log(f"Replaying {len(found.attempts)} attempts with three.js {environment.toolchain.versions['three']}")
    reruns, faults = rerun_all(found.attempts, environment, out, jobs or environment.capacity(), log)
    return Replay(reruns, faults, found.damaged, write_replay_report(reruns, faults, out))
