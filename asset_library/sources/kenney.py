"""Kenney: kits of low-poly models. There is no API, and a zip's link changes when its kit does."""

import re
import zipfile
from contextlib import suppress
from pathlib import Path

from asset_library.errors import NotFound, PackError
from asset_library.packs import Entry, Listing
from asset_library.sources.protocol import Source
from asset_library.web import Web


def page(entry: Entry) -> str:
    """The pack's page on Kenney's site."""
    return f"https://kenney.nl/assets/{entry.id}"


def fetch(entry: Entry, web: Web, folder: Path) -> tuple[Listing, Path]:
    """Download the pack's zip into `folder`, from its known link or else from the one on its page."""
    if entry.link:
        with suppress(NotFound):
            return _download(entry, entry.link, web, folder)
    link = re.search(rf"/media/pages/assets/{re.escape(entry.id)}/[\w./%-]+\.zip", web.text(f"/assets/{entry.id}"))
    if not link:
        raise PackError(f"{page(entry)} has no link to a zip. Download it in a browser, and use `paragone assets add`.")
    return _download(entry, link[0], web, folder)


def _download(entry: Entry, link: str, web: Web, folder: Path) -> tuple[Listing, Path]:
    archive = web.download(web.address + link, folder / "pack.zip")
    if not zipfile.is_zipfile(archive):  # A dead link may lead to an ordinary page.
        raise NotFound(f"{web.address}{link} is not a zip. Check the catalog's entry.")
    return Listing(page=page(entry), authors=("Kenney",), link=link), archive


SOURCE = Source("Kenney", lambda addresses: addresses.kenney, page, fetch)
