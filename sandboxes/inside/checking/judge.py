"""The method's rules, applied to an open scene in the order that docs/checker.md gives."""

import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from .canvases import View
from .gestures import nudges
from .pictures import LOST, look
from .report import CANVAS_FILE, CONSOLE_FILE, SCREENSHOT_FILE, TEXT_FILE, Code, Report, Rules
from .tab import HUNG, Crashed, Hung, Tab

_REACTION = 0.3  # Seconds between one try at input and the next.
_PAUSE = 1.5  # A scene that is quiet for so long may be waiting for input.
_FULL_RATE = 60  # No machine would show the checker more frames in a second.


class Judge:
    """Checks one open scene against the rules, and writes the evidence to the folder `out`."""

    def __init__(self, tab: Tab, rules: Rules, out: Path) -> None:
        self.tab = tab
        self.rules = rules
        self.out = out
        self.report = Report()
        self._main: list[View] = []
        self._frames_at_look = 0
        self._has_shown = self._gave_early_input = False

    def rule(self) -> Report:
        """Run the check and return its report. A crash or a hang becomes a reason in it, and is not raised."""
        tab, report = self.tab, self.report
        try:
            self._examine()
        except Crashed as crash:
            report.died = True
            tab.findings.fail(Code.CRASHED, str(crash))
        except Hung:
            tab.findings.fail(Code.STOPPED_RENDERING if tab.frames else Code.NO_FIRST_FRAME, HUNG)
        finally:
            for name, lines in {CONSOLE_FILE: tab.findings.console(), TEXT_FILE: tab.findings.shown_text()}.items():
                (self.out / name).write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
        report.reasons = list(tab.findings.reasons)
        codes = {reason.code for reason in report.reasons}
        report.hurried = self._gave_early_input and bool(codes - {Code.NO_FIRST_FRAME, Code.BLANK})
        report.starved_seconds = round(tab.clock.starved, 2)
        if (seconds := self._first_frame_seconds) is not None:
            report.first_frame_seconds = round(seconds, 2)
        return report

    @property
    def _first_frame_seconds(self) -> float | None:
        """Seconds from opening to the main picture's first frame, or to any canvas's until that is known."""
        drawn_at = self.tab.canvases.first_frame_at(self._main)
        return None if drawn_at is None else drawn_at - self.tab.opened_at

    @property
    def _has_failed(self) -> bool:
        return bool(self.tab.findings.reasons)

    @property
    def _time_left(self) -> float:
        """The seconds that the scene still has to load."""
        return self.tab.opened_at + self.rules.timeout - self.tab.clock.now

    def _examine(self) -> None:
        self.tab.longest_silence = self.rules.timeout
        if self._await_first_frame():
            self.tab.longest_silence = self.rules.longest_wait
            self._watch()
            if self._await_picture() and self._drew_in_time():
                self._has_shown = True
                self._await_another_frame()
            return
        self.tab.longest_silence = self.rules.watch  # The verdict is settled, so a screenshot is not worth more.
        try:
            self._photograph_page()
        except Hung:
            if self._time_left <= 0 and not self.tab.frames:
                raise

    def _await_first_frame(self) -> bool:
        tab, rules = self.tab, self.rules

        def is_over() -> bool:
            return bool(tab.frames) or self._has_failed or self._time_left <= 0

        # Input can break a scene that is still loading, so it waits for a lull. An animated title never has one.
        with suppress(Hung):
            while not is_over():
                if not self._wait_for_lull(_PAUSE, min(rules.patience, rules.timeout / 3), is_over):
                    self._nudge(is_over, with_keys=True)
        if not tab.frames and self._has_failed and self._time_left > 0:
            # The verdict is settled, but a page that is still at work may yet give a picture.
            return self._wait_for_lull(_PAUSE, min(rules.patience, self._time_left), lambda: tab.frames)
        return self._drew_in_time()

    def _drew_in_time(self) -> bool:
        seconds, timeout = self._first_frame_seconds, self.rules.timeout
        if seconds is None or seconds > timeout:
            self.tab.findings.fail(Code.NO_FIRST_FRAME, f"No WebGL frame was drawn to a canvas within {timeout:g} s.")
            return False
        return True

    def _watch(self) -> None:
        tab = self.tab
        started, before = time.monotonic(), tab.canvases.counts()
        tab.wait(self._time_left, lambda: tab.loaded_at or self._has_failed)
        tab.let_run(self.rules.watch, _FULL_RATE * self.rules.watch)
        tab.inspect("signal('hold')")  # It is answered once the frame under way is done.
        seconds = time.monotonic() - started
        self._main = tab.canvases.main_views(tab.inspect("views()"))
        self.report.frames_per_second = round(tab.canvases.frames(self._main, since=before) / seconds, 2)
        tab.say(_cost(self.report.frames_per_second))

    def _await_picture(self) -> bool:
        """Whether a picture that is not blank appears in time.

        A scene may draw empty frames while it loads, so it has until the timeout, or until `patience` seconds after its
        first frame if that is later.
        """
        tab = self.tab
        deadline = max(
            tab.opened_at + self.rules.timeout, tab.opened_at + (self._first_frame_seconds or 0) + self.rules.patience
        )
        tries = self._nudges(with_keys=True)
        was_blank = False
        while True:
            is_last = tab.clock.now >= deadline
            if not (fault := self._look()):
                if not was_blank:
                    return True
                was_blank = False
                self._watch()  # What has only now appeared has not been watched.
                if is_last:
                    tab.inspect("signal('release')")
                    return True
            elif is_last:
                if fault == LOST:
                    raise Crashed(LOST)
                tab.findings.fail(Code.BLANK, fault)
                return False
            elif self._has_failed:
                return False
            else:
                if not was_blank:
                    tab.say(f"No picture yet. {fault}")
                was_blank = True
                if nudge := next(tries, None):
                    self._give(nudge)
                else:
                    tries = self._nudges(with_keys=True)
                tab.let_run(min(1, deadline - tab.clock.now))

    def _await_another_frame(self) -> None:
        tab, rules = self.tab, self.rules
        frames = self._frames_at_look

        def has_drawn() -> bool:
            return tab.canvases.frames(self._main) > frames

        if self._wait_for_lull(_PAUSE, rules.patience, has_drawn):
            return
        self._nudge(has_drawn, with_keys=False)
        if not self._wait_for_lull(rules.patience, rules.longest_wait, has_drawn):
            if tab.canvases.is_lost(self._main):
                raise Crashed(LOST)
            tried = ", and neither a click nor a drag made it draw again" if rules.give_input else ""
            tab.findings.fail(Code.STOPPED_RENDERING, f"The scene stopped after frame {frames}{tried}.")
        elif rules.give_input:
            tab.let_run(_PAUSE)  # What the input set going has not been watched.

    def _wait_for_lull(self, quiet: float, at_most: float, until: Callable[[], object]) -> bool:
        """Whether `until` came true before the browser had idled for `quiet` seconds."""
        clock = self.tab.clock
        lull = clock.quiet + quiet
        self.tab.wait(at_most, lambda: until() or clock.quiet >= lull)
        return bool(until())

    def _nudge(self, until: Callable[[], bool], *, with_keys: bool) -> None:
        for nudge in self._nudges(with_keys=with_keys):
            if until():
                return
            self._give(nudge)
            self.tab.wait(_REACTION, until)

    def _nudges(self, *, with_keys: bool) -> Iterator[Callable[[], None]]:
        if self.rules.give_input:
            self._read_text()  # A title screen is about to go.
            yield from nudges(self.tab, with_keys=with_keys)

    def _give(self, nudge: Callable[[], None]) -> None:
        self.report.given_input = True
        self._gave_early_input |= not self._has_shown and not self._has_failed
        nudge()

    def _look(self) -> str:
        """Take both screenshots. Says what is wrong with the picture, if anything is."""
        tab = self.tab
        tab.inspect("signal('hold')")
        sight = look(tab, self._photograph_page())
        (self.out / CANVAS_FILE).write_bytes(sight.canvas)
        self._main, self._frames_at_look = sight.views, tab.canvases.frames(sight.views)
        tab.inspect("signal('release')")
        return sight.fault

    def _photograph_page(self) -> bytes:
        picture = self.tab.screenshot()
        (self.out / SCREENSHOT_FILE).write_bytes(picture)
        self._read_text()
        return picture

    def _read_text(self) -> None:
        self.tab.findings.shows(str(self.tab.inspect("text()") or ""))


def _cost(frames_per_second: float) -> str:
    if not frames_per_second:
        return "No further frame was drawn unprompted."
    return f"A frame every {1 / frames_per_second:.3g} s with this machine's software renderer."
