import csv
import io
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path

import PIL.Image
import pytest

import paragone
from harness.store import Finding, RunStore, Status
from paragone_base.settings import Settings
from tests.support.browser import browser, page  # noqa: F401
from tests.support.panel import add_entry
from tests.support.playthroughs import add_playthrough

MODELS = ("alpha", "beta", "<b>Gamma</b>")
SCENE = b"""<!doctype html><script type="importmap">{"imports": {"three": "./vendor/three/three.js"}}</script>
<h1>%s</h1><script type="module">import { word } from "three"; document.body.append(word);</script>"""


@dataclass
class Project:
    """A runs folder and a vote file, in which the models rank in the order of MODELS."""

    root: Path
    votes: list

    def __post_init__(self):
        self.runs, self.site, self.store = self.root / "runs", self.root / "site", RunStore(self.root / "runs")
        (library := self.runs / "vendor/abc/three").mkdir(parents=True)
        (library / "three.js").write_text('export const word = "library loaded";')

    def add_scenes(self, tasks=3):
        for number in range(tasks):
            for rank, model in enumerate(MODELS):
                files = {"index.html": SCENE % f"scene-{rank}-{number}".encode()}
                add_playthrough(add_entry(self.runs, "3d", model, f"task-{number}", files, vendor="abc", cost_usd=1.5))
            self.add_votes("3d", f"task-{number}", domain="Space")

    def add_failure(self, model="beta", task="hard", **fields):
        reasons = [Finding(code="page_error", detail="At /home/kim/private.js, from gpu7.internal.example")]
        fields = {"eligible": False, "reasons": reasons, "status": Status.TURN_LIMIT, "cost_usd": 1.5} | fields
        folder = add_entry(self.runs, "3d", model, task, {"index.html": b"broken"}, vendor="abc", **fields)
        (folder / "check").mkdir()
        PIL.Image.new("RGB", (64, 36), "red").save(folder / "check/screenshot.png")

    def add_tracks(self, tasks=6):
        for number in range(tasks):
            genre = ["Pop", "Jazz"][number % 2]
            for rank, model in enumerate(MODELS):
                files = {"track.mp3": bytes([rank, number]) * 50}
                add_entry(self.runs, "vocal", model, f"song-{number}", files, category=genre)
            self.add_votes("vocal", f"song-{number}", genre=genre)

    def add_votes(self, benchmark, task, **columns):
        for a, b in combinations(MODELS, 2):
            hashes = [self.store.find(benchmark, model, task).record.entry_hash for model in (a, b)]
            for number in range(4):
                vote = {"benchmark": benchmark, "task": task, "model_a": a, "model_b": b, "rater": f"kim-{number}"}
                winner = "model_b" if (number + len(self.votes) // 4) % 4 == 0 else "model_a"
                self.votes.append(vote | {"winner": winner, "entry_a": hashes[0], "entry_b": hashes[1]} | columns)

    def vote_file(self):
        with (path := self.root / "votes.csv").open("w", newline="") as file:
            writer = csv.DictWriter(file, list({column: None for vote in self.votes for column in vote}))
            writer.writeheader()
            writer.writerows(self.votes)
        return path

    def publish(self, votes=None, **options):
        options = {"out": self.site, "runs": self.runs, "settings": Settings(), "min_votes": 0} | options
        return paragone.publish(votes or self.vote_file(), **options)

    def text(self, name):
        return (self.site / name).read_text()

    def public_votes(self):
        return list(csv.DictReader(io.StringIO(self.text("data/votes.csv").lstrip("\ufeff"))))

    def everything(self):
        """The name and bytes of each published file, in the site and beside it."""
        paths = [path for folder in self.root.glob("site*") for path in folder.rglob("*") if path.is_file()]
        return b"\n".join(str(path.relative_to(self.root)).encode() + path.read_bytes() for path in paths)


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path, [])
