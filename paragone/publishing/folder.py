"""Brings an output folder up to date: writes what changed, and removes what is no longer published."""

import hashlib
import json
import os
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from paragone.publishing.catalog import read_json
from paragone_base import InputError
from paragone_base.progress import Progress, counted, no_progress

MANIFEST = "files.json"
_MARK = ".paragone-published"


@dataclass(frozen=True)
class File:
    """A file that is made only if needed. `source` changes whenever its bytes would. `size` may be an upper bound."""

    size: int
    source: str
    make: Callable[[], bytes]

    @classmethod
    def of(cls, data: bytes) -> Self:
        """Wrap bytes that are already made, with their hash as the `source`."""
        return cls(len(data), hashlib.sha256(data).hexdigest()[:16], lambda: data)


@dataclass(frozen=True)
class Changes:
    """The files that one publishing wrote, left as they were, and removed."""

    written: int = 0
    unchanged: int = 0
    removed: int = 0
    # The size of all that is now published.
    bytes: int = 0


@dataclass(frozen=True)
class Folder:
    """A folder that a site or its scenes are published to.

    `owned` names the top-level items that publishing manages. Others, such as .git or CNAME, are left alone.
    """

    root: Path
    owned: Collection[str]

    @property
    def is_ours(self) -> bool:
        """Whether an earlier publishing left its marker file here, so that the owned items may be replaced."""
        return (self.root / _MARK).exists()

    def require_free(self) -> None:
        """Raise InputError if publishing here would replace something that it did not write."""
        if self.root.exists() and not self.root.is_dir():
            raise InputError(f"{self.root} is a file. Choose a folder to publish to.")
        taken = [name for name in (*self.owned, MANIFEST) if os.path.lexists(self.root / name)]
        if taken and not self.is_ours:
            raise InputError(f"{self.root} holds {taken[0]}, which was not published there. Choose another folder.")

    def update(self, files: Mapping[str, File], progress: Progress = no_progress) -> Changes:
        """Make the folder hold exactly `files`. A run that is cut off is finished by the next."""
        self.root.mkdir(parents=True, exist_ok=True)
        if not self.is_ours:
            (self.root / _MARK).write_text("paragone publish keeps this folder up to date.\n")
        removed = self._remove_all_but(files)
        earlier, listed_at = self._manifest()
        listing, written = {}, 0
        for name, file in counted(files.items(), progress):
            path, known = self.root / name, earlier.get(name)
            if not _is_current(path, known, file, listed_at):
                data = file.make()
                known = {"sha256": hashlib.sha256(data).hexdigest(), "bytes": len(data), "source": file.source}
                written += _write_if_changed(path, data)
            listing[name] = known
        lines = ",\n".join(f"{json.dumps(name)}: {json.dumps(listing[name])}" for name in sorted(listing))
        _write_if_changed(self.root / MANIFEST, f"{{\n{lines}\n}}\n".encode())
        if written:
            (self.root / MANIFEST).touch()
        return Changes(written, len(files) - written, removed, sum(item["bytes"] for item in listing.values() if item))

    def names(self) -> Iterator[str]:
        """The files and links under the owned names."""
        for top in self.owned:
            if (self.root / top).is_symlink() or (self.root / top).is_file():
                yield top
                continue
            for folder, folders, names in os.walk(self.root / top):
                links = [name for name in folders if os.path.islink(os.path.join(folder, name))]
                inside = Path(folder).relative_to(self.root).as_posix()
                yield from (f"{inside}/{name}" for name in (*names, *links))

    def _remove_all_but(self, files: Collection[str]) -> int:
        stale = [name for name in self.names() if name not in files]
        for name in stale:
            (self.root / name).unlink()
            with suppress(OSError):  # The folder still holds something.
                os.removedirs((self.root / name).parent)
        return len(stale)

    def _manifest(self) -> tuple[dict[str, Any], int]:
        try:
            return read_json(self.root / MANIFEST), (self.root / MANIFEST).stat().st_mtime_ns
        except InputError:
            return {}, 0


def _is_current(path: Path, known: Any, file: File, listed_at: int) -> bool:
    """Whether a published file matches the manifest and its source, and so need not be made again.

    A file that is newer than the manifest was edited, or written by a run that was cut off.
    """
    if not isinstance(known, dict) or known.get("source") != file.source or not path.is_file():
        return False
    status = path.stat()
    return status.st_size == known.get("bytes") and status.st_mtime_ns <= listed_at


def _write_if_changed(path: Path, data: bytes) -> bool:
    if path.is_file() and path.stat().st_size == len(data) and path.read_bytes() == data:
        return False
    path.parent.mkdir(parents=True, exist_ok=True)
    path.unlink(missing_ok=True)  # So as not to write through a link.
    path.write_bytes(data)
    return True
