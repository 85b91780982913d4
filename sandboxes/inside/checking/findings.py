"""What the page logged and showed, and which of that counts against it."""

import json
import re
from collections import Counter
from typing import Any

from ..serving.files import ENTRY_PAGE, VENDOR_NAME
from .devtools import Json
from .report import Code, Reason

MOST_OF_A_CODE = 10
_MOST_LINES = 2000
_LONGEST_LINE = 4000
_LONGEST_DETAIL = 600

# Our frame, or a browser with no person, sound card or sensors, causes these. A voter would notice none of them.
_EXCUSED = re.compile(
    r".*(NotAllowedError: (?!A scene has no network)|Permissions check failed)"  # Also in a page's own words.
    r"|(Uncaught (\(in promise\) )?)?("
    r"InvalidStateError: Failed to execute 'lock' on 'Keyboard'"
    r"|SecurityError: .*(permissions policy|allow-orientation-lock)"
    r"|NotSupportedError: screen\.orientation\.lock"
    r"|Ignored call to '\w+\(\)'\. The document is sandboxed"
    r"|(Potential p|P)ermissions policy violation"
    r"|The AudioContext encountered an error from the audio device"
    r"|Blocked autofocusing"
    r"|Sending form data to"
    r"|Download is disallowed"
    r"|ResizeObserver loop"
    r")"
)
_ADVISERS = ("intervention", "deprecation", "violation", "recommendation")
_IGNORED = "ignored error"
_REFUSED = re.compile(
    r"'([^']{1,4000})' (?:violates the following|in a new window)|^Fetch API cannot load (\S+)\. Refused"
)
_ADDRESS = re.compile(r"(https?|wss?|ftp|file)(:|$)|a WebRTC peer")
_HINTS = {
    "": " An address that starts with / or climbs out with ../ leaves the entry.",
    VENDOR_NAME: f" {VENDOR_NAME}/ holds only the bundled three/ and rapier/, whatever the entry has there.",
}
_PLACEHOLDER = re.compile(r"%[sdifoOc]")


class Findings:
    """The console messages, visible text and reasons for failure from one load of a scene."""

    def __init__(self, console_errors_fail: bool) -> None:
        self._console_errors_fail = console_errors_fail
        self.root = ""  # The scene's address. It is random, so messages leave it out.
        self.reasons: list[Reason] = []
        self._lines: Counter[str] = Counter()
        self._left_out = 0
        self._shown: dict[str, None] = {}

    def fail(self, code: Code, detail: str) -> None:
        """Add a reason for failure, unless it is a repeat or its code already has MOST_OF_A_CODE."""
        reason = Reason(code, self._tidy(" ".join(detail[: 2 * _LONGEST_LINE].split()), _LONGEST_DETAIL))
        if reason not in self.reasons and sum(other.code is code for other in self.reasons) < MOST_OF_A_CODE:
            self.reasons.append(reason)

    def missing(self, path: str) -> None:
        """Fail the scene for requesting a file that is not there."""
        hint = _HINTS.get(path.partition("/")[0], "")
        self.fail(Code.MISSING_FILE, f"The page asked for {path!r}, which is not there.{hint}")

    def blocked(self, address: str) -> bool:
        """Fail the scene if a blocked address is outside it, and return whether it is.

        A page's own policy can also block its own files and scripts, which is no attempt to use the network.
        """
        if is_outside := bool(_ADDRESS.match(address)) and not address.startswith(self.root):
            self.fail(Code.NETWORK, f"The page tried to reach {address.removesuffix('/')}")
        return is_outside

    def console_call(self, call: Json) -> None:
        """Log a Runtime.consoleAPICalled event. An error fails the scene if the rules say so, unless excused."""
        if call["type"] in ("endGroup", "clear"):
            return
        level = {"assert": "error", "warning": "warning", "error": "error"}.get(call["type"], "log")
        first, *parts = [_describe(argument) for argument in call["args"]] or [call["type"]]
        first = _PLACEHOLDER.sub(lambda mark: _fill(mark[0], parts), first)
        self._log(level, " ".join([first, *parts]), counts=self._console_errors_fail)

    def exception(self, details: Json) -> None:
        """Log an uncaught exception, which fails the scene unless the checker's own set-up caused it."""
        text = details["text"]
        if "exception" in details and (thrown := _describe(details["exception"])) not in text:
            text = f"{'Uncaught (in promise)' if 'in promise' in text else 'Uncaught'} {thrown}"
        if "\n    at " not in text and details.get("url"):
            text += f"\n    at {details['url']}:{details['lineNumber'] + 1}:{details['columnNumber'] + 1}"
        self._log("error", text, counts=True)

    def browser_message(self, entry: Json) -> None:
        """Log a message from Chromium itself (Log.entryAdded), and fail the scene for a blocked outside request."""
        if entry["source"] == "worker" or entry["level"] == "verbose" or "GPU stall due to ReadPixels" in entry["text"]:
            return  # A worker's own session reports the first, and the last is the probe's doing.
        text = entry["text"]
        refusal = _REFUSED.search(text)
        is_named_already = (refusal and self.blocked(refusal[1] or refusal[2])) or "status of 404" in text
        if entry["source"] == "network":
            text += f" {entry.get('url', '')}"
        is_advice = entry["level"] == "error" and entry["source"] in _ADVISERS
        level = _IGNORED if is_advice else entry["level"]
        self._log(level, text, counts=self._console_errors_fail and not is_named_already)

    def shows(self, text: str) -> None:
        """Record the lines of text that the page displays, up to a limit."""
        for line in filter(None, map(str.strip, text.splitlines())):
            if len(self._shown) < 2 * _MOST_LINES:
                self._shown[self._tidy(line, _LONGEST_LINE // 4)] = None

    def console(self, *earlier: "Findings") -> list[str]:
        """The console's lines, merged with those of `earlier` loads of the scene. A repeated line is given once."""
        counts, left_out = Counter[str](), 0
        for findings in (*earlier, self):
            counts |= findings._lines
            left_out = max(left_out, findings._left_out)
        lines = [line if count == 1 else f"{line} ({count} times)" for line, count in counts.items()]
        return [*lines, f"[{left_out} more messages are left out]"] if left_out else lines

    def shown_text(self) -> list[str]:
        """The distinct lines of text that the page displayed, in the order first seen."""
        return list(self._shown)

    def _log(self, level: str, text: str, *, counts: bool) -> None:
        if level == "error" and _EXCUSED.match(text):
            level = _IGNORED
        line = self._tidy(f"[{level}] {text}", _LONGEST_LINE)
        if level == "error" and counts:
            self.fail(Code.PAGE_ERROR, text)
        # Chatter must not crowd out the errors.
        if line in self._lines or len(self._lines) < _MOST_LINES - (0 if level == "error" else 100):
            self._lines[line] += 1
        else:
            self._left_out += 1

    def _tidy(self, text: str, longest: int) -> str:
        text = text.replace(f"{self.root}:", f"{ENTRY_PAGE}:").replace(self.root, "")
        text = text.replace("\0", "").encode(errors="replace").decode().rstrip()
        return text if len(text) <= longest else f"{text[: longest - 1]}…"


def _fill(placeholder: str, parts: list[str]) -> str:
    value = parts.pop(0) if parts else placeholder
    return "" if placeholder == "%c" else value


def _describe(value: dict[str, Any]) -> str:
    """A value of the page's, much as a browser's console prints it."""
    if (preview := value.get("preview")) and value.get("subtype") not in ("error", "node"):
        is_list = value.get("subtype") in ("array", "typedarray")
        items = [("" if is_list else f"{item['name']}: ") + item.get("value", "…") for item in preview["properties"]]
        body = ", ".join(items + ["…"] * preview["overflow"])
        return f"[{body}]" if is_list else f"{value['description']} {{{body}}}".removeprefix("Object ")
    if value["type"] == "string":
        return str(value["value"])
    return str(value.get("description") or (json.dumps(value["value"]) if "value" in value else "undefined"))
