"""Puts the routes together, and turns every failure into a sentence that a page can show."""

from collections.abc import Mapping
from http import HTTPStatus
from importlib.resources import files
from pathlib import PurePath
from typing import Any

import structlog
from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.responses import Response
from starlette.types import ASGIApp

from paragone_base import InputError, ParagoneError
from paragone_base.theme import theme_css
from voting.database_file import DamagedDatabase
from voting.errors import Refused
from voting.web.entrance import entrance_routes
from voting.web.guard import Guard, refusal
from voting.web.site import Site
from voting.web.staff import is_staff, sign_in_routes
from voting.web.staff_actions import staff_actions
from voting.web.staff_pages import staff_pages
from voting.web.staff_prompts import staff_prompts
from voting.web.staff_review import staff_review
from voting.web.voter import voter_routes

_TYPES = {".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}


def create_app(site: Site) -> ASGIApp:
    """Build the web app for voters and staff."""
    # No traces: a path holds a voter's link.
    app = FastAPI(
        openapi_url=None, redirect_slashes=False, telemetry={"tracing": False, "metrics": False, "logs": False}
    )
    for routes in (
        voter_routes,
        entrance_routes,
        sign_in_routes,
        staff_pages,
        staff_actions,
        staff_review,
        staff_prompts,
    ):
        app.include_router(routes(site))
    static = {file.name: file.read_bytes() for file in files("voting.web").joinpath("static").iterdir()}
    static["theme.css"] = theme_css().encode()

    @app.get("/static/{name}")
    async def static_file(name: str) -> Response:
        if name not in static:
            raise HTTPException(HTTPStatus.NOT_FOUND)
        return Response(static[name], headers={"Cache-Control": "max-age=60"}, media_type=_TYPES[PurePath(name).suffix])

    @app.exception_handler(Exception)
    @app.exception_handler(OSError)
    @app.exception_handler(ParagoneError)
    async def refuse(request: Request, error: Exception) -> Response:
        if isinstance(error, Refused):
            return refusal(site, request, error)
        is_for_staff = request.url.path.startswith("/staff") and is_staff(site, request)
        if is_for_staff and isinstance(error, InputError) and not isinstance(error, DamagedDatabase):
            return refusal(site, request, Refused("refused", str(error), HTTPStatus.BAD_REQUEST))
        # Its message may hold a path, and a path may hold a model's name.
        structlog.get_logger().error("request failed", cause=str(error))
        advice = (
            "Its disk may be full or its files damaged: the server's log says why." if is_for_staff else "Try again."
        )
        message = f"The panel could not do that just now. {advice}"
        return refusal(site, request, Refused("unavailable", message, HTTPStatus.SERVICE_UNAVAILABLE))

    @app.exception_handler(RequestValidationError)
    async def refuse_form(request: Request, error: RequestValidationError) -> Response:
        return refusal(site, request, Refused("bad_request", _in_words(error.errors()[0]), HTTPStatus.BAD_REQUEST))

    @app.exception_handler(ClientDisconnect)
    async def let_go(request: Request, error: ClientDisconnect) -> Response:
        return Response(status_code=HTTPStatus.BAD_REQUEST)

    @app.exception_handler(HTTPException)
    async def refuse_route(request: Request, error: HTTPException) -> Response:
        status = HTTPStatus(error.status_code)
        message = "There is no such page." if status == HTTPStatus.NOT_FOUND else f"{status.phrase}."
        return refusal(site, request, Refused("no_route", message, status))

    return Guard(app, site)


def _in_words(problem: Mapping[str, Any]) -> str:
    """Word one of pydantic's errors for the person who filled in the form."""
    name = next((part.replace("_", " ") for part in reversed(problem["loc"]) if isinstance(part, str)), "body")
    subject = "What this page sent" if name == "body" else f"The value of “{name}”"
    match problem.get("ctx", {}):
        case {"max_length": most}:
            return f"{subject} can have at most {most:,} characters. Shorten it."
        case {"ge": least}:
            return f"{subject} must be at least {least:g}."
        case {"le": most}:
            return f"{subject} must be at most {most:g}."
    return f"{subject} is not one that the panel can use. Check it, or reload the page."
