"""Adds a pack from a zip or a folder, and takes one out."""

from collections.abc import Callable
from pathlib import Path

from asset_library.catalog import read_catalog
from asset_library.errors import ChangedPack, PackError
from asset_library.library import Library, Manifest
from asset_library.lock import Lock
from asset_library.packs import Entry, Listing, Pack
from asset_library.publishing import publish
from asset_library.settings import AssetSettings
from asset_library.sources import SOURCES
from asset_library.store import Store
from paragone_base.errors import InputError, nearest
from paragone_base.settings import validated


def named_entry(name: str, kind: str | None = None, tags: tuple[str, ...] = ()) -> Entry:
    """The entry for a pack that a user names as SOURCE/ID."""
    source, _, pack_id = name.strip().partition("/")
    if not pack_id:
        raise InputError(f"Name the pack as SOURCE/ID, such as quaternius/ultimateanimatedanimals, not {name!r}.")
    return validated(Entry, {"source": source, "id": pack_id, "kind": kind, "tags": tags, "by_hand": True}, f"{name}:")


def add_pack(
    settings: AssetSettings, named: Entry, path: Path, on_skip: Callable[[str], None], *, replace: bool = False
) -> tuple[Pack, Library]:
    """Add a zip or a folder to the lock and the library. Returns the pack and the new library.

    A pack that the lock or the catalog knows keeps their entry. One in the lock must match it, unless `replace`.
    """
    store, source = Store(settings), SOURCES[named.source]
    with store.opened():
        lock = _read_lock(settings)
        pin = next((pack for pack in lock.packs if pack.key == named.key), None)
        listed = next(
            (entry for entry in (*lock.pending, *read_catalog(settings.catalog)) if entry.key == named.key), None
        )
        entry = known = pin.entry if pin else listed or named
        if named.kind or named.tags:
            entry = known.model_copy(update={"kind": named.kind or known.kind, "tags": named.tags or known.tags})
        if pin and entry != known and not replace:
            raise InputError(f"{named.key} is in the lock with another kind or other tags. Use --replace to change it.")
        try:
            pack = store.admit(
                entry,
                pin.listing if pin else Listing(page=source.page(entry), authors=(source.title,)),
                path,
                # A name that someone typed does not show that the files came from that site.
                site_licence=None if known.by_hand and not listed else source.site_licence,
                pin=pin if entry == known else None,
                accept_change=replace,
                on_skip=on_skip,
            )
        except PackError as error:
            remedy = " Use --replace to change the lock." if isinstance(error, ChangedPack) else ""
            raise InputError(f"{path}: {error}{remedy}") from None
        return pack, _change(store, lock, named.key, pack)


def remove_pack(settings: AssetSettings, key: str) -> Library:
    """Take a pack out of the lock and the library, and return the new library."""
    store = Store(settings)
    with store.opened():
        lock = _read_lock(settings)
        keys = [pack.key for pack in lock.packs] + [entry.key for entry in lock.pending]
        if key not in keys:
            raise InputError(f"{settings.lock} has no pack {key}.{nearest(key, keys)}")
        return _change(store, lock, key, None)


def _read_lock(settings: AssetSettings) -> Lock:
    Manifest.read(settings.folder)  # A newer format is refused before anything changes.
    return Lock.read(settings.lock) or Lock()


def _change(store: Store, lock: Lock, key: str, pack: Pack | None) -> Library:
    packs = [*(other for other in lock.packs if other.key != key), *([pack] if pack else [])]
    pending = tuple(entry for entry in lock.pending if entry.key != key)
    Lock(catalog=lock.catalog, packs=tuple(packs), pending=pending).write(store.settings.lock)
    return publish(store, [pack for pack in packs if store.has(pack)], [entry.key for entry in pending])
