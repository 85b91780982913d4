"""Quaternius: animals, people and animation clips.

The site has no stable download links, and since 2026-08-28 its general licence is not CC0. So a pack comes from a
pinned copy that was made before then, or by hand, and either way only its own licence file admits it.
"""

from pathlib import Path

from asset_library.packs import Entry, Listing
from asset_library.sources.github import download_repository, repository_page
from asset_library.sources.protocol import Source
from asset_library.web import Web


def page(entry: Entry) -> str:
    """The pack's repository, or else its page on Quaternius's site."""
    return repository_page(entry) or f"https://quaternius.com/packs/{entry.id}.html"


def fetch(entry: Entry, web: Web, folder: Path) -> tuple[Listing, Path]:
    """Download the pack's repository into `folder`, with its listing."""
    return Listing(page=page(entry), authors=("Quaternius",)), download_repository(entry, web, folder)


SOURCE = Source("Quaternius", lambda addresses: addresses.github, page, fetch)
