"""Reads paragone.toml. Each package declares the schema of its own section."""

import os
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from paragone_base.errors import InputError, nearest, require_format
from paragone_base.files import read_limited

FORMAT = 1
FILE_NAME = "paragone.toml"
MAX_TOML_MIB = 1
SECTIONS = (
    "agents",
    "assets",
    "check",
    "models",
    "music",
    "panel",
    "providers",
    "rating",
    "run",
    "sandbox",
    "scenes",
    "suites",
)


class Section(BaseModel):
    """A table of settings. A mistyped name is refused, with the nearest right one."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_names(cls, table: Any) -> Any:
        known = [info.alias or name for name, info in cls.model_fields.items()]
        for name in table if isinstance(table, dict) else ():
            if name not in known:
                hint = nearest(name, known) or f" The settings here are {', '.join(known)}."
                raise ValueError(f"there is no setting {name!r}.{hint}")
        return table


S = TypeVar("S", bound=BaseModel)


def validated(schema: type[S], table: object, where: str) -> S:
    """Build `schema` from what a user wrote, or name the first thing that is wrong with it."""
    try:
        return schema.model_validate(table)
    except ValidationError as error:
        problem = error.errors()[0]
        place = " ".join([where, ".".join(map(str, problem["loc"]))]).strip()
        cause = problem["msg"].removeprefix("Value error, ")
        raise InputError(f"{place}: {cause}{'' if cause.endswith(('.', '?')) else '.'}") from None


def read_toml(path: Path) -> dict[str, Any]:
    """Read a TOML file within the size limit, or raise InputError."""
    try:
        return tomllib.loads(read_limited(path, MAX_TOML_MIB).decode("utf-8-sig"))
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it again as UTF-8.") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"{path} is not valid TOML: {error}.") from None
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None


@dataclass(frozen=True)
class Settings:
    """The tables of a settings file. Each is checked when it is first asked for."""

    tables: Mapping[str, Any] = field(default_factory=dict)
    path: Path = Path(FILE_NAME)

    @classmethod
    def load(cls, path: Path | None = None) -> Self:
        """Read `path`, else the file that PARAGONE_SETTINGS names, else paragone.toml here, if there is one."""
        chosen = path or os.environ.get("PARAGONE_SETTINGS")
        path = Path(chosen or FILE_NAME)
        if not chosen and not path.exists():
            return cls()
        tables = read_toml(path)
        require_format(tables.pop("format", FORMAT), FORMAT, path)
        for name, table in tables.items():
            if name not in SECTIONS:
                hint = nearest(name, SECTIONS) or f" The sections are {', '.join(SECTIONS)}."
                raise InputError(f"{path}: there is no section [{name}].{hint}")
            if not isinstance(table, dict):
                raise InputError(f"{path}: {name} must be a table. Write it as [{name}].")
        return cls(tables, path)

    def section(self, name: str, schema: type[S]) -> S:
        """Check a section such as [run] against its schema."""
        return validated(schema, self.tables.get(name, {}), f"{self.path}: [{name}]")

    def names(self, section: str) -> list[str]:
        """The tables that a section such as [models] defines."""
        return list(self.tables.get(section, {}))

    def entry(self, section: str, name: str, schema: type[S]) -> S:
        """Check a table such as [models.NAME] against its schema."""
        return validated(schema, self.tables.get(section, {}).get(name, {}), f"{self.path}: [{section}.{name}]")

    def resolve(self, path: Path) -> Path:
        """A path in the file is relative to the file."""
        return (self.path.parent / path.expanduser()).absolute()
