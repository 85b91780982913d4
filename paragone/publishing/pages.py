"""Renders a site's pages from its data."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from functools import cache
from html import escape
from importlib.resources import files
from typing import Any

from jinja2 import Environment

from paragone.publishing import wording
from paragone.publishing.catalog import Entry, slug
from paragone.publishing.results import Section, Site
from paragone.publishing.scenes import SCENES, origin_of
from paragone_base.templates import page_templates
from paragone_base.text import dollars
from paragone_base.theme import theme_css
from rating import Board
from rating import wording as board_wording
from rating.eligibility import REASONS
from rating.notices import counted
from sandboxes.inside.scene_server import FRAME_ALLOW, FRAME_SANDBOX, framing_policy

# With POSTER_BYTES, this keeps a page under 2 MB. Further entries are listed, and open on their task's page.
MOST_POSTERS = 60

_SCENE_HOST = re.compile(r'<meta http-equiv="Content-Security-Policy"[^>]*><meta name="scenes"[^>]*>')


def render(site: Site) -> Iterator[tuple[str, bytes]]:
    """Each page, script and style sheet, with its path. The same data gives the same bytes."""
    static = files(__package__).joinpath("static")
    yield "assets/site.css", (theme_css() + static.joinpath("site.css").read_text(encoding="utf-8")).encode()
    for script in "site.js", "compare.js":
        yield f"assets/{script}", static.joinpath(script).read_bytes()
    url = site.catalog.scene_url
    scene_host = _scene_host(url and f"{url}{SCENES}/")

    def page(path: str, template: str, **values: Any) -> tuple[str, bytes]:
        values = {"section": None, "site": site, "root": "../" * path.count("/"), "scene_host": scene_host} | values
        return path, _templates().get_template(template).render(values).encode()

    yield page("index.html", "home.html")
    yield page("method.html", "method.html")
    for section in site.sections:
        name = section.benchmark.name
        yield page(f"{name}/index.html", "benchmark.html", section=section)
        yield page(f"{name}/compare.html", "compare.html", section=section)
        for task in section.tasks:
            yield page(section.task_page(task), "task.html", section=section, task=task)
        for model in section.models:
            yield page(section.model_page(model), "model.html", section=section, model=model)
            yield f"{name}/compare/{slug(model)}.js", _comparison_data(section, model)


def with_scene_host(page: str, url: str) -> str:
    """A page that takes its live scenes from another address."""
    return _SCENE_HOST.sub(lambda _: _scene_host(url), page, count=1)


def _scene_host(url: str | None) -> str:
    policy = framing_policy(origin_of(url) if url else "'none'")
    return (
        f'<meta http-equiv="Content-Security-Policy" content="{escape(policy, quote=False)}; object-src \'none\'; '
        f'base-uri \'none\'"><meta name="scenes" content="{escape(url or "")}" data-sandbox="{FRAME_SANDBOX}" '
        f'data-allow="{FRAME_ALLOW}">'
    )


def _comparison(section: Section) -> dict[str, Any]:
    """What the page that compares two models needs, whichever they are. Tasks that can be seen come first."""
    tasks = sorted(section.tasks, key=lambda task: not task.sampled)
    return {
        "noun": section.benchmark.task_noun,
        "models": section.models,
        "judges": [board.judge_name for board in section.overall],
        "tasks": [[task.id, wording.task_title(task), task.category, section.task_page(task)] for task in tasks],
    }


def _comparison_data(section: Section, model: str) -> bytes:
    """One model's cards and duels, as a script: a page that is opened from a disk cannot fetch JSON."""
    card = _templates().get_template("parts.html").module.card  # type: ignore[attr-defined]
    places = {name: place for place, name in enumerate(section.models)}
    results = {
        result.task.id: {
            "card": str(card(section, result, "../", "model", False)) if result.task.sampled else None,
            "failure": "; ".join(wording.reasons(result)),
            "failed": result.attempt.is_failure,
            "duels": [
                {places[rival]: record for rival, record in sorted(result.duels.get(board.judge_name, {}).items())}
                for board in section.overall
            ],
        }
        for result in section.by_model[model]
    }
    return f"addModel({places[model]}, {json.dumps(results, separators=(',', ':'))});\n".encode()


def _scale(*boards: Board) -> tuple[float, float]:
    """The start and width of an axis for these boards. A provisional model's wide interval may run off it."""
    ratings = [one for board in boards for one in board.ratings]
    firm = [one for one in ratings if not one.provisional] or ratings
    ends = [*(one.elo for one in ratings), *(end for one in firm for end in (one.low, one.high))] or [1000]
    margin = max(10, (max(ends) - min(ends)) * 0.04)
    return min(ends) - margin, max(ends) - min(ends) + 2 * margin


def _pictures(entry: Entry) -> list[tuple[str, str]]:
    """What the player needs: each picture's file and caption."""
    captions = [
        "The checker’s screenshot"
        if one.seconds is None
        else f"{one.seconds:g} s · {one.input}{' · approximate' if one.approximate else ''}"
        for one in entry.pictures
    ]
    return [(one.file, caption) for one, caption in zip(entry.pictures, captions, strict=True)]


@cache
def _templates() -> Environment:
    environment = page_templates("paragone.publishing")
    environment.globals |= {
        "words": wording,
        "board_words": board_wording,
        "scale": _scale,
        "MOST_POSTERS": MOST_POSTERS,
        "LEFT_OUT": REASONS,
    }
    environment.filters |= {
        "counted": counted,
        "dollars": dollars,
        "n": "{:,.0f}".format,
        "elo": "{:.0f}".format,
        "along": lambda elo, axis: f"{min(100, max(0, 100 * (elo - axis[0]) / axis[1])):.1f}%",
        "slug": slug,
        "comparison": _comparison,
        "reasons": wording.reasons,
        "pictures": _pictures,
        "tally": lambda items: Counter(items).most_common(),
    }
    return environment
