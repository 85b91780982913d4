"""Times `paragone rate` against arena-rank, each as a whole process from a CSV file to intervals.

python -m benchmarks.rate [--peer-python PATH] [--repeats N] [--votes N]

There are two files: the three required columns, and a panel's export with every column, for which Paragone also finds
duplicates, judges sessions, clusters intervals and fits seven domain boards, while arena-rank reads only what it needs.
The largest file takes 3.6 GB in the temporary folder.
"""

import argparse
import json
import sys
import tempfile
from contextlib import nullcontext
from pathlib import Path

from benchmarks.measuring import PARAGONE, Command, Measurement, Targets, measure, median_run, peer_environment

MODELS = 100
PEER = "arena-rank==0.1.1"

_PEER_PROGRAM = """
import json, sys
import pandas
from arena_rank.models.bradley_terry import BradleyTerry
from arena_rank.utils.data_utils import PairDataset

dataset = PairDataset.from_pandas(pandas.read_csv(sys.argv[1], usecols=["model_a", "model_b", "winner"]))
result = BradleyTerry(n_competitors=len(dataset.competitors)).compute_ratings_and_cis(dataset, significance_level=0.05)
columns = [result[name].tolist() for name in ("ratings", "rating_lower", "rating_upper")]
print(json.dumps(dict(zip(result["competitors"], zip(*columns)))))
"""
_RUN_SQL = "import sys, duckdb; duckdb.execute('SET enable_progress_bar = false'); duckdb.execute(sys.argv[1])"

_PLAIN = "model_a, model_b, winner"
_EXPORT = f"""
    'v' || md5(i::VARCHAR)[:20] AS vote_id, '3d' AS benchmark, 'task-' || task AS task, NULL AS genre,
    'Domain ' || task % 7 AS domain, {_PLAIN}, 'r' || md5((i // 32 % 2000)::VARCHAR)[:20] AS rater,
    's' || md5((i // 32)::VARCHAR)[:20] AS session, make_timestamp(1790000000000000 + i * 1000000) AS time,
    if(i // 32 % 50 = 0, 'public', 'panel') AS source,
    if(i % 4 = 0, if(hash(i, 5) % 10 = 0, 'model_a', winner), NULL) AS check_answer,
    29.5 + hash(i, 6) % 600 / 10 AS seconds_a, 30 + hash(i, 7) % 600 / 10 AS seconds_b, NULL AS withdrawn,
    sha256(model_a || task) AS entry_a, sha256(model_b || task) AS entry_b, sha256('suite') AS suite
"""
FILES = {"three columns": _PLAIN, "panel export": _EXPORT}


def write_votes(path: Path, votes: int, columns: str) -> None:
    """Independent votes among models spread over 600 Elo."""
    query = f"""
        WITH draws AS (
            SELECT range AS i, (hash(i, 1) % {MODELS})::INT AS a, (hash(i, 3) % 55)::INT AS task,
                ((a + 1 + hash(i, 2) % {MODELS - 1}) % {MODELS})::INT AS b FROM range({votes})
        ), votes AS (
            SELECT i, task, 'vendor/model-' || a AS model_a, 'vendor/model-' || b AS model_b,
                if(hash(i, 4) / 2^64 < 1 / (1 + 10^((b - a) * 1.5 / {MODELS})), 'model_a', 'model_b') AS winner
            FROM draws
        ) SELECT {columns} FROM votes"""
    measure([sys.executable, "-c", _RUN_SQL, f"COPY ({query}) TO '{path}'"])


def largest_difference(ours: Measurement, theirs: Measurement) -> float:
    """The largest gap in Elo between the two programs, over every model's rating and interval ends."""
    peer = json.loads(theirs.output)
    ratings = json.loads(ours.output)["boards"][0]["ratings"]
    return max(
        abs(float(rating[name] - figure))
        for rating in ratings
        for name, figure in zip(("elo", "low", "high"), peer[rating["model"]], strict=True)
    )


def main() -> int:
    """Time both programs on each file, and Paragone on ten times the votes. Returns 1 if a target is missed."""
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--peer-python", type=Path, help=f"an interpreter that has {PEER}; else it is installed")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--votes", type=int, default=1_000_000, help="the large run has ten times as many")
    arguments = parser.parse_args()
    targets, votes = Targets(), arguments.votes
    environment = nullcontext(arguments.peer_python) if arguments.peer_python else peer_environment(PEER)
    with environment as peer, tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "votes.csv")
        for name, columns in FILES.items():
            write_votes(path, votes, columns)
            commands: list[Command] = [[*PARAGONE, "rate", path, "--json"], [peer, "-c", _PEER_PROGRAM, path]]
            # They take turns, so that a change in the machine's load falls on both. The first round warms caches.
            rounds = [[measure(command) for command in commands] for _ in range(arguments.repeats + 1)][1:]
            ours, theirs = map(median_run, zip(*rounds, strict=True))
            print(f"\n{name}, {votes:,} votes, {path.stat().st_size / 1e6:,.0f} MB")
            print(f"  Paragone    {ours}\n  arena-rank  {theirs}")
            write_votes(path, 10 * votes, columns)
            large = median_run([measure(commands[0]) for _ in range(arguments.repeats)])
            print(f"  Paragone, {10 * votes:,} votes: {large}")
            if columns == _PLAIN:
                targets.at_most("Largest difference from arena-rank", largest_difference(ours, theirs), 0.5, " Elo")
                targets.at_least("Speed against arena-rank", theirs.wall_seconds / ours.wall_seconds, 7, "x")
            else:
                print(f"  Speed against arena-rank, which does less: {theirs.wall_seconds / ours.wall_seconds:.2f}x")
            targets.at_most("Time for ten times the votes", large.wall_seconds / ours.wall_seconds, 12, "x")
            targets.at_most("Memory for ten times the votes", large.peak_bytes / 1e9, 1, " GB")
    return targets.exit_status


if __name__ == "__main__":
    sys.exit(main())
