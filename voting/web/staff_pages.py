"""The dashboard, and the pages for check pairs and raters."""

from collections import Counter
from typing import Annotated, Any

from fastapi import APIRouter, Query
from starlette.responses import Response

from rating import wording
from rating.planning import plan
from task_specs import BenchmarkName
from task_specs.benchmarks import DEFAULT_BENCHMARK
from voting.overview import overview
from voting.web.site import Site
from voting.web.staff import Number, Section, staff_page, staff_router

_PAGE_ROWS = 200


def staff_pages(site: Site) -> APIRouter:
    """The routes of the pages that are each about one benchmark."""
    router, panel = staff_router(site), site.panel

    def section(path: str, benchmark: str | None) -> Section:
        known = panel.benchmarks
        return Section(path, benchmark or next(iter(known), DEFAULT_BENCHMARK), known)

    def page(template: str, where: Section, **values: Any) -> Response:
        return staff_page(site, template, where, **values)

    @router.get("")
    def dashboard(
        benchmark: BenchmarkName | None = None, margin: Annotated[float, Query(ge=1, le=1000)] = 25
    ) -> Response:
        where = section("", benchmark)
        figures = overview(panel.database, panel.catalog, where.benchmark, panel.rating_settings)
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
            is_closed=panel.sessions.is_closed(where.benchmark),
            models=sorted({*pool.grid, *figures.by_model}),
            tasks=sorted({*pool.by_task, *figures.by_task}),
            pool=pool,
            states=Counter(standing.state for standing in panel.review.standings(where.benchmark)),
            warnings=[*panel.warnings(where.benchmark), *panel.catalog.problems],
            departed=panel.departed(where.benchmark),
        )

    @router.get("/checks")
    def checks(benchmark: BenchmarkName | None = None, task: str = "", a: int = 0, b: int = 0) -> Response:
        where = section("/checks", benchmark)
        pool = panel.pools.get(where.benchmark)
        rivals = pool.by_task.get(task) or next(iter(pool.by_task.values()), [])
        chosen = [entry for wanted in (a, b) for entry in rivals if entry.id == wanted]
        pair = list(dict.fromkeys([*chosen, *rivals]))[:2]
        marked = panel.checks.marked(where.benchmark)
        return page(
            "checks",
            where,
            pool=pool,
            rivals=rivals,
            pair=pair,
            known=next((one for one in marked if {one.winner, one.loser} == {entry.id for entry in pair}), None),
            is_looking=bool(task),
            marked=marked,
            proposals=panel.checks.proposals(where.benchmark),
            warnings=panel.warnings(where.benchmark),
        )

    @router.get("/raters")
    def raters(benchmark: BenchmarkName | None = None, skip: Number = 0) -> Response:
        where = section("/raters", benchmark)
        everyone = panel.raters.listing(where.benchmark)
        everyone.sort(key=lambda row: (not row["mostly_reports"], row["source"], -row["votes"]))
        return page(
            "raters",
            where,
            raters=everyone[skip : skip + _PAGE_ROWS],
            reporters=sum(row["mostly_reports"] for row in everyone),
            later=skip + _PAGE_ROWS if skip + _PAGE_ROWS < len(everyone) else None,
            verdicts=overview(panel.database, panel.catalog, where.benchmark, panel.rating_settings).verdicts,
            withdrawn=panel.withdrawals.listing(where.benchmark),
        )

    return router
