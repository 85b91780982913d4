"""The rules that need no browser."""

from itertools import islice
from pathlib import Path

from ..serving.files import ENTRY_PAGE, list_files
from .report import Code, Reason

MAX_BYTES = 200 * 2**20
MAX_FILES = 20_000


def entry_reasons(folder: Path) -> list[Reason]:
    """The reasons to reject an entry on its files alone: no index.html, or too many files or bytes."""
    sizes = dict(islice(list_files(folder), MAX_FILES + 1))
    if len(sizes) > MAX_FILES:
        return [Reason(Code.TOO_LARGE, f"The entry has more than {MAX_FILES:,} files.")]
    reasons = []
    if ENTRY_PAGE not in sizes:
        reasons.append(Reason(Code.NO_ENTRY, f"There is no {ENTRY_PAGE}.{_hint(folder)}"))
    if (total := sum(sizes.values())) > MAX_BYTES:
        detail = f"The entry has {total:,} bytes, and the limit is {MAX_BYTES:,} ({MAX_BYTES // 2**20} MiB)."
        reasons.append(Reason(Code.TOO_LARGE, f"{detail} The largest file is {max(sizes, key=sizes.__getitem__)!r}."))
    return reasons


def other_page(folder: Path) -> str | None:
    """A page that may have been meant as the entry."""
    names = (name for name, _ in islice(list_files(folder), MAX_FILES))
    pages = [name for name in names if name.lower().endswith((".html", ".htm"))]
    return min(pages, key=lambda name: (name.count("/"), not name.lower().endswith(ENTRY_PAGE)), default=None)


def _hint(folder: Path) -> str:
    if folder.is_symlink():
        return " The folder is a link, and links are not followed."
    if (folder / ENTRY_PAGE).is_symlink():
        return " It is a link, and links are not followed."
    page = other_page(folder)
    return f" There is {page!r}, but the page must have that exact name, at the top of the folder." if page else ""
