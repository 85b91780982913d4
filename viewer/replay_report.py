"""The page that `paragone replay` leaves: each scene as stored, beside the same scene made again."""

import shutil
from collections.abc import Sequence
from pathlib import Path

from harness.agent.rerun import Rerun
from harness.store.stored import CHECK, SCREENSHOT
from paragone_base.files import write_atomically
from paragone_base.theme import theme_css
from viewer.pages import render_bytes
from voting.evidence import attempt_file

_BEFORE = "stored.png"


def write_replay_report(reruns: Sequence[Rerun], faults: Sequence[str], folder: Path) -> Path:
    """Write `folder`/index.html, with changed verdicts first, and return its path.

    Each rerun's evidence must lie under `folder`, which can then be moved or sent as a whole.
    """
    rows = []
    for rerun in sorted(reruns, key=lambda rerun: (not rerun.is_changed, not rerun.changed_commands)):
        (rerun.evidence / _BEFORE).unlink(missing_ok=True)
        if screenshot := attempt_file(rerun.stored, f"{CHECK}/{SCREENSHOT}"):
            shutil.copyfile(screenshot, rerun.evidence / _BEFORE)
        pictures = [rerun.evidence / name for name in (_BEFORE, SCREENSHOT)]
        rows.append((rerun, *(path.exists() and path.relative_to(folder).as_posix() for path in pictures)))
    style = theme_css() + Path(__file__).with_name("static").joinpath("viewer.css").read_text(encoding="utf-8")
    folder.mkdir(parents=True, exist_ok=True)
    write_atomically(folder / "index.html", render_bytes("replay.html", rows=rows, faults=faults, style=style))
    return folder / "index.html"
