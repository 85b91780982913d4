"""KayKit: characters and kits. The first editions are on GitHub; later ones are downloaded by hand from itch.io."""

from pathlib import Path

from asset_library.packs import Entry, Listing
from asset_library.sources.github import download_repository, repository_page
from asset_library.sources.protocol import Source
from asset_library.web import Web


def page(entry: Entry) -> str:
    """The pack's repository, or else its author's page."""
    return repository_page(entry) or "https://kaylousberg.itch.io"


def fetch(entry: Entry, web: Web, folder: Path) -> tuple[Listing, Path]:
    """Download the pack's repository into `folder`, with its listing."""
    return Listing(page=page(entry), authors=("Kay Lousberg",)), download_repository(entry, web, folder)


SOURCE = Source("KayKit", lambda addresses: addresses.github, page, fetch)
