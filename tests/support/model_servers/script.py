"""What a server is told to do, and what it saw."""

import json
import random
from collections.abc import Sequence
from dataclasses import dataclass, field

from harness.usage import Usage


@dataclass(frozen=True)
class Call:
    name: str
    arguments: str


def call(name, written=None, /, **arguments):
    """`written` is the arguments' exact text, for broken JSON."""
    return Call(name, json.dumps(arguments) if written is None else written)


@dataclass(frozen=True)
class Turn:
    """A reply. `stop` is a value of Stop, or the API's own word. Without `usage`, the server counts tokens."""

    text: str = ""
    calls: Sequence[Call] = ()
    thinking: str = ""
    stop: str = "complete"
    usage: Usage | None = None
    seconds: float = 0


@dataclass(frozen=True)
class Fault:
    """A failed try. One that strikes inside a stream first sends `share` of the reply that was due."""

    kind: str
    status: int = 200
    retry_after: float | str | None = None
    body: object = None
    share: float = 0.6

    @classmethod
    def http(cls, status, body=None, retry_after=None):
        """Without `body`, the API's usual one for that status."""
        return cls("http", status, retry_after, body)

    @classmethod
    def rate_limit(cls, retry_after=None):
        return cls.http(429, retry_after=retry_after)

    @classmethod
    def no_credit(cls):
        return cls("no_credit")

    @classmethod
    def overflow(cls):
        return cls("overflow")

    @classmethod
    def drop(cls):
        """The connection closes with no answer."""
        return cls("drop")

    @classmethod
    def cut(cls, share=0.6):
        """The connection closes in the middle of the stream."""
        return cls("cut", share=share)

    @classmethod
    def ends_early(cls, share=0.6):
        """The stream ends cleanly, before the reply has."""
        return cls("ends_early", share=share)

    @classmethod
    def stream_error(cls, share=0.6):
        return cls("stream_error", share=share)

    @classmethod
    def garbled(cls, share=0.6):
        """An event holds half of its JSON."""
        return cls("garbled", share=share)

    @classmethod
    def hang(cls, share=0.6):
        """The stream falls silent until the client or the server goes away."""
        return cls("hang", share=share)


PASSING_FAULTS = (
    Fault.rate_limit(retry_after=0),
    Fault.http(500),
    Fault.http(503),
    Fault.http(200),
    Fault.drop(),
    Fault.cut(),
    Fault.ends_early(),
    Fault.stream_error(),
    Fault.garbled(),
)


def random_faults(share, seed=0):
    """For a server's `faults`: that share of requests meets a fault which a retry mends."""
    chance = random.Random(seed)
    return lambda seen: chance.choice(PASSING_FAULTS) if chance.random() < share else None


@dataclass
class Seen:
    """A request, the same for every API. `turn` counts from 1 and is read from the conversation, past summaries too.

    `said` is every user text, `results` every tool result's text, and `news` what follows the newest reply.
    """

    body: dict
    headers: dict
    model: str = ""
    system: str = ""
    cap: int | None = None
    turn: int = 1
    said: list[str] = field(default_factory=list)
    results: list[str] = field(default_factory=list)
    news: list[str] = field(default_factory=list)
    images: list[bytes] = field(default_factory=list, repr=False)
    tracks: list[bytes] = field(default_factory=list, repr=False)
    tokens: int = 0
    usage: Usage | None = None
    answer: Turn | Fault | None = None
    time: float = 0
    history: str = ""  # A digest, for the APIs whose signatures cover the conversation.

    @property
    def brief(self):
        return self.said[0]

    @property
    def is_summary(self):
        """Told from the text alone, as a model would."""
        return bool(self.news) and "replaced by a summary" in self.news[-1]

    def add_text(self, text, to=None):
        self.tokens += tokens_in(text)
        if to is not None:
            to.append(text)
            self.news.append(text)

    def add_reply(self):
        self.turn += 1
        self.news.clear()


def tokens_in(text):
    return len(text) // 4 + 1
