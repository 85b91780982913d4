"""The files in format_N/ are as a release stored them, and must never be edited.

format_2/ holds what the second release changed in, and added to, the first one's files.

Their replies came from a loopback server, their tracks are tones, and their votes are simulated.
"""

import shutil
from pathlib import Path

from harness.store import RunStore

FORMAT_1 = Path(__file__).with_name("format_1")
FORMAT_2 = Path(__file__).with_name("format_2")


def thawed(folder, *later):
    """A copy to work on. The three.js that it names is too large to freeze, so its folder is empty."""
    shutil.copytree(FORMAT_1 / "files", folder, dirs_exist_ok=True)
    for stored in RunStore(folder / "runs").attempts("3d"):
        (folder / "runs/vendor" / stored.record.vendor).mkdir(parents=True, exist_ok=True)
    for files in later:
        shutil.copytree(files / "files", folder, dirs_exist_ok=True)
    return folder
