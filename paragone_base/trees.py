"""Folders that a model controls. Nothing here follows a link or opens a special file, even while the tree changes."""

import hashlib
import os
import secrets
import shutil
import stat
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from io import BufferedReader
from pathlib import Path, PurePosixPath

MAX_DEPTH = 64
MAX_PATH_BYTES = 2048  # A copy must still fit the system's limit of 4096.
_MOST_ITEMS_TO_WALK = 20_000
_MOST_ITEMS_TO_FLUSH = 200


@dataclass(frozen=True)
class Item:
    """One name in a tree. It can be opened only until the walk moves on."""

    path: PurePosixPath
    status: os.stat_result
    parent: int

    @property
    def is_file(self) -> bool:
        """Whether it is a regular file. A link to one is not."""
        return stat.S_ISREG(self.status.st_mode)

    @property
    def is_folder(self) -> bool:
        """Whether it is a folder. A link to one is not."""
        return stat.S_ISDIR(self.status.st_mode)

    def open(self) -> BufferedReader:
        """Open it for reading, without following a link. Raises OSError unless it is still a regular file."""
        descriptor = os.open(self.path.name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=self.parent)
        if not stat.S_ISREG(os.fstat(descriptor).st_mode):
            os.close(descriptor)
            raise FileNotFoundError(f"{self.path} is not a regular file")
        return os.fdopen(descriptor, "rb")


def walk(root: Path, skip: Collection[str] = ()) -> Iterator[Item]:
    """Yield each item within the depth and path limits, in name order, a folder before its content.

    `skip` names top-level items to leave out.
    """
    return _walk(root, None, PurePosixPath(), skip)


def _walk(folder: Path | str, parent: int | None, path: PurePosixPath, skip: Collection[str]) -> Iterator[Item]:
    try:
        descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=parent)
    except (FileNotFoundError, NotADirectoryError, PermissionError):
        return
    try:
        for name in sorted(set(os.listdir(descriptor)).difference(skip)):
            if len(os.fsencode(path / name)) > MAX_PATH_BYTES:
                continue
            try:
                item = Item(path / name, os.stat(name, dir_fd=descriptor, follow_symlinks=False), descriptor)
            except (FileNotFoundError, PermissionError):
                continue
            yield item
            if item.is_folder and len(item.path.parts) < MAX_DEPTH:
                yield from _walk(name, descriptor, item.path, ())
    finally:
        os.close(descriptor)


def file_sizes(root: Path) -> list[int]:
    """The size of each regular file. It only lists, which costs a fraction of `walk`."""
    sizes, folders = [], [os.fspath(root)]
    while folders:
        with suppress(OSError), os.scandir(folders.pop()) as items:
            for item in items:
                if item.is_dir(follow_symlinks=False):
                    folders.append(item.path)
                elif item.is_file(follow_symlinks=False):
                    sizes.append(item.stat(follow_symlinks=False).st_size)
    return sizes


def hash_tree(root: Path, skip: Collection[str] = ()) -> str:
    """A hash of the names and bytes of the regular files."""
    digest = hashlib.sha256()
    for item in walk(root, skip):
        if item.is_file:
            with item.open() as file:
                digest.update(os.fsencode(item.path) + b"\0" + hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()


def copy_tree(source: Path, target: Path, skip: Collection[str] = (), *, keep_links: bool = False) -> None:
    """Copy folders and regular files into a new or empty folder. Links are left out, or kept as links."""
    target.mkdir(exist_ok=True)
    for item in walk(source, skip):
        copy = target / item.path
        if item.is_folder:
            copy.mkdir()
        elif item.is_file:
            with item.open() as original, copy.open("xb") as file:
                shutil.copyfileobj(original, file)
            copy.chmod(0o755 if item.status.st_mode & stat.S_IXUSR else 0o644)
        elif keep_links and stat.S_ISLNK(item.status.st_mode):
            copy.symlink_to(os.readlink(item.path.name, dir_fd=item.parent))


def flush_tree(root: Path, changed_since: float = 0) -> None:
    """Flush to disk the files and folders that changed since `changed_since`, a Unix time."""
    flushed = 0
    for walked, item in enumerate(walk(root)):
        if os.name == "posix" and (walked > _MOST_ITEMS_TO_WALK or flushed > _MOST_ITEMS_TO_FLUSH):
            os.sync()  # Quicker than so many flushes.
            return
        if (item.is_file or item.is_folder) and item.status.st_ctime >= changed_since:
            flushed += 1
            with suppress(OSError):  # A background process may have removed or locked it.
                descriptor = os.open(item.path.name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=item.parent)
                try:
                    os.fsync(descriptor)
                finally:
                    os.close(descriptor)


def remove_tree(root: Path) -> None:
    """Remove a tree that nothing is writing to, however deep it is and whatever its permissions."""
    if root.is_symlink() or not root.is_dir():
        root.unlink(missing_ok=True)
        return
    root.chmod(0o700)
    # Nested folders move up to the top, so neither recursion nor path length sets a limit.
    folders = [root]
    while folders:
        folder = folders.pop()
        for child in list(folder.iterdir()):
            if child.is_symlink() or not child.is_dir():
                child.unlink()
            else:
                child.chmod(0o700)
                folders.append(child if folder == root else child.rename(root / secrets.token_hex(8)))
        if folder != root:
            folder.rmdir()
    root.rmdir()
