"""What the API's functions share: the command's settings, and its kinds of error."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from numbers import Integral
from pathlib import Path
from typing import Any

from paragone.keys import load_keys
from paragone_base import InputError, MachineError
from paragone_base.errors import nearest
from paragone_base.settings import Settings

PathLike = str | os.PathLike[str]
SettingsSource = PathLike | Settings | None
Log = Callable[[str], None]


def no_log(line: str) -> None:
    """Discard a line of progress. It is the default `log`."""


def read_settings(source: SettingsSource) -> Settings:
    """Read ./.env, and then the settings file that is named, or else the one that the command would read."""
    load_keys()
    return source if isinstance(source, Settings) else Settings.load(optional_path(source))


def optional_path(path: PathLike | None) -> Path | None:
    """A path as a shell would read it, or None."""
    return None if path is None else as_path(path)


def as_path(path: PathLike) -> Path:
    """A path as a shell would read it: `~` is the home folder."""
    return Path(path).expanduser()


def listed(value: object) -> list[Any]:
    """One item or many, as a list. A string is one item."""
    if isinstance(value, Iterable) and not isinstance(value, str):
        return list(value)
    return [] if value is None else [value]


def require_count(name: str, value: object) -> None:
    """Raise InputError unless the value is None or a whole number from 1."""
    if value is not None and (not isinstance(value, Integral) or int(value) < 1):
        raise InputError(f"{name} must be a whole number from 1, not {value!r}.")


def require_known_options(options: Iterable[str], schema: type) -> None:
    """Raise TypeError for a keyword that the TypedDict `schema` does not have, as a plain function would."""
    known = schema.__annotations__
    for name in options:
        if name not in known:
            raise TypeError(f"There is no option {name!r}.{nearest(name, known)} The options are {', '.join(known)}.")


@contextmanager
def documented_errors() -> Iterator[None]:
    """Report a fault of the file system as a MachineError. It can decorate a function."""
    try:
        yield
    except OSError as error:
        raise MachineError(f"{error}. Check the path, its permissions and the free space.") from error


def model_name(model: Any) -> str | None:
    """The name that a model was given by, or that a `Model` or a `MusicProvider` declares."""
    declared = getattr(getattr(model, "model", None), "model", None)  # A MusicProvider's.
    in_profile = getattr(getattr(model, "profile", None), "settings", {}).get("model")
    name = model if isinstance(model, str) else getattr(model, "name", None) or in_profile or declared
    return name if isinstance(name, str) else None
