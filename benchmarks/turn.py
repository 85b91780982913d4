"""The harness's own time for a turn, against Stirrup's, and its memory and encoding work with screenshots.

Run it from the checkout: python -m benchmarks.turn PYTHON, where PYTHON is a Python 3.12 or later, for Stirrup.
"""

import json
import re
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from benchmarks.measuring import PARAGONE, Targets, measure, peer_environment
from tests.support.model_servers import ChatServer, Turn, call
from tests.support.sandboxes import local_backend

TURNS = 250
ROUNDS = 3
WINDOW = 10_000_000  # So that neither harness summarises, and the history grows all the way.
COMMAND = "cat > notes.txt <<'END'\n" + "const speed = 0.5; // one line of a scene\n" * 25 + "END\ncat notes.txt"
DRAW = (
    "python3 -c \"import os, PIL.Image as I; I.frombytes('RGB', (320, 180), os.urandom(172800))"
    ".resize((1280, 720)).save('/tmp/shot.png', compress_level=1)\""
)

STIRRUP = """
import asyncio, logging, sys
from stirrup import Agent
from stirrup.clients.chat_completions_client import ChatCompletionsClient
from stirrup.tools import LocalCodeExecToolProvider
from stirrup.utils.logging import AgentLogger

async def main(url, key, turns, window):
    client = ChatCompletionsClient("gpt-5.4-mini", context_window_tokens=int(window), base_url=url, api_key=key)
    quiet = AgentLogger(show_spinner=False, level=logging.ERROR)
    agent = Agent(client, "peer", max_turns=int(turns), tools=[LocalCodeExecToolProvider()], logger=quiet)
    async with agent.session(cache_on_interrupt=False) as session:
        await session.run("Build a scene.")

asyncio.run(main(*sys.argv[1:]))
"""

# The real program, with a count of the images that it compresses and that it turns into base64.
COUNTING = """
import atexit, base64, collections, json, pathlib, PIL.Image
from paragone.cli import main

counts = collections.Counter()
def counted(name, function, applies):
    def wrapper(*arguments, **options):
        counts[name] += applies(arguments[0])
        return function(*arguments, **options)
    return wrapper

PIL.Image.Image.save = counted("compressed", PIL.Image.Image.save, lambda image: 1)
base64.b64encode = counted("base64", base64.b64encode, lambda data: data[:2] == b"\\xff\\xd8")
atexit.register(lambda: pathlib.Path("counts.json").write_text(json.dumps(counts)))
atexit.register(lambda: pathlib.Path("status.txt").write_text(pathlib.Path("/proc/self/status").read_text()))
main()
"""


class InstantServer(ChatServer):
    """Times the gaps between one answer and the next request, which leaves its own work out."""

    max_bytes = 10**9

    def __init__(self, script):
        super().__init__(script, keep=False)
        self.marks = []

    def count_in_flight(self, change):
        """Record the time at which a request arrives or is answered, instead of counting it."""
        self.marks.append(time.perf_counter())

    def turn_ms(self):
        """The mean milliseconds from an answer to the next request."""
        gaps = [asked - answered for answered, asked in zip(self.marks[1::2], self.marks[2::2], strict=False)]
        assert len(gaps) == TURNS - 1, len(gaps)
        return 1000 * sum(gaps) / len(gaps)


def text_turn(seen):
    """A scripted reply that writes about a kilobyte to a file and prints it."""
    return Turn("Next step.", [call("code_exec", cmd=COMMAND)])


def screenshot_every_fifth(seen):
    """A scripted reply like `text_turn`, but each fifth turn draws a noisy picture and views it."""
    looking = [call("code_exec", cmd=DRAW), call("view_image", path="/tmp/shot.png")]
    return text_turn(seen) if seen.turn % 5 else Turn("A look.", looking)


def run_ours(server, folder, turns, program=PARAGONE):
    """Measure a `paragone run` of one attempt against `server`, which ends at the limit of `turns`."""
    (folder / "paragone.toml").write_text(f'[models."{server.model}"]\ncontext_window = {WINDOW}\n')
    run = ["run", "3d", *server.arguments, "--task=pinball", "--sandbox=local", f"--max-turns={turns}", "--json"]
    # There is no entry, so the status is 1.
    done = measure(["sh", "-c", '"$@"; test $? = 1', "-", *program, *run], cwd=folder, env=server.env)
    assert json.loads(done.output)[0]["turns"] == turns
    return done


def compare_turns(targets, peer):
    """Check that our time for a turn is at most a third of Stirrup's. `peer` is a Python that has Stirrup."""
    ours, theirs = [], []
    for _ in range(ROUNDS):
        with InstantServer(text_turn) as server, tempfile.TemporaryDirectory() as folder:
            run_ours(server, Path(folder), TURNS)
            ours.append(server.turn_ms())
        with InstantServer(text_turn) as server, tempfile.TemporaryDirectory() as folder:
            command = [peer, "-c", STIRRUP, server.url, server.key, str(TURNS), str(WINDOW)]
            measure(command, cwd=Path(folder), env={"HOME": folder, "LITELLM_LOCAL_MODEL_COST_MAP": "True"})
            theirs.append(server.turn_ms())
    print(f"A turn: Paragone {median(ours):.1f} ms, Stirrup {median(theirs):.1f} ms")
    targets.at_most("Our share of Stirrup's time", median(ours) / median(theirs), 1 / 3)


def watch_screenshots(targets):
    """Check that each image is encoded once, and that four times the turns take at most 1.5 times the memory."""
    peaks = []
    for turns in (TURNS, 4 * TURNS):
        with InstantServer(screenshot_every_fifth) as server, tempfile.TemporaryDirectory() as folder:
            run_ours(server, Path(folder), turns, [sys.executable, "-c", COUNTING])
            counts = json.loads((Path(folder) / "counts.json").read_text())
            # Unlike the peak that a parent can ask for, this leaves out the server that started it.
            peaks.append(int(re.search(r"VmHWM:\s+(\d+)", (Path(folder) / "status.txt").read_text())[1]) * 1024)
        print(f"{turns} turns with {turns // 5} screenshots: {peaks[-1] / 1e6:.0f} MB peak, {counts}")
        # The last screenshot is never sent.
        targets.holds("No image is encoded twice", counts == {"compressed": turns // 5, "base64": turns // 5 - 1})
    targets.at_most("Peak memory at four times the turns, as a ratio", peaks[1] / peaks[0], 1.5)


def main(python):
    """Install Stirrup with the interpreter `python`, and run both measurements. Returns 1 if a target is missed."""
    local_backend()
    targets = Targets()
    with peer_environment("stirrup==0.2.1", python=python) as peer:
        compare_turns(targets, peer)
    watch_screenshots(targets)
    return targets.exit_status


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]) if len(sys.argv) == 2 else __doc__)
