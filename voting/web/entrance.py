"""The ways in for those who have no personal link yet: the public, and participants from Prolific."""

from contextlib import suppress
from http import HTTPStatus

from fastapi import APIRouter, Request
from starlette.responses import JSONResponse, RedirectResponse, Response

from task_specs import BENCHMARKS, BenchmarkName
from voting.errors import Refused
from voting.web.limits import address_of
from voting.web.site import Site

_REMEMBERED_SECONDS = 365 * 86_400


def entrance_routes(site: Site) -> APIRouter:
    """The front page, and the routes that hand out personal links."""
    router, panel = APIRouter(), site.panel

    def is_open(benchmark: str) -> bool:
        return not panel.sessions.is_closed(benchmark) and bool(panel.pools.get(benchmark).entries)

    @router.get("/")
    def home() -> Response:
        return site.page("home", benchmarks=list(filter(is_open, BENCHMARKS)) if panel.settings.public else [])

    @router.post("/join/{benchmark}")
    def join(request: Request, benchmark: BenchmarkName) -> Response:
        """A cookie brings a voter back as the same rater, who keeps their board and gets no revealed track again."""
        name = f"paragone-{benchmark}"
        with suppress(Refused):
            site.limits.pages.spend(address_of(request))
            if panel.raters.identify(token := request.cookies.get(name, "")).benchmark == benchmark:
                return JSONResponse({"go": f"/vote/{token}"})
        site.limits.public_joins.spend(address_of(request))
        if panel.settings.public and not is_open(benchmark):
            raise Refused("closed", "Voting is closed.")
        invitation = panel.raters.join_public(benchmark)
        response = JSONResponse({"go": invitation.url()})
        response.set_cookie(**site.cookie(name, invitation.token, "/join", _REMEMBERED_SECONDS), samesite="strict")
        return response

    @router.get("/prolific/{token}")
    def enter_study(request: Request, token: str) -> Response:
        site.limits.study_entries.spend(address_of(request))
        invitation = panel.studies.enter(token, request.query_params, site.origin)
        voter = panel.raters.identify(invitation.token)
        if not is_open(voter.benchmark):  # Their page will say so.
            panel.studies.set_turned_away(voter, "closed")
        return RedirectResponse(invitation.url(), HTTPStatus.SEE_OTHER)

    return router
