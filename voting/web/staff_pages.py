"""The dashboard, and the pages for review, prompts, check pairs and raters."""

from collections import Counter
from dataclasses import dataclass
from http import HTTPStatus
from typing import Annotated, Any

from fastapi import APIRouter, Query
from starlette.responses import FileResponse, Response

from rating import wording
from rating.planning import plan
from task_specs import GENRES, BenchmarkName, Submissions
from voting.errors import Refused
from voting.evidence import Evidence, attempt_file
from voting.overview import overview
from voting.web.site import Site
from voting.web.staff import staff_router

_MUSIC: tuple[BenchmarkName, ...] = ("instrumental", "vocal")
_PAGE_ROWS = 200
_TO_REVIEW = ("reported", "waiting")


@dataclass(frozen=True)
class Section:
    """Which staff page this is, for the navigation."""

    path: str
    benchmark: str
    benchmarks: list[str]


def staff_pages(site: Site) -> APIRouter:
    router, panel = staff_router(site), site.panel

    def section(path: str, benchmark: str | None) -> Section:
        known = panel.benchmarks
        return Section(path, benchmark or next(iter(known), "3d"), known)

    def page(template: str, where: Section, **values: Any) -> Response:
        return site.page(template, section=where, benchmark=where.benchmark, url_of=site.staff_url, **values)

    @router.get("")
    def dashboard(
        benchmark: BenchmarkName | None = None, margin: Annotated[float, Query(ge=1, le=1000)] = 25
    ) -> Response:
        where = section("", benchmark)
        figures = overview(panel.database, panel.store, where.benchmark, panel.rating_settings)
        pool = panel.pools.get(where.benchmark)
        board = figures.leaderboards.board(where.benchmark)
        return page(
            "dashboard",
            where,
            figures=figures,
            board=board,
            margin=margin,
            plan=plan(board, margin) if board and board.ratings else None,
            meaning=wording.interval_meaning(board) if board else "",
            models=sorted({*pool.grid, *figures.by_model}),
            tasks=sorted({*pool.by_task, *figures.by_task}),
            pool=pool,
            states=Counter(standing.state for standing in panel.review.standings(where.benchmark)),
            warnings=[*panel.warnings(where.benchmark), *panel.catalog.problems],
            departed=panel.departed(where.benchmark),
        )

    @router.get("/review")
    def review(benchmark: BenchmarkName | None = None, state: str = "", entry: int | None = None) -> Response:
        """With no `state`, the queue is what needs a look."""
        if entry is None:
            panel.catalog.refresh()
        everything = panel.review.standings(benchmark)
        queue = [one for one in everything if one.state in ((state,) if state else _TO_REVIEW)]
        place = next((place for place, one in enumerate(queue) if one.entry.id == entry), 0)
        shown = queue[place] if queue else None
        known = panel.benchmarks
        values: dict[str, Any] = {
            "queue": queue,
            "place": place,
            "shown": shown,
            "state": state,
            "counts": Counter(one.state for one in everything),
            "prompts": 0,
            "problems": panel.catalog.problems,
        }
        if not (shown and entry):  # At either end of the queue: reading them all would slow each step.
            values["prompts"] = sum(len(Submissions(panel.store.root).pending(name)) for name in _MUSIC)
        if shown:
            values["giveaways"] = panel.review.giveaways(shown.entry)
            values["reports"] = panel.review.reports(shown.entry)
            values["evidence"] = Evidence.read(shown.entry.stored)
        return page("review", Section("/review", benchmark or "", known), **values)

    @router.get("/pictures/{entry}/{name:path}")
    def picture(entry: int, name: str) -> Response:
        if not (path := attempt_file(panel.catalog.get(entry).stored, name)) or path.suffix not in (".jpg", ".png"):
            raise Refused("no_picture", "That entry has no such picture.", HTTPStatus.NOT_FOUND)
        return FileResponse(path)

    @router.get("/prompts")
    def prompts(skip: Annotated[int, Query(ge=0)] = 0) -> Response:
        submissions = Submissions(panel.store.root)
        waiting = [(name, one) for name in _MUSIC for one in submissions.pending(name)]
        place = min(skip, len(waiting) - 1)
        own = (task.category for task in panel.suite(waiting[place][0]).tasks) if waiting else ()
        genres = list(dict.fromkeys([*GENRES, *own]))
        return page("prompts", Section("/prompts", "", []), waiting=waiting, place=place, genres=genres)

    @router.get("/checks")
    def checks(benchmark: BenchmarkName | None = None, task: str = "", a: int = 0, b: int = 0) -> Response:
        where = section("/checks", benchmark)
        pool = panel.pools.get(where.benchmark)
        rivals = pool.by_task.get(task) or next(iter(pool.by_task.values()), [])
        pair = [entry for wanted in dict.fromkeys((a, b)) for entry in rivals if entry.id == wanted]
        return page(
            "checks",
            where,
            pool=pool,
            rivals=rivals,
            pair=pair if len(pair) == 2 else rivals[:2],
            is_looking=bool(task),
            marked=panel.checks.marked(where.benchmark),
            proposals=panel.checks.proposals(where.benchmark),
            warnings=panel.warnings(where.benchmark),
        )

    @router.get("/raters")
    def raters(benchmark: BenchmarkName | None = None, skip: Annotated[int, Query(ge=0)] = 0) -> Response:
        where = section("/raters", benchmark)
        everyone = sorted(panel.raters.listing(where.benchmark), key=lambda row: (row["source"], -row["votes"]))
        return page(
            "raters",
            where,
            raters=everyone[skip : skip + _PAGE_ROWS],
            later=skip + _PAGE_ROWS if skip + _PAGE_ROWS < len(everyone) else None,
            verdicts=overview(panel.database, panel.store, where.benchmark, panel.rating_settings).verdicts,
            withdrawn=panel.withdrawals.listing(where.benchmark),
        )

    return router
