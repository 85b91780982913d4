"""The report's JSON and CSV files."""

import csv
import io
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict

from paragone_base import VERSION
from paragone_base.files import json_bytes
from paragone_base.text import spreadsheet_cell
from rating.results import Leaderboards, Pair

_RATING_FIELDS = ("rank", "best_rank", "worst_rank", "elo", "se", "low", "high", "votes")
_STATS_FIELDS = ("attempts", "eligible", "cost_usd", "tokens", "turns")
_MORE_STATS_FIELDS = ("discards", "shown", "reports", "pending", "damaged")


def report_json(leaderboards: Leaderboards) -> bytes:
    """The contents of leaderboards.json: the results, with the version, inputs, options and settings."""
    provenance = {
        "version": VERSION,
        "inputs": [asdict(source) for source in leaderboards.inputs],
        "options": asdict(leaderboards.options),
        "settings": leaderboards.settings.model_dump(),
    }
    return json_bytes(leaderboards.as_json() | provenance)


def boards_csv(leaderboards: Leaderboards) -> bytes:
    """The contents of leaderboards.csv: a row for each rated model on each board."""
    others = ("other_estimator", "other_se", "other_low", "other_high")
    header = ("benchmark", "slice", "model", *_RATING_FIELDS, "estimator", *others, *_STATS_FIELDS, "warnings")
    added = ("provisional", "with_failures_elo", "with_failures_rank", *_MORE_STATS_FIELDS, "model_judged_by")
    return _csv((*header, *added), _rating_rows(leaderboards))


def pairs_csv(leaderboards: Leaderboards) -> bytes:
    """The contents of pairs.csv: a row for each pair of listed models that met, on each board."""
    rows = (
        (board.benchmark, board.slice, *pair, board.judge_name) for board in leaderboards.boards for pair in board.pairs
    )
    return _csv(("benchmark", "slice", *Pair._fields, "model_judged_by"), rows)


def _rating_rows(leaderboards: Leaderboards) -> Iterator[list[object]]:
    for board in leaderboards.boards:
        stats = leaderboards.stats(board)
        warnings = " ".join(dict.fromkeys(warning.code for warning in board.warnings))
        for rating in board.ratings:
            place = board.benchmark, board.slice, rating.model
            yield [
                *place,
                *(getattr(rating, field) for field in _RATING_FIELDS),
                board.estimator,
                board.other_estimator,
                *(getattr(rating.other, field, None) for field in ("se", "low", "high")),
                *(getattr(stats.get(rating.model), field, None) for field in _STATS_FIELDS),
                warnings,
                str(rating.provisional).lower(),
                *(getattr(rating.with_failures, field, None) for field in ("elo", "rank")),
                *(getattr(stats.get(rating.model), field, None) for field in _MORE_STATS_FIELDS),
                board.judge_name,
            ]


def _csv(header: Sequence[str], rows: Iterable[Sequence[object]]) -> bytes:
    text = io.StringIO()
    csv.writer(text).writerow(header)
    csv.writer(text, quoting=csv.QUOTE_NONNUMERIC).writerows(map(_cell, row) for row in rows)
    # Without a byte-order mark, Excel garbles any name that is not ASCII.
    return text.getvalue().encode("utf-8-sig")


def _cell(value: object) -> object:
    if isinstance(value, str):
        return spreadsheet_cell(value)
    return round(value, 4) + 0.0 if isinstance(value, float) else value
