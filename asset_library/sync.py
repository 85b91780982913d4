"""Brings the library in line with the lock, or with the catalog where there is no lock yet."""

from contextlib import closing
from dataclasses import dataclass
from enum import StrEnum
from multiprocessing.pool import ThreadPool
from typing import Protocol

from asset_library.catalog import catalog_hash, read_catalog
from asset_library.errors import AskedToStayAway, ChangedPack, PackError, SourceDown
from asset_library.library import Library, Manifest
from asset_library.lock import Lock
from asset_library.packs import Entry, Pack
from asset_library.publishing import publish
from asset_library.settings import AssetSettings
from asset_library.sources import SOURCES
from asset_library.store import Store
from asset_library.web import Web
from paragone_base.errors import InputError
from paragone_base.trees import remove_tree

FAILURES_BEFORE_LEAVING_A_SOURCE = 3


class State(StrEnum):
    """What a sync did with a pack."""

    FETCHED = "fetched"
    KEPT = "kept"
    BY_HAND = "by_hand"  # The catalog offers it, and nobody has added it.
    FAILED = "failed"


@dataclass(frozen=True)
class Result:
    """One pack's outcome in a sync."""

    entry: Entry
    state: State
    detail: str = ""
    pack: Pack | None = None


@dataclass(frozen=True)
class Report:
    """The library after a sync, and each pack's outcome."""

    library: Library
    results: list[Result]
    lock_changed: bool
    catalog_changed: bool


class Progress(Protocol):
    """Receives a sync's progress. It is called from several threads, one for each source."""

    def planned(self, entries: list[Entry]) -> None:
        """These packs will be worked on."""

    def working(self, entry: Entry, activity: str) -> None:
        """A pack has reached a new step."""

    def noted(self, entry: Entry, text: str) -> None:
        """There is something to tell the user about a pack."""

    def ended(self, result: Result) -> None:
        """A pack is done, or has failed."""


def sync(settings: AssetSettings, progress: Progress, *, update: bool = False, locked: bool = False) -> Report:
    """Fetch the missing packs, update the lock and build the library. A pack that fails does not stop the rest.

    `update` follows the catalog and accepts files that changed at a source. `locked` never changes the lock.
    """
    catalog, store = read_catalog(settings.catalog), Store(settings)
    with store.opened():
        Manifest.read(settings.folder)  # A newer format is refused before any work.
        before = Lock.read(settings.lock)
        if locked and not before:
            raise InputError(f"There is no lock at {settings.lock}. Copy your team's there, or leave out --locked.")
        lock = before or Lock()
        follows_catalog = not locked and (update or lock.catalog is None)
        wanted = _from_catalog(catalog, lock) if follows_catalog else _from_lock(lock, catalog, locked)
        progress.planned(wanted)
        pins = {pack.key: pack for pack in lock.packs}
        fetchers = {name: _Fetcher(name, store, pins, update, progress) for name in SOURCES}
        # Its threads are daemons, so Ctrl-C ends a sync at once. All that they write can be resumed.
        with ThreadPool(len(fetchers)) as pool:
            by_source = pool.map(lambda fetcher: fetcher.get_all(wanted), fetchers.values(), chunksize=1)
        results = [result for own in by_source for result in own]
        followed = catalog_hash(catalog) if follows_catalog else lock.catalog
        after = lock if locked else _next_lock(results, pins, followed)
        if after != before:
            after.write(settings.lock)
        packs = [result.pack for result in results if result.pack]
        library = publish(store, packs, [entry.key for entry in after.pending])
    return Report(library, results, after != before, after.catalog != catalog_hash(catalog))


def _from_catalog(catalog: list[Entry], lock: Lock) -> list[Entry]:
    """The entries to sync when following the catalog. A pack that was added by hand stays, as it was added."""
    added = {pack.key: pack.entry for pack in lock.packs if pack.entry.by_hand}
    return list(({entry.key: entry for entry in catalog} | added).values())


def _from_lock(lock: Lock, catalog: list[Entry], locked: bool) -> list[Entry]:
    offered = [entry for entry in catalog if entry.by_hand]
    entries = [*([] if locked else [*offered, *lock.pending]), *(pack.entry for pack in lock.packs)]
    return list({entry.key: entry for entry in entries}.values())


def _next_lock(results: list[Result], pins: dict[str, Pack], catalog: str | None) -> Lock:
    """Build the lock from a sync's results. A pack that failed keeps its old pin, or else becomes pending."""
    packs, pending = [], []
    for result in results:
        pack = result.pack or pins.get(result.entry.key)
        if pack:
            packs.append(pack)
        elif result.state is State.FAILED:
            pending.append(result.entry)
    return Lock(catalog=catalog, packs=tuple(packs), pending=tuple(pending))


class _Fetcher:
    """Gets one source's packs, one after another."""

    def __init__(self, name: str, store: Store, pins: dict[str, Pack], update: bool, progress: Progress) -> None:
        self._name, self._source = name, SOURCES[name]
        self._store, self._pins, self._update, self._progress = store, pins, update, progress
        self._outages = 0

    def get_all(self, entries: list[Entry]) -> list[Result]:
        results = []
        with closing(Web(self._source.address(self._store.settings.addresses), self._store.settings)) as web:
            for entry in (entry for entry in entries if entry.source == self._name):
                results.append(self._get(entry, web))
                self._progress.ended(results[-1])
        return results

    def _get(self, entry: Entry, web: Web) -> Result:
        pin = self._pins.get(entry.key)
        same = pin if pin and pin.entry == entry else None
        self._progress.working(entry, "checking")
        try:
            if same and self._store.has(same):
                return Result(entry, State.KEPT, pack=same)
            if entry.by_hand:
                how = f"Download it from {self._source.page(entry)}, then: paragone assets add {entry.key} ZIP"
                return Result(entry, State.FAILED if pin else State.BY_HAND, how)
            if not same and (found := self._store.find(entry)):
                return Result(entry, State.KEPT, pack=found)
            return Result(entry, State.FETCHED, pack=self._fetch(entry, same, web))
        except PackError as error:
            remedy = " Add a teammate's copy with `paragone assets add`, or accept the new one with --update."
            kept = pin if pin and not same and self._store.has(pin) else None
            return Result(entry, State.FAILED, f"{error}{remedy if isinstance(error, ChangedPack) else ''}", kept)

    def _fetch(self, entry: Entry, pin: Pack | None, web: Web) -> Pack:
        if self._outages >= FAILURES_BEFORE_LEAVING_A_SOURCE:
            raise SourceDown(f"Not tried, as {self._source.title} is failing. Sync again later.")
        folder = self._store.downloads(entry)
        web.on_activity = lambda activity: self._progress.working(entry, activity)
        web.on_wait = lambda text: self._progress.noted(entry, text)
        try:
            asked = entry.model_copy(update={"link": pin.listing.link or entry.link}) if pin else entry
            listing, path = self._source.fetch(asked, web, folder)
            self._outages = 0
            self._progress.working(entry, "indexing")
            pack = self._store.admit(
                entry,
                listing,
                path,
                site_licence=self._source.site_licence,
                pin=pin,
                accept_change=self._update,
                on_skip=lambda line: self._progress.noted(entry, f"left out {line}"),
            )
        except SourceDown as error:
            self._outages += FAILURES_BEFORE_LEAVING_A_SOURCE if isinstance(error, AskedToStayAway) else 1
            raise
        except PackError:
            remove_tree(folder)
            raise
        remove_tree(folder)
        return pack
