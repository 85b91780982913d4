"""40 scripted attempts in real sandboxes, under random provider faults, sandbox kills and runner kills.

The attempts are then merged and damaged, by `chaos_files`.
Run it from the checkout: python -m benchmarks.chaos [SEED]
"""

import random
import sys
import tempfile
import time
from collections import Counter, defaultdict
from contextlib import suppress
from pathlib import Path

import psutil

from benchmarks.chaos_files import mishandle
from benchmarks.measuring import Targets
from harness.store import RunStore
from task_specs import load_suite
from tests.support.agents import FINISH, descendants, events_of, is_alive, kill_all, scene_run, shell, started
from tests.support.model_servers import SERVERS, random_faults
from tests.support.sandboxes import local_backend
from tests.support.scenes import cube

MODELS, TASKS, WORKING_TURNS = 8, 5, 12
FAULT_SHARE = 0.15
SECONDS_TO_A_RUNNER_KILL = (15, 90)  # Long enough, now and then, for a check and a playthrough.
MEAN_SECONDS_TO_A_SANDBOX_KILL = 5


def script(seen):
    """The scripted model's next reply: log each working turn's number, then write a cube scene, then finish."""
    if seen.turn <= WORKING_TURNS:
        return shell(f"echo {seen.turn} >> output/log.txt; sleep 0.2", thinking=f"Step {seen.turn}.")
    if "written" in seen.results[-1]:
        return FINISH
    return shell(f"cat > output/index.html <<'END'\n{cube()}\nEND\necho written")


class Storm:
    """Kills a runner and its sandboxes at random, and records the kills, the processes and how attempts ended."""

    def __init__(self, folder, seed):
        self.folder, self.store, self.chance = folder, RunStore(folder / "runs"), random.Random(seed)
        self.kills = Counter()
        self.processes = set()
        self.endings = defaultdict(set)

    def rage(self, arguments, env):
        """Run the command under kills, again and again, until it exits with a status other than 3. Returns that."""
        while True:
            with started(arguments, self.folder, env) as runner:
                deadline = time.monotonic() + self.chance.uniform(*SECONDS_TO_A_RUNNER_KILL)
                while runner.poll() is None and time.monotonic() < deadline:
                    self._strike(runner)
                    time.sleep(0.25)
                status = runner.poll()
            for record in (stored.record for stored in self.store.attempts() if stored.record.status.is_final):
                self.endings[record.model, record.task].add((record.ended_at, record.entry_hash))
            self.kills["runner"] += status is None
            print(f"{len(self.endings)} final after {dict(self.kills)}", file=sys.stderr)
            if status not in (None, 3):
                return status

    def _strike(self, runner):
        self.processes.update(descendants(runner))
        if self.chance.random() < 0.25 / MEAN_SECONDS_TO_A_SANDBOX_KILL:
            with suppress(psutil.NoSuchProcess, IndexError):
                sandbox = self.chance.choice(psutil.Process(runner.pid).children())
                kill_all([sandbox, *sandbox.children(recursive=True)])
                self.kills["sandbox"] += 1


def is_whole(stored):
    """Whether an attempt lost no turn, ran no command twice, and kept the effect of each that succeeded."""
    turns = [event["turn"] for event in events_of(stored, "reply")]
    ran = [int(line) for line in (stored.output / "log.txt").read_text().split()]
    succeeded = {event["turn"] for event in events_of(stored, "tool_result") if not event["is_error"]}
    in_order = turns == list(range(1, stored.record.turns + 1)) and ran == sorted(set(ran))
    return in_order and {turn for turn in succeeded if turn <= WORKING_TURNS} <= set(ran)


def never_asked_for_an_earlier_turn(requests):
    """Whether each attempt's requests to the provider only repeated a turn or moved forward."""
    newest = defaultdict(int)
    for seen in sorted(requests, key=lambda seen: seen.time):
        if seen.turn < newest[seen.model, seen.brief]:
            return False
        newest[seen.model, seen.brief] = seen.turn
    return True


def main(seed):
    """Run the attempts under the faults that `seed` draws. Returns 1 if any guarantee was broken."""
    local_backend()
    first, second, third = servers = [kind(script, faults=random_faults(FAULT_SHARE, seed)) for kind in SERVERS]
    with first, second, third, tempfile.TemporaryDirectory() as name:
        folder, tables = Path(name), [f"[providers.api{n}]\nfirst_wait = 0.05" for n in range(len(servers))]
        for number in range(MODELS):
            server = servers[api := number % len(servers)]
            tables += [f"[models.m{number}]", f'model = "{server.model}-{number}"', f'base_url = "{server.url}"']
            tables += [f'provider = "api{api}"']
        (folder / "paragone.toml").write_text("\n".join(tables))
        tasks = [task.id for task in load_suite("3d").tasks[:TASKS]]
        arguments = scene_run(*(f"--model=m{number}" for number in range(MODELS)), "--jobs=3", tasks=tasks)
        storm, began = Storm(folder, seed), time.monotonic()
        status = storm.rage(arguments, first.env | second.env)

        attempts, targets = storm.store.attempts(), Targets()
        requests = [seen for server in servers for seen in server.requests]
        faults = sum(len(events_of(stored, "provider_error")) for stored in attempts)
        print(f"{len(requests)} calls, {faults} faults, kills {dict(storm.kills)}, {time.monotonic() - began:.0f} s")
        finished = [stored for stored in attempts if stored.record.status == "finished" and stored.record.eligible]
        targets.holds(f"{len(finished)} of 40 finished and are eligible", len(finished) == 40 and status == 0)
        once = all(len(events_of(one, "end")) == 1 for one in attempts) and all(
            len(e) == 1 for e in storm.endings.values()
        )
        targets.holds("Each ended exactly once", once)
        targets.holds("No turn was lost, and no command ran twice", all(map(is_whole, attempts)))
        targets.holds("No call went back to an earlier turn", never_asked_for_an_earlier_turn(requests))
        left = sum(map(is_alive, storm.processes))
        targets.holds(f"{left} of the {len(storm.processes)} processes seen are left", left == 0)
        mishandle(storm.store, folder, seed, targets)
    return targets.exit_status


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]) if sys.argv[1:] else 0))
