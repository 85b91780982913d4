"""Chooses how many tokens a request allows the reply, so that no server's small default applies."""

import re
from dataclasses import dataclass

from harness.models.entry import ModelEntry
from harness.models.protocol import Request
from harness.models.sizes import likely_input_tokens

_ABOUT_THE_CAP = re.compile(r"max_?(completion_?|output_?|new_?)?tokens|(in|for) the completion", re.IGNORECASE)
_OPTION_NAMES = ("max_tokens", "max_completion_tokens", "max_output_tokens")
_LARGEST = 128_000  # Asked for where the model's own cap is unknown.
_SMALLEST = 1024
_SMALLEST_AFTER_FIRST_TURN = 8192  # Below this it is the conversation that must shrink.


@dataclass
class OutputCap:
    """Chooses each request's output cap, and learns from refusals and cut replies.

    `listed` is the model's own cap. `shares_window` means that input and cap together must fit the window.
    """

    entry: ModelEntry
    listed: int | None
    window: int | None
    shares_window: bool
    is_required: bool
    _learnt: int | None = None

    @property
    def chosen(self) -> int | None:
        """The user's own cap, which is never changed."""
        caps = [self.entry.options.get(name) for name in _OPTION_NAMES]
        return next((cap for cap in caps if isinstance(cap, int) and cap > 0), self.entry.max_output_tokens)

    @property
    def largest(self) -> int:
        """The most tokens that a reply may have: the user's cap, else the model's, else a guess within the window."""
        return self.chosen or self.listed or min(_LARGEST, self.window or _LARGEST)

    def for_request(self, request: Request) -> int | None:
        """The cap to send, reduced to fit a shared window unless the user chose it. None means to send none."""
        if self.chosen:
            return self.entry.max_output_tokens  # One among the options is sent as written.
        if not (self.is_required or self.window or self.listed or self._learnt):
            return None  # A guess could take up most of an unknown window.
        cap = min(self.largest, self._learnt or self.largest)
        if self.window and self.shares_window:
            return min(cap, max(_SMALLEST, self.window - likely_input_tokens(request) - _SMALLEST))
        return cap

    def lowered(self, refused: Request, reason: str) -> int | None:
        """The next lower power of two, if the cap is why the request was refused. A list may overstate it."""
        cap, is_first = refused.max_output_tokens or 0, refused.turn == 1
        if self.chosen or cap <= (_SMALLEST if is_first else _SMALLEST_AFTER_FIRST_TURN):
            return None
        if not _ABOUT_THE_CAP.search(reason):
            return None
        lower = 1 << ((cap - 1).bit_length() - 1)
        if is_first:
            self._learnt = lower
        return lower

    def note_default_cut(self) -> None:
        """Record that the server's default cap cut a reply, so that later requests ask for more."""
        self._learnt = _LARGEST
