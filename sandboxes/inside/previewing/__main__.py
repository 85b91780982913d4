"""The checker's verdict on a model's work, and what happens when someone plays with it."""

import argparse
import json
import os
import sys
import time
from dataclasses import replace
from itertools import islice
from pathlib import Path

from ..checking.entry import entry_reasons
from ..checking.findings import Findings
from ..checking.judge import Judge
from ..checking.report import (
    CANVAS_FILE,
    CONSOLE_FILE,
    EVIDENCE,
    RULES_VARIABLE,
    SCREENSHOT_FILE,
    CheckerFault,
    Code,
    Report,
    Rules,
)
from ..checking.tab import OutOfTime, Tab
from ..playing.player import Player
from ..playing.playthrough import Playthrough
from ..running.command import DEADLINE_VARIABLE
from ..scene_server import Scene
from ..serving.files import VENDOR_NAME
from .arguments import FIRST_LOOK, OUT, parse
from .steps import Steps, print_reasons, spare_time

_VENDOR = Path("/opt/vendor")
_MOST_CONSOLE_CHARACTERS = 8000
_MOST_LINKS_NAMED = 5
_CLOSING = 8  # Seconds of the command's limit that are kept to end in.
_QUICK_SCALE = 0.5
_VERDICT_SHARE = 0.6  # Of the time, when there are steps. They cost less, and are what was asked for.


def _print_verdict(report: Report) -> None:
    print(f"Verdict: {'NOT eligible' if report.reasons else 'eligible'}")
    print_reasons(report.reasons)
    if report.given_input:
        print("The check clicked, dragged or pressed keys while it waited for a frame or a picture.")
    if report.hurried:
        print("The fault came after that. The final check would try again without input, and a pass would count.")
    if (OUT / SCREENSHOT_FILE).exists():
        print(f"Screenshot: {OUT / SCREENSHOT_FILE}")
    if any(reason.code is Code.BLANK for reason in report.reasons):
        print(f"The canvas alone: {OUT / CANVAS_FILE}")


def _print_what_is_left_out(folder: Path) -> None:
    if (folder / VENDOR_NAME).exists():
        print(f"Note: {folder / VENDOR_NAME} is not part of the entry. The bundled libraries are served in its place.")
    paths = (Path(top, name) for top, folders, files in os.walk(folder) for name in folders + files)
    links = (path for path in paths if path.is_symlink() and not path.is_relative_to(folder / VENDOR_NAME))
    for link in islice(links, _MOST_LINKS_NAMED):
        print(f"Note: {link} is a link, so it is not part of the entry. If the scene needs it, use a copy.")


def _print_console(loads: list[Findings]) -> None:
    lines = loads[-1].console(*loads[:-1]) if loads else []
    text = "\n".join(lines)
    (OUT / CONSOLE_FILE).write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
    print(f"Console:\n{text[:_MOST_CONSOLE_CHARACTERS]}" if lines else "Console: empty")
    if len(text) > _MOST_CONSOLE_CHARACTERS:
        print(f"[The rest is in {OUT / CONSOLE_FILE}]")


def _play(player: Player, arguments: argparse.Namespace, rules: Rules, verdict: Report) -> None:
    try:
        if not arguments.playthrough:
            steps = arguments.steps or [FIRST_LOOK]
            Steps(player, verdict, arguments.pictures).take(steps, rules)
            return
        report = Playthrough(player, rules, OUT).play(spare_time(player))
        for frame in report.frames:
            print(f"{frame.input}: {OUT / frame.file} (at {frame.seconds:g} s{', approximate' * frame.approximate})")
        print("Reviewers would be shown these flags:" if report.findings else "The playthrough raised no flag.")
        print_reasons(report.findings)
        if time.monotonic() > player.stop_at:
            raise OutOfTime
    finally:
        for note in player.notes:
            print(f"Note: {note}")


def _rule(scene: Scene, rules: Rules, stop_at: float, loads: list[Findings]) -> Report | None:
    try:
        with Tab.opened(scene, rules, print, stop_at=stop_at) as tab:
            loads.append(tab.findings)
            verdict = Judge(tab, rules, OUT).rule()
    except OutOfTime:
        print(
            "No verdict, as it would not fit in the command's time limit. That is no fault of the scene: the final "
            "check has no such limit, and does not count time spent waiting for a core. Add --quick to do without one. "
            f"To get one, run `{DEADLINE_VARIABLE}=inf preview > /tmp/verdict.txt 2>&1 &` and read that file later."
        )
        return None
    _print_verdict(verdict)
    return verdict


def main() -> int:
    """Run the `preview` command. Returns 0, or 1 if the scene has a fault, or 3 if time ran out."""
    rules = Rules(**json.loads(os.environ.get(RULES_VARIABLE, "{}")))
    arguments = parse(sys.argv[1:], rules)
    folder, rules = arguments.folder.absolute(), replace(rules, timeout=arguments.timeout)
    stop_at = float(os.environ.get(DEADLINE_VARIABLE, "inf")) - _CLOSING
    OUT.mkdir(exist_ok=True)
    for stale in [*OUT.glob("step-*.png"), *OUT.glob("frame-*.jpg"), *(OUT / name for name in EVIDENCE)]:
        stale.unlink(missing_ok=True)
    _print_what_is_left_out(folder)
    if reasons := entry_reasons(folder):
        _print_verdict(Report(reasons))
        return 1
    scene, verdict, status = Scene(folder, _VENDOR), None, 0
    loads: list[Findings] = []
    plays = arguments.quick or arguments.steps or arguments.playthrough
    if not arguments.quick:
        now = time.monotonic()
        verdict = _rule(scene, rules, now + (stop_at - now) * (_VERDICT_SHARE if plays else 1), loads)
        status = 0 if verdict else 3
    if plays:
        print("Playing on the scene's own time, as on a voter's GPU.")
        try:
            scale = _QUICK_SCALE if arguments.quick else 1
            with Player.opened(scene, rules, print, scale=scale, stop_at=stop_at) as player:
                loads.append(player.findings)
                _play(player, arguments, rules, verdict or Report())
        except OutOfTime:
            print("Stopped here, as the command's time limit is near. That is no fault of the scene.")
            print(f"Give fewer steps, or add {'' if arguments.quick else '--quick, or '}--pictures last or none.")
            status = 3
    _print_console(loads)
    return 1 if any(findings.reasons for findings in loads) else status


if __name__ == "__main__":
    try:
        sys.exit(main())
    except (CheckerFault, OSError) as fault:
        print(f"preview: the check could not be made, which says nothing about the scene: {fault}", file=sys.stderr)
        sys.exit(3)
