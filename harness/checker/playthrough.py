"""playthrough.json: the pictures and findings of 30 seconds of play."""

import json
from pathlib import Path
from typing import Self

from pydantic import BaseModel, ConfigDict, Field

from harness.store import Finding
from paragone_base import InputError
from paragone_base.errors import require_format
from paragone_base.settings import validated

FORMAT = 1
PLAYTHROUGH_FILE = "playthrough.json"


class Frame(BaseModel):
    """One kept picture. `file` lies beside playthrough.json, and `input` says what led to it."""

    model_config = ConfigDict(frozen=True)

    file: str = Field(pattern=r"^frame-\d+\.jpg$")
    seconds: float
    input: str
    approximate: bool = False


class Playthrough(BaseModel):
    """What a scene showed when it was played. `notes` say where the pictures may differ from what a voter sees."""

    model_config = ConfigDict(frozen=True)

    format: int = FORMAT
    frames: list[Frame] = []
    findings: list[Finding] = []
    notes: list[str] = []
    complete: bool = True
    played_at: str = ""

    @classmethod
    def read(cls, folder: Path) -> Self | None:
        """The playthrough in a folder, if there is one."""
        path = folder / PLAYTHROUGH_FILE
        try:
            fields = dict(json.loads(path.read_bytes()))
        except FileNotFoundError:
            return None
        except (ValueError, TypeError, RecursionError):
            raise InputError(f"{path} is damaged. Delete it, and run paragone play --stored.") from None
        require_format(fields.get("format"), FORMAT, path)
        return validated(cls, fields, str(path))
