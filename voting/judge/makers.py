"""Tells from models' names whether they have one maker."""

import re
from collections.abc import Mapping
from typing import Any

from harness.models.names import same_model

# The words with which each maker's model names begin. A host or a route, such as openai-chat/, says nothing.
_FAMILIES = {
    "Alibaba": "qwen|qwq|qvq",
    "Amazon": "nova",
    "Anthropic": "claude",
    "ByteDance": "doubao|seed",
    "Cohere": "command",
    "DeepSeek": "deepseek",
    "Google": "gemini|gemma|lyria",
    "Meta": "llama|musicgen|muse",
    "Microsoft": "phi",
    "MiniMax": "minimax",
    "Mistral": "mistral|mixtral|pixtral|voxtral|devstral|codestral|magistral|ministral",
    "Moonshot": "kimi",
    "NVIDIA": "nemotron",
    "OpenAI": r"gpt|chatgpt|codex|o\d",
    "xAI": "grok",
    "Z.ai": "glm",
}


def model_id(name: str, settings: Mapping[str, Any]) -> str:
    """The provider's name for a model, which may go by another in paragone.toml."""
    return str(settings.get("served_by") or settings.get("model") or name)


def have_one_maker(first: str, second: str) -> bool:
    """Whether two ids are of one model, or of families by one maker."""
    return bool(_makers(first) & _makers(second)) or same_model(first, second)


def _makers(name: str) -> set[str]:
    return {maker for maker, words in _FAMILIES.items() if re.search(rf"(?<![a-z])({words})(?![a-z])", name.lower())}
