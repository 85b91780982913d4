"""What is published about a model: limits from litellm's bundled list, prices from genai-prices. Both work offline."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache
from importlib.metadata import distribution
from pathlib import Path
from typing import Any

from genai_prices.data_snapshot import get_snapshot
from genai_prices.types import ModelInfo, TieredPrices

from harness.models.price import Price, Tier

_OWN_APIS = ("openai", "anthropic")
_MAKERS = (*_OWN_APIS, "gemini", "deepseek", "mistral", "xai", "zai", "moonshot", "minimax", "dashscope")
# Where litellm's name for a provider is not that of genai-prices.
_LITELLM_NAMES = {
    "aws": "bedrock",
    "fireworks": "fireworks_ai",
    "google": "gemini",
    "moonshotai": "moonshot",
    "together": "together_ai",
    "x-ai": "xai",
    "zhipuai": "zai",
}
_PRICED_OPTIONS = ("service_tier", "speed", "inference_geo")
_STANDARD = (None, "auto", "default", "global", "standard", "standard_only")


@dataclass(frozen=True)
class Limits:
    """A model's published limits and abilities. The defaults are those of a model that no list knows."""

    context_window: int | None = None
    max_output_tokens: int | None = None
    vision: bool = True
    hearing: bool = False
    reasoning: bool = True
    listed: bool = False
    default_reasoning: str | None = None
    reasoning_contexts: tuple[str, ...] = ()
    retired_on: str | None = None  # An ISO date, which may lie ahead.
    successor: str | None = None

    @property
    def is_retired(self) -> bool:
        """Whether its retirement date has come, in UTC."""
        return self.retired_on is not None and self.retired_on <= datetime.now(UTC).date().isoformat()


@cache
def _limits() -> dict[tuple[str, str], Limits]:
    # Read as a file, since importing litellm takes seconds.
    path = distribution("litellm").locate_file("litellm/model_prices_and_context_window_backup.json")
    found = {}
    for name, facts in json.loads(Path(str(path)).read_bytes()).items():
        if facts.get("mode") in ("chat", "responses") and facts.get("max_input_tokens"):
            owner = facts["litellm_provider"].partition("-")[0].removesuffix("_converse")
            found[owner, name.removeprefix(f"{owner}/")] = Limits(
                context_window=int(facts["max_input_tokens"]),
                max_output_tokens=int(facts.get("max_output_tokens") or 0) or None,
                # Where the list is silent, try images only with those that refuse them. Others may drop them unseen.
                vision=bool(facts.get("supports_vision", owner in _OWN_APIS)),
                hearing=bool(facts.get("supports_audio_input")),
                reasoning=bool(facts.get("supports_reasoning")),
                listed=True,
                default_reasoning=_default_reasoning(facts),
                reasoning_contexts=tuple(facts.get("reasoning_contexts") or ()),
                retired_on=facts.get("deprecation_date"),
                successor=facts.get("successor_model"),
            )
    return found


def _default_reasoning(facts: Mapping[str, Any]) -> str | None:
    if effort := facts.get("default_reasoning_effort"):
        return f"effort={effort}"
    if facts.get("thinking_always_on") or facts.get("thinking_on_by_default"):
        return "thinking=on"
    return (
        "thinking=off" if facts["litellm_provider"] == "anthropic" and facts.get("supports_legacy_thinking") else None
    )


def limits(owner: str, model_id: str, base_url: str | None = None) -> Limits:
    """Look up a model's limits: the host's own entry, else the price list's window, else the maker's entry."""
    for host in (_host_at(base_url), owner):
        if found := _limits().get((host, model_id)):
            return found
    priced = _priced_model(owner, model_id, base_url)
    at_maker = (_limits().get((maker, model_id.rpartition("/")[2].lower())) for maker in _MAKERS)
    made = next(filter(None, at_maker), Limits())
    window = (priced and priced.context_window) or made.context_window
    return Limits(window, made.max_output_tokens)


def _host_at(base_url: str | None) -> str:
    hosts = (host.id for host in get_snapshot().providers if base_url and re.match(host.api_pattern, base_url))
    host = next(hosts, "")
    return _LITELLM_NAMES.get(host, host)


def canonical_id(model_id: str) -> str | None:
    """The price list's own name for a model, which its aliases and snapshots share."""
    with suppress(LookupError):
        return get_snapshot().find_provider_model(model_id, None, None, None)[1].id
    return None


def model_ids(owner: str) -> list[str]:
    """The models that litellm's list has for a provider."""
    return [model_id for listed_by, model_id in _limits() if listed_by == owner]


def owner_of(model_id: str) -> str:
    """Who serves a model that is named without a provider, where that is plain."""
    return next((owner for owner in _OWN_APIS if (owner, model_id) in _limits()), "")


def list_price(owner: str, model_id: str, base_url: str | None, options: Mapping[str, Any]) -> Price | None:
    """The price at this hour, or None if the model, or an option that changes its price, is not listed."""
    model = _priced_model(owner, model_id, base_url)
    if model is None:
        return None
    chosen = {name: options[name] for name in _PRICED_OPTIONS if options.get(name) not in _STANDARD}
    variants = [variant.when for variant in model.price_variants or ()]
    if not all(any(when.get(name) == value for when in variants) for name, value in chosen.items()):
        return None
    prices = model.get_prices(datetime.now(UTC), chosen)
    lifetime = cache_lifetime(options)
    write = prices.cache_write_1h_mtok if lifetime == "1h" else prices.cache_write_mtok
    if lifetime not in (None, "5m", "30m") and not (lifetime == "1h" and write):
        return None
    listed = {
        "input": prices.input_mtok,
        "output": prices.output_mtok,
        "cache_read": prices.cache_read_mtok,
        "cache_write": write,
    }
    if listed["input"] is None or listed["output"] is None:
        return None

    def rates(above: int) -> dict[str, Any]:
        return {name: _rate(rate, above) for name, rate in listed.items() if rate is not None}

    starts = {tier.start for rate in listed.values() if isinstance(rate, TieredPrices) for tier in rate.tiers}
    return Price(**rates(-1), tiers=[Tier(above=start, **rates(start)) for start in sorted(starts)])


def audio_price(owner: str, model_id: str, base_url: str | None) -> float | None:
    """The list price of a million tokens of audio, where it has one of its own."""
    model = _priced_model(owner, model_id, base_url)
    rate = model and model.get_prices(datetime.now(UTC)).input_audio_mtok
    return _rate(rate, -1) if rate else None


def cache_lifetime(options: Mapping[str, Any]) -> object:
    """The `ttl` that a request's options ask of the cache, or None."""
    table = options.get("cache_control") or options.get("prompt_cache_options")
    return table.get("ttl") if isinstance(table, Mapping) else None


def _priced_model(owner: str, model_id: str, base_url: str | None) -> ModelInfo | None:
    snapshot = get_snapshot()
    if base_url:
        with suppress(LookupError):
            return snapshot.find_provider_model(model_id, None, None, base_url)[1]
        # Any other server is a gateway to the owner's model, unless anyone can host that model.
        # OpenAI's regional hosts add a surcharge that is not listed.
        if owner not in (*_OWN_APIS, "gemini") or "-oss" in model_id or ".api.openai.com" in base_url:
            return None
    with suppress(LookupError):
        return snapshot.find_provider_model(model_id, None, owner, None)[1] if owner else None
    return None


def _rate(rate: Any, above: int) -> float:
    if not isinstance(rate, TieredPrices):
        return float(rate)
    return float(next((tier.price for tier in reversed(rate.tiers) if tier.start <= above), rate.base))
