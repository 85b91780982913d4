"""A folder as an entry: its regular files, without vendor/."""

from pathlib import Path

from harness.store import Finding, Hold
from harness.store.stored import OUTPUT
from paragone_base.trees import copy_tree, hash_tree
from sandboxes.inside.checking.entry import entry_reasons
from sandboxes.inside.checking.report import Code
from sandboxes.inside.serving.files import VENDOR_NAME


def inspect_entry(folder: Path) -> list[Finding]:
    """Find any `no_entry` or `too_large` reason against a folder, without running it.

    It follows no link, and is safe on a model's live workspace.
    """
    return [Finding(code=reason.code.value, detail=reason.detail) for reason in entry_reasons(folder)]


def is_too_large(reasons: list[Finding]) -> bool:
    """Whether any reason says that the entry is over the limit on bytes or files."""
    return any(reason.code == Code.TOO_LARGE for reason in reasons)


def copy_entry(folder: Path, target: Path) -> None:
    """Copy a folder's regular files into a new or empty `target`, leaving out links and vendor/."""
    copy_tree(folder, target, skip=[VENDOR_NAME])


def hash_entry(folder: Path) -> str:
    """The SHA-256 that identifies an entry, over the names and bytes of its regular files outside vendor/."""
    return hash_tree(folder, skip=[VENDOR_NAME])


def keep_entry(hold: Hold, folder: Path) -> None:
    """Store `folder` as the attempt's output. If it is too large, store only the reasons for rejecting it."""
    if is_too_large(reasons := inspect_entry(folder)):
        hold.remove(OUTPUT)
        hold.update(entry_hash=None, reasons=reasons)
        return
    with hold.replacing(OUTPUT) as output:
        copy_entry(folder, output)
    hold.update(entry_hash=hash_entry(hold.folder / OUTPUT))
