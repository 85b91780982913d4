"""How long `paragone review --approve-all` takes, beside a program that only reads and hashes the same files.

Run it from the checkout: python -m benchmarks.approve_all [ATTEMPTS]
"""

import random
import sys
import tempfile
from pathlib import Path

from benchmarks.measuring import PARAGONE, Targets, measure
from benchmarks.viewer import fill

BARE_READ = """
import hashlib, json, pathlib
for record in pathlib.Path("runs").glob("*/*/*/attempt.json"):
    json.loads(record.read_bytes())
    hashlib.sha256((record.parent / "output/track.mp3").read_bytes())
"""
TRACK_BYTES = 180 * 320_000 // 8


def main(attempts=1700):
    """Time approving `attempts` three-minute tracks. Returns 1 if that takes over twice the bare read's CPU time."""
    targets = Targets()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        # Bytes as random as an MP3's, with no letters that could spell a vendor.
        track = random.Random(1).randbytes(TRACK_BYTES).translate(bytes.maketrans(b"aeiotAEIOT", b"0123456789"))
        fill(folder / "runs", attempts, track)
        least = measure([sys.executable, "-c", BARE_READ], cwd=folder)
        ours = measure([*PARAGONE, "review", "--approve-all"], cwd=folder)
        print(f"{ours.output.strip()}\nOurs: {ours}\nReading and hashing alone: {least}")
        targets.at_most("CPU time against reading and hashing", ours.cpu_seconds / least.cpu_seconds, 2, " times")
    return targets.exit_status


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
