"""An entry's source as text to read, and links to it from messages such as `at scene.js:9:4`."""

import os
import re
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote, unquote

from markupsafe import Markup, escape

from harness.store import StoredAttempt
from paragone_base import InputError
from paragone_base.trees import walk

LARGEST_MIB = 32
LINES_ON_A_PAGE = 2000
LONGEST_LINE = 1000
_MOST_LISTED = 200
_TEXT_SUFFIXES = (".html", ".htm", ".js", ".mjs", ".css", ".json", ".glsl", ".wgsl", ".svg", ".txt", ".md", ".py")

_PLACE = re.compile(r"(?<![\w./%@+~-])([\w./%@+~-]{1,300})(?:\?[^\s:]{0,200})?:(\d{1,8})(?::(\d{1,8}))?")


@dataclass(frozen=True)
class Excerpt:
    """The numbered lines on one page of a file, which has `total` in all."""

    lines: list[tuple[int, str]]
    total: int


def source_file(stored: StoredAttempt, name: str) -> Path | None:
    """A regular file of the entry. Links, and names that lead out of it, are refused."""
    output = stored.folder.resolve() / stored.output.name
    path = output / name
    try:
        return path if path.resolve() == path and path.is_relative_to(output) and path.is_file() else None
    except (OSError, ValueError, RuntimeError):  # A name that is too long or holds a NUL, or a loop of links.
        return None


def source_names(stored: StoredAttempt) -> list[str]:
    """The entry's files that hold text, those at its top first."""
    paths = [item.path for item in walk(stored.output) if item.is_file and item.path.suffix.lower() in _TEXT_SUFFIXES]
    return [
        os.fsencode(path).decode(errors="replace")
        for path in sorted(paths, key=lambda path: len(path.parts))[:_MOST_LISTED]
    ]


def read_excerpt(path: Path, line: int, column: int) -> Excerpt:
    """The page that holds `line`. Long lines are cut, and that line is cut around `column`."""
    if path.stat().st_size > LARGEST_MIB * 2**20 or b"\0" in (data := path.read_bytes()):
        raise InputError(f"Only text of up to {LARGEST_MIB} MiB is shown here. The file is {path}.")
    lines = data.splitlines()
    first = max(0, min(line, len(lines)) - 1) // LINES_ON_A_PAGE * LINES_ON_A_PAGE
    shown = enumerate(lines[first : first + LINES_ON_A_PAGE], first + 1)
    return Excerpt(
        [(n, _cut(text.decode(errors="replace"), column if n == line else 0)) for n, text in shown], len(lines)
    )


def linked(text: str, stored: StoredAttempt, address: str) -> Markup:
    """Escape a message, and link each place in it that names a file of the entry."""
    html, end = [], 0
    for place in _PLACE.finditer(text):
        if source_file(stored, name := unquote(place[1]).removeprefix("./")):
            url = f"{address}/source/{quote(name)}?line={place[2]}&column={place[3] or 0}#L{place[2]}"
            html += [escape(text[end : place.start()]), Markup('<a href="{}">{}</a>').format(url, place[0])]
            end = place.end()
    return Markup().join([*html, text[end:]])


def _cut(text: str, column: int) -> str:
    start = max(0, min(column - LONGEST_LINE // 2, len(text) - LONGEST_LINE))
    end = start + LONGEST_LINE
    return ("…" if start else "") + text[start:end] + ("…" if end < len(text) else "")
