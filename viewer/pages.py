"""Renders the viewer's templates."""

import json
from typing import Any

from fastapi.responses import HTMLResponse
from jinja2 import Environment, PackageLoader, StrictUndefined

from harness.store import StoredAttempt
from harness.store.stored import CHECK
from paragone_base.text import dollars, duration
from viewer.habits import PERCENTILES, failure_codes
from voting.evidence import Evidence, attempt_file

_LONGEST_CONSOLE = 20_000


def address(stored: StoredAttempt) -> str:
    return "/attempts/" + "/".join(stored.folder.parts[-3:])


def _console(stored: StoredAttempt) -> str:
    log = attempt_file(stored, f"{CHECK}/console.log")
    return log.read_text(encoding="utf-8", errors="replace")[:_LONGEST_CONSOLE] if log else ""


_templates = Environment(
    loader=PackageLoader("viewer"), autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
)
_templates.filters |= {
    "address": address,
    "console": _console,
    "dollars": dollars,
    "duration": duration,
    "evidence": Evidence.read,
    "failure_codes": failure_codes,
    "pretty": lambda value: json.dumps(value, indent=2, ensure_ascii=False),
    "thousands": "{:,}".format,
}
_templates.globals["percentiles"] = PERCENTILES


def render_bytes(template: str, **values: Any) -> bytes:
    return _templates.get_template(template).render(values).encode(errors="replace")  # JSON can spell half a character.


def render(template: str, status: int = 200, **values: Any) -> HTMLResponse:
    return HTMLResponse(render_bytes(template, **values), status)
