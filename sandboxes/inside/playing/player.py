"""One scene, open on the virtual clock."""

import json
import math
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..checking.devtools import Json
from ..checking.tab import Tab

RATE = 60  # Ticks in a second of the scene's time.

_GAME = "globalThis[Symbol.for('paragone.game')]"
_VOTER = (
    "Mozilla/5.0 (Windows NT 10.0; Win64; x64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/140.0.0.0 Safari/537.36"
)
_STRIDE = 6  # Ticks between two looks at what the page is waiting for.
_DECODING = 1  # Seconds that a page may work on a file, out of our sight, once it has arrived.
_LULL = 1.5
_EVALUATING = 5
_HEAD_START = 0.2  # The share of the spare time that draws may use before any of the scene's time has passed.
_REAL_TIME = {
    "worker": "A worker keeps real time, so the scene was played no faster than that, and the two may be out of step.",
    "video": "A video plays in real time, so it may show another moment than a voter would see.",
    "sound": "Sound plays in real time, so what follows an audio analyser may differ from what a voter sees.",
    "frame": "A frame from another origin keeps real time.",
}
_SKIPPED = (
    "Some draws that later frames read were skipped, so trails, simulations or picking may differ from a voter's."
)
_SHOW = """function () {
  const seen = new WeakSet();
  const plain = (_, value) => {
    if (typeof value === "bigint" || (typeof value === "number" && !isFinite(value))) return String(value);
    if (typeof value !== "object" || !value) return value;
    if (seen.has(value)) return "[seen above]";
    seen.add(value);
    return value instanceof Set || value instanceof Map || ArrayBuffer.isView(value) ? [...value] : value;
  };
  return JSON.stringify(this, plain).slice(0, 4000);
}"""


def _script(*, skips_draws: bool) -> str:
    names = ("clock.js", "surfaces.js", "queue.js", "webgl.js", "page.js")
    parts = "\n".join(Path(__file__).with_name(name).read_text(encoding="utf-8") for name in names)
    return f'(() => {{\n"use strict";\nconst SKIPS_DRAWS = {json.dumps(skips_draws)};\n{parts}}})();\n{Tab.probe}'


@dataclass(frozen=True)
class Picture:
    """A screenshot that took `cost` real seconds. If `approximate`, a voter may see something different."""

    png: bytes
    approximate: bool
    cost: float


class Player(Tab):
    """A Tab whose scene runs on a virtual clock. `notes` say where a picture may differ from a voter's."""

    probe = _script(skips_draws=True)
    first_frame_news = "First frame asked for after {:.1f} s. Only those that a picture needs are drawn."

    def __init__(self, *parts: Any) -> None:
        super().__init__(*parts)
        self.notes: dict[str, None] = {}
        self._ticks = 0
        self._game: tuple[str, int] | None = None
        self._requests: set[str] = set()
        self._arrived_at = 0.0
        self._real_time: set[str] = set()
        self._spare, self._planned = math.inf, 1.0

    @property
    def seconds(self) -> float:
        """The virtual time that has passed since the scene loaded."""
        return self._ticks / RATE

    def load(self, timeout: float, patience: float, *, planned: float, spare: float) -> None:
        """Run the scene until it has loaded and drawn, or is waiting for input.

        Over the `planned` seconds of play, draws that only later frames read may take `spare` real seconds.
        """
        self._spare, self._planned = spare, max(1, planned)
        self.longest_silence = 2 * max(timeout, patience)
        deadline, lull = self.opened_at + timeout, math.inf
        while self.clock.now < deadline and not self.findings.reasons:
            if not self.loaded_at or self._is_loading:
                lull = self.clock.quiet + _LULL
            elif self.frames or self.clock.quiet >= lull or self.clock.now > self.loaded_at + patience:
                break
            self._run(_STRIDE, keeps_last=False, paced=True)
        self._ticks = 0

    def advance(self, seconds: float, *, keeps_last: bool = True) -> None:
        """Run the scene for `seconds` of virtual time. `keeps_last` says that a picture may follow."""
        ticks = max(1, round(seconds * RATE))
        while ticks:
            stride = min(ticks, _STRIDE)
            ticks -= stride
            paced = self._is_loading or "worker" in self._real_time
            self._run(stride, keeps_last=keeps_last and not ticks, paced=paced)

    def picture(self) -> Picture:
        """Draw the current frame and take a screenshot, adding a note if draws that it needed were skipped."""
        started = time.monotonic()
        if is_skipped := self.call("present()") is False:
            self.notes[_SKIPPED] = None
        return Picture(self.screenshot(), is_skipped or bool(self._real_time), time.monotonic() - started)

    def call(self, method: str) -> Any:
        """Call a method of page.js. None while the scene has no page."""
        if not self._game:
            return None
        session, context = self._game
        options = {"contextId": context, "returnByValue": True, "awaitPromise": True}
        return (
            self.ask("Runtime.evaluate", session, expression=f"{_GAME}.{method}", **options)
            .get("result", {})
            .get("value")
        )

    def evaluate(self, script: str) -> str:
        """The value of a script in the scene's page, as text."""
        if not self._game:
            return "the scene has no page"
        session, context = self._game
        reply = self._browser.send(
            session, "Runtime.evaluate", expression=script, contextId=context, replMode=True, awaitPromise=True
        )
        if not self.wait(_EVALUATING, lambda: reply.arrived):
            self.call("clock.frame")  # Raises Hung if the script is in a loop.
            return "no value yet: the scene's clock stands still during --eval"
        value: Json = (reply.result or {}).get("result", {})
        if value.get("type") == "object" and "objectId" in value and value.get("subtype") not in ("error", "node"):
            shown = self.ask("Runtime.callFunctionOn", session, objectId=value["objectId"], functionDeclaration=_SHOW)
            if "exceptionDetails" not in shown:
                return str(shown.get("result", {}).get("value"))
        if "description" in value:
            return str(value["description"]).partition("\n    at ")[0]
        return json.dumps(value["value"], ensure_ascii=False) if "value" in value else reply.error or "undefined"

    @property
    def _is_loading(self) -> bool:
        return bool(self._requests) or self.clock.now < self._arrived_at + _DECODING

    def _run(self, ticks: int, *, keeps_last: bool, paced: bool) -> None:
        """Downloads and workers take real time, so a `paced` run does not outrun them."""
        started = self.clock.now
        allowed = min(1e9, self._spare * (_HEAD_START + (1 - _HEAD_START) * self.seconds / self._planned))
        self.call(f"run({ticks}, {json.dumps(keeps_last)}, {allowed})")
        self._ticks += ticks
        self.clock.tick()
        if paced:
            self.wait(started + ticks / RATE - self.clock.read())

    def _prepare(self, session: str) -> None:
        super()._prepare(session)
        self._browser.send(session, "Network.enable", maxTotalBufferSize=1, maxResourceBufferSize=1)
        self._browser.send(session, "Emulation.setUserAgentOverride", userAgent=_VOTER)
        self._browser.send(session, "Animation.enable")
        self._browser.send(session, "Animation.setPlaybackRate", playbackRate=0)

    def _hear(self, method: str, params: Json, session: str) -> None:
        # A worker's own script is answered in another session, and media is read for as long as it plays.
        if (
            method == "Network.requestWillBeSent"
            and params.get("type") not in ("Media", "Other")
            and params["loaderId"]
        ):
            self._requests.add(params["requestId"])
        elif method in ("Network.loadingFinished", "Network.loadingFailed"):
            self._requests.discard(params["requestId"])
            self._arrived_at = self.clock.now
        else:
            super()._hear(method, params, session)

    def _hear_probe(self, kind: str, detail: str, place: tuple[str, int]) -> None:
        if kind == "game":
            if self.loaded_at and self._ticks:
                self.notes[f"The page loaded anew after {self.seconds:.0f} s."] = None
            self._game = place
            self._requests.clear()
        elif kind == "realtime" and detail in _REAL_TIME:
            self._real_time.add(detail)
            self.notes[_REAL_TIME[detail]] = None
        else:
            super()._hear_probe(kind, detail, place)


class ExactPlayer(Player):
    """A Player that draws every frame, as the reference for a Player's pictures."""

    probe = _script(skips_draws=False)
