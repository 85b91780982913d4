"""Renders the report's page."""

import hashlib
import re
from base64 import b64encode
from collections import Counter
from importlib.resources import files

from paragone_base import VERSION
from paragone_base.files import hash_text
from paragone_base.templates import page_templates
from paragone_base.text import dollars
from paragone_base.theme import theme_css
from rating import wording
from rating.audit import MIN_PICKS
from rating.ballots import WELL_MEASURED_VOTES
from rating.diagnostics import SIGNIFICANT
from rating.eligibility import REASONS
from rating.judged import JUDGE_CODES
from rating.notices import counted
from rating.report import charts
from rating.results import OVERALL, Leaderboards
from rating.settings import PUBLISHED_SETTINGS, RatingSettings
from task_specs import BENCHMARKS


def render_page(leaderboards: Leaderboards) -> bytes:
    """Render the report's index.html, with its styles and script inline."""
    environment = page_templates("rating.report")
    environment.filters |= {"n": "{:,.0f}".format, "percent": "{:.0%}".format, "dollars": dollars, "counted": counted}
    environment.globals |= {"wording": wording, "charts": charts, "BENCHMARKS": BENCHMARKS, "OVERALL": OVERALL}
    environment.globals["JUDGE_CODES"] = JUDGE_CODES
    script = _asset("report.js")
    page = environment.get_template("report.html").render(
        result=leaderboards,
        benchmarks=list(dict.fromkeys(board.benchmark for board in leaderboards.boards)),
        judged=[board for board in leaderboards.boards if board.judge and board.slice == OVERALL],
        has_people=not leaderboards.boards or any(not board.judge for board in leaderboards.boards),
        links=_links(leaderboards),
        settings=_settings(leaderboards.settings),
        style=theme_css() + _asset("report.css"),
        script=script,
        script_hash=b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        version=VERSION,
        REASONS=REASONS,
        MIN_PICKS=MIN_PICKS,
        SIGNIFICANT=SIGNIFICANT,
        WELL_MEASURED_VOTES=WELL_MEASURED_VOTES,
    )
    return page.encode(errors="replace")


def _links(leaderboards: Leaderboards) -> dict[tuple[str, str, str | None], str]:
    """The fragment that names each board, and each genre that has none yet, by benchmark, slice and judge."""
    places = [(board.benchmark, board.slice, board.judge_name) for board in leaderboards.boards]
    places += [(audit.benchmark, genre, None) for audit in leaderboards.audits for genre in audit.unlisted_genres]
    extras = {
        place: ("" if place[1] == OVERALL else place[1]) + (f" judged {place[2]}" if place[2] else "")
        for place in places
    }
    plain = {place: "-".join([place[0], *re.findall(r"\w+", extra.casefold())]) for place, extra in extras.items()}
    uses = Counter(plain.values())
    return {
        place: link if uses[link] == 1 or not extras[place] else f"{link}-{hash_text(extras[place])[:6]}"
        for place, link in plain.items()
    }


def _settings(settings: RatingSettings) -> list[dict[str, object]]:
    return [
        {
            "name": name,
            "description": field.description,
            "value": getattr(settings, name),
            "default": field.default,
            "is_ours": name not in PUBLISHED_SETTINGS,
        }
        for name, field in RatingSettings.model_fields.items()
        if field.description
    ]


def _asset(name: str) -> str:
    return files("rating.report").joinpath("templates", name).read_text(encoding="utf-8")
