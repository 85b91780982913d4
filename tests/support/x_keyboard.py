"""Real key presses on a virtual display. Marionette's own go to one frame, wherever the focus is."""

import ctypes
from contextlib import contextmanager

_KEYSYMS = {"Enter": "Return", "Space": "space", " ": "space", "Control": "Control_L", "Shift": "Shift_L"}


class Keyboard:
    """Its methods are named as those of Playwright's keyboard. It types small letters, digits and spaces."""

    def __init__(self, xlib, display):
        self._xlib, self._display = xlib, display
        self._xtest = ctypes.CDLL("libXtst.so.6")

    def press(self, chord):
        keysyms = [self._xlib.XStringToKeysym(_KEYSYMS.get(key, key).encode()) for key in chord.split("+")]
        codes = [self._xlib.XKeysymToKeycode(self._display, ctypes.c_ulong(keysym)) & 0xFF for keysym in keysyms]
        assert all(codes), chord
        for is_down, in_order in [(True, codes), (False, codes[::-1])]:
            for code in in_order:
                self._xtest.XTestFakeKeyEvent(self._display, code, is_down, ctypes.c_ulong(0))
        self._xlib.XSync(self._display, False)

    def type(self, text):
        for key in text:
            self.press(key)


@contextmanager
def keyboard_of(display_name):
    xlib = ctypes.CDLL("libX11.so.6")
    xlib.XOpenDisplay.restype = ctypes.c_void_p
    display = ctypes.c_void_p(xlib.XOpenDisplay(display_name.encode()))
    assert display, f"Cannot open the display {display_name}."
    try:
        yield Keyboard(xlib, display)
    finally:
        xlib.XCloseDisplay(display)
