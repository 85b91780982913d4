"""The sandbox's side of benchmarks.heavy. Prints the CPU seconds of a frame, a verdict and a playthrough, as JSON."""

import json
import os
from collections import Counter
from contextlib import suppress
from pathlib import Path

from inside.checking.judge import Judge
from inside.checking.report import Rules
from inside.checking.tab import Tab
from inside.playing.player import Player
from inside.playing.playthrough import Playthrough
from inside.playing.report import SECONDS
from inside.scene_server import Scene

SCENE, RULES, OUT = Scene(Path("/entry"), Path("/opt/vendor")), Rules(), Path("/workspace")


def usage() -> Counter[str]:
    """The CPU seconds of each process that is alive in the sandbox."""
    seconds = Counter[str]()
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):
            ticks = sum(map(int, stat.read_text().rpartition(")")[2].split()[11:13]))
            seconds[stat.parent.name] = ticks / os.sysconf("SC_CLK_TCK")
    return seconds


def used_since(before: Counter[str]) -> float:
    """The CPU seconds used since `before`, by process so that one which has since exited subtracts nothing."""
    return (usage() - before).total()


def main() -> None:
    """Load the scene at /entry three times: to time one frame, a verdict and a playthrough."""
    costs: dict[str, object] = {}
    before = usage()
    with Player.opened(SCENE, RULES) as player:
        player.load(RULES.timeout, RULES.patience, planned=SECONDS, spare=1e6)
        player.advance(SECONDS)
        player.picture()
        first, between = used_since(before), usage()
        player.advance(1 / 60)
        player.picture()
        costs["frame"] = frame = used_since(between)
        # The first picture also paid for compiling shaders and for what is baked once.
        costs["loading_and_scripts"] = first - frame
    before = usage()
    with Tab.opened(SCENE, RULES) as tab:
        costs["eligible"] = not Judge(tab, RULES, OUT).rule().reasons
        costs["verdict"] = used_since(before)
    before = usage()
    with Player.opened(SCENE, RULES) as player:
        report = Playthrough(player, RULES, OUT).play(spare=1e6)
        costs["playthrough"] = used_since(before)
    costs["pictures"] = sum(not frame.approximate for frame in report.frames)
    print(json.dumps(costs))


if __name__ == "__main__":
    main()
