"""What holds for every request: the host, the sender and size of a post, and the headers of the reply."""

from http import HTTPStatus
from urllib.parse import quote, urlsplit

from starlette.requests import Request
from starlette.responses import JSONResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from sandboxes.inside.scene_server import framing_policy
from voting.errors import Refused
from voting.settings import host_name
from voting.web.limits import address_of
from voting.web.site import Site

MOST_BODY_BYTES = 16_384


def refusal(site: Site, request: Request, error: Refused) -> Response:
    """Answer a refused request: with JSON for a post, and otherwise with a page."""
    if request.method == "POST":
        response: Response = JSONResponse({"code": error.code, "message": str(error)}, error.status)
    else:
        response = site.page("sign_in" if error.code == "staff_only" else "message", error.status, message=str(error))
    if error.status == HTTPStatus.TOO_MANY_REQUESTS:
        response.headers["Retry-After"] = "60"
    return response


class Guard:
    """Middleware that checks each request, and adds the security headers to each reply."""

    def __init__(self, app: ASGIApp, site: Site) -> None:
        self._app = app
        self._site = site
        policy = f"default-src 'self'; {framing_policy(site.scene_origin)}; frame-ancestors 'none'; base-uri 'none'"
        self._headers = [
            (b"content-security-policy", f"{policy}; form-action 'self'; object-src 'none'".encode()),
            (b"cross-origin-opener-policy", b"same-origin"),
            (b"cross-origin-resource-policy", b"same-origin"),
            (b"referrer-policy", b"no-referrer"),  # A page's address is its voter's key.
            (b"x-content-type-options", b"nosniff"),
            (b"x-robots-tag", b"noindex"),
        ]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Redirect, refuse or pass on one request. A reply with no Cache-Control of its own gets no-store."""

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = message["headers"] = [*message["headers"], *self._headers]
                if all(name != b"cache-control" for name, _ in headers):
                    headers.append((b"cache-control", b"no-store"))
            await send(message)

        request = Request(scope)
        try:
            answer = self._redirect(request) or self._admit(request)
        except Refused as error:
            answer = refusal(self._site, request, error)
        await answer(scope, receive, send_with_headers)

    def _redirect(self, request: Request) -> ASGIApp | None:
        """A redirect to the panel's own host name for a request that used another, or else None.

        The pages exist under one name only: never the scenes' own, nor one that a stranger points at this port. Behind
        a proxy, Host may be the proxy's name for us, so there only the scenes' name is turned away.
        """
        site, host = self._site, request.headers.get("host", "").lower()
        if site.panel.settings.url:
            is_ours = host.partition(":")[0] != host_name(site.scene_origin)
        else:
            is_ours = host == urlsplit(site.origin).netloc
        if is_ours:
            return None
        query = request.scope["query_string"].decode("latin-1")
        path = quote(request.scope["path"].lstrip("/"), errors="replace")
        return RedirectResponse(f"{site.origin}/{path}{'?' if query else ''}{query}")

    def _admit(self, request: Request) -> ASGIApp:
        if request.method != "POST":
            self._site.limits.pages.spend(address_of(request))
            return self._app
        headers, origin = request.headers, self._site.origin
        # Another site can send neither our origin nor, without a preflight that we never answer, JSON.
        if headers.get("origin", origin) != origin or not headers.get("content-type", "").startswith(
            "application/json"
        ):
            raise Refused(
                "cross_site", f"Only the panel's own pages, at {origin}, can post here.", HTTPStatus.FORBIDDEN
            )
        if "transfer-encoding" in headers or int(headers.get("content-length", 0)) > MOST_BODY_BYTES:
            message = f"A post must state its length, which is at most {MOST_BODY_BYTES:,} bytes."
            raise Refused("too_large", message, HTTPStatus.REQUEST_ENTITY_TOO_LARGE)
        return self._app
