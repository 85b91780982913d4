"""Turns a model's name into its declaration."""

from functools import cache
from pathlib import Path
from typing import Any

from harness.music.declaration import Declaration
from harness.music.providers import PROVIDERS
from paragone_base import InputError
from paragone_base.errors import nearest
from paragone_base.settings import Settings, read_toml, validated

Table = dict[str, Any]

_WITHOUT_API = ("suno", "udio")


@cache
def built_in() -> dict[str, Table]:
    """The built-in models' tables, by PROVIDER/ID."""
    tables: dict[str, Table] = {}
    for name, table in read_toml(Path(__file__).with_name("catalog.toml")).items():
        tables[name] = _laid_over(tables[table["like"]], table) if "like" in table else table
    return tables


def declaration(name: str, settings: Settings) -> Declaration:
    """Look up and validate a music model's declaration. Raises InputError for an unknown name.

    A [models.NAME] table adds to what is built in for its `model`, or for the model that it is `like`.
    """
    where = f"{settings.path}: [models.{name}]"
    own = settings.tables.get("models", {}).get(name)
    if not isinstance(own, dict | None):
        raise InputError(f'{settings.path}: write {name} as a table: [models."{name}"], then model = "PROVIDER/ID".')
    target = str((own or {}).get("model", name))
    service, _, model_id = target.partition("/")
    if own is not None and "/" not in target:
        raise InputError(f'{where} needs model = "PROVIDER/ID". Put a name with a dot in quotes.')
    table = {**(own or {}), "model": target}
    if (like := str(table.get("like", target))) not in built_in() and "like" in table:
        raise InputError(f"{where} like: there is no built-in model {like!r}.{nearest(like, built_in())}")
    if service in PROVIDERS and model_id:
        model = validated(Declaration, _laid_over(built_in().get(like, {}), table), where)
        if like in built_in() or model.instrumental or model.vocal:
            return model
    raise InputError(("" if own is None else f"{where}: ") + _no_such_model(target, name, settings))


def _laid_over(base: Table, table: Table) -> Table:
    options = table.get("options")
    return base | table | ({"options": base.get("options", {}) | options} if isinstance(options, dict) else {})


def _no_such_model(target: str, name: str, settings: Settings) -> str:
    service = target.partition("/")[0]
    if service.lower().startswith(_WITHOUT_API):
        return f"{target} has no public API. Download its tracks, and add them with paragone import."
    by_id = {known.partition("/")[2]: known for known in reversed(built_in())}
    hint = nearest(by_id.get(target, target), {*built_in(), *settings.names("models")} - {name})
    if service in PROVIDERS:
        table = f'[models."{name}"] in {settings.path}'
        return f"There is no music model {target!r}.{hint} For a new one, declare instrumental or vocal under {table}."
    return f"There is no music model {target!r}.{hint} Write PROVIDER/ID, with one of {', '.join(PROVIDERS)}."
