"""The [agents.NAME] tables, and the names of entrants that have an agent."""

import hashlib
import os
import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import Field, field_validator

from harness.models.protocol import Api
from paragone_base import InputError
from paragone_base.errors import nearest
from paragone_base.settings import Section, Settings
from paragone_base.trees import walk
from sandboxes import SandboxSettings, SandboxSpec
from sandboxes.runtime import RUNTIME, Runtime
from sandboxes.toolchain.cache import Progress

OWN_LOOP = "paragone"
METHOD_AGENT = "stirrup"
FOLDER = "/agent"
_PRESETS = Path(__file__).with_name("agents.toml")
_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,39}")
_NOT_HASHED = {".git", "__pycache__"}
_KEY_FILE = re.compile(r"\.env(rc|\.(?!example$|sample$|template$).+)?")
_PINNED = {
    "pip": (re.compile(r"\w[\w.-]*(\[[\w,-]+\])?==\d[\w.+!]*"), "stirrup==0.2.1"),
    "npm": (re.compile(r"(@[\w.-]+/)?\w[\w.-]*@\d+\.\d+\.\d+[\w.+-]*"), "@openai/codex@0.177.3"),
}
_Version = Annotated[str, Field(pattern=r"^\d+(\.\d+){0,2}$")]


class AgentTable(Section):
    """An [agents.NAME] table."""

    command: str = Field(pattern=r"^[^\x00]*[^\s\x00][^\x00]*$", max_length=100_000)
    folder: Path | None = None
    apis: tuple[Api, ...] = Field(default=("chat", "responses", "messages"), min_length=1)
    python: _Version = "3.12"
    pip: tuple[str, ...] = ()
    node: _Version = "22"
    npm: tuple[str, ...] = ()

    @field_validator("pip", "npm")
    @classmethod
    def _require_versions(cls, packages: tuple[str, ...], info: Any) -> tuple[str, ...]:
        pinned, example = _PINNED[info.field_name]
        for package in packages:
            if not pinned.fullmatch(package):
                raise ValueError(
                    f'{package!r} needs an exact version, as in "{example}", so that every run has the same.'
                )
        return packages


@dataclass(frozen=True)
class AgentProgram:
    """An agent as its table defines it. `is_method` marks the harness that the published method uses."""

    name: str
    table: AgentTable
    folder: Path | None
    is_method: bool
    conda_channel: str

    @classmethod
    def named(cls, name: str, settings: Settings) -> Self:
        """Load an agent from its [agents.NAME] table. One in the user's settings overrides a built-in one."""
        source = settings if name in settings.names("agents") else Settings.load(_PRESETS)
        if name not in source.names("agents"):
            known = sorted({OWN_LOOP, *_names(settings)})
            hint = nearest(name, known) or f" The agents are {', '.join(known)}."
            raise InputError(f"There is no agent {name!r}.{hint} Define your own as [agents.NAME] in {settings.path}.")
        where = f"{source.path}: [agents.{name}]"
        if name == OWN_LOOP or not _NAME.fullmatch(name):
            raise InputError(f"{where}: name it with up to 40 letters, digits, dots or dashes, and not {OWN_LOOP!r}.")
        table = source.entry("agents", name, AgentTable)
        folder = source.resolve(table.folder).resolve() if table.folder else None
        if folder and not folder.is_dir():
            raise InputError(f"{where}: there is no folder {folder}. Its path is relative to the settings file.")
        if folder and any(own.resolve().is_relative_to(folder) for own in (settings.path, Path.cwd() / "runs")):
            raise InputError(f"{where}: the model could read your settings and runs in {folder}. Use a subfolder.")
        is_method = name == METHOD_AGENT and source is not settings
        return cls(name, table, folder, is_method, settings.section("sandbox", SandboxSettings).conda_channel)

    def identity(self) -> dict[str, Any]:
        """What an attempt records. A change in any of it makes another agent."""
        table = self.table
        return {
            "name": self.name,
            "command": table.command,
            "folder_hash": _folder_hash(self.folder) if self.folder else None,
            **({"python": table.python, "pip": list(table.pip)} if table.pip else {}),
            **({"node": table.node, "npm": list(table.npm)} if table.npm else {}),
        }

    def mounted_in(self, spec: SandboxSpec, progress: Progress) -> SandboxSpec:
        """Add the agent's folder and packages to a sandbox. The packages are installed first, if they are not yet."""
        table, mounts = self.table, {FOLDER: self.folder} if self.folder else {}
        if table.pip or table.npm:
            mounts[RUNTIME] = Runtime(table.python, table.pip, table.node, table.npm).install(
                self.conda_channel, progress
            )
        return replace(spec, read_only={**spec.read_only, **mounts})


def entrant_name(model: str, agent: str, settings: Settings) -> str:
    """MODEL+AGENT, or the model's own name under our loop."""
    if agent == OWN_LOOP and agent not in settings.names("agents"):
        return model
    name = f"{model}+{AgentProgram.named(agent, settings).name}"
    if name in settings.names("models"):
        raise InputError(
            f'{settings.path}: [models."{name}"] has the name of {model} with the agent {agent}. Rename it.'
        )
    return name


def split_entrant(name: str, settings: Settings) -> tuple[str, AgentProgram | None]:
    """The model's name, and its agent unless that is our loop."""
    model, _, agent = name.rpartition("+")
    if model and name not in settings.names("models") and agent in _names(settings):
        return model, AgentProgram.named(agent, settings)
    return name, None


def _names(settings: Settings) -> set[str]:
    return {*settings.names("agents"), *Settings.load(_PRESETS).names("agents")}


def _folder_hash(folder: Path) -> str:
    digest = hashlib.sha256()
    for item in walk(folder, {".git"}):
        if item.is_folder or _NOT_HASHED.intersection(item.path.parts):
            continue
        if _KEY_FILE.fullmatch(item.path.name):
            raise InputError(f"{folder / item.path} may hold keys, and the model could read it. Move it elsewhere.")
        digest.update(os.fsencode(item.path) + b"\0")
        if item.is_file:
            with item.open() as file:
                digest.update(hashlib.file_digest(file, "sha256").digest())
        elif (folder / item.path).is_symlink():
            digest.update(os.fsencode(os.readlink(folder / item.path)) + b"\0")
    return digest.hexdigest()
