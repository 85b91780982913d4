"""What the staff's routes share: signing in with the secret, the cookies, and the frame of their pages."""

import hmac
import re
import secrets
from dataclasses import dataclass
from http import HTTPStatus
from typing import Annotated, Any, TypeVar
from urllib.parse import urlencode, urlsplit

from fastapi import APIRouter, Depends, Query, Request
from pydantic import BaseModel, Field
from starlette.responses import JSONResponse, Response

from voting.errors import Refused
from voting.web.limits import address_of
from voting.web.site import Site

_SIGNED_IN_SECONDS = 7 * 86_400
_REVIEWER_COOKIE = "paragone-reviewer"

Item = TypeVar("Item")
RowId = Annotated[int, Field(ge=1, lt=2**62)]
Number = Annotated[int, Query(ge=0, lt=2**62)]
Text = Annotated[str, Field(max_length=2000)]


@dataclass(frozen=True)
class Section:
    """Which staff page this is, and which benchmarks its navigation offers. With `has_all`, one page shows all."""

    path: str
    benchmark: str
    benchmarks: list[str]
    has_all: bool = False


class SignIn(BaseModel):
    """The post that exchanges the shared staff secret for a cookie."""

    secret: str = Field(max_length=1000)


def is_staff(site: Site, request: Request) -> bool:
    """Whether a request has the staff's cookie."""
    return hmac.compare_digest(request.cookies.get(_cookie_name(site), "").encode(), site.signature("staff").encode())


def staff_router(site: Site) -> APIRouter:
    """A router under /staff, all of whose routes need the staff's cookie."""

    async def require_staff(request: Request) -> None:
        if not is_staff(site, request):
            if request.method == "POST" or _cookie_name(site) in request.cookies:
                site.limits.guesses.spend(address_of(request))
            raise Refused("staff_only", "This page is for staff. Sign in with the secret.", HTTPStatus.UNAUTHORIZED)

    return APIRouter(prefix="/staff", dependencies=[Depends(require_staff)])


def staff_page(site: Site, template: str, section: Section, reviewer: str = "", **values: Any) -> Response:
    """Render a staff page. With `reviewer`, the browser keeps that id for its next claim."""
    common = {"section": section, "benchmark": section.benchmark, "url_of": site.staff_url, "address": address}
    response = site.page(template, **common, **values)
    if reviewer:
        response.set_cookie(**site.cookie(_REVIEWER_COOKIE, reviewer, "/staff", _SIGNED_IN_SECONDS), samesite="strict")
    return response


def reviewer_of(request: Request) -> str:
    """A random id for a reviewer's browser. All staff share one secret, so nothing else tells them apart."""
    known = request.cookies.get(_REVIEWER_COOKIE, "")
    return known if re.fullmatch("[0-9a-f]{16}", known) else secrets.token_hex(8)


def address(path: str, **query: object) -> str:
    """The address of a staff page, without the parameters that are empty."""
    given = urlencode({name: value for name, value in query.items() if value})
    return f"/staff{path}{'?' if given else ''}{given}"


def in_turn(items: list[Item], start: int, backwards: bool) -> list[Item]:
    """Rotate a queue to begin at index `start`, going forwards or `backwards` and wrapping round."""
    return items[start::-1] + items[:start:-1] if backwards else items[start:] + items[:start]


def sign_in_routes(site: Site) -> APIRouter:
    """The one staff route that needs no cookie."""
    router = APIRouter()

    @router.post("/staff/sign-in")
    async def sign_in(request: Request, form: SignIn) -> Response:
        site.limits.guesses.spend(address_of(request))
        if not hmac.compare_digest(form.secret.strip().encode(), site.staff_secret.encode()):
            raise Refused("wrong_secret", "That is not the staff secret.", HTTPStatus.UNAUTHORIZED)
        response = JSONResponse({})
        cookie = site.cookie(_cookie_name(site), site.signature("staff"), "/staff", _SIGNED_IN_SECONDS)
        response.set_cookie(**cookie, samesite="strict")
        return response

    return router


def _cookie_name(site: Site) -> str:
    """The staff cookie's name. It holds the port, because cookies ignore ports and two panels may share a host."""
    return f"paragone-staff-{urlsplit(site.origin).port or 'site'}"
