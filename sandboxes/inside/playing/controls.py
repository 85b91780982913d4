"""A voter's keyboard and mouse, on the scene's own time."""

import json
from collections.abc import Sequence
from dataclasses import dataclass

from ..checking.gestures import CENTRE, KEYS, Key, send_key
from ..checking.report import HEIGHT, WIDTH
from .player import RATE, Player

TAP = 0.1  # Seconds. A game looks at its keys once a frame, so even a tap spans several.

_REPEAT_AFTER, _REPEAT_EVERY = 30, 2  # Ticks, as on a real keyboard.
_MODIFIERS = {"Alt": 1, "Control": 2, "Shift": 8}


@dataclass(frozen=True)
class Button:
    """A mouse button. `number` and `bit` are MouseEvent's `button` and `buttons`."""

    name: str
    number: int
    bit: int


Control = Key | Button
LEFT = Button("left", 0, 1)
CONTROLS: dict[str, Control] = {
    **KEYS,
    "mouseleft": LEFT,
    "mousemiddle": Button("middle", 1, 4),
    "mouseright": Button("right", 2, 2),
}


class Controls:
    """Sends keyboard and mouse input to a Player, and tracks the pointer and what is held.

    Times are in seconds of the scene's virtual clock. `keeps_last` says that a picture may follow.
    """

    def __init__(self, player: Player) -> None:
        self.player = player
        self.x, self.y = CENTRE
        self._held: list[Control] = []
        self._repeating: Key | None = None
        self._held_for = 0

    @property
    def is_locked(self) -> bool:
        """Whether the scene holds the pointer lock."""
        return bool(self.player.call("sendToLock([])"))

    def wait(self, seconds: float, *, keeps_last: bool = True) -> None:
        """Advance the scene by at least one tick, auto-repeating the last key pressed if it is still held."""
        ticks = max(1, round(seconds * RATE))
        while ticks:
            stride = min(ticks, max(_REPEAT_EVERY, _REPEAT_AFTER - self._held_for)) if self._repeating else ticks
            if self._repeating and self._held_for >= _REPEAT_AFTER:
                send_key(self.player, self._repeating, down=True, autoRepeat=True, modifiers=self._modifiers)
            ticks -= stride
            self._held_for += stride
            self.player.advance(stride / RATE, keeps_last=keeps_last and not ticks)

    def hold(self, controls: Sequence[Control]) -> None:
        """Press keys or buttons and keep them down. Those already held are skipped."""
        for control in controls:
            if control in self._held:
                continue
            self._held.append(control)
            if isinstance(control, Key):
                self._repeating, self._held_for = control, 0
                send_key(self.player, control, down=True, modifiers=self._modifiers)
            else:
                self._mouse("mousePressed", ["pointerdown", "mousedown"], control)

    def release(self, controls: Sequence[Control]) -> None:
        """Release keys or buttons. Those not held are skipped."""
        for control in controls:
            if control not in self._held:
                continue
            self._held.remove(control)
            if isinstance(control, Key):
                self._repeating = None if control == self._repeating else self._repeating
                send_key(self.player, control, down=False, modifiers=self._modifiers)
            else:
                self._mouse(
                    "mouseReleased", ["pointerup", "mouseup", "click" if control == LEFT else "auxclick"], control
                )

    def press(self, controls: Sequence[Control], seconds: float = TAP, *, keeps_last: bool = False) -> None:
        """Hold keys or buttons together for `seconds`, and then release them."""
        self.hold(controls)
        self.wait(seconds, keeps_last=keeps_last)
        self.release(controls)

    def point(self, x: float, y: float) -> None:
        """Move the pointer straight to a point, unless it is locked."""
        if not self.is_locked:
            self._shift(x - self.x, y - self.y)

    def click(self, x: float, y: float) -> None:
        """Tap the left button at a point, or where the pointer is if it is locked."""
        self.point(x, y)
        self.press([LEFT])

    def move(self, across: float, down: float, seconds: float, *, keeps_last: bool = False) -> None:
        """Move the mouse by so many pixels, in even steps over `seconds`. It works under pointer lock too."""
        steps = max(1, round(seconds * RATE / 3))
        ticks = max(steps, round(seconds * RATE))

        def part(whole: float, step: int) -> int:
            return round(whole * (step + 1) / steps) - round(whole * step / steps)

        for step in range(steps):
            self._shift(part(across, step), part(down, step))
            self.wait(part(ticks, step) / RATE, keeps_last=keeps_last and step == steps - 1)

    def drag(self, x: float, y: float, to_x: float, to_y: float, seconds: float) -> None:
        """Move from one point to the other over `seconds`, with the left button held."""
        self.point(x, y)
        self.hold([LEFT])
        self.move(to_x - x, to_y - y, seconds)
        self.release([LEFT])

    def scroll(self, pixels: float) -> None:
        """Turn the wheel where the pointer is. Negative `pixels` scroll up."""
        self.player.ask("Input.dispatchMouseEvent", type="mouseWheel", x=self.x, y=self.y, deltaX=0, deltaY=pixels)
        self.player.call("clock.nextRealFrame()")  # The browser hands a turn of the wheel over with its next frame.

    @property
    def _modifiers(self) -> int:
        return sum({_MODIFIERS.get(control.key, 0) for control in self._held if isinstance(control, Key)})

    def _shift(self, across: float, down: float) -> None:
        self._mouse("mouseMoved", ["pointermove", "mousemove"], None, across, down)

    def _mouse(self, kind: str, events: list[str], button: Button | None, across: float = 0, down: float = 0) -> None:
        held = [control for control in self._held if isinstance(control, Button)]
        buttons = sum(control.bit for control in held)
        locked = {"button": button.number if button else 0, "buttons": buttons, "movementX": across, "movementY": down}
        locked |= {"clientX": self.x, "clientY": self.y}
        if self.player.call(f"sendToLock({json.dumps(events)}, {json.dumps(locked)})"):
            return
        self.x, self.y = min(max(self.x + across, 0), WIDTH - 1), min(max(self.y + down, 0), HEIGHT - 1)
        name = next((control.name for control in [button, *held] if control), "none")
        event = {"type": kind, "x": self.x, "y": self.y, "button": name, "buttons": buttons}
        self.player.ask(
            "Input.dispatchMouseEvent", None, clickCount=int(bool(button)), modifiers=self._modifiers, **event
        )
