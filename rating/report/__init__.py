"""The report: one self-contained page, with JSON and CSV beside it."""

import os
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from paragone_base import InputError
from paragone_base.files import write_atomically
from rating.results import Leaderboards, ModelStats

FILES = ("leaderboards.json", "leaderboards.csv", "pairs.csv", "index.html")


def write_report(
    leaderboards: Leaderboards, folder: str | os.PathLike[str], model_stats: Iterable[ModelStats] = ()
) -> Path:
    """Write the report's files in `folder`, and return the page's path. The same input gives the same bytes.

    Any `model_stats` take the place of `leaderboards.models`.
    """
    from rating.report.data import boards_csv, pairs_csv, report_json
    from rating.report.page import render_page

    if stats := sorted(model_stats, key=lambda item: (item.benchmark, item.model)):
        leaderboards = replace(leaderboards, models=tuple(stats))
    contents = [report_json(leaderboards), boards_csv(leaderboards), pairs_csv(leaderboards), render_page(leaderboards)]
    try:
        Path(folder).mkdir(parents=True, exist_ok=True)
    except (FileExistsError, NotADirectoryError):
        raise InputError(f"{folder} cannot be a folder, as a file is in its way. Choose another.") from None
    for name, content in zip(FILES, contents, strict=True):
        write_atomically(Path(folder, name), content)
    return Path(folder, FILES[-1])


def refuse_to_replace(sources: Iterable[Path], folder: Path) -> None:
    """Raise InputError if writing the report in `folder` would overwrite one of the vote files."""
    written = [folder / name for name in FILES if (folder / name).exists()]
    for source in sources:
        if any(map(source.samefile, written)):
            raise InputError(f"The report would replace the vote file {source}. Choose another folder with --out.")
