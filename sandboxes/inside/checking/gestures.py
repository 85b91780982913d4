"""Real input events, as a person's mouse and keyboard would make them."""

import string
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

from .report import HEIGHT, WIDTH
from .tab import Tab

CENTRE = (WIDTH / 2, HEIGHT / 2)
_DRAG_STEPS = 4


@dataclass(frozen=True)
class Key:
    """A keyboard key, by KeyboardEvent's `key`, `code` and `keyCode`."""

    key: str
    code: str
    number: int


def _keys() -> Iterator[Key]:
    yield from (Key(letter.lower(), f"Key{letter}", ord(letter)) for letter in string.ascii_uppercase)
    yield from (Key(digit, f"Digit{digit}", ord(digit)) for digit in string.digits)
    yield from (Key(f"F{number}", f"F{number}", 111 + number) for number in range(1, 13))
    named = {"Backspace": 8, "Tab": 9, "Enter": 13, "Escape": 27, "PageUp": 33, "PageDown": 34, "End": 35, "Home": 36}
    named |= {"ArrowLeft": 37, "ArrowUp": 38, "ArrowRight": 39, "ArrowDown": 40, "Insert": 45, "Delete": 46}
    yield from (Key(name, name, number) for name, number in named.items())
    for name, number in {"Shift": 16, "Control": 17, "Alt": 18}.items():
        yield from (Key(name, name + side, number) for side in ("Right", "Left"))
    codes = "Space Semicolon Equal Comma Minus Period Slash Backquote BracketLeft Backslash BracketRight Quote Equal"
    yield from map(Key, " ;=,-./`[\\]'+", codes.split(), [32, *range(186, 193), *range(219, 223), 187])


# By KeyboardEvent's `key` or `code`, in lower case.
KEYS = {name.lower(): key for key in _keys() for name in (key.code, key.key)}
KEYS |= {name: KEYS[f"arrow{name}"] for name in ("left", "up", "right", "down")}
KEYS |= {"esc": KEYS["escape"], "ctrl": KEYS["control"], "return": KEYS["enter"]}


def _mouse(tab: Tab, kind: str, x: float, y: float, **params: object) -> None:
    tab.ask("Input.dispatchMouseEvent", None, type=kind, x=x, y=y, **params)


def click(tab: Tab, x: float, y: float) -> None:
    """Click the left button at a point, in CSS pixels from the window's top left."""
    drag(tab, x, y, x, y)


def drag(tab: Tab, x: float, y: float, to_x: float, to_y: float) -> None:
    """Press the left button at one point, move to the other in a few steps, and release it."""
    _mouse(tab, "mouseMoved", x, y)
    _mouse(tab, "mousePressed", x, y, button="left", buttons=1, clickCount=1)
    for step in range(1, _DRAG_STEPS + 1) if (x, y) != (to_x, to_y) else ():
        share = step / _DRAG_STEPS
        _mouse(tab, "mouseMoved", x + (to_x - x) * share, y + (to_y - y) * share, button="left", buttons=1)
    _mouse(tab, "mouseReleased", to_x, to_y, button="left", clickCount=1)


def send_key(tab: Tab, key: Key, *, down: bool, **more: object) -> None:
    """Send one key-down or key-up event. `more` is passed on to Input.dispatchKeyEvent."""
    text = "" if not down else "\r" if key.key == "Enter" else key.key if len(key.key) == 1 else ""
    kind = "keyUp" if not down else "keyDown" if text else "rawKeyDown"
    event = {"key": key.key, "code": key.code, "windowsVirtualKeyCode": key.number}
    tab.ask("Input.dispatchKeyEvent", None, type=kind, text=text, **event, **more)


def press(tab: Tab, key: Key) -> None:
    """Press and release a key, holding it for at least a frame because a game polls its keys once a frame."""
    send_key(tab, key, down=True)
    tab.let_run(0.1)
    tab.inspect("nextFrame()")
    send_key(tab, key, down=False)


def nudges(tab: Tab, *, with_keys: bool) -> Iterator[Callable[[], None]]:
    """Yield the inputs that a person would try on a scene that shows nothing new, the likeliest first."""
    targets = tab.inspect("targets()") or {}
    yield from (partial(click, tab, *point) for point in targets.get("start", ()))
    x, y = next(iter(targets.get("canvas", ())), CENTRE)
    yield partial(drag, tab, x, y, min(x + 80, WIDTH - 1), min(y + 30, HEIGHT - 1))
    yield from (partial(click, tab, *point) for point in dict.fromkeys([CENTRE, (x, y)]))
    if with_keys:
        yield from (partial(press, tab, KEYS[name]) for name in ("enter", "space"))
    yield from (partial(click, tab, *point) for point in targets.get("other", ()))
