"""How large a request is, before a provider has counted it."""

from collections.abc import Sequence
from dataclasses import astuple, dataclass
from typing import Self

from harness.models.protocol import Audio, Image, Message, Reply, Request, ToolResult, UserMessage
from harness.usage import Usage

_CHARACTERS_A_TOKEN = 3
_TOKENS_AN_IMAGE = 1500
_TOKENS_A_SECOND_OF_AUDIO = 32  # As Gemini counts, which is more than OpenAI does.
# Upper bounds, for the budget: no tokeniser makes more than a token of a byte.
_MOST_TOKENS_FOR_TOOLS = 1500
_MOST_TOKENS_AN_IMAGE = 2500


@dataclass(frozen=True)
class Size:
    """The three measures by which servers limit a request."""

    tokens: int = 0
    images: int = 0
    bytes: int = 0

    @classmethod
    def of(cls, messages: Sequence[Message], tokens: int) -> Self:
        """Measure messages whose `tokens` are known. Images count at their base64 size, and text by characters."""
        images = [image for message in messages for image in _images(message)]
        text = sum(len(part) for message in messages for part in _texts(message))
        return cls(tokens, len(images), text + sum(len(image.data) * 4 // 3 for image in images))

    def largest(self, other: Self) -> Self:
        """The greater of the two sizes in each measure."""
        return type(self)(*map(max, astuple(self), astuple(other)))


def likely_input_tokens(request: Request) -> int:
    """The provider's own count up to the newest reply that has one, and an estimate for the rest."""
    counted, rest = _counted(request)
    return (counted or len(request.system) // _CHARACTERS_A_TOKEN) + sum(map(_likely_tokens, rest))


def most_input_tokens(request: Request) -> int:
    """Like `likely_input_tokens`, with an upper bound in place of the estimate."""
    counted, rest = _counted(request)
    text = sum(len(part.encode(errors="replace")) + 20 for message in rest for part in _texts(message))
    opening = len(request.system.encode()) + _MOST_TOKENS_FOR_TOOLS
    return (counted or opening) + text + _MOST_TOKENS_AN_IMAGE * Size.of(rest, 0).images + audio_tokens(rest)


def audio_tokens(messages: Sequence[Message]) -> int:
    """The most tokens that the messages' audio takes."""
    parts = [part for message in messages if isinstance(message, UserMessage) for part in message.parts]
    return sum(_TOKENS_A_SECOND_OF_AUDIO * (int(part.seconds) + 1) for part in parts if isinstance(part, Audio))


def fewest_tokens(text: str) -> int:
    """A lower bound on the tokens in a text, for any tokeniser."""
    return min(len(text.split()), len(text) // 5)


def estimated_usage(request: Request, reply: Reply) -> Usage:
    """Estimate a call's tokens for a server that reports none, so that the loop sees the window filling."""
    sent = len(request.system) // _CHARACTERS_A_TOKEN + sum(map(_likely_tokens, request.messages))
    return Usage(sent, _likely_tokens(reply))


def _counted(request: Request) -> tuple[int, Sequence[Message]]:
    for place in reversed(range(len(request.messages))):
        if isinstance(message := request.messages[place], Reply) and message.usage.input_tokens:
            return message.usage.total_tokens, request.messages[place + 1 :]
    return 0, request.messages


def _texts(message: Message) -> list[str]:
    if isinstance(message, Reply):
        return [message.text, message.thinking, *(call.arguments for call in message.tool_calls)]
    if isinstance(message, UserMessage):
        return [message.text, *(part for part in message.parts if isinstance(part, str))]
    return [message.text]


def _images(message: Message) -> list[Image]:
    if isinstance(message, UserMessage):
        return [part for part in message.parts if isinstance(part, Image)]
    return [message.image] if isinstance(message, ToolResult) and message.image else []


def _likely_tokens(message: Message) -> int:
    media = _TOKENS_AN_IMAGE * len(_images(message)) + audio_tokens([message])
    return media + sum(map(len, _texts(message))) // _CHARACTERS_A_TOKEN
