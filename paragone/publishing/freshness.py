"""Keeps an export that the panel has since overtaken from being published as the final result."""

from collections import Counter
from collections.abc import Collection
from functools import cache
from pathlib import Path

import numpy as np

from paragone_base import InputError
from rating.duplicates import find_duplicates
from rating.notices import counted
from rating.reading.names import spelled_as
from rating.reading.votes import Votes
from voting.export import read_votes, typed_withdrawals
from voting.outcomes import excluded_entries
from voting.panel import Panel

_COLUMNS = ("vote_id", "benchmark", "source", "model_a", "model_b", "check_answer", "withdrawn")


def require_fresh(runs: Path, benchmarks: Collection[str], votes: Votes) -> None:
    """Raise InputError if the votes came from the runs folder's panel, and a new export would differ."""
    if not Panel.exists(runs):
        return
    rows = np.flatnonzero(~find_duplicates(votes))
    row_of = dict(zip(votes.look_up(["vote_id"], rows)["vote_id"], rows.tolist(), strict=True))
    with Panel(runs, read_only=True) as panel:
        cast = read_votes(panel.database, columns=_COLUMNS, excluded=excluded_entries(panel.database, panel.catalog))
        typed = typed_withdrawals(votes, panel.withdrawals.reasons())
    is_named = cache(lambda model: spelled_as(model, votes["model_a"].values) in votes["model_a"].values)
    exported, missing, changed = set(), Counter[str](), 0
    for vote_id, benchmark, source, model_a, model_b, answer, withdrawn in cast:
        if benchmark not in benchmarks:
            continue
        if (row := row_of.get(vote_id)) is None:
            # The public may still be voting, and a model may have been taken out of the file to keep it private.
            missing[benchmark] += source == "panel" and is_named(model_a) and is_named(model_b)
        elif not typed[row]:
            exported.add(benchmark)
            changed += (answer or "", bool(withdrawn)) != (votes["check_answer"][row], bool(votes["withdrawn"][row]))
    if lacking := sum(missing[benchmark] for benchmark in exported):
        raise InputError(
            f"The panel holds {counted(lacking, 'vote')} that the vote file lacks. Export the votes again. "
            "To leave a vote out, keep its row and write the reason in its withdrawn cell."
        )
    if changed:
        raise InputError(
            f"Staff have since withdrawn, restored or corrected {counted(changed, 'vote')}. Export the votes again."
        )
