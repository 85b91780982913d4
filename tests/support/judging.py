"""Entries whose pictures say how good they are, and judges that read them."""

import io
from dataclasses import dataclass, field

import PIL.Image

from harness.checker.playthrough import PLAYTHROUGH_FILE, Frame, Playthrough
from harness.models.protocol import Image, ModelProfile, Reply, ToolCall
from harness.store import RunStore
from harness.store.stored import PLAYTHROUGH
from tests.support.attempts import store_entry
from tests.support.model_servers import Turn, call

TASKS = [f"task-{number}" for number in range(8)]


def store_scene(runs, model, task, quality, findings=(), **fields):
    """Its two pictures are `quality` pixels wide. A quality of None is a failed entry."""
    page = f"<script>const secretSource = '{model} {task}'</script>".encode()
    stored = store_entry(RunStore(runs), {"index.html": page}, model=model, task=task, eligible=bool(quality), **fields)
    if quality:
        (folder := stored.folder / PLAYTHROUGH).mkdir()
        frames = [Frame(file="frame-0.jpg", seconds=4, input="no input")]
        frames.append(Frame(file="frame-1.jpg", seconds=15, input="held ArrowUp"))
        for frame in frames:
            PIL.Image.new("RGB", (quality, 8), "teal").save(folder / frame.file)
        (folder / PLAYTHROUGH_FILE).write_text(Playthrough(frames=frames, findings=list(findings)).model_dump_json())
    return stored


def store_scenes(runs, qualities, tasks=TASKS):
    for model, quality in qualities.items():
        for task in tasks:
            store_scene(runs, model, task, quality)


def widths(pictures):
    return [PIL.Image.open(io.BytesIO(picture)).width for picture in (pictures[0], pictures[-1])]


def fair(first, second):
    return "first" if first > second else "second" if second > first else "tie"


def always_first(first, second):
    return "first"


def favouring(quality):
    return lambda first, second: "first" if first == quality else "second" if second == quality else fair(first, second)


def script(taste):
    """For a loopback server."""
    return lambda seen: Turn("I looked.", [call("verdict", winner=taste(*widths(seen.images)), reason="Its <b>form.")])


@dataclass
class OwnJudge:
    """A judge that needs no server."""

    taste: object = fair
    name: str = "own-judge"
    requests: list = field(default_factory=list)
    profile = ModelProfile("own", None, vision=True, settings={})

    def require_key(self):
        pass

    def most_usd(self, input_tokens):
        return 0.1

    def complete(self, request, cancel):
        self.requests.append(request)
        winner = self.taste(*widths([part.data for part in request.messages[0].parts if isinstance(part, Image)]))
        arguments = f'{{"winner": "{winner}", "reason": "Its <b>form."}}'
        return Reply(tool_calls=(ToolCall("1", "verdict", arguments),), cost_usd=0.1)
