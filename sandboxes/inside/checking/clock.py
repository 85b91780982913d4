"""The scene's own time, which leaves out what it spent waiting for a core."""

import math
import os
import time
from contextlib import suppress
from pathlib import Path

from .report import LONGEST_STRETCH, CheckerFault

METHOD_CORES = 4

_TICK = 0.2
_SHORTEST_TICK = 0.03  # The kernel's counters move in steps of up to 10 ms.
_QUIET_CORES = 0.25
_GRACE = 300  # Seconds that a stalled machine has to recover.


def pace(ran: float, waited: float, idle: float) -> float:
    """The share of its speed on the method's machine that the browser had. All three are in cores.

    Its threads briefly queue behind each other even beside an idle core, as they would on any machine.
    """
    due = min(ran + max(0, waited - min(idle, ran)), METHOD_CORES)
    return 1 - max(0, due - ran) / max(1, due)


class FairClock:
    """A clock that leaves out the time that the browser spent waiting for a core.

    `now` and `quiet` are in seconds. `quiet` runs only while the browser is almost idle.
    """

    def __init__(self, process_group: int) -> None:
        self._group = process_group
        self._threads: dict[str, tuple[int, int]] = {}
        self._usage()
        self._idle = _idle_seconds()
        self._started = self._read_at = time.monotonic()
        self.now = self.quiet = 0.0

    @property
    def starved(self) -> float:
        """The seconds of real time that have been left out of `now`."""
        return max(0, self._read_at - self._started - self.now)

    def tick(self, deadline: float = math.inf) -> None:
        """Advance the clock. Raises CheckerFault if the machine is too busy for a fair check.

        Reading /proc has a cost, so it is done only now and then, or if `deadline` may have come.
        """
        moment = time.monotonic()
        passed = moment - self._read_at
        if passed < max(_SHORTEST_TICK, min(_TICK, deadline - self.now)):
            return
        ran, waited = self._usage()
        idle_before, self._idle = self._idle, _idle_seconds()
        fair = passed * pace(ran / passed, waited / passed, max(0, self._idle - idle_before) / passed)
        self._read_at = moment
        self.now += fair
        if ran < _QUIET_CORES * fair:
            self.quiet += fair
        if self.starved > _GRACE + LONGEST_STRETCH * self.now:
            raise CheckerFault("the machine is too busy to give the scene a fair check")

    def read(self) -> float:
        """Bring the clock up to date, to within its shortest tick, and return `now`."""
        self.tick(self.now)
        return self.now

    def _usage(self) -> tuple[float, float]:
        """The seconds that the browser's threads and ours ran, and stood in line to run, since the last reading."""
        ran = waited = 0
        for process in filter(str.isdigit, os.listdir("/proc")):
            with suppress(OSError):
                if os.getpgid(int(process)) != self._group and int(process) != os.getpid():
                    continue
                for thread in os.listdir(f"/proc/{process}/task"):
                    with suppress(OSError), open(f"/proc/{process}/task/{thread}/schedstat", "rb", 0) as file:
                        running, waiting, _ = map(int, file.read(100).split())
                        before = self._threads.get(thread, (0, 0))
                        self._threads[thread] = running, waiting
                        ran += max(0, running - before[0])
                        waited += max(0, waiting - before[1])
        return ran / 1e9, waited / 1e9


def _idle_seconds() -> float:
    ours = {f"cpu{core}" for core in os.sched_getaffinity(0)}
    rows = (line.split(maxsplit=6) for line in Path("/proc/stat").read_text().splitlines())
    return sum(int(row[4]) + int(row[5]) for row in rows if row[0] in ours) / os.sysconf("SC_CLK_TCK")
