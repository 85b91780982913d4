"""The HTTP side that the servers share: keys, scripts, faults and the prompt cache."""

import base64
import hashlib
import json
import re
import select
import socket
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from harness.usage import Usage
from tests.support.model_servers.script import Fault, Seen, Turn, tokens_in

KEY = "sk-loopback-0123456789abcdef"
TOKENS_AN_IMAGE = 1000
_SUMMARY = re.compile(r"This is the work up to turn (\d+)\.")
_MAGIC = {"image/jpeg": b"\xff\xd8", "image/png": b"\x89PNG", "image/gif": b"GIF8", "image/webp": b"RIFF"}


class Refusal(Exception):
    def __init__(self, message, status=400, code=None):
        super().__init__(message)
        self.status, self.code = status, code


def require(condition, message, status=400, code=None):
    if not condition:
        raise Refusal(message, status, code)


def digest(*parts):
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:32]


def pieces(text):
    """A text as a stream carries it."""
    size = max(1, -(-len(text) // 3))
    return [text[start : start + size] for start in range(0, len(text), size)]


class ModelServer:
    """`script` is a function from Seen to a Turn or a Fault, or a list of them.

    A list is played by the conversation's turn, so a repeated or resumed call gets the same reply, and any number of
    attempts can share a server. Each Fault in it strikes once for each model and brief, before the Turn that follows.
    `summaries` are used up in order, and then the server writes its own. `faults` is asked first about every request.
    A request that is refused as malformed fails the `with` block, unless the test clears `refusals`.
    """

    model = key_variable = path = None
    closing_events = None  # How many events, from the one that gives the stop reason to the last.
    keeps_connections = True  # Otherwise it drops a second request on one, as if it had just closed it.
    max_images = 100
    max_bytes = 32_000_000
    default_cap = None  # Tokens in a reply to a request that sets no cap.
    max_output_tokens = None
    served_by = None  # The model that answers, if it is not the one asked for.
    trims_to = None  # It drops the tokens of a prompt beyond this, and says nothing.
    card = None  # What its models endpoint says of the model.
    cache_seconds = 300

    def __init__(self, script=(), *, summaries=(), faults=None, key=KEY, context_window=None, keep=True, **limits):
        self.script, self.summaries, self.faults = script, list(summaries), faults
        self.key, self.context_window, self.keep = key, context_window, keep
        for name, value in limits.items():
            assert hasattr(self, name), name
            setattr(self, name, value)
        self.requests, self.refusals = [], []
        self.in_flight = self.most_in_flight = 0
        self.stopping = threading.Event()
        self._lock = threading.RLock()
        self._struck, self._cached = set(), {}

    def __enter__(self):
        self._http = _Listener(("127.0.0.1", 0), _Handler)
        self._http.api = self
        threading.Thread(target=self._http.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, failure, *_):
        self.stopping.set()
        self._http.shutdown()
        self._http.server_close()
        assert failure or not self.refusals, f"The server refused: {self.refusals}"

    @property
    def url(self):
        return f"http://127.0.0.1:{self._http.server_port}/v1"

    @property
    def arguments(self):
        return ["--model", self.model, "--base-url", self.url]

    @property
    def env(self):
        return {self.key_variable: self.key} if self.key else {}

    def wait_for(self, condition, timeout=300):
        """Wait for a request that meets `condition`, and return it."""
        deadline = time.monotonic() + timeout
        while not (found := [seen for seen in list(self.requests) if condition(seen)]):
            assert time.monotonic() < deadline, "The request never came."
            time.sleep(0.01)
        return found[0]

    # What each API defines.

    def read(self, seen):
        """Fill `seen` from its body, or raise Refusal."""
        raise NotImplementedError

    def events(self, turn, seen):
        raise NotImplementedError

    def error(self, status, message, code=None):
        raise NotImplementedError

    def refusal_for(self, kind, seen):
        """The API's own words for `bad_key`, `no_credit` or `overflow`."""
        raise NotImplementedError

    def stream_error(self):
        return self.error(500, "The server had an error while processing your request.")

    def framed(self, event):
        return f"event: {event['type']}\ndata: {json.dumps(event)}\n\n"

    def key_in(self, headers):
        return headers.get("authorization", "").removeprefix("Bearer ")

    def caches(self, seen):
        return True

    def unstreamed(self, turn, seen):
        """The whole reply as one object, where the server offers that."""

    # What they share.

    def add_image(self, seen, media_type, text):
        try:
            data = base64.b64decode(text, validate=True)
        except ValueError:
            raise Refusal("invalid base64 data") from None
        require(data.startswith(_MAGIC.get(media_type, b"?")), f"Image does not match the media type {media_type}")
        seen.images.append(data)
        seen.tokens += TOKENS_AN_IMAGE

    def add_track(self, seen, text):
        data = base64.b64decode(text, validate=True)
        require(data.startswith(b"\xff\xfb"), "The data provided for 'input_audio' is not of valid mp3 format.")
        seen.tracks.append(data)

    def add_image_url(self, seen, url):
        head, _, text = url.partition(";base64,")
        self.add_image(seen, head.removeprefix("data:"), text)

    def receive(self, path, headers, content):
        """Returns the request and the reply that is due, or raises Refusal."""
        seen = Seen({}, headers, time=time.monotonic())
        if self.key and self.key_in(headers) != self.key:
            raise self.refusal_for("bad_key", seen)
        require(re.fullmatch(self.path, path), f"Invalid URL (POST {path})", 404)
        require(len(content) <= self.max_bytes, "Request exceeds the maximum size", 413)
        try:
            require(headers.get("content-type", "").startswith("application/json"), "The body must be JSON")
            seen.body = json.loads(content.decode(), parse_constant=lambda name: require(False, f"{name} is not JSON"))
            if b"\\ud" in content:
                json.dumps(seen.body, ensure_ascii=False).encode()  # Half of a surrogate pair is refused.
            seen.model = seen.body.get("model")
            self.read(seen)
            most = self.max_output_tokens
            require(not most or (seen.cap or 0) <= most, f"Invalid max_tokens value, the valid range is [1, {most}]")
        except (Refusal, LookupError, TypeError, ValueError, AttributeError) as error:
            refusal = error if isinstance(error, Refusal) else Refusal(f"Malformed request: {error!r}")
            self.refusals.append(str(refusal))
            raise refusal from None
        seen.turn += max((int(found[1]) for text in seen.said if (found := _SUMMARY.search(text))), default=0)
        with self._lock:
            turn = self._choose(seen)
            self.requests.append(seen)
        if isinstance(seen.answer, Fault) and seen.answer.kind in ("no_credit", "overflow"):
            raise self.refusal_for(seen.answer.kind, seen)
        return seen, turn

    def _choose(self, seen):
        too_long = self.context_window and seen.tokens > self.context_window
        fault = Fault.overflow() if too_long else self.faults and self.faults(seen)
        due = Turn("Let me see.", thinking="Where was I?")
        if seen.is_summary:
            own = Turn(f"This is the work up to turn {seen.turn - 1}.")
            step = self.summaries.pop(0) if self.summaries and not fault else own
        elif callable(self.script):
            step = fault or self.script(seen)
        else:
            places = [place for place, step in enumerate(self.script) if isinstance(step, Turn)]
            start = [-1, *places][min(seen.turn - 1, len(places))] + 1
            ahead = [*list(enumerate(self.script))[start:], (None, Turn("The script has ended."))]
            due = next(step for _, step in ahead if isinstance(step, Turn))
            place, step = next(pair for pair in ahead if (seen.model, seen.brief, pair[0]) not in self._struck)
            if isinstance(step, Fault) and not fault:
                self._struck.add((seen.model, seen.brief, place))
        seen.tokens = min(seen.tokens, self.trims_to or seen.tokens)
        seen.answer = fault or (self._capped(step, seen) if isinstance(step, Turn) else step)
        turn = seen.answer if isinstance(seen.answer, Turn) else due
        seen.usage = turn.usage or self._usage(turn, seen)
        return turn

    def _capped(self, turn, seen):
        cap = seen.cap or self.default_cap
        is_cut = self.default_cap and tokens_in(turn.text) > cap
        return Turn(turn.text[: 4 * cap], stop="token_limit") if is_cut else turn

    def _usage(self, turn, seen):
        """The cache holds the newest answered request of each conversation, from the start of that request."""
        conversation = seen.model, seen.system, seen.brief, str(seen.body.get("tool_choice"))
        cached_turn, cached, expiry = self._cached.get(conversation, (0, 0, 0))
        is_kept = self.caches(seen) and seen.time < expiry
        read = cached if is_kept and cached_turn <= seen.turn and cached <= seen.tokens else 0
        if self.caches(seen) and isinstance(seen.answer, Turn):
            expiry = seen.time + self.cache_lifetime(seen)
            self._cached[conversation] = seen.turn, 0 if seen.is_summary else seen.tokens, expiry
        reasoning = tokens_in(turn.thinking) if turn.thinking else 0
        output = reasoning + tokens_in(turn.text + "".join(call.arguments for call in turn.calls))
        return Usage(seen.tokens, output, read, self.cache_writes(seen, read), reasoning)

    def cache_lifetime(self, seen):
        return self.cache_seconds

    def model_for(self, seen):
        return self.served_by or seen.model

    def cache_writes(self, seen, read):
        return 0

    def count_in_flight(self, change):
        with self._lock:
            self.in_flight += change
            self.most_in_flight = max(self.most_in_flight, self.in_flight)


class _Listener(ThreadingHTTPServer):
    request_queue_size = 128


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    used = False

    def handle(self):
        with suppress(ConnectionError):
            super().handle()

    def log_message(self, *_):
        pass

    def do_GET(self):
        api = self.server.api
        if not api.card or not self.path.startswith("/v1/models"):
            self._send(404, api.error(404, "Not found"))
        elif api.key and api.key_in({name.lower(): value for name, value in self.headers.items()}) != api.key:
            self._send(401, api.error(401, "No key"))
        else:
            self._send(200, {"data": [{"id": "another"}, api.card]} if self.path == "/v1/models" else api.card)

    def do_POST(self):
        api = self.server.api
        length = int(self.headers["content-length"])
        content = self.rfile.read(length)
        if len(content) < length or api.stopping.is_set() or (self.used and not api.keeps_connections):
            self.close_connection = True
            return
        self.used = True
        api.count_in_flight(1)
        try:
            seen, turn = api.receive(self.path, {name.lower(): value for name, value in self.headers.items()}, content)
            try:
                self._answer(api, seen, turn)
            finally:
                if not api.keep:
                    seen.body, seen.images, seen.results = {}, [], []
        except Refusal as refusal:
            self._send(refusal.status, api.error(refusal.status, str(refusal), refusal.code))
        finally:
            api.count_in_flight(-1)

    def _answer(self, api, seen, turn):
        fault = seen.answer if isinstance(seen.answer, Fault) else None
        if not fault:
            api.stopping.wait(turn.seconds)
        if fault and fault.kind == "drop":
            self.close_connection = True
        elif fault and fault.kind == "http":
            status = 500 if fault.status == 200 else fault.status
            self._send(fault.status, fault.body or api.error(status, "Please try again later."), fault.retry_after)
        elif whole := api.unstreamed(turn, seen):
            self._send(200, whole)
        else:
            self._stream(api, [api.framed(event) for event in api.events(turn, seen)], fault)

    def _send(self, status, body, retry_after=None):
        content = (body if isinstance(body, str) else json.dumps(body)).encode()
        self.send_response(status)
        self.send_header("content-type", "text/html" if isinstance(body, str) else "application/json")
        self.send_header("content-length", str(len(content)))
        if retry_after is not None:
            self.send_header("retry-after", str(retry_after))
        if 300 <= status < 400:
            self.send_header("location", "/moved")
        self.end_headers()
        self.wfile.write(content)

    def _stream(self, api, frames, fault):
        kind = fault and fault.kind
        if fault:
            frames = frames[: round(fault.share * (len(frames) - api.closing_events))]
        if kind == "stream_error":
            frames.append(api.framed(api.stream_error()))
        if kind == "garbled":
            frames.append(api.framed({"type": "content_block_delta"}).replace("}", ""))
        self.send_response(200)
        self.send_header("content-type", "text/event-stream; charset=utf-8")
        self.send_header("transfer-encoding", "chunked")
        self.end_headers()
        frames = [frame.encode() if isinstance(frame, str) else frame for frame in frames]
        chunks = b"".join(b"%x\r\n%s\r\n" % (len(frame), frame) for frame in frames)
        self.close_connection = kind in ("cut", "hang")
        self.wfile.write(chunks if self.close_connection else chunks + b"0\r\n\r\n")
        while kind == "hang" and not api.stopping.is_set() and not self._client_left():
            pass

    def _client_left(self):
        return select.select([self.connection], [], [], 0.05)[0] and not self.connection.recv(1, socket.MSG_PEEK)
