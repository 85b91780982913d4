"""Polite, resumable requests to one source."""

import hashlib
import json
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

import httpx

from asset_library.errors import AskedToStayAway, NotFound, PackError, SourceDown
from asset_library.settings import AssetSettings
from paragone_base import VERSION
from paragone_base.files import hash_json
from paragone_base.retry import Retryable, retried, retry_after

T = TypeVar("T")

USER_AGENT = f"Paragone/{VERSION} (asset library sync)"
MAX_REPLY_BYTES = 16 * 2**20
LONGEST_WAIT = 300


class Web:
    """An HTTP client for one source, which makes one request at a time with a pause between them.

    `on_activity` is told how far a download has come, and `on_wait` of each retry.
    """

    def __init__(self, address: str, settings: AssetSettings) -> None:
        self.address = address.rstrip("/")
        self._settings = settings
        self.on_activity: Callable[[str], None] = lambda activity: None
        self.on_wait: Callable[[str], None] = lambda text: None
        self._next_request = 0.0
        self._client = httpx.Client(
            # A range counts encoded bytes, so only an unencoded download can be resumed.
            headers={"User-Agent": USER_AGENT, "Accept-Encoding": "identity"},
            timeout=settings.timeout,
            follow_redirects=True,
            event_hooks={"request": [self._keep_secure]},
        )

    def close(self) -> None:
        """Close the connections."""
        self._client.close()

    def text(self, path: str) -> str:
        """Get a path of the source as text, with retries."""
        return self._retried(lambda: self._read(self.address + path)).decode(errors="replace")

    def json(self, path: str) -> Any:
        """Get a path of the source as JSON. Raises SourceDown if it answers with anything else."""
        try:
            return json.loads(self.text(path))
        except (ValueError, RecursionError):
            raise SourceDown(f"{self.address}{path} did not answer with JSON. Try again later.") from None

    def download(self, url: str, target: Path, size: int | None = None, md5: str | None = None) -> Path:
        """Download `url` to `target`, resuming any partial file that an earlier try or sync left beside it."""
        self.refuse_past_limit(url, size or 0)
        target.parent.mkdir(parents=True, exist_ok=True)
        if md5 and target.exists() and _md5(target) == md5:
            return target
        partial = target.with_name(f".{hash_json([url, size, md5])[:16]}.partial")
        self._retried(lambda: self._complete(url, partial, size, md5))
        partial.with_suffix(".version").unlink(missing_ok=True)
        return partial.replace(target)

    def _read(self, url: str) -> bytes:
        body = bytearray()
        with self._opened(url, {}) as response:
            for chunk in response.iter_bytes():
                body += chunk
                if len(body) > MAX_REPLY_BYTES:
                    raise PackError(f"The reply of {url} is larger than {MAX_REPLY_BYTES >> 20} MiB.")
        return bytes(body)

    def _complete(self, url: str, partial: Path, size: int | None, md5: str | None) -> None:
        version = partial.with_suffix(".version")
        start = partial.stat().st_size if partial.exists() else 0
        known = version.read_text() if version.exists() else ""
        # With neither a version nor a checksum, two halves might come from different files.
        resumes = start > 0 and bool(known or md5)
        headers = {"Range": f"bytes={start}-"} | ({"If-Range": known} if known else {}) if resumes else {}
        with self._opened(url, headers) as response:
            if response.status_code == httpx.codes.OK:
                start = 0
                partial.write_bytes(b"")
                version.write_text(_version(response))
            elif not resumes or not response.headers.get("Content-Range", "").startswith(f"bytes {start}-"):
                partial.unlink(missing_ok=True)
                raise Retryable("the server could not resume the download")
            length = response.headers.get("Content-Length", "")
            self._append(response, partial, start, start + int(length) if length.isdecimal() else size)
        if md5 and _md5(partial) != md5:
            partial.unlink()
            raise Retryable(f"{url} does not have the checksum that the source lists")

    def _append(self, response: httpx.Response, partial: Path, done: int, total: int | None) -> None:
        self.refuse_past_limit(response.url, total or 0)
        with partial.open("ab") as file:
            for chunk in response.iter_bytes():
                done += len(chunk)
                self.refuse_past_limit(response.url, done)
                file.write(chunk)
                file.flush()
                self.on_activity(f"{done / 1e6:.1f}{f' of {total / 1e6:.1f}' if total else ''} MB")
        if total and done < total:
            raise Retryable("the download was cut short")

    def refuse_past_limit(self, url: object, size: int) -> None:
        """Raise PackError if a download of `size` bytes would pass `max_pack_mib`."""
        if size > self._settings.max_pack_bytes:
            raise PackError(f"{url} is larger than {self._settings.max_pack_mib} MiB. Raise [assets] max_pack_mib.")

    @contextmanager
    def _opened(self, url: str, headers: dict[str, str]) -> Iterator[httpx.Response]:
        time.sleep(max(0, self._next_request - time.monotonic()))
        try:
            with self._client.stream("GET", url, headers=headers) as response:
                _raise_for_status(response)
                yield response
        except (httpx.InvalidURL, httpx.UnsupportedProtocol, httpx.TooManyRedirects) as error:
            raise PackError(f"{url} cannot be fetched: {str(error).rstrip('.')}.") from None
        except httpx.RequestError as error:
            raise Retryable(f"{httpx.URL(url).host}: {str(error).rstrip('.') or type(error).__name__}") from None
        finally:
            self._next_request = time.monotonic() + self._settings.pause

    def _keep_secure(self, request: httpx.Request) -> None:
        if self.address.startswith("https:") and request.url.scheme != "https":
            raise PackError(f"The source points to {request.url}, which is not HTTPS. Add the pack by hand.")

    def _retried(self, request: Callable[[], T]) -> T:
        tries = self._settings.tries
        try:
            return retried(
                request,
                tries=tries,
                first_wait=self._settings.first_wait,
                longest_wait=LONGEST_WAIT,
                on_wait=lambda error, seconds: self.on_wait(f"{error}; trying again in {seconds:.0f} s"),
            )
        except Retryable as error:
            # The next pack must wait too.
            self._next_request = max(self._next_request, time.monotonic() + (error.retry_after or 0))
            raise SourceDown(f"Gave up after try {tries}: {error}. Sync again later.") from None


def _raise_for_status(response: httpx.Response) -> None:
    status = response.status_code
    answer = f"{response.url} answered {status} {response.reason_phrase}".rstrip()
    if status in (408, 429) or status >= 500:
        if (seconds := retry_after(response.headers) or 0) > LONGEST_WAIT:
            raise AskedToStayAway(f"{answer}, and asks for a pause of {seconds / 60:.0f} min. Sync again after it.")
        raise Retryable(answer, seconds)
    if status in (404, 410):
        raise NotFound(f"{answer}. Check the catalog's entry.")
    if status not in (200, 206, 416):
        refusal = SourceDown if status in (401, 403) else PackError  # A site that blocks us must not be hammered.
        raise refusal(f"{answer}. Download the pack in a browser, and add it with `paragone assets add`.")


def _version(response: httpx.Response) -> str:
    """What If-Range takes: a strong tag or a date."""
    tag = response.headers.get("ETag", "")
    return str(tag if tag.startswith('"') else response.headers.get("Last-Modified", ""))


def _md5(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, lambda: hashlib.md5(usedforsecurity=False)).hexdigest()
