"""Reads a zip, a folder or a lone HDRI as a flat list of files. Nothing is ever unpacked by its name in the archive."""

import stat
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from asset_library.errors import PackError, UnusableFile
from asset_library.packs import is_inside
from asset_library.settings import AssetSettings
from paragone_base.trees import walk

HDRIS = (".hdr", ".exr")
MAX_FILE_BYTES = 200 * 2**20  # More would not fit in an entry.


@dataclass(frozen=True)
class Bundle:
    """A pack's files, read from a zip or a folder. `sizes` maps each file's path to its size in bytes."""

    sizes: dict[str, int]
    _read: Callable[[str], bytes]

    def read(self, name: str) -> bytes:
        """A file's bytes. Raises UnusableFile if it is too large."""
        if self.sizes[name] > MAX_FILE_BYTES:
            raise UnusableFile(f"{name} is larger than {MAX_FILE_BYTES >> 20} MiB.")
        return self._read(name)

    def ending(self, *suffixes: str) -> list[str]:
        """The sorted names that end in one of these lower-case suffixes, in any letter case."""
        return sorted(name for name in self.sizes if name.lower().endswith(suffixes))


@contextmanager
def open_bundle(path: Path, settings: AssetSettings) -> Iterator[Bundle]:
    """Open a zip, a folder or a lone HDRI as a Bundle, without its links.

    Raises PackError for the whole pack if a path leads outside it, or if it is over a limit.
    """
    if path.is_dir():
        files = ((str(item.path), item.status.st_size) for item in walk(path.resolve(), [".git"]) if item.is_file)
        yield Bundle(_within_limits(files, settings), lambda name: (path / name).read_bytes())
        return
    if path.suffix.lower() in HDRIS:  # Poly Haven does not zip them.
        yield Bundle(_within_limits([(path.name, path.stat().st_size)], settings), lambda name: path.read_bytes())
        return
    with _damage_reported():
        archive = zipfile.ZipFile(path)
    with archive:
        members = {
            _member_name(member): member
            for member in archive.infolist()
            if not member.filename.endswith(("/", "\\")) and not stat.S_ISLNK(member.external_attr >> 16)
        }
        sizes = _within_limits(((name, member.file_size) for name, member in members.items()), settings)
        yield Bundle(sizes, lambda name: _unpacked(archive, members[name]))


def _member_name(member: zipfile.ZipInfo) -> str:
    return member.filename.replace("\\", "/").removeprefix("./")  # PowerShell writes backslashes.


def _within_limits(files: Iterable[tuple[str, int]], settings: AssetSettings) -> dict[str, int]:
    sizes, total = {}, 0
    for count, (name, size) in enumerate(files, 1):
        total += size
        if not is_inside(name):
            raise PackError(f"It holds {name[:200]!r}, which is not a safe path inside the pack.")
        if total > settings.max_pack_bytes:
            raise PackError(f"It unpacks to more than {settings.max_pack_mib} MiB. Raise [assets] max_pack_mib.")
        if count > settings.max_pack_files:
            raise PackError(f"It holds more than {settings.max_pack_files:,} files. Raise [assets] max_pack_files.")
        if not any(part.startswith(".") or part == "__MACOSX" for part in name.split("/")):
            sizes[name] = size
    return sizes


def _unpacked(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> bytes:
    # With other methods, or with no size given to `read`, zipfile inflates a false size in full before it notices.
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) or member.flag_bits & 1:
        raise PackError("The zip is encrypted or compressed in an unusual way. Unpack it, and add the folder.")
    with _damage_reported():
        if member.header_offset < 0:  # zipfile would raise an OSError, which reads as a fault of the disk.
            raise zipfile.BadZipFile("a file starts before the archive does")
        with archive.open(member) as file:
            return file.read(member.file_size + 1)


@contextmanager
def _damage_reported() -> Iterator[None]:
    try:
        yield
    except (zipfile.BadZipFile, zlib.error, EOFError, ValueError, NotImplementedError) as error:
        raise PackError(f"It is not a folder or a whole zip ({error}). Download it again.") from None
