"""Merges under kills, damaged files, and exports aimed at the votes, all through the commands.

`benchmarks.chaos` runs this on the attempts that it made. Alone it needs no sandbox:
python -m benchmarks.chaos_files [SEED]
"""

import csv
import json
import random
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.measuring import PARAGONE, Targets
from harness.store import RunStore
from paragone_base.files import subfolders
from paragone_base.trees import hash_tree
from tests.product.frozen import thawed
from tests.support.attempts import planned, store_conversation
from tests.support.music_audio import encoded, tone, wav

MACHINES, DAMAGED = 3, 8


def paragone(folder, *arguments):
    """Run a `paragone` command in `folder` and capture its output. A failure is not raised."""
    return subprocess.run([*PARAGONE, *map(str, arguments)], cwd=folder, capture_output=True, text=True)


def key_of(stored):
    """The (benchmark, model, task) that identifies an attempt in a store."""
    return stored.record.benchmark, stored.record.model, stored.record.task


def spread(store, folder, chance):
    """Give each attempt to one machine. Each of the others has a copy of it, an unbegun record, or nothing."""
    machines = [RunStore(folder / f"machine-{number}") for number in range(MACHINES)]
    for stored in store.attempts():
        owner, key = chance.choice(machines), key_of(stored)
        for machine in machines:
            if machine is owner or chance.random() < 0.2:
                shutil.copytree(stored.folder, machine.folder(*key), symlinks=True)
                if vendor := stored.record.vendor:
                    machine.keep_vendor(store.vendor(vendor), vendor)
            elif chance.random() < 0.6:
                with machine.hold(*key) as hold:
                    hold.save(planned(*key))
    return machines


def merge_under_kills(store, folder, chance, targets):
    """Spread the attempts over several stores, and check a merge that is killed repeatedly. Returns its target."""
    target, *sources = spread(store, folder, chance)
    shutil.copytree(thawed(folder / "frozen") / "runs/panel", target.root / "panel")
    untouched = [*(source.root for source in sources), target.root / "panel"]
    before, kills, damaged = list(map(hash_tree, untouched)), 0, 0
    command = [*PARAGONE, "merge", *(source.root for source in sources), "--runs", target.root]
    leases = target.root / ".merging/lease"
    while True:
        earlier = set(subfolders(leases))
        with subprocess.Popen(command, stdout=subprocess.DEVNULL) as merging:
            while merging.poll() is None and not set(subfolders(leases)) - earlier:
                time.sleep(0.002)
            try:  # Later each time, so that it ends.
                status = merging.wait(chance.uniform(0, 0.01 * (kills + 1)))
                break
            except subprocess.TimeoutExpired:
                merging.kill()
        kills += 1
        damaged += len(target.scan(thorough=True).damaged)
    whole = all(hash_tree(target.folder(*key_of(one))) == hash_tree(one.folder) for one in store.attempts())
    targets.holds(f"A merge that was killed {kills} times brought every attempt, byte for byte", whole and not status)
    targets.holds("No kill left a part of an attempt", kills > 0 and not damaged)
    targets.holds("The sources and the target's votes are as they were", list(map(hash_tree, untouched)) == before)
    merged = hash_tree(target.root)
    subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
    targets.holds("Merging again changed nothing", hash_tree(target.root) == merged)
    return target


def damage(folder, other, chance):
    """Cut, empty or delete one of an attempt's files, or copy in a file of another entry."""
    path = folder / chance.choice(["attempt.json", "transcript.jsonl", "output/index.html"])
    match chance.randrange(4):
        case 0:
            path.write_bytes(path.read_bytes()[: int(path.stat().st_size * chance.uniform(0.1, 0.9))])
        case 1:
            path.write_bytes(b"")
        case 2:
            path.unlink()
        case 3:
            shutil.copy(other / "output/index.html", folder / "output/theirs.html")


def survive_damage(store, target, folder, chance, targets):
    """Damage attempts in `target`. Check that commands name them and go on, and that a merge restores them."""
    attempts = target.attempts()
    victims = chance.sample(attempts, DAMAGED)
    for stored in victims:
        damage(stored.folder, store.attempts()[0].folder, chance)
    runs, rest = ("--runs", target.root), len(attempts) - DAMAGED
    status = paragone(folder, "status", "--json", *runs)
    table = paragone(folder, "export", "attempts", "--out", "table.csv", *runs)
    transcripts = paragone(folder, "export", "transcripts", "--out", "atif", *runs)
    with (folder / "table.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = len(list(csv.DictReader(file)))
    done = {len(json.loads(status.stdout)), rows, len(list(folder.glob("atif/*/*/trajectory.json")))}
    named = all(
        command.returncode == 1 and all(str(stored.folder) in command.stderr for stored in victims)
        for command in (status, table, transcripts)
    )
    targets.holds(
        f"Status and both exports named {DAMAGED} damaged attempts, and did the rest", named and done == {rest}
    )
    for benchmark, model, task in map(key_of, victims):
        paragone(folder, "discard", benchmark, "--model", model, "--task", task, "--reason", "Damaged.", *runs)
    paragone(folder, "merge", store.root, *runs)
    scan = target.scan(thorough=True)
    targets.holds(
        "Discarding them and merging brought them back", (len(scan.attempts), scan.damaged) == (len(attempts), [])
    )


def protect_votes(folder, targets):
    """Check that no export overwrites the panel's database or its exported votes, even from a cut database."""
    database, votes = thawed(folder) / "runs/panel/panel.db", folder / "exported.csv"
    paragone(folder, "panel", "export", "--out", votes)
    stored, exported = database.read_bytes(), votes.read_bytes()
    refused = [paragone(folder, "export", "attempts", "--out", out).returncode for out in (database, votes)]
    is_kept = database.read_bytes() == stored
    for share in (0.5, 0):
        database.write_bytes(stored[: int(len(stored) * share)])
        refused.append(paragone(folder, "panel", "export", "--out", votes).returncode)
    targets.holds("No export replaced votes", all(refused) and is_kept and votes.read_bytes() == exported)


def keep_audio_whole(folder, targets):
    """Check that `normalize` refuses or flags WAV files whose headers are wrong, and accepts joined MP3s."""
    one, three, mp3 = wav(tone(1), subtype="PCM_16"), wav(tone(3), subtype="PCM_16"), encoded(tone(1))
    files = {
        "joined.wav": one * 3,
        "stale.wav": one[:44] + three[44:],
        "cut.wav": three[:-100_000],
        "whole.mp3": mp3 * 3,
    }
    for name, data in files.items():
        (folder / name).write_bytes(data)
    joined, stale, cut, whole = json.loads(paragone(folder, "normalize", *files, "--out", "mp3", "--json").stdout)
    noticed = "error" in joined and "error" in stale and [flag["code"] for flag in cut["flags"]] == ["cut_short"]
    targets.holds("No track was shortened in silence, and the whole one has no flag", noticed and not whole["flags"])


def mishandle(store, folder, seed, targets):
    """Put the 3D attempts in `store` through every fault. It is only read, and the work is done in `folder`."""
    chance = random.Random(seed)
    target = merge_under_kills(store, folder, chance, targets)
    survive_damage(store, target, folder, chance, targets)
    protect_votes(folder / "votes", targets)
    keep_audio_whole(folder, targets)


def main(seed):
    """Put 40 made-up attempts through every fault. Returns 1 if any guarantee was broken."""
    targets = Targets()
    with tempfile.TemporaryDirectory() as name:
        store = RunStore(Path(name) / "runs")
        for number in range(40):
            page = {"index.html": f"<p>Scene {number}".encode()}
            store_conversation(store, page, model=f"m{number // 5}", task=f"t{number % 5}")
        mishandle(store, Path(name), seed, targets)
    return targets.exit_status


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]) if sys.argv[1:] else 0))
