"""What every route shares: the panel, its two origins, the staff secret, and the templates."""

import hmac
import time
from http import HTTPStatus
from typing import Any

from starlette.responses import HTMLResponse

from paragone_base.templates import page_templates
from sandboxes.inside.scene_server import FRAME_ALLOW, FRAME_SANDBOX, PREFETCH_PAGE, Scene
from task_specs import BENCHMARKS
from voting.catalog import Entry
from voting.panel import Panel
from voting.web.limits import Limits
from voting.web.players import SCENES, Player, player_of

_STAFF_MEDIA = "staff"
_RECHECK_SECONDS = 1

_templates = page_templates("voting.web")
_templates.filters["count"] = "{:,}".format
_templates.globals.update(
    rules_of=BENCHMARKS,
    player_of=player_of,
    frame={"sandbox": FRAME_SANDBOX, "allow": FRAME_ALLOW, "prefetch": PREFETCH_PAGE},
)


class Site:
    """A panel as it is served on one port."""

    def __init__(self, panel: Panel, port: int, staff_secret: str) -> None:
        self.panel = panel
        self.port = port
        self.origin = panel.settings.model_copy(update={"port": port}).origin
        self.scene_origin = ""  # Known once the scene server listens.
        self.staff_secret = staff_secret
        self.limits = Limits(panel.database.clock)
        self._intact_at: dict[int, float] = {}

    def page(self, template: str, status: int = HTTPStatus.OK, /, **values: Any) -> HTMLResponse:
        """Render a template."""
        titles = {name: row.title for name, row in BENCHMARKS.items()}
        common = {"is_demo": self.panel.store.is_demo, "titles": titles}
        text = _templates.get_template(f"{template}.html").render(common | values)
        return HTMLResponse(text.encode(errors="replace"), status)

    def signature(self, purpose: str) -> str:
        """Sign a text with the staff secret."""
        return hmac.new(self.staff_secret.encode(), purpose.encode(), "sha256").hexdigest()[:32]

    def cookie(self, name: str, value: str, path: str, seconds: int) -> dict[str, Any]:
        """Arguments for set_cookie."""
        secure = self.origin.startswith("https:")
        return {"key": name, "value": value, "max_age": seconds, "path": path, "secure": secure, "httponly": True}

    def media_url(self, benchmark: str, name: str) -> str:
        """Where a player finds the entry with this random name."""
        return player_of(benchmark).url_format.format(scene_origin=self.scene_origin, name=name)

    def staff_url(self, entry: Entry) -> str:
        """Where staff open an entry, approved or not."""
        return self.media_url(entry.benchmark, self._staff_name(entry))

    def entry_behind(self, name: str, player: Player) -> Entry | None:
        """The entry that a random name stands for, if it is one that `player` shows."""
        kind, _, rest = name.partition("-")
        if kind != _STAFF_MEDIA:
            entry = self.panel.sessions.entry_behind(name) if name.isascii() else None
        else:
            number = rest.partition("-")[0][:12]
            entry = self.panel.catalog.entries.get(int(number)) if name.isascii() and number.isdigit() else None
            entry = entry if entry and hmac.compare_digest(name, self._staff_name(entry)) else None
        return entry if entry and player_of(entry.benchmark) is player and self._is_intact(entry) else None

    def scene_behind(self, name: str) -> Scene | None:
        """The files that the scene server sends under a random name."""
        if not (entry := self.entry_behind(name, SCENES)):
            return None
        return Scene(entry.stored.output, self.panel.store.root / "vendor" / (entry.record.vendor or "none"))

    def _staff_name(self, entry: Entry) -> str:
        return f"{_STAFF_MEDIA}-{entry.id}-{self.signature(f'entry {entry.id} {entry.hash}')}"

    def _is_intact(self, entry: Entry) -> bool:
        """Whether an entry's files are unchanged, checked at most once a second.

        A scene asks for hundreds of files in a burst, and each check walks all of them.
        """
        if time.monotonic() - self._intact_at.get(entry.id, -_RECHECK_SECONDS) < _RECHECK_SECONDS:
            return True
        if is_intact := self.panel.catalog.is_intact(entry):
            self._intact_at[entry.id] = time.monotonic()
        return is_intact
