"""Renders the viewer's templates."""

import json
import re
from typing import Any

from fastapi.responses import HTMLResponse

from harness.store import StoredAttempt
from harness.store.stored import CHECK
from paragone_base.templates import page_templates
from paragone_base.text import dollars, duration
from task_specs import BENCHMARKS
from viewer.index import Cell
from viewer.model_stats import PERCENTILES, failure_codes
from viewer.source import linked, source_names
from voting.eligibility import is_rejected
from voting.evidence import Evidence, attempt_file

_LONGEST_CONSOLE = 20_000
# ECMA-48: control sequences such as colours, commands such as titles and links, and two-character escapes.
_ESCAPE = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)|[ -/]*[0-~])")
_CONTROL = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]")


def address(attempt: StoredAttempt | Cell) -> str:
    """The path of an attempt's page."""
    return "/attempts/" + "/".join(attempt.folder.parts[-3:])


def plain(text: str) -> str:
    """Drop a terminal's colour codes and spell out other control characters, which a browser would draw as boxes."""
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], _ESCAPE.sub("", text))


def _console(stored: StoredAttempt) -> str:
    log = attempt_file(stored, f"{CHECK}/console.log")
    return log.read_text(encoding="utf-8", errors="replace")[:_LONGEST_CONSOLE] if log else ""


_templates = page_templates("viewer")
_templates.filters |= {
    "address": address,
    "console": _console,
    "dollars": dollars,
    "duration": duration,
    "evidence": Evidence.read,
    "failure_codes": failure_codes,
    "linked": lambda text, stored: linked(plain(text), stored, address(stored)),
    "plain": plain,
    "pretty": lambda value: json.dumps(value, indent=2, ensure_ascii=False),
    "source_names": source_names,
    "thousands": "{:,}".format,
}
_templates.tests["rejected"] = is_rejected
_templates.globals |= {
    "percentiles": PERCENTILES,
    "rules_of": BENCHMARKS,
    # A medium's template has the macros that show its entries.
    "medium_of": lambda benchmark: _templates.get_template(f"media/{BENCHMARKS[benchmark].medium}.html").module,
}


def render_bytes(template: str, **values: Any) -> bytes:
    """Render a template as UTF-8."""
    return _templates.get_template(template).render(values).encode(errors="replace")  # JSON can spell half a character.


def render(template: str, status: int = 200, **values: Any) -> HTMLResponse:
    """Render a template as a response."""
    return HTMLResponse(render_bytes(template, **values), status)
