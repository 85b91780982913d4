"""What every music provider does. A new one is a subclass in providers/, and a row in the table there."""

import os
import re
from abc import ABC, abstractmethod
from base64 import b64decode
from dataclasses import dataclass, field
from typing import Any, ClassVar
from urllib.parse import quote, urljoin

import httpx

from harness.errors import AccountError, Refused, RequestRejected, Transient
from harness.music.declaration import Declaration
from harness.music.errors import InDoubt, JobFailed, JobLost
from harness.music.wire import Reply, excerpt, exchange, for_the_record
from harness.store import Finding
from paragone_base import MachineError
from paragone_base.retry import retry_after

# For services with no code for moderation. A refusal is final, so a word that other errors also use is left out.
MODERATION = re.compile(
    r"\b(moderation|nsfw|recitation|prohibited[ _]content|content[ _]policy(_violation)?|responsible ai|flagged"
    r"|safety (filter|check|system|polic|reason)\w*|sensitive (content|word)s?|copyrighted)\b",
    re.IGNORECASE,
)
_GATEWAY_TIMEOUTS = (504, 524)
_MOST_REDIRECTS = 5
_KEPT_HEADERS = ("content-type", "request-id", "x-request-id", "song-id", "seed", "finish-reason")


@dataclass(frozen=True)
class Request:
    """The paid call, as it is sent and recorded. `path` follows the provider's address."""

    path: str
    body: dict[str, Any]
    query: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Job:
    """All that is needed to fetch a track later, from any machine."""

    id: str
    paths: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Track:
    """What a provider delivered. `audio` is not yet checked to be audio, and `returned` is the rest of the reply."""

    audio: bytes
    returned: Any = None
    flags: list[Finding] = field(default_factory=list)


class MusicProvider(ABC):
    """A music service. A subclass writes `request` and `submit`, and `collect` if the service answers with a job."""

    address: ClassVar[str] = ""
    key_variables: ClassVar[tuple[str, ...]] = ()
    other_variables: ClassVar[tuple[str, ...]] = ()
    key_header: ClassVar[tuple[str, str]] = ("authorization", "Bearer {}")
    needs_key: ClassVar[bool] = True
    scripted: ClassVar[bool] = False
    # True where an unknown job looks like a pending one, so that one which is overdue must be given up.
    forgets_jobs: ClassVar[bool] = False

    def __init__(self, model: Declaration, vocals: bool = False, timeout: float = 900) -> None:
        """A run sets `vocals` from its benchmark, and `timeout` from the settings."""
        self.model, self.vocals, self.timeout = model, vocals, timeout

    @abstractmethod
    def request(self, fields: dict[str, Any]) -> Request:
        """Wrap the model's fields for the wire. It needs no key and sends nothing."""

    @abstractmethod
    def submit(self, request: Request) -> Track | Job:
        """Make the one paid call. Returns the track, or a job to collect it from."""

    def collect(self, job: Job) -> Track | None:
        """Fetch a job's track, or return None while it runs. It costs nothing, so it can be repeated."""
        raise JobLost(f"{self.model.service} has no jobs")

    def cautions(self, prompt: str) -> list[Finding]:
        """What is known to go wrong with a prompt here."""
        return []

    @property
    def variables(self) -> set[str]:
        """The environment variables that this model's calls read."""
        return {*self._key_variables, *self.other_variables}

    @property
    def base_url(self) -> str:
        """The model's own address, or else the provider's."""
        return self.model.base_url or self.address

    def url(self, path: str) -> str:
        """Join a path to the provider's address, which may or may not end with the API's version."""
        return self.base_url.removesuffix("/" + path.lstrip("/").partition("/")[0]) + path

    def require_key(self) -> str:
        """Return the key, or "" if none is needed. Raises AccountError if it is missing or malformed."""
        variable = self._key_variable
        key = os.environ.get(variable, "").strip()
        if not key and variable and (self.needs_key or self.model.api_key_env):
            raise AccountError(f"{self.model.model} needs a key. Set {variable} in the environment or in .env.")
        if not re.fullmatch(r"[!-~]*", key):
            raise AccountError(f"{variable} holds a space or a character that no key has. Copy the key again.")
        return key

    @property
    def _key_variables(self) -> tuple[str, ...]:
        return (self.model.api_key_env,) if self.model.api_key_env else self.key_variables

    @property
    def _key_variable(self) -> str:
        names = self._key_variables or ("",)
        return next((name for name in names if os.environ.get(name, "").strip()), names[-1])

    def pay(self, request: Request, **encoding: Any) -> Reply:
        """Make the paid call. Raises InDoubt if it may have been billed without an answer."""
        encoding = encoding or {"json": request.body}
        reply = self.call("POST", request.path, paid=True, params=request.query, **encoding)
        if reply.status in _GATEWAY_TIMEOUTS:
            raise InDoubt(f"A gateway gave up waiting for {self.model.service} (HTTP {reply.status})")
        if reply.status == 303:  # Unlike other redirects, this one says that the call was acted on.
            raise InDoubt(f"{self.model.service} sent the call on to another address (HTTP 303)")
        return self.checked(reply)

    def poll(self, path: str, **request: Any) -> Reply:
        """Ask about a job, at no cost. Raises JobLost if the provider no longer has it."""
        reply = self.call("GET", path, **request)
        if reply.status in (404, 410):
            raise JobLost(f"{self.model.service} no longer has the job ({reply.message})")
        return self.checked(reply)

    def call(self, method: str, path: str, paid: bool = False, accept: str = "*/*", **request: Any) -> Reply:
        """Send a request with the key, which goes only to the provider's own address and never along a redirect."""
        key, (header, form) = self.require_key(), self.key_header
        headers = {"accept": accept} | ({header: form.format(key)} if key else {})
        url = self.url(path)
        reply = exchange(method, url, self.timeout, paid=paid, key=key, headers=headers, **request)
        if method == "GET" and _is_redirect(reply):
            return self._download(urljoin(url, reply.headers["location"]))
        return reply

    def checked(self, reply: Reply) -> Reply:
        """Return the reply, or raise the error that it stands for."""
        if failure := self.failure(reply):
            raise failure
        return reply

    def failure(self, reply: Reply) -> Exception | None:
        """What a reply means if it is an error, whatever its status. Providers add their own codes."""
        if 200 <= reply.status < 300:
            return None
        if reply.status in (401, 402, 403):
            return self.account_error(reply.message)
        if reply.status in (408, 409, 429) or reply.status >= 500:
            return Transient(f"HTTP {reply.status}, {reply.message}", retry_after(reply.headers))
        return self.rejection(f"HTTP {reply.status}, {reply.message}")

    def account_error(self, message: str) -> AccountError:
        """The error for a bad key or a lack of credit."""
        return AccountError(
            f"{self.model.service} turned the account away: {message}. "
            f"Check {self._key_variable} and the credit, then run the same command to resume."
        )

    def rejection(self, message: str) -> RequestRejected:
        """The error for a request that the provider will not take."""
        return RequestRejected(
            f"{self.model.service} rejected the request for {self.model.id}: {message}. "
            "Check the model's declaration and address with --dry-run."
        )

    def job(self, reply: Reply, id_path: str) -> Job:
        """The job whose id is at `id_path` in the reply. Raises InDoubt if there is none."""
        if isinstance(job_id := reply.get(id_path), str | int) and 0 < len(str(job_id)) < 1000:
            return Job(str(job_id))
        raise InDoubt(f"The reply names no job ({reply.message})", reply.redacted)

    def linked_track(self, result: Reply, usual_field: str) -> Track:
        """Download the track that a finished job links to, in the model's `audio_field` or else `usual_field`.

        The field holds an address, a table with a `url`, or a list of either.
        """
        path = self.model.audio_field or usual_field
        found = (result.get(path + rest) for rest in ("", ".url", ".0", ".0.url"))
        if not (url := next((item for item in found if isinstance(item, str)), None)):
            raise RequestRejected(
                f"The finished job of {self.model.model} has no audio at {path}. Set audio_field and run the same "
                f"command, which collects the same job. Its reply was: {excerpt(for_the_record(result.json))}."
            )
        audio = from_base64(url.partition(",")[2]) if url.startswith("data:") else self._download(url).body
        return Track(audio, result.json)

    def _download(self, url: str) -> Reply:
        reply = self._fetch(url)
        if reply.status in (403, 404, 410):
            raise JobLost(f"The track is no longer at its address (HTTP {reply.status})")
        if reply.status != 200:
            raise Transient(f"the download gave HTTP {reply.status}", retry_after(reply.headers))
        return reply

    def _fetch(self, url: str) -> Reply:
        """GET a URL with no key, following redirects. Plain HTTP is allowed only if the provider itself uses it."""
        for _ in range(_MOST_REDIRECTS):
            try:
                target = httpx.URL(url)
            except httpx.InvalidURL:
                target = httpx.URL()
            if not target.host or target.scheme not in ("https", httpx.URL(self.base_url).scheme):
                raise MachineError(f"The track's address is not an HTTPS one: {excerpt(url.partition('?')[0])}.")
            if not _is_redirect(reply := exchange("GET", url, self.timeout)):
                return reply
            url = urljoin(url, reply.headers["location"])
        raise Transient(f"the download was redirected {_MOST_REDIRECTS} times")


def _is_redirect(reply: Reply) -> bool:
    return 300 <= reply.status < 400 and "location" in reply.headers


def raw_track(reply: Reply) -> Track:
    """Make a Track of a reply whose body should be the audio, keeping the headers that identify it."""
    headers = {name: reply.headers[name] for name in _KEPT_HEADERS if name in reply.headers}
    return Track(reply.redacted, {"headers": headers})


def failed_job(reason: object) -> Refused | JobFailed:
    """The error for a job that ended without a track: a refusal if its reason reads like moderation."""
    text = excerpt(reason or "no reason was given")
    return Refused(text) if MODERATION.search(text) else JobFailed(text)


def from_base64(text: object) -> bytes:
    """Decode base64 audio. Text that cannot be decoded is returned as bytes, to be rejected as not audio and kept."""
    try:
        return b64decode(str(text) + "==", altchars=b"-_")
    except ValueError:
        return str(text).encode(errors="replace")


def in_path(text: str) -> str:
    """Quote text for one segment of a URL's path."""
    return quote(text, safe="")
