"""data/site.json: all that the site says beyond its votes and attempts. What has no field here cannot be published."""

import json
import re
from pathlib import Path
from typing import Self

from pydantic import BaseModel, ConfigDict

from paragone_base import VERSION, InputError
from paragone_base.errors import require_format
from paragone_base.files import hash_text, read_limited
from paragone_base.settings import validated
from rating.settings import Options, RatingSettings
from task_specs import BenchmarkName

FORMAT = 1
CATALOG = "data/site.json"
VOTES = "data/votes.csv"
ATTEMPTS = "data/votes.attempts.json"
BOARDS = "data/boards.json"
SCENE_FILES = "data/scenes.json"

_MAX_MIB = 512


class _Public(BaseModel):
    model_config = ConfigDict(frozen=True)


class Picture(_Public):
    """A picture of a scene. `seconds` is None for the checker's screenshot."""

    file: str
    seconds: float | None = None
    input: str = ""
    approximate: bool = False


class Entry(_Public):
    """One model's entry for one task. Files are paths in the site, and `scene` is a folder on the scene host."""

    benchmark: BenchmarkName
    model: str
    task: str
    hash: str | None = None
    origin: str = "generated"
    status: str = "finished"
    # The codes of what the playthrough found.
    findings: tuple[str, ...] = ()
    poster: str | None = None
    pictures: tuple[Picture, ...] = ()
    # The index in `pictures` of the one that the poster shows.
    cover: int = 0
    track: str | None = None
    # Whether the track was turned down to play as loud as a stereo one, so that its bytes are not the stored ones.
    levelled: bool = False
    scene: str | None = None


class Task(_Public):
    """A task as the site lists it.

    `title` and `text` are empty where the brief is withheld. `sampled` says that its entries can be seen.
    """

    benchmark: BenchmarkName
    id: str
    category: str = ""
    title: str = ""
    text: str = ""
    sampled: bool = True


class Catalog(_Public):
    """The contents of data/site.json, which docs/publish.md describes."""

    format: int = FORMAT
    version: str = VERSION
    title: str
    options: Options
    settings: RatingSettings
    scene_url: str | None = None
    seed: int = 0
    tasks: tuple[Task, ...]
    entries: tuple[Entry, ...]

    @classmethod
    def read(cls, site: Path) -> Self:
        """Read a site's catalog. Raises InputError if it is missing, damaged or in a newer format."""
        fields = read_json(site / CATALOG)
        require_format(fields.get("format"), FORMAT, site / CATALOG)
        return validated(cls, fields, str(site / CATALOG))


def read_json(path: Path) -> dict[str, object]:
    """Read one of the site's JSON objects. Raises InputError if it is missing or damaged."""
    try:
        return dict(json.loads(read_limited(path, _MAX_MIB)))
    except (FileNotFoundError, NotADirectoryError):
        raise InputError(f"{path} is missing. Name the folder of a whole published site.") from None
    except (ValueError, TypeError, RecursionError):
        raise InputError(f"{path} is damaged. Download or publish the site again.") from None


def slug(name: str) -> str:
    """A model's or task's name in an address, unique even where letter case is ignored."""
    if re.fullmatch(r"[a-z0-9]+([._-][a-z0-9]+)*", name) and len(name) <= 80:
        return name
    readable = re.sub(r"[^a-z0-9]+", "-", name.lower())[-48:].strip("-")
    return f"{readable or 'x'}--{hash_text(name)[:8]}"
