"""Thirty seconds of what a voter would try, the same for every scene but for where its buttons are."""

import io
import json
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path

from PIL import Image

from ..checking.gestures import CENTRE
from ..checking.pictures import LOST, look
from ..checking.report import HEIGHT, REPORT_FILE, WIDTH, Code, Reason, Rules
from ..checking.tab import HUNG, Crashed, Hung, OutOfTime
from .controls import CONTROLS, Controls
from .player import Player
from .report import FLAG_PREFIX, FRAME_FILES, SECONDS, Frame, PlayReport, time_allowed

_MOST_BUTTONS = 3


def _keys(controls: Controls, names: str, seconds: float, *, keeps_last: bool = False) -> None:
    controls.press([CONTROLS[name] for name in names.split()], seconds, keeps_last=keeps_last)


def _targets(controls: Controls, kind: str) -> list[tuple[float, float]]:
    return [] if controls.is_locked else (controls.player.inspect("targets()") or {}).get(kind, [])


def _idle(controls: Controls) -> str:
    return "No input"


def _begin(controls: Controls) -> str:
    starts = _targets(controls, "start")[:1]
    for point in starts:
        controls.click(*point)
        controls.wait(0.5, keeps_last=False)
    controls.click(*next(iter(_targets(controls, "canvas")), CENTRE))
    _keys(controls, "enter", 0.1)
    return f"Clicked {'what says start, and ' if starts else ''}the picture, then pressed Enter"


def _drive(controls: Controls) -> str:
    _keys(controls, "space", 0.5)
    controls.hold(forward := [CONTROLS["w"], CONTROLS["up"]])
    controls.wait(3.5, keeps_last=False)
    _keys(controls, "a left", 1)
    _keys(controls, "d right", 1, keeps_last=True)
    controls.release(forward)
    return "Held Space for 0.5 s, then W and Up for 5.5 s, steering left and then right at the end"


def _look_around(controls: Controls) -> str:
    x, y = next(iter(_targets(controls, "canvas")), CENTRE)
    controls.drag(x, y, min(x + 200, WIDTH - 1), min(y + 40, HEIGHT - 1), 1)
    controls.scroll(-240)
    return "Dragged the picture and turned the wheel"


def _use_buttons(controls: Controls) -> str:
    clicked = 0
    # A click can move or hide the other buttons.
    while clicked < _MOST_BUTTONS and (points := _targets(controls, "other")[clicked:]):
        controls.click(*points[0])
        controls.wait(0.7, keeps_last=False)
        clicked += 1
    if not clicked:
        _keys(controls, "s down", 2)
    return f"Clicked {clicked} of the page's buttons" if clicked else "Held S and Down for 2 s"


# Each part ends with a picture, at this second.
_PARTS: list[tuple[float, Callable[[Controls], str]]] = [
    (4, _idle),
    (9, _begin),
    (15, _drive),
    (19, _look_around),
    (23, _use_buttons),
    (SECONDS, _idle),
]


class Playthrough:
    """Plays the standard inputs, saving pictures and the report to `out` as it goes in case it is cut short."""

    def __init__(self, player: Player, rules: Rules, out: Path) -> None:
        self.player = player
        self.rules = rules
        self.out = out
        self.report = PlayReport()
        self._has_shown = False

    def play(self, spare: float) -> PlayReport:
        """Load the scene and play every part. `spare` is the real seconds for draws that only later frames read."""
        player, report = self.player, self.report
        player.allowed = player.opened_at + time_allowed(self.rules)
        try:
            player.load(self.rules.timeout, self.rules.patience, planned=SECONDS, spare=spare)
            self._save("while it loaded")
            self._play_parts()
            report.complete = True
        except Crashed as crash:
            player.findings.fail(Code.CRASHED, str(crash))
        except Hung:
            player.findings.fail(Code.STOPPED_RENDERING, HUNG)
        except OutOfTime:
            player.notes[f"It ran out of time after {player.seconds:.0f} of its {SECONDS} s."] = None
        self._save(f"after {player.seconds:.0f} s")
        return report

    def _play_parts(self) -> None:
        player, controls = self.player, Controls(self.player)
        before_input: dict[str, int] = {}
        for file, (end, act) in zip(FRAME_FILES, _PARTS, strict=True):
            start = player.seconds
            if act is _look_around:
                before_input = player.canvases.counts()
            done = act(controls)
            if player.seconds < end:
                controls.wait(end - player.seconds)
            picture = player.picture()
            Image.open(io.BytesIO(picture.png)).convert("RGB").save(self.out / file, quality=88)
            self.report.frames.append(Frame(file, round(player.seconds, 1), done, picture.approximate))
            player.say(f"Played {end:g} of {SECONDS} s.")
            sight = look(player, picture.png)
            player.findings.shows(str(player.inspect("text()") or ""))
            # A title screen comes before the picture, and a skipped draw is no fault of the scene's.
            if not sight.fault:
                self._has_shown = True
            elif self._has_shown or end == SECONDS:
                if sight.fault == LOST:
                    player.findings.fail(Code.CRASHED, LOST)
                elif not player.frames:
                    player.findings.fail(Code.NO_FIRST_FRAME, "No WebGL frame was drawn to a canvas.")
                elif not picture.approximate:
                    player.findings.fail(Code.BLANK, sight.fault)
            if end == SECONDS and not sight.fault and not player.canvases.frames(sight.views, since=before_input):
                player.findings.fail(Code.STOPPED_RENDERING, "The scene had stopped, and no input made it draw again.")
            self._save(f"between {start:.0f} and {end:g} s")

    def _save(self, when: str) -> None:
        report = self.report
        new = self.player.findings.reasons[len(report.findings) :]
        report.findings += [Reason(reason.code, f"{FLAG_PREFIX}, {when}: {reason.detail}") for reason in new]
        report.notes = list(self.player.notes)
        draft = self.out / f"{REPORT_FILE}.new"
        draft.write_text(json.dumps(asdict(report)))
        draft.replace(self.out / REPORT_FILE)
