"""Paragone from Python. docs/python.md has an example of each name.

Each name is imported when it is first used, so that `import paragone` stays quick.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from paragone_base import VERSION, InputError, MachineError, ParagoneError

if TYPE_CHECKING:
    from harness.errors import AccountError, ContextOverflow, Refused, Transient
    from harness.models.protocol import Model, ModelProfile, Reply, Request, ToolCall
    from harness.music.declaration import Declaration as MusicModel
    from harness.music.provider import MusicProvider, Track
    from harness.music.provider import Request as MusicRequest
    from harness.scheduler.plan import Plan
    from harness.scheduler.progress import Progress
    from harness.usage import Usage
    from paragone.api.audio import normalize
    from paragone.api.entries import attempts, import_entries, merge
    from paragone.api.judging import judge
    from paragone.api.publishing import publish, verify
    from paragone.api.rating import compare, rate
    from paragone.api.results import AttemptRow, RunResult
    from paragone.api.running import plan, run
    from paragone.api.scenes import SceneResult, check, play

__version__ = VERSION
__all__ = [
    "AccountError",
    "AttemptRow",
    "ContextOverflow",
    "InputError",
    "MachineError",
    "Model",
    "ModelProfile",
    "MusicModel",
    "MusicProvider",
    "MusicRequest",
    "ParagoneError",
    "Plan",
    "Progress",
    "Refused",
    "Reply",
    "Request",
    "RunResult",
    "SceneResult",
    "ToolCall",
    "Track",
    "Transient",
    "Usage",
    "__version__",
    "attempts",
    "check",
    "compare",
    "import_entries",
    "judge",
    "merge",
    "normalize",
    "plan",
    "play",
    "publish",
    "rate",
    "run",
    "verify",
]

_HOMES = {
    "harness.errors": ("AccountError", "ContextOverflow", "Refused", "Transient"),
    "harness.models.protocol": ("Model", "ModelProfile", "Reply", "Request", "ToolCall"),
    "harness.music.declaration": ("MusicModel",),
    "harness.music.provider": ("MusicProvider", "MusicRequest", "Track"),
    "harness.scheduler.plan": ("Plan",),
    "harness.scheduler.progress": ("Progress",),
    "harness.usage": ("Usage",),
    "paragone.api.audio": ("normalize",),
    "paragone.api.entries": ("attempts", "import_entries", "merge"),
    "paragone.api.judging": ("judge",),
    "paragone.api.publishing": ("publish", "verify"),
    "paragone.api.rating": ("compare", "rate"),
    "paragone.api.results": ("AttemptRow", "RunResult"),
    "paragone.api.running": ("plan", "run"),
    "paragone.api.scenes": ("SceneResult", "check", "play"),
}
_RENAMED = {"MusicModel": "Declaration", "MusicRequest": "Request"}

if not TYPE_CHECKING:  # A type checker then still reports a mistyped name.

    def __getattr__(name: str) -> object:
        for module, names in _HOMES.items():
            if name in names:
                return getattr(import_module(module), _RENAMED.get(name, name))
        raise AttributeError(f"module 'paragone' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return __all__
