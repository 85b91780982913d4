"""200 voters at once, each acting once a second, on 30 models and 100,000 stored votes.

    python -m benchmarks.panel_load [--seconds S] [--benchmark B] [--dashboard]

The server is the real one in a process of its own, with a clock that runs fast enough for a vote a second. A voter's
act is a vote and then a request for the next pair. Times run from when an act was due, so a backlog shows. At the end
the server is killed, and every vote that it acknowledged must be in the export.
"""

import argparse
import asyncio
import json
import multiprocessing
import sys
import tempfile
import time
from pathlib import Path
from random import Random

import numpy as np
import psutil

from benchmarks.measuring import Targets
from paragone_base.settings import Settings
from tests.support.panel import add_entry
from voting import Panel
from voting.database import new_id
from voting.export import read_votes
from voting.web.server import listening

VOTERS = 200
MODELS = 30
STORED_VOTES = 100_000
SESSION = 32
CHECKS = 50
SECRET = "the-benchmark's-staff-secret"
CLOCK_SPEED = 100_000  # A voter who is catching up may vote a millisecond after seeing a pair.


def prepare(runs, benchmark):
    """Returns the voters' links. The stored votes are theirs, so each has a long history to be checked."""
    tasks = 55 if benchmark == "3d" else 500
    name = "index.html" if benchmark == "3d" else "track.mp3"
    for model in range(MODELS):
        for task in range(tasks):
            add_entry(runs, benchmark, f"model-{model}", f"task-{task}", {name: b"%d %d" % (model, task)})
    random = Random(0)
    with Panel(runs) as panel:
        panel.review.approve_all()
    with Panel(runs) as panel, panel.database.transaction():
        by_task = list(panel.pools.get(benchmark).by_task.values())
        for rivals in by_task[:CHECKS]:
            panel.checks.mark(rivals[0], rivals[1])
        invitations = panel.raters.invite(benchmark, VOTERS, sessions=10_000)
        for number in range(STORED_VOTES // SESSION):
            store_session(panel, panel.raters.identify(invitations[number % VOTERS].token), by_task, random)
    return [invitation.url() for invitation in invitations]


def store_session(panel, voter, by_task, random):
    """Store one complete session of votes, in which higher-numbered models tend to win."""
    common = {"rater": voter.id, "ended_at": time.time()}
    session = {"id": new_id("s"), "link": voter.link, "length": SESSION, "seed": 0, "started_at": 0}
    panel.database.insert("sessions", **common, **session, ending="complete")
    for place in range(SESSION):
        a, b = random.sample(random.choice(by_task), 2)
        lead = (int(a.model[6:]) - int(b.model[6:])) / 10
        panel.database.insert(
            "comparisons",
            **common,
            **{column: new_id("x") for column in ("id", "media_a", "media_b", "vote_id")},
            session=session["id"],
            place=place,
            entry_a=a.id,
            entry_b=b.id,
            state="voted",
            winner="a" if random.gauss(lead, 1.7) > 0 else "b",
            shown_at=0,
            seconds_a=30,
            seconds_b=30,
        )


def serve(runs, ports):
    """Run the panel with a fast clock, and put its port on the queue `ports`."""
    started = time.time()
    settings = Settings({"panel": {"port": 0}})
    panel = Panel(runs, settings, clock=lambda: started + CLOCK_SPEED * (time.time() - started))
    with panel, listening(panel, SECRET) as server:
        ports.put(server.site.port)
        server.serve_forever()


class Connection:
    """Bare HTTP, as a full client would take more of the machine than the server does."""

    def __init__(self, port, reader, writer):
        self.host, self.reader, self.writer, self.headers = f"127.0.0.1:{port}", reader, writer, {}

    @classmethod
    async def open(cls, port):
        """Connect to the panel on loopback."""
        return cls(port, *await asyncio.open_connection("127.0.0.1", port))

    async def request(self, method, path, body="", cookie=""):
        """Return the answer's body. Any status but 200 is an error."""
        self.writer.write(
            f"{method} {path} HTTP/1.1\r\nHost: {self.host}\r\nCookie: {cookie}\r\n"
            f"Content-Type: application/json\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode()
        )
        status, *lines = (await self.reader.readuntil(b"\r\n\r\n")).decode().strip().split("\r\n")
        self.headers = dict(line.split(": ", 1) for line in lines)
        answer = await self.reader.readexactly(int(self.headers["content-length"]))
        if status.split()[1] != "200":
            raise RuntimeError(f"{status}: {answer[:300]}")
        return answer

    async def post(self, path, **body):
        """Send JSON, and return the parsed answer."""
        return json.loads(await self.request("POST", path, json.dumps(body)))


async def voter(connection, link, start, seconds, times):
    """Vote once a second from `start`, and add how long each request took to `times`."""
    turn = await connection.post(f"{link}/next", begin=True)
    for second in range(seconds):
        await asyncio.sleep((due := start + second) - time.perf_counter())
        ballot = {"comparison": turn["comparison"]["id"], "winner": "ab"[second % 2], "seconds_a": 30, "seconds_b": 30}
        await connection.post(f"{link}/vote", **ballot)
        voted = time.perf_counter()
        turn = await connection.post(f"{link}/next", begin=True)
        times["vote"].append(voted - due)
        times["next pair"].append(time.perf_counter() - voted)


async def watch_dashboard(port, start, seconds, times):
    """Open the staff's dashboard every 30 seconds, and time it."""
    connection = await Connection.open(port)
    await connection.post("/staff/sign-in", secret=SECRET)
    cookie = connection.headers["set-cookie"].partition(";")[0]
    for second in range(5, seconds, 30):
        await asyncio.sleep((due := start + second) - time.perf_counter())
        await connection.request("GET", "/staff", cookie=cookie)
        times.setdefault("dashboard", []).append(time.perf_counter() - due)


async def crowd(port, links, seconds, dashboard):
    """Run every voter at once. Returns the seconds that requests took, by kind."""
    times, random = {"vote": [], "next pair": []}, Random(1)
    connections = [await Connection.open(port) for _ in links]
    start = time.perf_counter() + 3
    voters = [voter(*pair, start + random.random(), seconds, times) for pair in zip(connections, links, strict=True)]
    await asyncio.gather(*voters, *([watch_dashboard(port, start, seconds, times)] if dashboard else []))
    return times


def main():
    """Run the benchmark, and exit with 1 if a target is missed."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=int, default=60)
    parser.add_argument("--benchmark", choices=["3d", "vocal"], default="3d", help="vocal has 500 prompts")
    parser.add_argument("--dashboard", action="store_true", help="staff also open the dashboard every 30 s")
    options, targets = parser.parse_args(), Targets()
    with tempfile.TemporaryDirectory(prefix="paragone-load-") as folder:
        links = prepare(runs := Path(folder), options.benchmark)
        context = multiprocessing.get_context("spawn")
        ports = context.Queue()
        (server := context.Process(target=serve, args=(runs, ports))).start()
        try:
            port, process = ports.get(timeout=600), psutil.Process(server.pid)
            before = sum(process.cpu_times()[:2])
            times = asyncio.run(crowd(port, links, options.seconds, options.dashboard))
            cpu, memory = sum(process.cpu_times()[:2]) - before, process.memory_info().rss
        finally:
            server.kill()
            server.join()
        with Panel(runs) as panel:
            kept = len(read_votes(panel.database, columns=["vote_id"])) - STORED_VOTES
    acknowledged = len(times["vote"])
    print(f"Server: {1000 * cpu / acknowledged:.2f} ms of CPU an act, {memory / 1e6:,.0f} MB")
    for name, taken in times.items():
        print(f"{name}: median {1000 * np.median(taken):.1f} ms, longest {1000 * max(taken):.0f} ms")
    for name in ("vote", "next pair"):
        targets.at_most(f"95th percentile for a {name}", 1000 * np.percentile(times[name], 95), 100, " ms")
    targets.holds(f"{kept:,} votes kept of {acknowledged:,} acknowledged", kept == acknowledged)
    sys.exit(targets.exit_status)


if __name__ == "__main__":
    main()
