"""A runs folder with entries, a panel on it, and voters who go through its real server."""

import re
import subprocess
import threading
import time
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx
import numpy as np

from harness.store import RunStore, Status
from harness.store.record import RECORD_FILE
from paragone_base.files import json_bytes
from paragone_base.settings import Settings
from paragone_base.trees import hash_tree
from tests.support.attempts import planned
from tests.support.cli import PARAGONE
from voting import Panel
from voting.sessions import Comparison
from voting.simulation import ManualClock
from voting.web.server import listening

# Best first. A model's place in this list is its `rank`.
MODELS = ["vendor/kestrel-9", "vendor/heron-4", "vendor/plover-2", "vendor/avocet-1"]
SECRET = "a-staff-secret-for-tests"
START = 1_800_000_000


DRAW = 'document.querySelector("canvas").getContext("webgl").drawArrays(0, 0, 0);'


def scene(rank=0, script="", first=DRAW):
    """It draws once with WebGL, and shows its rank as a row of stars."""
    return f"""<!doctype html><title>Scene</title><body style="margin: 0; background: #235; color: white">
        <h1 id="stars">{"★" * (len(MODELS) - rank)}</h1><canvas width="200" height="100"></canvas>
        <script>{first} {script}</script>""".encode()


@cache
def track(rank=0):
    """A real MP3. Rank 0 lasts 33 s, and each further rank a second less."""
    from harness.audio.encode import encode

    second = (0.1 * np.sin(np.arange(44_100) * 2 * np.pi * 220 / 44_100)).astype(np.float32)[None]
    with TemporaryDirectory() as folder:
        encode([second] * (33 - rank), 1, path := Path(folder) / "track.mp3")
        return path.read_bytes()


def add_entry(runs, benchmark, model, task, files, **fields):
    """Quicker than a hold, which flushes every write."""
    folder = RunStore(runs).folder(benchmark, model, task)
    for name, data in files.items():
        (folder / "output" / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / "output" / name).write_bytes(data)
    fields = {"status": Status.FINISHED, "eligible": True, "entry_hash": hash_tree(folder / "output")} | fields
    record = planned(benchmark, model, task, **{"category": "Space" if benchmark == "3d" else "Pop"} | fields)
    (folder / RECORD_FILE).write_bytes(json_bytes(record.model_dump(mode="json")))
    return folder


def add_entries(runs, benchmark="3d", models=3, tasks=4, playable=False):
    for rank, model in enumerate(MODELS[:models]):
        for number in range(tasks):
            if benchmark == "3d":
                files = {"index.html": scene(rank, f"// {number}")}
            else:
                files = {"track.mp3": track(rank) if playable else bytes([rank, number]) * 500}
            add_entry(runs, benchmark, model, f"task-{number}", files)


def open_panel(runs, clock=None, rating=None, **settings):
    tables = {"panel": {"port": 0, **settings}, "rating": rating or {}}
    return Panel(runs, Settings(tables), clock=clock or ManualClock(START), seed=1)


def mark_checks(panel, benchmark, count):
    """The best model against the worst, on the first tasks."""
    for rivals in list(panel.pools.get(benchmark).by_task.values())[:count]:
        best, *_, worst = sorted(rivals, key=lambda entry: MODELS.index(entry.model))
        panel.checks.mark(best, worst)


def new_voter(panel, benchmark="3d", **options):
    return panel.raters.identify(panel.raters.invite(benchmark, **options)[0].token)


def entries_of(panel, comparison_id):
    row = panel.database.row("SELECT entry_a, entry_b FROM comparisons WHERE id = ?", comparison_id)
    return [panel.catalog.get(entry) for entry in row]


def better_side(panel, comparison_id):
    a, b = entries_of(panel, comparison_id)
    return "a" if MODELS.index(a.model) < MODELS.index(b.model) else "b"


def cast(panel, voter, comparison, rightly=True):
    gate = panel.gates[voter.benchmark]
    panel.database.clock.advance(2 * gate)
    winner = "a" if (better_side(panel, comparison.id) == "a") == rightly else "b"
    return panel.sessions.vote(voter, comparison.id, winner, gate, gate)


def report(panel, voter, comparison, side="a", note=""):
    panel.database.clock.advance(panel.gates[voter.benchmark])
    panel.sessions.report(voter, comparison.id, side, note)


def sit(panel, voter, rightly=True):
    """One whole session. Returns its comparisons."""
    seen = []
    with panel.database.transaction():
        while isinstance(turn := panel.sessions.current(voter, begin=not seen), Comparison):
            cast(panel, voter, turn, rightly)
            seen.append(turn)
    return seen


@contextmanager
def serving(panel):
    """Yields the site, whose `origin` answers."""
    with listening(panel, SECRET) as server:
        thread = threading.Thread(target=server.serve_forever)
        thread.start()
        try:
            yield server.site
        finally:
            server.should_exit = server.force_exit = True
            thread.join()


def client_for(origin, **options):
    return httpx.Client(base_url=origin, trust_env=False, verify=False, timeout=60, **options)


@contextmanager
def serving_command(*arguments, cwd, env=None, program=PARAGONE):
    """The real program. Yields the process, and the staff link that it printed."""
    with subprocess.Popen(
        [*program, *map(str, arguments)], cwd=cwd, env=env, stdout=subprocess.PIPE, text=True
    ) as process:
        try:
            line = next(line for line in process.stdout if line.startswith("Staff"))
            yield process, re.search(r"http\S+", line)[0]
        finally:
            process.kill()


class FastClock:
    """For a server whose pages run `hurry`."""

    def __init__(self):
        self._started = time.monotonic()

    def __call__(self):
        return START + 100 * (time.monotonic() - self._started)


def hurry(page):
    """Runs the ballot page's clock 80 times as fast, and its tracks 16 times. The gates stay what they are."""
    page.add_init_script(
        """if (window === top) {
            const now = performance.now.bind(performance), repeat = setInterval;
            performance.now = () => now() * 80;
            window.setInterval = (action, ms) => repeat(action, ms / 10);
            addEventListener("play", (event) => (event.target.playbackRate = 16), true);
        }"""
    )
