"""A pack is what one download brings: one HDRI, one material, or a kit of many models."""

import re
from collections.abc import Iterable
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from paragone_base.errors import nearest
from paragone_base.files import hash_json
from paragone_base.settings import Section

# Part of every library's hash: raise it when the same files would give a model a different index.
INDEX_FORMAT = 1

SOURCE_NAMES = ("polyhaven", "ambientcg", "kenney", "quaternius", "kaykit")
Kind = Literal["hdri", "material", "model", "character", "animation"]

# Control characters, a backslash or a drive, over 1,000 characters, or over 32 folders deep.
_UNSAFE = re.compile(r"[\x00-\x1f\x7f\\\ud800-\udfff]|^[A-Za-z]:|^.{1001}|^([^/]*/){33}")


def source_name(typed: str) -> str:
    """A source's own name, whatever the case and punctuation typed. Raises ValueError for an unknown one."""
    name = "".join(filter(str.isalnum, typed.casefold()))
    if name not in SOURCE_NAMES:
        hint = nearest(name, SOURCE_NAMES) or f" The sources are {', '.join(SOURCE_NAMES)}."
        raise ValueError(f"there is no source {typed!r}.{hint}")
    return name


def is_inside(path: str) -> bool:
    """Whether a relative path stays within its folder, and is safe to print and to make on any system."""
    return not _UNSAFE.search(path) and all(
        part not in ("", ".", "..") and len(part.encode()) <= 200 for part in path.split("/")
    )


def _inside(path: str) -> str:
    if not is_inside(path):
        raise ValueError(f"{path!r} is not a path inside the pack.")
    return path


def _name(typed: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,99}", typed):
        raise ValueError("an id is up to 100 letters, digits, _, . and -, and starts with a letter or a digit.")
    return typed


def _lower(typed: object) -> object:
    return typed.lower() if isinstance(typed, str) else typed


Name = Annotated[str, AfterValidator(_name)]
Sha256 = Annotated[str, Field(pattern=r"^[0-9a-f]{64}$")]


class Entry(Section):
    """What a catalog asks for. docs/assets.md describes each field."""

    source: Annotated[str, AfterValidator(source_name)]
    id: Name
    kind: Annotated[Kind | None, BeforeValidator(_lower)] = None
    tags: tuple[str, ...] = ()
    resolution: Annotated[str, Field(pattern=r"^[0-9]{1,2}k$"), BeforeValidator(_lower)] = "1k"
    link: str | None = Field(default=None, pattern=r"^/\S+$")
    repository: str | None = Field(default=None, pattern=r"^\w[\w-]*/\w[\w.-]*$")
    commit: str | None = Field(default=None, pattern=r"^[0-9a-f]{40}$")
    by_hand: bool = False

    @model_validator(mode="after")
    def _pin_repositories(self) -> Self:
        if bool(self.repository) != bool(self.commit):
            raise ValueError("give both repository and commit, or neither.")
        return self

    @property
    def key(self) -> str:
        """SOURCE/ID, in lower case."""
        return f"{self.source}/{self.id}".lower()


class Listing(Section):
    """What a source says about a pack. `metres` is the area that one tile of a material covers."""

    page: str
    tags: tuple[str, ...] = ()
    authors: tuple[str, ...] = ()
    metres: tuple[float, float] | None = None
    link: str | None = Field(default=None, pattern=r"^/\S+$")


class Pack(Section):
    """A pack as it was fetched. `files` holds the hash of each file that is kept."""

    entry: Entry
    listing: Listing
    licence: Literal["CC0-1.0"] = "CC0-1.0"
    licence_evidence: str
    files: dict[Annotated[str, AfterValidator(_inside)], Sha256]

    @property
    def key(self) -> str:
        """Its entry's key."""
        return self.entry.key

    @property
    def digest(self) -> str:
        """A hash of all that a model can see of the pack. It leaves out where and when the pack was fetched."""
        entry, listing = self.entry, self.listing
        return hash_json([self.key, entry.kind, entry.tags, listing.tags, listing.metres, self.files])


def library_hash(packs: Iterable[Pack]) -> str:
    """The hash of a library with these packs, in any order."""
    return hash_json([INDEX_FORMAT, sorted(pack.digest for pack in packs)])
