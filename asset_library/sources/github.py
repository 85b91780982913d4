"""Packs that are kept in a GitHub repository, at a pinned commit."""

from pathlib import Path

from asset_library.errors import PackError
from asset_library.packs import Entry
from asset_library.web import Web


def repository_page(entry: Entry) -> str | None:
    """The page of the entry's pinned commit, or None if it names no repository."""
    return entry.repository and f"https://github.com/{entry.repository}/tree/{entry.commit}"


def download_repository(entry: Entry, web: Web, folder: Path) -> Path:
    """Download the entry's pinned commit into `folder`, as a zip."""
    if not entry.repository:
        raise PackError("This source has no direct downloads. Give repository and commit, or by_hand = true.")
    return web.download(f"{web.address}/{entry.repository}/zip/{entry.commit}", folder / "pack.zip")
