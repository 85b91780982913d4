"""Keeps each pack that was admitted, with its part of the index. Libraries are made of links to these files."""

import fcntl
import json
import os
import re
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import Any

from asset_library.bundle import open_bundle
from asset_library.errors import ChangedPack, PackError
from asset_library.indexing import Description, describe_pack
from asset_library.licence import judge_licence
from asset_library.packs import INDEX_FORMAT, Entry, Listing, Pack
from asset_library.selection import select
from asset_library.settings import AssetSettings
from asset_library.sources import SOURCES
from paragone_base.errors import MachineError
from paragone_base.files import hash_file, hash_json, json_bytes, write_atomically
from paragone_base.trees import remove_tree

LICENCE_FILE = "LICENSE.txt"
_RECORD = "pack.json"


class Store:
    """The packs kept on this machine, from which libraries are built."""

    def __init__(self, settings: AssetSettings) -> None:
        self.settings = settings
        self._packs = settings.folder / "packs"
        self._scratch = settings.folder / "scratch"

    @contextmanager
    def opened(self) -> Iterator[None]:
        """Lock the store for writing, and empty its scratch folder. Raises MachineError if another command has it."""
        self._packs.mkdir(parents=True, exist_ok=True)
        with (self.settings.folder / "writer.held").open("w") as file:
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise MachineError(f"Another command is changing {self.settings.folder}. Wait for it.") from None
            remove_tree(self._scratch)
            self._scratch.mkdir()
            yield

    def downloads(self, entry: Entry) -> Path:
        """The folder for an entry's downloads. It outlives a sync that is cut short, so that the next can resume."""
        return self.settings.folder / "downloads" / hash_json(entry.model_dump())[:16]

    def admit(
        self,
        entry: Entry,
        listing: Listing,
        path: Path,
        *,
        site_licence: str | None,
        pin: Pack | None,
        accept_change: bool,
        on_skip: Callable[[str], None],
    ) -> Pack:
        """Take in a zip or a folder. If it holds the files of `pin`, the lock's pack, that is what is kept."""
        with tempfile.TemporaryDirectory(dir=self._scratch) as scratch, open_bundle(path, self.settings) as bundle:
            evidence, selection = judge_licence(bundle, site_licence), select(entry, bundle)
            names = selection.files | ({LICENCE_FILE: evidence.file} if evidence.file else {})
            if sum(bundle.sizes[original] for original in names.values()) > self.settings.max_pack_bytes:
                raise PackError(f"It unpacks to more than {self.settings.max_pack_mib} MiB.")
            staged = Path(scratch) / "pack"
            files = {name: _written(staged / "files" / name, bundle.read(names[name])) for name in sorted(names)}
            pack = Pack(entry=entry, listing=listing, licence_evidence=evidence.statement, files=files)
            if pin and pin.files == files:
                pack = pin  # The source may have changed its tags since.
            elif pin and not accept_change:
                changed = min(name for name, _ in pin.files.items() ^ files.items())
                raise ChangedPack(f"Its files are not those of the lock: {changed} differs.")
            self._index(pack, staged, on_skip)
            for line in selection.skipped:
                on_skip(line)
            (staged / _RECORD).write_text(pack.model_dump_json())
            remove_tree(self._packs / pack.digest)
            staged.rename(self._packs / pack.digest)
        return pack

    def has(self, pack: Pack) -> bool:
        """Whether its files are here and whole. A lost or outdated index is made again."""
        folder = self._packs / pack.digest
        if not _matches(folder / "files", pack.files):
            return False
        with suppress(OSError, ValueError, LookupError):
            if _matches(_index_folder(folder), self._read_index(pack)["thumbnails"]):
                return True
        self._index(pack, folder, lambda line: None)
        return True

    def find(self, entry: Entry) -> Pack | None:
        """What an earlier sync fetched for this entry, even one that never came to write its lock."""
        pack = self._latest.get(entry)
        return pack if pack and self.has(pack) else None

    @cached_property
    def _latest(self) -> dict[Entry, Pack]:
        latest = {}
        for path in sorted(self._packs.glob(f"*/{_RECORD}"), key=os.path.getmtime):
            with suppress(ValueError):
                pack = Pack.model_validate_json(path.read_bytes())
                latest[pack.entry] = pack
        return latest

    def contents(self, pack: Pack) -> tuple[list[dict[str, Any]], dict[str, tuple[Path, str]]]:
        """The pack's rows of the index, and for each of its paths in a library, the stored file and its hash."""
        folder, index = self._packs / pack.digest, self._read_index(pack)
        files = {f"{pack.key}/{name}": (folder / "files" / name, digest) for name, digest in pack.files.items()}
        files |= {name: (_index_folder(folder) / name, digest) for name, digest in index["thumbnails"].items()}
        credit = {
            "source": SOURCES[pack.entry.source].title,
            "page": pack.listing.page,
            "authors": pack.listing.authors,
            "licence": pack.licence,
            "licence_evidence": pack.licence_evidence,
        }
        return [row | credit for row in index["assets"]], files

    def _read_index(self, pack: Pack) -> Any:
        return json.loads((_index_folder(self._packs / pack.digest) / "assets.json").read_bytes())

    def _index(self, pack: Pack, folder: Path, on_skip: Callable[[str], None]) -> None:
        descriptions = describe_pack(pack, folder / "files", on_skip)
        target = _index_folder(folder)
        remove_tree(target)
        rows, thumbnails = [], {}
        for asset_id, description in descriptions.items():
            rows.append(row := _row(asset_id, description, pack, folder / "files"))
            thumbnails[row["thumbnail"]] = _written(target / row["thumbnail"], description.thumbnail)
        write_atomically(target / "assets.json", json_bytes({"assets": rows, "thumbnails": thumbnails}))


def _row(asset_id: str, description: Description, pack: Pack, folder: Path) -> dict[str, Any]:
    tags = (" ".join(re.findall(r"[^\W_]+", tag.lower())) for tag in (*pack.listing.tags, *pack.entry.tags))
    return {
        "id": asset_id,
        "kind": description.kind,
        "tags": [tag for tag in dict.fromkeys(tags) if re.search(r"[^\d ]", tag)],
        "bytes": sum((folder / name).stat().st_size for name in description.files),
        **description.facts,
        "thumbnail": f"thumbnails/{asset_id}.jpg",
        "file": f"{pack.key}/{description.files[0]}",
        "files": {f"{pack.key}/{name}": pack.files[name] for name in description.files},
    }


def _index_folder(folder: Path) -> Path:
    return folder / f"index-{INDEX_FORMAT}"


def _written(path: Path, data: bytes) -> str:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)
    except (FileExistsError, NotADirectoryError, IsADirectoryError):
        raise PackError(f"It holds a file and a folder of the same name, at {path.name}.") from None
    return hash_file(path)


def _matches(folder: Path, hashes: Mapping[str, str]) -> bool:
    return all((folder / name).is_file() and hash_file(folder / name) == digest for name, digest in hashes.items())
