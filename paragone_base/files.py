"""Durable writes, hashes and the user's cache."""

import hashlib
import json
import os
import secrets
from pathlib import Path

from paragone_base.errors import InputError


def cache_folder() -> Path:
    """Where toolchains and the asset library are kept."""
    if chosen := os.environ.get("PARAGONE_CACHE"):
        return Path(chosen).absolute()
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "paragone"


def read_limited(path: Path, max_mib: int) -> bytes:
    """A file's bytes. One past the limit is refused without being read, and so is a pipe that goes on past it."""
    limit = max_mib * 2**20
    with path.open("rb") as file:
        size = os.fstat(file.fileno()).st_size
        data = b"" if size > limit else file.read() if size else file.read(limit + 1)
    if max(size, len(data)) > limit:
        raise InputError(f"{path} is over the limit of {max_mib:,} MiB. Check that it is the right file.")
    return data


def subfolders(folder: Path) -> list[Path]:
    """The folders in a folder, in name order, without hidden ones. A folder that is not there has none."""
    try:
        with os.scandir(folder) as items:
            names = [item.name for item in items if item.is_dir() and not item.name.startswith(".")]
    except (FileNotFoundError, NotADirectoryError):
        return []
    return [folder / name for name in sorted(names)]


def write_atomically(path: Path, data: bytes) -> None:
    """Replace a file so that after a crash it holds the old bytes or the new ones, never a part."""
    partial = path.with_name(f".{secrets.token_hex(8)}.partial")
    try:
        with partial.open("xb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except BaseException:
        partial.unlink(missing_ok=True)
        raise
    flush_folder(path.parent)


def flush_folder(folder: Path) -> None:
    """Make the names in a folder survive a power cut."""
    if os.name == "posix":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def json_bytes(value: object) -> bytes:
    """Encode a value as stored files have it: indented, and with no NaN."""
    return (json.dumps(value, indent=2, allow_nan=False) + "\n").encode()


def hash_text(text: str) -> str:
    """SHA-256 of a text, in hex."""
    return hashlib.sha256(text.encode()).hexdigest()


def hash_json(value: object) -> str:
    """SHA-256 of a value, whatever the order of its keys."""
    return hash_text(json.dumps(value, sort_keys=True))


def hash_file(path: Path) -> str:
    """SHA-256 of a file, in hex."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
