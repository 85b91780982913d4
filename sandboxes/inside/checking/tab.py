"""One scene, open in a browser. Nothing here waits without a deadline on the scene's own clock."""

import base64
import json
import math
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, Self

from ..scene_server import Scene
from .canvases import Canvases
from .clock import FairClock
from .devtools import Browser, BrowserGone, Json
from .findings import Findings
from .report import HEIGHT, WIDTH, CheckerFault, Code, Rules
from .stage import Stage, staged

_PROBE = Path(__file__).with_name("probe.js").read_text(encoding="utf-8")
_INSPECTOR = Path(__file__).with_name("inspector.js").read_text(encoding="utf-8")
_PROVE_WEBGL = "(gl => gl.clear(gl.COLOR_BUFFER_BIT))(document.createElement('canvas').getContext('webgl2'))"
_START_SECONDS = 60
_MOST_FRAMES_TO_ANSWER = 4
_POLL = 0.05

HUNG = "The page stopped answering: it is in an endless loop, or one step takes far too long."


class Crashed(Exception):
    """The tab, the browser or the WebGL context went down. The message says which."""


class Hung(Exception):
    """The page stopped answering."""


class OutOfTime(Exception):
    """The caller's time is up, which says nothing about the scene."""


class Tab:
    """A scene in a browser tab, with its clock, canvases and findings.

    Times are on `clock`, except `stop_at`, which is on the monotonic clock. A wait past `stop_at` or `allowed` raises
    OutOfTime.
    """

    probe = _PROBE
    first_frame_news = "First frame after {:.1f} s."

    def __init__(self, browser: Browser, findings: Findings, say: Callable[[str], object], stop_at: float) -> None:
        self.clock = FairClock(browser.process_group)
        self.findings = findings
        self.canvases = Canvases()
        self.say = say
        self.stop_at = stop_at
        self.allowed = math.inf
        self.longest_silence: float = _START_SECONDS
        self.opened_at = self.last_frame_at = 0.0
        self.loaded_at: float | None = None
        self._browser = browser
        self._page: str | None = None
        self._scene: tuple[str, int] | None = None  # The session and the script context of the scene's page.
        self._crash = ""

    @classmethod
    @contextmanager
    def opened(
        cls,
        scene: Scene,
        rules: Rules,
        say: Callable[[str], object] = lambda line: None,
        *,
        scale: float = 1,
        stop_at: float = math.inf,
    ) -> Iterator[Self]:
        """Start a browser, prove that it can draw, and open the scene in it.

        `say` is given lines of progress. The first comes after that proof, so no failure before it is the scene's.
        """
        findings = Findings(rules.console_errors_fail)
        with closing(Browser()) as browser, staged(scene, findings.missing) as stage:
            tab = cls(browser, findings, say, stop_at)
            tab._start(stage, scale)
            say("Opening the scene.")
            tab._open_scene(stage)
            yield tab

    @property
    def frames(self) -> int:
        """The number of frames drawn to any canvas, including those in iframes and workers."""
        return self.canvases.frames()

    def _start(self, stage: Stage, scale: float) -> None:
        """Open the framing page, and prove that the browser draws and that the probe sees it."""
        self.findings.root = stage.root
        try:
            self._attach_to_children(None)
            if not self.wait(_START_SECONDS, lambda: self._page):
                raise self._browser.fault("Chromium did not start")
            screen = {"width": WIDTH, "height": HEIGHT, "deviceScaleFactor": scale, "mobile": False}
            self.ask("Emulation.setDeviceMetricsOverride", None, **screen)
            self.ask("Emulation.setFocusEmulationEnabled", enabled=True)
            if error := self.ask("Page.navigate", url=stage.url).get("errorText"):
                raise CheckerFault(f"Chromium could not open the framing page: {error}")
            ready = "document.readyState === 'complete' || new Promise(done => addEventListener('load', done))"
            self.ask("Runtime.evaluate", expression=ready, awaitPromise=True)
            self.ask("Runtime.evaluate", expression=_PROVE_WEBGL)
            if not self.frames:
                raise self._browser.fault("Chromium cannot draw with WebGL2")
        except (Crashed, Hung):
            raise self._browser.fault("Chromium stopped as it started") from None
        self.canvases = Canvases()

    def _open_scene(self, stage: Stage) -> None:
        self.opened_at = self.clock.read()
        script = f"document.body.innerHTML = {json.dumps(stage.frame)}; document.body.firstChild.focus()"
        self._browser.send(self._page, "Runtime.evaluate", expression=script)

    def wait(self, seconds: float, until: Callable[[], object] = lambda: False) -> bool:
        """Handle the browser's events for up to `seconds`, and return whether `until` came true in that time."""
        deadline = self.clock.read() + seconds
        while not until():
            if self.clock.now >= deadline:
                return False
            if time.monotonic() > self.stop_at or self.clock.now > self.allowed:
                raise OutOfTime
            try:
                for event in self._browser.events(_POLL):
                    self._hear(event["method"], event.get("params", {}), event.get("sessionId", ""))
            except BrowserGone:
                self._crash = "The browser went down."
            if self._crash:
                raise Crashed(self._crash)
            self.clock.tick(deadline)
        return True

    def let_run(self, seconds: float, frames: float = 0) -> None:
        """Let the scene run for `seconds` on the fair clock, or on the wall clock once it has drawn `frames`."""
        end, last_frame = time.monotonic() + seconds, self.frames + frames
        self.wait(seconds, lambda: time.monotonic() >= end and self.frames >= last_frame)

    def ask(self, method: str, session: str | None = None, **params: Any) -> Json:
        """Send a DevTools command and return its result, which is empty if the browser refused.

        Raises Hung if no answer comes. A page that is still finishing frames is given longer.
        """
        reply = self._browser.send(session or self._page, method, **params)
        asked_at, longest = self.clock.read(), self.longest_silence

        def is_silent() -> bool:
            return self.clock.now > max(asked_at, self.last_frame_at) + longest

        self.wait(_MOST_FRAMES_TO_ANSWER * longest, lambda: reply.arrived or is_silent())
        if not reply.arrived:
            raise Hung
        return reply.result or {}

    def inspect(self, question: str) -> Any:
        """Call a method of inspector.js. None while the scene has no page, as when it is loading another."""
        if not self._scene:
            return None
        session, context = self._scene
        script = f"inspector.{question}"
        options = {"contextId": context, "returnByValue": True, "awaitPromise": True}
        answer = self.ask("Runtime.evaluate", session, expression=script, **options)
        if "exceptionDetails" in answer:
            cause = answer["result"].get("description", "").partition("\n")[0]
            raise CheckerFault(f"the page could not be inspected: {cause}")
        return answer.get("result", {}).get("value")

    def screenshot(self) -> bytes:
        """Capture the window as a PNG. Raises CheckerFault after three failed tries."""
        for _ in range(3):
            if data := self.ask("Page.captureScreenshot", optimizeForSpeed=True).get("data"):
                return base64.b64decode(data)
            self.wait(1)  # If the tab has crashed, word of it is on its way.
        raise self._browser.fault("Chromium took no screenshot")

    def _attach_to_children(self, session: str | None) -> None:
        self._browser.send(session, "Target.setAutoAttach", autoAttach=True, waitForDebuggerOnStart=True, flatten=True)

    def _adopt(self, session: str, kind: str) -> None:
        """Instrument a new page, frame or worker while it is paused, so the probe runs before the scene's code."""
        send = self._browser.send
        send(session, "Runtime.enable")
        send(session, "Log.enable")
        if kind in ("page", "iframe", "worker"):
            send(session, "Runtime.addBinding", name="paragoneReport")
        if kind in ("page", "iframe"):
            self._prepare(session)
        elif kind == "worker":
            # A waiting worker has no WebGL or events yet, so it is stopped again at its first script.
            send(session, "Debugger.enable")
            send(session, "Debugger.setInstrumentationBreakpoint", instrumentation="beforeScriptExecution")
        self._attach_to_children(session)
        send(session, "Runtime.runIfWaitingForDebugger")
        if kind == "page" and not self._page:
            self._page = session

    def _prepare(self, session: str) -> None:
        send = self._browser.send
        send(session, "Inspector.enable")
        send(session, "Page.enable")
        send(session, "Page.addScriptToEvaluateOnNewDocument", source=self.probe)
        send(session, "Page.addScriptToEvaluateOnNewDocument", source=_INSPECTOR, worldName="inspector")

    def _hear(self, method: str, params: Json, session: str) -> None:
        match method:
            case "Target.attachedToTarget":
                self._adopt(params["sessionId"], params["targetInfo"]["type"])
            case "Debugger.paused":
                self._browser.send(session, "Runtime.evaluate", expression=self.probe, disableBreaks=True)
                self._browser.send(session, "Debugger.resume")
                self._browser.send(session, "Debugger.disable")
            case "Runtime.bindingCalled":
                kind, _, detail = params["payload"].partition(":")
                self._hear_probe(kind, detail, (session, params["executionContextId"]))
            case "Runtime.consoleAPICalled":
                self.findings.console_call(params)
            case "Runtime.exceptionThrown":
                self.findings.exception(params["exceptionDetails"])
            case "Log.entryAdded":
                self.findings.browser_message(params["entry"])
            case "Inspector.targetCrashed" if session in (self._page, self._scene and self._scene[0]):
                self._crash = "The tab crashed, most likely for lack of memory."

    def _hear_probe(self, kind: str, detail: str, place: tuple[str, int]) -> None:
        match kind:
            case "frame":
                name, _, pixels = detail.partition(" ")
                is_first = not self.frames
                self.last_frame_at = self.clock.now if name in self.canvases else self.clock.read()
                self.canvases.drew(name, int(pixels), self.last_frame_at)
                if is_first and self._scene:
                    self.say(self.first_frame_news.format(self.last_frame_at - self.opened_at))
            case "scene":
                self._scene = place
            case "fault":
                raise CheckerFault(f"the probe does not work in this browser: {detail}")
            case "loaded" if not self.loaded_at:
                self.loaded_at = self.clock.now
                self.say(f"Loaded after {self.loaded_at - self.opened_at:.1f} s.")
            case "text":
                self.findings.shows(detail)
            case "blocked":
                self.findings.blocked(detail)
            case "shader":
                self.findings.fail(Code.PAGE_ERROR, f"A shader did not compile: {detail}")
            case "lost":
                self.canvases.lose(detail)
