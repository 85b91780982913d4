"""The command line of `preview`, and the steps that it names."""

import argparse
import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from ..checking.report import HEIGHT, WIDTH, Rules
from ..playing.controls import CONTROLS, TAP, Control, Controls

OUT = Path("/tmp/preview")
OUTPUT = Path("/workspace/output")

_MOST_STEPS = 40
_LONGEST_STEP = 120
_SETTLE = 0.4  # Seconds between a quick action and its picture.
_MOTION = 0.5


@dataclass(frozen=True)
class Step:
    """One action named on the command line.

    `act` may return a value to print. A step that takes `seconds` of the scene's time ends with a picture.
    """

    name: str
    act: Callable[[Controls], str | None]
    seconds: float = 0


def _numbers(text: str, shape: str) -> list[float]:
    try:
        numbers = [float(part) for part in text.split(",")]
    except ValueError:
        numbers = []
    if len(numbers) != len(shape.split(",")) or not all(map(math.isfinite, numbers)):
        raise argparse.ArgumentTypeError(f"write it as {shape}, in numbers, and not as {text!r}")
    return numbers


def _points(text: str, shape: str) -> list[float]:
    numbers = _numbers(text, shape)
    if not all(0 <= x < WIDTH and 0 <= y < HEIGHT for x, y in zip(numbers[::2], numbers[1::2], strict=True)):
        raise argparse.ArgumentTypeError(f"{text} is outside the window, which is {WIDTH} by {HEIGHT} pixels")
    return numbers


def _seconds(text: str, longest: float = _LONGEST_STEP) -> float:
    [seconds] = _numbers(text, "SECONDS")
    if not 0 < seconds <= longest:
        raise argparse.ArgumentTypeError(f"seconds must be above 0 and at most {longest:g}")
    return seconds


def _timed(text: str) -> tuple[str, float | None]:
    what, colon, seconds = text.partition(":")
    return what, _seconds(seconds) if colon else None


def _controls(text: str) -> list[Control]:
    names = [text] if text == "+" else text.split("+")
    for name in names:
        if name.lower() not in CONTROLS:
            known = "w, Space, ArrowLeft, Shift or MouseLeft"
            raise argparse.ArgumentTypeError(f"there is no key {name!r}. Use a name such as {known}")
    return [CONTROLS[name.lower()] for name in names]


def _settled(name: str, act: Callable[[Controls], None], seconds: float = 0) -> Step:
    def run(controls: Controls) -> None:
        act(controls)
        controls.wait(_SETTLE)

    return Step(name, run, seconds + _SETTLE)


def _click(text: str) -> Step:
    x, y = _points(text, "X,Y")
    return _settled(f"click {text}", lambda controls: controls.click(x, y), TAP)


def _drag(text: str) -> Step:
    path, seconds = _timed(text)
    x, y, to_x, to_y = _points(path, "X1,Y1,X2,Y2")
    took = seconds or _MOTION
    return _settled(f"drag {text}", lambda controls: controls.drag(x, y, to_x, to_y, took), took)


def _move(text: str) -> Step:
    path, seconds = _timed(text)
    across, down = _numbers(path, "DX,DY")
    took = seconds or _MOTION
    return Step(f"move {text}", lambda controls: controls.move(across, down, took, keeps_last=True), took)


def _key(text: str) -> Step:
    names, seconds = _timed(text)
    keys = _controls(names)
    if seconds is None:
        return _settled(f"key {text}", lambda controls: controls.press(keys), TAP)
    return Step(f"key {text}", lambda controls: controls.press(keys, seconds, keeps_last=True), seconds)


def _hold(text: str) -> Step:
    return Step(f"hold {text}", partial(Controls.hold, controls=_controls(text)))


def _release(text: str) -> Step:
    return Step(f"release {text}", partial(Controls.release, controls=_controls(text)))


def _scroll(text: str) -> Step:
    return _settled(f"scroll {text}", partial(Controls.scroll, pixels=_numbers(text, "PX")[0]))


def _wait(text: str) -> Step:
    return Step(f"wait {text}", partial(Controls.wait, seconds=_seconds(text)), _seconds(text))


def _evaluate(text: str) -> Step:
    name = " ".join(text.split())
    return Step(f"eval {name if len(name) <= 60 else name[:59] + '…'}", lambda controls: controls.player.evaluate(text))


FIRST_LOOK = _wait("1")

_STEPS = [
    ("--click", "X,Y", _click, "click there, in pixels from the top left"),
    ("--drag", "X1,Y1,X2,Y2[:S]", _drag, "drag with the left button"),
    ("--key", "KEYS[:S]", _key, "tap or hold keys or buttons, such as Space, ArrowUp+ArrowLeft:2 or MouseLeft:1"),
    ("--hold", "KEYS", _hold, "keep keys or buttons down through the steps that follow; no picture"),
    ("--release", "KEYS", _release, "let them go; no picture"),
    ("--move", "DX,DY[:S]", _move, "move the mouse by so many pixels, under pointer lock too"),
    ("--scroll", "PX", _scroll, "turn the wheel; below 0 is up"),
    ("--wait", "S", _wait, "let the scene run"),
    ("--eval", "JS", _evaluate, "print a value from the page, which sees window but no module's variables; no picture"),
]


def parse(words: list[str], rules: Rules) -> argparse.Namespace:
    """Parse the command line, with the actions as `steps` in the order given. Bad usage exits with status 2."""
    parser = argparse.ArgumentParser(
        prog="preview",
        description=f"Run the check on a scene, in a window of {WIDTH} by {HEIGHT} pixels. Then load it afresh and do "
        "the steps, which can be repeated, in the order given, with a picture after each. Steps run on the scene's own "
        f"time, at 60 frames a second, as on a voter's GPU. Pictures and logs go to {OUT}.",
        epilog="Exit status: 0 eligible; 1 not eligible, or a step broke the scene; 2 bad usage; 3 no check was made, "
        "or time ran out.",
    )
    parser.add_argument("folder", metavar="DIR", nargs="?", type=Path, default=OUTPUT, help="default: %(default)s")
    for flag, shape, step, meaning in _STEPS:
        parser.add_argument(flag, metavar=shape, type=step, dest="steps", action="append", default=[], help=meaning)
    parser.add_argument("--quick", action="store_true", help="no verdict, and pictures of half the width and height")
    meaning = "which steps get a picture. Each costs a drawn frame (default: %(default)s)"
    parser.add_argument("--pictures", choices=("all", "last", "none"), default="all", help=meaning)
    parser.add_argument("--playthrough", action="store_true", help="in place of steps, the 30 s that reviewers see")
    timeout, meaning = partial(_seconds, longest=3600), "seconds to load and show a picture (default: %(default)g)"
    parser.add_argument("--timeout", metavar="S", type=timeout, default=rules.timeout, help=meaning)
    # argparse would take the value in `--move -100,0` for an option.
    flags, rest = {flag for flag, *_ in _STEPS}, iter(words)
    arguments = parser.parse_args([f"{word}={next(rest, '')}" if word in flags else word for word in rest])
    if len(arguments.steps) > _MOST_STEPS:
        parser.error(f"give at most {_MOST_STEPS} steps")
    if arguments.steps and arguments.playthrough:
        parser.error("--playthrough has steps of its own, so give it no others")
    if arguments.folder.is_file():
        parser.error(f"give the scene's folder, such as {arguments.folder.parent}, and not a file")
    return arguments
