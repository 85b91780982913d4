"""Opens and serves the panel, for `review` and `panel`."""

import os
import signal
import sys
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from paragone.terminal import note, print_line

if TYPE_CHECKING:
    from voting import Panel

STAFF_SECRET = "PARAGONE_STAFF_SECRET"

PortOption = Annotated[
    int | None, typer.Option("--port", metavar="P", min=0, max=65535, help="The panel's port.  [default: 8765]")
]
UrlOption = Annotated[
    str | None, typer.Option("--url", metavar="URL", help="Where people open the panel, if not on this machine.")
]


def open_panel(runs: Path, *, read_only: bool = False, **options: object) -> "Panel":
    """Open a runs folder's panel. `options` that are not None override those [panel] settings."""
    from paragone_base.settings import Settings, validated
    from voting import Panel
    from voting.settings import PanelSettings

    settings = Settings.load()
    settings.section("panel", PanelSettings)
    table = settings.tables.get("panel", {}) | {name: value for name, value in options.items() if value is not None}
    validated(PanelSettings, table, "The option")
    return Panel(runs, replace(settings, tables={**settings.tables, "panel": table}), read_only=read_only)


def serve_panel(panel: "Panel", staff_page: str) -> None:
    """Serve until Ctrl-C or SIGTERM, after printing the warnings and the staff link."""
    import structlog

    from voting.web.server import listening

    structlog.configure(logger_factory=structlog.PrintLoggerFactory(sys.stderr))
    chosen_secret = os.environ.get(STAFF_SECRET, "").strip() or None
    with listening(panel, chosen_secret) as server:
        site = server.site
        for warning in [*panel.catalog.problems, *(one for name in panel.benchmarks for one in panel.warnings(name))]:
            note(f"Warning: {warning}")
        if panel.settings.host in ("0.0.0.0", "::") and not panel.settings.url:
            note("Warning: other machines cannot use the panel until --url gives the address that they open.")
        print_line(f"Public voting is {'on' if panel.settings.public else 'off'}. The panel is at {site.origin}")
        if chosen_secret:
            print_line(f"Staff sign in with {STAFF_SECRET} at {site.origin}{staff_page}")
        else:  # A browser sends no fragment, so the secret reaches no proxy's log.
            print_line(f"Staff sign in at {site.origin}{staff_page}#{site.staff_secret}")
        note("Ctrl-C stops it.")
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        with suppress(KeyboardInterrupt):
            server.serve_forever()
