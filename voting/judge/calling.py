"""A judge, and one paid call to it."""

import json
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from importlib.resources import files
from pathlib import Path

from harness.errors import BadReply, Blocked, Refused, RequestRejected, Transient, may_be_billed
from harness.models.protocol import Model, Reply, Request, Stop
from harness.models.sizes import audio_tokens, most_input_tokens
from harness.retry import ProviderSettings, Retrier
from harness.store.record import timestamp
from harness.supervisor import Supervisor
from paragone_base import InputError
from paragone_base.files import hash_json, hash_text, read_limited
from paragone_base.text import without_secrets
from voting.judge.evidence import VERDICT_TOOL
from voting.judge.pairs import Pair
from voting.judge.verdicts import Answer, Card, Verdict

_LONGEST_TEXT = 20_000
# These say what a server takes, so a change in one does not make another judge.
_LIMITS = ("context_window", "max_output_tokens", "max_images", "max_image_bytes", "vision", "served_by", "headers")
_WINNERS: dict[str, Answer] = {"first": "first", "second": "second", "tie": "tie"}


def read_prompt(path: Path | None) -> str:
    """A user's prompt, or the built-in one. Line endings and a byte-order mark make no difference."""
    if path is None:
        return files(__package__).joinpath("prompt.md").read_text(encoding="utf-8").strip()
    try:
        text = "\n".join(read_limited(path, 1).decode("utf-8-sig").splitlines()).strip()
    except OSError as error:
        raise InputError(f"Cannot read the prompt {path}: {error.strerror}.") from None
    except UnicodeDecodeError:
        text = "\0"
    if "\0" in text:
        raise InputError(f"{path} is not UTF-8 text. Save it again as UTF-8.")
    if not text:
        raise InputError(f"{path} is empty. Write the judge's instructions in it.")
    return text


@dataclass(frozen=True)
class ModelJudge:
    """A language model with a prompt. `provider` has its retries and its concurrency."""

    name: str
    model: Model
    prompt: str
    provider: ProviderSettings

    @cached_property
    def card(self) -> Card:
        """What identifies the judge: its name, its prompt's hash, and its model's settings less server limits."""
        profile = self.model.profile
        settings = {name: value for name, value in profile.settings.items() if name not in _LIMITS}
        prompt_hash = hash_text(self.prompt)
        return Card(name=self.name, model_settings=settings, prompt_hash=prompt_hash, scripted=profile.scripted)

    @cached_property
    def version(self) -> str:
        """An id that changes with the name, the model, its options or the prompt."""
        digest = hash_json([self.name, self.card.model_settings, self.card.prompt_hash])
        return f"v{digest[:11]}"  # The letter keeps a spreadsheet from taking it for a number.

    def most_usd(self, request: Request) -> float | None:
        """The most that a call can cost, or None if the price is unknown."""
        most = self.model.most_usd(most_input_tokens(request))
        return None if most is None else most + self.audio_surcharge(audio_tokens(request.messages))

    def audio_surcharge(self, tokens: int) -> float:
        """What so many tokens of audio cost beyond the input rate, at which a client prices them."""
        profile = self.model.profile
        return max(0, (profile.audio_price or 0) - (profile.price or {}).get("input", 0)) * tokens / 1e6

    def ask(self, pair: Pair, request: Request, supervisor: Supervisor) -> Verdict:
        """Make the call, with retries. The caller stores the verdict, and then settles its cost."""
        most_usd = self.most_usd(request)

        def count_broken_reply(error: Transient) -> None:
            if error.may_be_billed:  # It has used up what was reserved, so the next try needs room of its own.
                supervisor.settle(None)
                supervisor.reserve(most_usd)

        supervisor.reserve(most_usd)
        try:
            retrier = Retrier(supervisor, self.provider, count_broken_reply)
            reply = retrier.call(lambda cancel: self.model.complete(request, cancel))
        except (Refused, Blocked) as refusal:
            reply = Reply(str(refusal), stop=Stop.REFUSAL)
        except Exception as error:
            supervisor.settle(None if may_be_billed(error) else 0)
            raise
        heard = (reply.raw_usage.get("prompt_tokens_details") or {}).get("audio_tokens")
        cost = reply.cost_usd and reply.cost_usd + self.audio_surcharge(heard or audio_tokens(request.messages))
        if reply.stop in (Stop.OTHER_MODEL, Stop.UNKNOWN):
            supervisor.settle(cost)
            if reply.stop is Stop.OTHER_MODEL:
                raise RequestRejected(reply.stop_detail)
            raise BadReply(f"The reply ended for a reason that is not known, {reply.stop_detail[:80]!r}.")
        answer, reason = _answer(reply)
        return Verdict(
            models=(pair.first.record.model, pair.second.record.model),
            entries=(pair.first.hash, pair.second.hash),
            answer=answer,
            reason=_kept(reason),
            text=_kept(reply.text),
            served_by=reply.model,
            usage=reply.usage,
            cost_usd=cost,
            time=timestamp(),
        )


def _answer(reply: Reply) -> tuple[Answer, str]:
    """Read the answer and its reason from a reply. Only a call of the tool counts, since prose may quote an entry."""
    if reply.stop in (Stop.REFUSAL, Stop.BLOCKED):
        return "refused", reply.text or f"The provider stopped the reply: {reply.stop_detail}."
    calls = [call for call in reply.tool_calls if call.name == VERDICT_TOOL.name]
    if not calls:
        return "unusable", "The reply was cut off." if reply.stop is Stop.TOKEN_LIMIT else "It did not call verdict."
    with suppress(ValueError, LookupError, TypeError, AttributeError, RecursionError):
        given = [json.loads(call.arguments) for call in calls]
        (winner,) = {_WINNERS[arguments["winner"].strip().lower()] for arguments in given}
        return winner, str(given[0].get("reason") or "")
    return "unusable", f"It named no one winner: {' '.join(call.arguments for call in calls)[:300]}"


def _kept(text: str) -> str:
    return without_secrets(text)[:_LONGEST_TEXT].encode(errors="replace").decode()
