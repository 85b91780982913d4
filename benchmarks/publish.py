"""The weight of a site's pages, and what publishing again rewrites, with 30 models of 55 scenes and 15 of 1,000 tracks.

Run it from the checkout: python -m benchmarks.publish [SHARE_OF_THE_TASKS]
"""

import csv
import io
import os
import re
import sys
import tempfile
from pathlib import Path
from random import Random

import numpy as np
import PIL.Image

from benchmarks.measuring import PARAGONE, Targets, measure
from harness.checker.playthrough import PLAYTHROUGH_FILE, Frame, Playthrough
from harness.store import Attempt, RunStore, Status
from paragone_base.settings import Settings
from paragone_base.trees import hash_tree
from task_specs import BENCHMARKS, load_suite
from task_specs.tasks import Task

# Models, tasks and votes.
SIZES = {"3d": (30, 55, 20_000), "vocal": (15, 1000, 50_000)}
TASKS_COMPARED_AT_ONCE = 25


def shared_files(root):
    """The files that every entry links to. The pictures are grainy, so that each poster is near its limit."""
    (scene := root / "3d/output").mkdir(parents=True)
    (scene / "index.html").write_text("<!doctype html>")
    (played := root / "3d/playthrough").mkdir()
    grain = np.random.default_rng(0).integers(0, 256, (50, 89, 3), dtype=np.uint8)
    PIL.Image.fromarray(grain).resize((1280, 720)).save(picture := io.BytesIO(), "JPEG", quality=85)
    frames = [Frame(file=f"frame-{number}.jpg", seconds=5 * number, input="A drag and a turn") for number in range(6)]
    for frame in frames:
        (played / frame.file).write_bytes(picture.getvalue())
    (played / PLAYTHROUGH_FILE).write_text(Playthrough(frames=frames).model_dump_json())
    (track := root / "vocal/output").mkdir(parents=True)
    (track / "track.mp3").write_bytes(bytes(10_000))


def fill(root, share):
    """Store the entries, and return the votes."""
    shared_files(root / "shared")
    store, random, votes = RunStore(root / "runs"), Random(0), []
    for name, (models, count, cast) in SIZES.items():
        suite, source = load_suite(name, settings=Settings()), root / "shared" / name
        originals = [suite.tasks[number % len(suite.tasks)] for number in range(round(count * share))]
        tasks = [Task(name, f"task-{number}", one.category, one.text) for number, one in enumerate(originals)]
        files = [path.relative_to(source) for path in source.glob("*/*")]
        fields = {"status": Status.FINISHED, "eligible": True, "entry_hash": hash_tree(source / "output")}
        for task in tasks:
            for model in range(models):
                folder = store.folder(name, f"model-{model}", task.id)
                for file in files:
                    (folder / file).parent.mkdir(parents=True, exist_ok=True)
                    os.link(source / file, folder / file)
                record = Attempt.new(suite, task, f"model-{model}", cost_usd=1.25, **fields)
                (folder / "attempt.json").write_text(record.model_dump_json())
        for _ in range(round(cast * share)):
            task, (a, b) = random.choice(tasks), random.sample(range(models), 2)
            winner = "model_a" if random.random() < 1 / (1 + 10 ** ((a - b) / 30)) else "model_b"
            vote = {"benchmark": name, "task": task.id, BENCHMARKS[name].category: task.category, "winner": winner}
            votes.append(vote | {"model_a": f"model-{a}", "model_b": f"model-{b}", "rater": random.randrange(300)})
    return votes


def publish(root, votes):
    """Return the measurement, and the names of the files that were written."""

    def times():
        return {path: path.stat().st_mtime_ns for path in (root / "site").rglob("*") if path.is_file()}

    with (root / "votes.csv").open("w", newline="") as file:
        writer = csv.DictWriter(file, list(votes[0] | votes[-1] | {"genre": ""}))
        writer.writeheader()
        writer.writerows(votes)
    before = times()
    cost = measure([*PARAGONE, "publish", "votes.csv", "--out", "site"], cwd=root)
    return cost, [path for path, time in times().items() if before.get(path) != time]


def weight(page):
    """The bytes of a page, and of all that it loads once it is scrolled to its end."""
    text = page.read_text()
    loaded = set(re.findall(r'<(?:img|script|link rel="stylesheet") (?:src|href)="([^"]+)"', text))
    total = page.stat().st_size + sum((page.parent / name).stat().st_size for name in loaded)
    if page.name == "compare.html":
        for script in sorted(page.parent.glob("compare/*.js"), key=lambda path: path.stat().st_size)[-2:]:
            posters = re.findall(r"\.\./media/[^/]+/poster\.webp", script.read_text())
            sizes = sorted((page.parent / name).stat().st_size for name in posters)
            total += script.stat().st_size + sum(sizes[-TASKS_COMPARED_AT_ONCE:])
    return total


def main(share=1.0):
    """Publish a site, then again unchanged, then with one more vote. Exits with 1 if a target is missed."""
    targets = Targets()
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder)
        votes = fill(root, float(share))
        first, files = publish(root, votes)
        print(f"The first time: {first}, {len(files):,} files", flush=True)
        weights = {page.relative_to(root): weight(page) for page in (root / "site").rglob("*.html")}
        heaviest = max(weights, key=weights.get)
        print(f"The front page: {weights[Path('site/index.html')] / 1e6:.2f} MB")
        targets.at_most(f"The heaviest of {len(weights):,} pages, {heaviest}", weights[heaviest] / 1e6, 2, " MB")
        again, written = publish(root, votes)
        print(f"Again: {again}")
        targets.at_most("Files written when nothing changed", len(written), 0)
        _, written = publish(root, [*votes, votes[0]])
        print(f"Files written after one more vote: {len(written):,}")
        targets.at_most("Pictures and tracks among them", sum("media" in path.parts for path in written), 0)
    sys.exit(targets.exit_status)


if __name__ == "__main__":
    main(*sys.argv[1:])
