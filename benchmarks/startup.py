"""How long `paragone --help` and `paragone status` take, each beside the least that Python needs for such a job.

Run it from the checkout: python -m benchmarks.startup
"""

import json
import sys
import tempfile
from pathlib import Path

from benchmarks.measuring import PARAGONE, Targets, measure, median_run
from harness.agent.environment import SceneEnvironment
from harness.store import Attempt, RunStore, Status
from paragone_base.files import json_bytes
from paragone_base.settings import Settings
from task_specs import load_suite

MODELS, TASKS = 40, 50
BARE_READ = (
    "import json, pathlib; [json.loads(f.read_bytes()) for f in pathlib.Path('runs').glob('*/*/*/attempt.json')]"
)


def fill(store):
    """Write a finished 3D record for each model and task, with an empty screenshot and no entry."""
    suite, environment = load_suite("3d"), SceneEnvironment.open(Settings(), "local")
    fields = {"status": Status.FINISHED, "eligible": True, "begun": True, "started_at": "2026-01-01", "cost_usd": 4.2}
    for model in (f"model-{number}" for number in range(MODELS)):
        for task in suite.tasks[:TASKS]:
            record = Attempt.new(
                suite, task, model, conditions=environment.conditions, deviations=environment.deviations, **fields
            )
            folder = store.folder("3d", model, task.id)
            (folder / "check").mkdir(parents=True)
            (folder / "check/screenshot.png").touch()
            (folder / "attempt.json").write_bytes(json_bytes(record.model_dump(mode="json")))


def compare(targets, name, ours, peer, seconds, folder):
    """Time both commands nine times in turn, and check that our median is at most `seconds`."""
    our_runs, peer_runs = zip(*((measure(ours, cwd=folder), measure(peer, cwd=folder)) for _ in range(9)), strict=True)
    took, least = median_run(our_runs).wall_seconds, median_run(peer_runs).wall_seconds
    targets.at_most(f"{name} ({took / least:.1f} times the peer's {least:.2f} s)", took, seconds, " s")


def main():
    """Time both commands beside a store of 2,000 attempts. Returns 1 if either is too slow."""
    targets = Targets()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        fill(RunStore(folder / "runs"))
        assert len(json.loads(measure([*PARAGONE, "status", "--json"], cwd=folder).output)) == MODELS * TASKS
        compare(targets, "--help", [*PARAGONE, "--help"], [sys.executable, "-c", "import typer"], 0.3, folder)
        compare(targets, "status", [*PARAGONE, "status"], [sys.executable, "-c", BARE_READ], 2, folder)
    return targets.exit_status


if __name__ == "__main__":
    sys.exit(main())
