"""What a local sandbox takes from the host: Chromium, and the everyday commands that the Docker image has too."""

import shutil
from pathlib import Path

from paragone_base import InputError
from sandboxes.toolchain.cache import build_once, cache_place

CHROMIUM = "/opt/chromium"
COMMANDS = "/opt/commands"

_PROGRAMS = (
    Path("/usr/lib/chromium/chromium-headless-shell"),
    Path("/usr/lib64/chromium-browser/headless_shell"),
    Path("/usr/lib/chromium/chromium"),
    Path("/usr/lib64/chromium-browser/chromium-browser"),
)
_PARTS = ("*.pak", "*.dat", "*.bin", "*.json", "*.so", "*.so.[0-9]", "locales/en-US.pak", "*crashpad_handler")


def find_chromium(chosen: Path | None) -> Path | None:
    """The `chosen` Chromium binary, or else the system's, or None. An unusable choice raises InputError."""
    if not chosen:
        return next((program for program in _PROGRAMS if program.is_file()), None)
    program = chosen.expanduser().resolve()
    if not program.is_file() or not any(program.parent.glob("*.pak")):
        raise InputError(
            f"[sandbox] chromium: {chosen} is not Chromium's own program, which lies beside its .pak files. "
            f"On Debian that is {_PROGRAMS[0]}."
        )
    return program


def copy_chromium(program: Path, folder: Path) -> None:
    """Copy Chromium and its resources, so that a system update cannot change the toolchain and prevent a resume."""
    for source in (program, *(part for pattern in _PARTS for part in program.parent.glob(pattern))):
        copy = folder / source.relative_to(program.parent)
        copy.parent.mkdir(exist_ok=True)
        shutil.copy(source, copy)
    (folder / "program").symlink_to(program.name)


def commands_folder() -> Path:
    """A cached folder of links to the host commands that commands.txt lists.

    It replaces /usr/bin on the PATH, so that a model gets no compiler or ffmpeg because its host has one.
    """
    names = Path(__file__).with_name("commands.txt").read_text(encoding="utf-8").split()
    links = {name: found for name in names if (found := shutil.which(name, path="/usr/bin:/bin"))}

    def link(folder: Path) -> None:
        for name, target in links.items():
            (folder / name).symlink_to(target)

    place = cache_place("commands", links)
    build_once(place, link, lambda _: None)
    return place
