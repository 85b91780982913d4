"""Does a model's steps in the time that its command has left, and prints what each showed."""

import time
from collections.abc import Sequence

from ..checking.pictures import look
from ..checking.report import Code, Reason, Report, Rules
from ..checking.tab import HUNG, Crashed, Hung
from ..playing.controls import Controls
from ..playing.player import Player
from .arguments import OUT, Step


def print_reasons(reasons: Sequence[Reason]) -> None:
    """Print each reason on an indented line, as "code: detail"."""
    for reason in reasons:
        print(f"  {reason.code}: {reason.detail}")


def spare_time(player: Player) -> float:
    """The real seconds for draws that only later frames read: half of what is left. Pictures need the rest."""
    return (player.stop_at - time.monotonic()) / 2


class Steps:
    """Plays a preview's steps, printing only faults that `verdict` lacks. `pictures` is all, last or none."""

    def __init__(self, player: Player, verdict: Report, pictures: str) -> None:
        self.player = player
        self._pictures = pictures
        self._known = list(verdict.reasons)
        self._cost = 1 / verdict.frames_per_second if verdict.frames_per_second else 0

    def take(self, steps: Sequence[Step], rules: Rules) -> None:
        """Load the scene and do each step in turn. A crash or a hang is printed, and skips the rest."""
        player, controls = self.player, Controls(self.player)
        try:
            planned = sum(step.seconds for step in steps)
            player.load(rules.timeout, rules.patience, planned=planned, spare=spare_time(player))
            self._print_news()
            for number, step in enumerate(steps, 1):
                title = f"Step {number}, {step.name}"
                value = step.act(controls)
                if step.seconds:
                    self._picture(number, title, steps[number:])
                else:
                    print(title if value is None else f"{title}: {value}")
                self._print_news()
        except (Crashed, Hung) as death:
            is_crash = isinstance(death, Crashed)
            player.findings.fail(Code.CRASHED if is_crash else Code.STOPPED_RENDERING, str(death) or HUNG)
            self._print_news()
            print("The page is dead, so the remaining steps were not taken.")

    def _picture(self, number: int, title: str, later: Sequence[Step]) -> None:
        player, more = self.player, sum(bool(step.seconds) for step in later)
        when = f"at {player.seconds:.1f} s"
        if self._pictures == "none" or (more and self._pictures == "last"):
            print(f"{title}: done {when}")
            return
        if later and 1.5 * self._cost * (more + 1) > player.stop_at - time.monotonic():
            print(f"{title}: no picture {when}, to leave time for the later steps")
            return
        picture, path = player.picture(), OUT / f"step-{number}.png"
        path.write_bytes(picture.png)
        self._cost = picture.cost
        print(f"{title}: {path} ({when}{', approximate' * picture.approximate}; drawn in {picture.cost:.1f} s)")
        if fault := look(player, picture.png).fault:
            print(f"  {fault}")

    def _print_news(self) -> None:
        new = [reason for reason in self.player.findings.reasons if reason not in self._known]
        print_reasons(new)
        self._known += new
