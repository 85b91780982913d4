"""Asks a provider for a model's limits. The calls are free, and a server that does not answer them tells us nothing."""

from collections.abc import Mapping
from typing import Any

from harness.models.names import same_model

_TIMEOUT_SECONDS = 10
# In order: Anthropic, Gemini, vLLM and SGLang, OpenRouter and Together, Mistral, Groq, llama.cpp.
_WINDOW = (
    *("max_input_tokens", "inputTokenLimit", "max_model_len", "context_length", "max_context_length"),
    *("context_window", "n_ctx"),
)
_OUTPUT = ("max_tokens", "outputTokenLimit", "max_completion_tokens", "max_output_tokens")


def published_limits(url: str, model_id: str, headers: Mapping[str, str]) -> dict[str, Any]:
    """Those fields of `catalog.Limits` that the server gives. `url` is that of one model, or of a list of them."""
    card = _get(url, headers)
    if isinstance(cards := card.get("data"), list):
        cards = [card for card in cards if isinstance(card, dict)]
        exact = [card for card in cards if card.get("id") == model_id]
        alike = [card for card in cards if same_model(model_id, str(card.get("id")))]
        card = next(iter(exact or alike or (cards if len(cards) == 1 else ())), {})
    for name in ("meta", "top_provider"):
        if isinstance(card.get(name), dict):
            card = card[name] | card
    found: dict[str, Any] = {}
    for field, names in (("context_window", _WINDOW), ("max_output_tokens", _OUTPUT)):
        if counts := [card[name] for name in names if isinstance(card.get(name), int) and card[name] > 1]:
            found[field] = counts[0]
    if card.get("lifecycle"):
        found["retired_on"] = str(card.get("retires_at") or "")[:10] if card["lifecycle"] == "retired" else None
    return found


def _get(url: str, headers: Mapping[str, str]) -> dict[str, Any]:
    import httpx

    try:
        answer = httpx.get(url, headers=dict(headers), timeout=_TIMEOUT_SECONDS).raise_for_status().json()
    except (httpx.HTTPError, httpx.InvalidURL, ValueError):
        return {}
    return answer if isinstance(answer, dict) else {"data": answer}
