"""What the benchmarks share: a throwaway environment for a peer, the cost of a process, and figures with targets."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

PARAGONE = (sys.executable, "-m", "paragone")

Command = Sequence[str | Path]


@contextmanager
def peer_environment(*requirements: str, python: str | Path = sys.executable) -> Iterator[Path]:
    """Install `requirements` in an environment that is removed afterwards, and yield its interpreter."""
    print(f"Installing {' '.join(requirements)} in a throwaway environment", file=sys.stderr, flush=True)
    with tempfile.TemporaryDirectory(prefix="paragone-peer-") as folder:
        interpreter = Path(folder) / "bin" / "python"
        subprocess.run([python, "-m", "venv", folder], check=True)
        subprocess.run([interpreter, "-m", "pip", "install", "--quiet", *requirements], check=True, stdout=sys.stderr)
        yield interpreter


@dataclass(frozen=True)
class Measurement:
    """The time and peak memory of one process, with its standard output."""

    wall_seconds: float
    cpu_seconds: float
    peak_bytes: int
    output: str

    def __str__(self) -> str:
        return f"{self.wall_seconds:.2f} s wall, {self.cpu_seconds:.2f} s CPU, {self.peak_bytes / 1e6:,.0f} MB peak"


def measure(command: Command, *, cwd: Path | None = None, env: Mapping[str, str] | None = None) -> Measurement:
    """Run a whole process, which must succeed.

    CPU time includes the children that it waited for, and peak memory is that of the largest of them. On Linux the
    peak is never below the caller's own, so make large inputs in another process.
    """
    with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as errors:
        started = time.perf_counter()
        process = subprocess.Popen(
            command, cwd=cwd, env={**os.environ, **(env or {})}, stdin=subprocess.DEVNULL, stdout=output, stderr=errors
        )
        _, status, usage = os.wait4(process.pid, 0)
        wall_seconds = time.perf_counter() - started
        process.returncode = os.waitstatus_to_exitcode(status)
        output.seek(0)
        errors.seek(0)
        if process.returncode:
            sys.exit(f"{errors.read().decode(errors='replace')}\n{command[0]} ended with status {process.returncode}.")
        peak_bytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
        return Measurement(wall_seconds, usage.ru_utime + usage.ru_stime, peak_bytes, output.read().decode())


def median_run(runs: Sequence[Measurement]) -> Measurement:
    """The run with the middle wall time."""
    return sorted(runs, key=lambda run: run.wall_seconds)[len(runs) // 2]


class Targets:
    """Prints each figure against its target. End a benchmark with `sys.exit(targets.exit_status)`."""

    def __init__(self) -> None:
        self.exit_status = 0

    def at_least(self, name: str, figure: float, target: float, unit: str = "") -> None:
        """Print a figure, and count it as missed if it is below `target`."""
        self.holds(f"{name}: {figure:,.2f}{unit} (target: at least {target:,g}{unit})", figure >= target)

    def at_most(self, name: str, figure: float, target: float, unit: str = "") -> None:
        """Print a figure, and count it as missed if it is above `target`."""
        self.holds(f"{name}: {figure:,.2f}{unit} (target: at most {target:,g}{unit})", figure <= target)

    def holds(self, claim: str, met: bool) -> None:
        """Print a claim as met or MISSED. A miss sets `exit_status` to 1."""
        print(f"{'met   ' if met else 'MISSED'}  {claim}", flush=True)
        if not met:
            self.exit_status = 1
