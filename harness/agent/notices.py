"""What the harness says to a model along the way."""

import tomllib
from pathlib import Path
from typing import Any

PROMPTS = Path(__file__).with_name("prompts")
NOTICES: dict[str, Any] = tomllib.loads((PROMPTS / "notices.toml").read_text(encoding="utf-8"))


def notice(name: str, **values: object) -> str:
    """The text of a notice in notices.toml, with its values filled in."""
    text: str = NOTICES[name]
    return text.format(**values)
