"""verdict.json: the ruling on one scene, and what it was made under."""

import json
from pathlib import Path
from typing import Self

from pydantic import BaseModel, ConfigDict, computed_field

from harness.store import Finding
from paragone_base import InputError
from paragone_base.errors import require_format
from paragone_base.settings import validated

FORMAT = 1
VERDICT_FILE = "verdict.json"


class Verdict(BaseModel):
    """The result of checking one scene. docs/checker.md describes each field."""

    model_config = ConfigDict(frozen=True)

    format: int = FORMAT
    reasons: list[Finding] = []
    first_frame_seconds: float | None = None
    frames_per_second: float | None = None
    given_input: bool = False
    starved_seconds: float = 0
    checked_at: str = ""
    conditions: dict[str, object] = {}

    @computed_field  # type: ignore[prop-decorator]
    @property
    def eligible(self) -> bool:
        """Whether the scene passed, which means that there is no reason against it."""
        return not self.reasons

    @property
    def codes(self) -> list[str]:
        """The distinct codes of the reasons, in order of first appearance."""
        return list(dict.fromkeys(reason.code for reason in self.reasons))

    @classmethod
    def read(cls, folder: Path) -> Self | None:
        """The verdict in a check's folder, if there is one."""
        path = folder / VERDICT_FILE
        try:
            fields = dict(json.loads(path.read_bytes()))
        except FileNotFoundError:
            return None
        except (ValueError, TypeError, RecursionError):
            raise InputError(f"{path} is damaged. Delete it, and run paragone check --stored.") from None
        require_format(fields.get("format"), FORMAT, path)
        return validated(cls, fields, str(path))
