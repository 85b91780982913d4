"""Reads a scene's folder without following a link or opening a special file."""

import codecs
import mimetypes
import os
import re
import stat
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import BinaryIO

ENTRY_PAGE = "index.html"
VENDOR_NAME = "vendor"

_MAX_DEPTH = 64  # As deep as an entry is stored.
_FOLDER = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW

# Python's own table, not the machine's, with what its releases lack or disagree on.
_TYPES = mimetypes.MimeTypes().types_map[True] | {
    ".avif": "image/avif",
    ".cjs": "text/javascript",
    ".flac": "audio/flac",
    ".glb": "model/gltf-binary",
    ".gltf": "model/gltf+json",
    ".js": "text/javascript",
    ".ktx2": "image/ktx2",
    ".m4a": "audio/mp4",
    ".mjs": "text/javascript",
    ".ogg": "audio/ogg",
    ".otf": "font/otf",
    ".ttf": "font/ttf",
    ".wasm": "application/wasm",
    ".wav": "audio/wav",
    ".webp": "image/webp",
    ".woff": "font/woff",
    ".woff2": "font/woff2",
}

# Anything but space and comments before the doctype would put the page in quirks mode.
_DOCTYPE = re.compile(r"(?:\s|<!--.*?-->|<\?[^>]*>)*+<!doctype[^>]*>", re.IGNORECASE | re.DOTALL | re.ASCII)
_MARKS = {codecs.BOM_UTF8: "latin-1", codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}


def content_type(name: str) -> str:
    """The Content-Type for a file's extension, which is the same on every machine."""
    kind = _TYPES.get(os.path.splitext(name)[1].lower(), "application/octet-stream")
    return f"{kind}; charset=utf-8" if kind.startswith("text/") else kind


def open_file(root: Path, name: str) -> BinaryIO | None:
    """Open a regular file under `root`. None if it is missing, or its path has ".." or passes through a link."""
    *folders, last = parts = [part for part in name.split("/") if part] or [""]
    if ".." in parts or len(parts) > _MAX_DEPTH:
        return None
    try:
        with ExitStack() as opened:
            parent = None
            for folder in [str(root), *folders]:
                parent = os.open(folder, _FOLDER, dir_fd=parent)
                opened.callback(os.close, parent)
            if not stat.S_ISREG(os.stat(last, dir_fd=parent, follow_symlinks=False).st_mode):
                return None
            descriptor = os.open(last, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=parent)
    except (OSError, ValueError):
        return None
    if not stat.S_ISREG(os.fstat(descriptor).st_mode):
        os.close(descriptor)
        return None
    return os.fdopen(descriptor, "rb")


def list_files(root: Path) -> Iterator[tuple[str, int]]:
    """The name and size of each regular file that counts as part of the entry."""
    return _list(str(root), None, "")


def _list(folder: str, parent: int | None, path: str) -> Iterator[tuple[str, int]]:
    try:
        descriptor = os.open(folder, _FOLDER, dir_fd=parent)
    except OSError:
        return
    try:
        for name in sorted(os.listdir(descriptor)):
            if path + name == VENDOR_NAME:
                continue
            try:
                status = os.stat(name, dir_fd=descriptor, follow_symlinks=False)
            except OSError:
                continue
            if stat.S_ISREG(status.st_mode):
                yield path + name, status.st_size
            elif stat.S_ISDIR(status.st_mode) and path.count("/") + 1 < _MAX_DEPTH:
                yield from _list(name, descriptor, f"{path}{name}/")
    finally:
        os.close(descriptor)


def with_script(start: bytes, tag: str) -> bytes:
    """The start of a page, with `tag` ahead of all its scripts and no line moved."""
    mark = next((mark for mark in _MARKS if start.startswith(mark)), b"")
    codec = _MARKS.get(mark, "latin-1")
    doctype = _DOCTYPE.match(start[len(mark) :].decode(codec, "replace"))
    place = len(mark) + len(doctype[0].encode(codec) if doctype else b"")
    return start[:place] + tag.encode(codec) + start[place:]
