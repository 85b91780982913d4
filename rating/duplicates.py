"""Finds repeated votes: rows with the same vote_id, which must agree, and files with the same rows."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import UTC, datetime, time
from itertools import pairwise

import numpy as np

from paragone_base import InputError
from rating.arrays import Integers, Mask, chunks
from rating.reading.layouts import PROVENANCE
from rating.reading.tables import Cells, Fingerprints
from rating.reading.votes import Votes

# A spreadsheet saves a number as it shows it.
_SECONDS_TOLERANCE = 0.006
_MINUTE, _DAY = 60, 86_400
# Time zones are whole quarters of an hour from UTC, and 14 hours at most.
_ZONE_STEP, _FARTHEST_ZONE = 900, 14 * 3600
_MIXER = np.uint64(0x9E3779B97F4A7C15)


def find_duplicates(votes: Votes) -> Mask:
    """Mark each row that repeats an earlier one, and free `votes.vote_ids`.

    Raises InputError if two rows have the same vote_id and differ.
    """
    repeated = np.zeros(len(votes), dtype=bool)
    for copy in _copied_sheets(votes):
        repeated[copy] = True
    suspects = _sharing_a_hash(votes.vote_ids)
    votes.vote_ids = None
    if len(suspects):
        cells = votes.look_up(["vote_id", *PROVENANCE], suspects)
        seen: dict[str, int] = {}
        firsts = np.array([seen.setdefault(vote_id, index) for index, vote_id in enumerate(cells["vote_id"])])
        repeats = np.flatnonzero((firsts != np.arange(len(firsts))) & (firsts != seen.get("", -1)))
        earlier, later = suspects[firsts[repeats]], suspects[repeats]
        for field, differs in _differences(votes, earlier, later, cells, firsts[repeats], repeats):
            if differs.any():
                pair = int(differs.argmax())
                raise _conflict(votes, int(earlier[pair]), int(later[pair]), field, cells["vote_id"][repeats[pair]])
        repeated[later] = True
    return repeated


def _copied_sheets(votes: Votes) -> Iterator[slice]:
    """The rows of each source that has the same votes as an earlier one, in any order, where ids cannot tell."""
    by_size = defaultdict(list)
    for start, end in pairwise(votes.starts()):
        by_size[end - start].append(slice(start, end))
    for sheets in by_size.values():
        if len(sheets) > 1 and not all(_ids(votes, rows).all() for rows in sheets):
            originals: dict[int, list[slice]] = defaultdict(list)
            for rows in sheets:
                same_votes = originals[_digest(votes, rows)]
                if any(_may_be_one_export(votes, earlier, rows) for earlier in same_votes):
                    yield rows
                else:
                    same_votes.append(rows)


def _ids(votes: Votes, rows: slice) -> Fingerprints:
    return np.zeros(1, dtype=np.uint64) if votes.vote_ids is None else votes.vote_ids[rows]


def _digest(votes: Votes, rows: slice) -> int:
    """A hash of the rows that does not depend on their order."""
    hashes = np.ones(rows.stop - rows.start, dtype=np.uint64)
    hundredths = [np.nan_to_num(seconds[rows], nan=0).clip(0, 1e9) * 100 + 0.5 for seconds in votes.seconds.values()]
    for cells in [*(column.codes[rows] for column in votes.columns.values()), *hundredths]:
        hashes = (hashes + cells.astype(np.uint64)) * _MIXER
        hashes ^= hashes >> np.uint64(29)
    return int(hashes.sum())


def _may_be_one_export(votes: Votes, first: slice, second: slice) -> bool:
    """Whether two sources with the same results may be copies: neither their ids nor their times differ."""
    ids = _ids(votes, first), _ids(votes, second)
    if ids[0].any() and ids[1].any() and ids[0].sum() != ids[1].sum():
        return False
    times = (sorted(votes.look_up(["time"], np.arange(rows.start, rows.stop))["time"]) for rows in (first, second))
    return not any(map(_times_differ, *times))


def _sharing_a_hash(hashes: Fingerprints | None) -> Integers:
    ordered = np.sort(hashes) if hashes is not None else np.zeros(0, dtype=np.uint64)
    shared = ordered[1:][(ordered[1:] == ordered[:-1]) & (ordered[1:] != 0)]
    if hashes is None or not len(shared):
        return np.zeros(0, dtype=np.intp)
    found = [
        shared[np.searchsorted(shared, hashes[part]) % len(shared)] == hashes[part] for part in chunks(len(hashes))
    ]
    return np.flatnonzero(np.concatenate(found))


def _differences(
    votes: Votes, earlier: Integers, later: Integers, cells: Cells, earlier_cells: Integers, later_cells: Integers
) -> Iterator[tuple[str, Mask]]:
    for field, column in votes.columns.items():
        yield field, column.codes[earlier] != column.codes[later]
    for field, seconds in votes.seconds.items():
        yield field, ~np.isclose(seconds[earlier], seconds[later], atol=_SECONDS_TOLERANCE, equal_nan=True)
    for field in PROVENANCE:
        texts = np.array(cells[field], dtype=object)
        pairs = zip(texts[earlier_cells], texts[later_cells], strict=True)
        differ = _times_differ if field == "time" else _texts_differ
        yield field, np.array([differ(a, b) for a, b in pairs], dtype=bool)


def _texts_differ(first: str, second: str) -> bool:
    return bool(first and second and first != second)


def _times_differ(first: str, second: str) -> bool:
    """Whether two cells surely hold different times.

    A spreadsheet respells a time, and may drop its seconds, its time of day or its zone. Only ISO 8601 is compared,
    since 03/04/26 has several meanings.
    """
    if first == second:
        return False
    try:
        a, b = datetime.fromisoformat(first), datetime.fromisoformat(second)
    except ValueError:
        return False
    gap = abs((a.replace(tzinfo=a.tzinfo or UTC) - b.replace(tzinfo=b.tzinfo or UTC)).total_seconds())
    if bool(a.tzinfo) != bool(b.tzinfo) and gap <= _FARTHEST_ZONE:
        gap = min(gap % _ZONE_STEP, -gap % _ZONE_STEP)
    return gap >= max(_DAY if moment.time() == time() else 1 if moment.second else _MINUTE for moment in (a, b))


def _conflict(votes: Votes, earlier: int, later: int, field: str, vote_id: str) -> InputError:
    return votes.error(
        later,
        field,
        f"this differs from {votes.place(earlier)}, which has the same vote_id {vote_id[:80]!r}. "
        "Keep the row that is right, or rate only the newer export.",
    )
