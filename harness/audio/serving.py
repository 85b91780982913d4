"""Sends a stored track to a browser, as loud as `playback` says."""

import re
from collections.abc import Mapping
from http import HTTPStatus

from starlette.requests import Request
from starlette.responses import FileResponse, Response

from harness.audio.playback import playback_bytes, steps_down
from harness.store import StoredAttempt

_TYPE = "audio/mpeg"
_RANGE = re.compile(r"bytes=(?:(\d{1,18})-(\d{0,18})|-(\d{1,18}))")


def track_response(stored: StoredAttempt, request: Request, headers: Mapping[str, str] | None = None) -> Response:
    """The track, or the range of it that was asked for: without ranges a player cannot seek."""
    if not steps_down(stored.record):
        return FileResponse(stored.track, media_type=_TYPE, headers=headers)
    track = playback_bytes(stored)
    size, headers = len(track), {**(headers or {}), "Accept-Ranges": "bytes"}
    if not (asked := _RANGE.fullmatch(request.headers.get("range", ""))):
        return Response(track, media_type=_TYPE, headers=headers)
    first = int(asked[1]) if asked[1] else max(0, size - int(asked[3]))
    last = min(int(asked[2] or size), size - 1)
    if first > last:
        return Response(None, HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE, {"Content-Range": f"bytes */{size}"})
    headers["Content-Range"] = f"bytes {first}-{last}/{size}"
    return Response(track[first : last + 1], HTTPStatus.PARTIAL_CONTENT, headers, _TYPE)
