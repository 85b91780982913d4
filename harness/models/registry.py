"""Turns a model's name into its client."""

from importlib import import_module
from pathlib import Path

from harness.models.entry import ModelEntry, server_url
from harness.models.protocol import Model
from paragone_base import InputError
from paragone_base.errors import nearest
from paragone_base.settings import Settings

_CLIENTS = {
    "anthropic": "anthropic_messages.AnthropicMessages",
    "openai": "openai_responses.OpenAIResponses",
    "openai-chat": "openai_chat.OpenAIChat",
    "litellm": "litellm_router.LiteLLM",
}
PROVIDERS = (*_CLIENTS, "replay")


def open_model(name: str, settings: Settings, base_url: str | None = None) -> Model:
    """Make the client for PROVIDER/ID or a [models.NAME] table. It needs no key, no SDK and no network."""
    target = _target(name, settings)
    provider, _, model_id = target.partition("/")
    if provider not in PROVIDERS or not model_id.strip():
        raise InputError(_no_such_model(name, target, settings))
    entry = settings.entry("models", name, ModelEntry)
    if provider == "replay":
        from harness.models.replay import ReplayModel

        return ReplayModel(Path(model_id) if target == name else settings.resolve(Path(model_id)))
    try:
        base_url = server_url(base_url) if base_url else None
    except ValueError as error:
        raise InputError(f"--base-url: {error}") from None
    module, _, client = _CLIENTS[provider].partition(".")
    model: Model = getattr(import_module(f"{__package__}.{module}"), client)(model_id, entry, base_url)
    return model


def _target(name: str, settings: Settings) -> str:
    table = settings.tables.get("models", {}).get(name, {})
    if not isinstance(table, dict):
        raise InputError(f'{settings.path}: write {name} as a table: [models."{name}"], then model = "PROVIDER/ID".')
    return str(table.get("model", name))


def _no_such_model(name: str, target: str, settings: Settings) -> str:
    provider, slash, model_id = target.partition("/")
    defined = settings.names("models")
    forms = f"{', '.join(f'{known}/ID' for known in _CLIENTS)} or replay/PATH"
    if name in defined and target == name and not slash:
        return f'{settings.path}: [models.{name}] needs model = "PROVIDER/ID". Put a name with a dot in quotes.'
    where = f"{settings.path}: [models.{name}]: " if name in defined else ""
    if provider in PROVIDERS:
        return f"{where}{target!r} names no model. Write {forms}."
    if slash:
        hint = nearest(provider, PROVIDERS)
        hint = hint.replace("'?", f"/{model_id}'?") if hint else nearest(name, set(defined) - {name})
        return f"{where}There is no language model provider {provider!r}.{hint} Write {forms}."
    from harness.models.catalog import model_ids

    listed = {model: f"{owner}/{model}" for owner in ("anthropic", "openai") for model in model_ids(owner)}
    hint = nearest(target, set(defined) - {name}) or nearest(listed.get(target, target), listed.values())
    return f"{where}There is no model {target!r}.{hint} Write {forms}, or a name defined in {settings.path}."
