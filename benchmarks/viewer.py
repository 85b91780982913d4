"""What a page of the viewer costs with 17,000 attempts, beside the same page with 1,700.

Run it from the checkout: python -m benchmarks.viewer [ATTEMPTS]
"""

import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path
from statistics import fmean

import httpx

from benchmarks.measuring import PARAGONE, Targets
from harness.store import Attempt, Finding, RunStore, Status
from paragone_base.files import json_bytes
from paragone_base.trees import hash_tree
from task_specs import GENRES
from task_specs.tasks import Suite, Task

MODELS = 17
ROUNDS = 40
PAGES = {
    "the grid": "/",
    "its second page": "/?page=2",
    "a filter": "/?show=flagged",
    "models": "/models",
    "an attempt": "/attempts/vocal/model-1/task-1",
}


def fill(runs, attempts, track=bytes(100_000)):
    """Store tracks that all link to one file. Half of the tasks are flagged, and one track in 20 has failed."""
    store, flags = RunStore(runs), [Finding(code="short", detail="It is short.")]
    (output := runs / "output").mkdir(parents=True)
    (output / "track.mp3").write_bytes(track)
    entry = {"entry_hash": hash_tree(output), "entry_bytes": len(track)}
    for number in range(attempts // MODELS):
        task = Task("vocal", f"task-{number}", GENRES[number % len(GENRES)], f"A slow waltz about tram {number}.")
        suite = Suite("benchmark", "1", "vocal", (task,))
        for rank in range(MODELS):
            folder = store.folder("vocal", model := f"model-{rank}", task.id)
            (folder / "output").mkdir(parents=True)
            (folder / "output/track.mp3").hardlink_to(output / "track.mp3")
            fields = {"status": Status.FINISHED, "begun": True, "cost_usd": 0.1, "flags": flags * (number % 2)}
            fields |= {"eligible": (number + rank) % 20 > 0, **entry}
            record = Attempt.new(suite, task, model, **fields)
            (folder / "attempt.json").write_bytes(json_bytes(record.model_dump(mode="json")))


@contextmanager
def viewing(runs, attempts):
    """Fill `runs` with attempts, start `paragone view` on it, and yield an HTTP client for it."""
    fill(runs, attempts)
    started = time.perf_counter()
    with subprocess.Popen(
        [*PARAGONE, "view", "--runs", runs, "--port", "0"], stdout=subprocess.PIPE, text=True
    ) as view:
        try:
            with httpx.Client(base_url=view.stdout.readline().strip(), trust_env=False, timeout=120) as client:
                assert f"of {attempts // MODELS * MODELS:,}<" in client.get("/").text
                print(
                    f"{attempts:,} attempts: the first page came {time.perf_counter() - started:.1f} s after the start"
                )
                yield client
        finally:
            view.terminate()


def seconds(client, page):
    """Time one GET of a page. An error status is raised."""
    started = time.perf_counter()
    client.get(page).raise_for_status()
    return time.perf_counter() - started


def main(attempts=17_000):
    """Time each page at both sizes. Returns 1 if ten times the attempts take over twice as long."""
    targets = Targets()
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        clients = [stack.enter_context(viewing(Path(folder, str(size)), size)) for size in (attempts // 10, attempts)]
        for name, page in PAGES.items():
            # The mean, so that pages which meet the background scan count too.
            rounds = [[seconds(client, page) for client in clients] for _ in range(ROUNDS)]
            small, large = map(fmean, zip(*rounds, strict=True))
            targets.at_most(f"{name}, {large * 1000:.0f} ms against {small * 1000:.0f} ms", large / small, 2, " times")
    return targets.exit_status


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
