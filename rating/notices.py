"""The warnings: about the input, and about one board."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from rating.arrays import Integers, Mask
from rating.attempts import AttemptOutcome
from rating.ballots import Ballots, wins
from rating.reading.names import MAX_COMPARED, alike
from rating.reading.tables import Column
from rating.reading.votes import Votes
from rating.results import Audit, Notice, Rating
from rating.uncertainty import Spread, Uncertainty

CLUSTERED_BY = {"task": "task", "rater": "rater", "both": "task and rater"}
FEW_CLUSTERS = 5

_MANY_BLANK = 0.1
_MOST_NAMED = 8


def listing(names: Iterable[str]) -> str:
    """Join names in sorted order as "a, b and c", shortening long names and long lists."""
    shown = [name if len(name) <= 100 else name[:100] + "…" for name in sorted(names)]
    if len(shown) > _MOST_NAMED:
        shown[_MOST_NAMED:] = [f"{len(shown) - _MOST_NAMED} more"]
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def counted(number: int, noun: str) -> str:
    """A number with its noun, as in "1 vote" or "1,200 votes"."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def about_input(votes: Votes) -> Iterator[Notice]:
    """Warn of names that are spelled alike, columns that are not read, and quality checks with no session."""
    for names in alike(votes["model_a"].values)[:_MOST_NAMED]:
        detail = f"{listing(map(repr, names))} are spelled alike, but votes set them against each other."
        yield Notice("similar_names", f"{detail} They are rated as different models.")
    # Another tool's ids for two raters may differ only in case.
    raters = votes["rater"].values
    for names in alike(raters)[:_MOST_NAMED] if len(raters) <= MAX_COMPARED else ():
        detail = f"The raters {listing(map(repr, names))} are kept apart. If they are one, spell them alike."
        yield Notice("similar_names", detail)
    misses = {miss for sheet in votes.sheets for miss in sheet.table.header.near_misses().items()}
    for heading, field in sorted(misses):
        yield Notice("unread_column", f"The column {heading!r} is not read. If it holds {field}, rename it so.")
    headings = {heading.strip() for sheet in votes.sheets for heading in sheet.table.header.headings}
    for heading in sorted(heading for heading in headings if heading.casefold() in ("count", "votes", "weight")):
        yield Notice("unread_column", f"The column {heading!r} is not read: each row counts as one vote.")
    if loose := np.count_nonzero(votes["check_answer"].where(bool) & ~votes["session"].where(bool)):
        detail = f"Quality checks with no session cannot fail one, and the votes have {loose:,} of them."
        yield Notice("checks_without_session", detail)


def about_conditions(column: Column, rows: Integers) -> Iterator[Notice]:
    """Warn that the votes in `rows`, if any, compare entries made under different conditions."""
    if len(rows):
        remarks = listing(column.values[code] for code in np.unique(column.codes[rows]))
        detail = f"In {counted(len(rows), 'vote')}, the entries were not made under the same conditions: {remarks}."
        yield Notice("mixed_conditions", detail)


def about_attempts(outcomes: Sequence[AttemptOutcome], ballots: Ballots) -> Iterator[Notice]:
    """Warn of damaged or missing attempts, external agents, and votes on entries that have since failed."""
    if damaged := [f"{one.model} at {one.task}" for one in outcomes if one.outcome == "damaged"]:
        detail = f"Shares, costs and the rating with failures leave out what is damaged: {listing(damaged)}."
        yield Notice("damaged_attempts", detail)
    if departing := sorted({one.model for one in outcomes if one.other_agent}):
        detail = f"These entrants depart from the method's harness, with an agent of their own: {', '.join(departing)}."
        yield Notice("other_harness", detail)
    if outcomes and (unknown := set(ballots.models) - {one.model for one in outcomes}):
        yield Notice("attempts_missing", f"No attempt by {listing(unknown)} is on record, so no failure is counted.")
    if failures := {(one.model, one.task) for one in outcomes if one.is_failure}:
        voted_on = ballots.entries()
        if stale := [f"{model} at {task}" for model, task in failures & voted_on]:
            detail = f"Votes are rated for entries that are no longer eligible: {listing(stale)}."
            yield Notice("stale_votes", f"{detail} Export the votes again, or withdraw them.")


def about_failures(ratings: Sequence[Rating]) -> Iterator[Notice]:
    """Warn if ranks change when failed entries count as losses, naming the three largest moves."""
    moves = [
        (one.with_failures.rank, one) for one in ratings if one.with_failures and one.with_failures.rank != one.rank
    ]
    if moves:
        moves.sort(key=lambda move: (-abs(move[0] - move[1].rank), move[1].rank))
        named = [f"{one.model} goes from {one.rank} to {rank}" for rank, one in moves[:3]]
        rest = f", and {len(moves) - 3} more" if len(moves) > 3 else ""
        yield Notice(
            "failures_change_ranks", f"With failed entries as losses the ranks differ: {', '.join(named)}{rest}."
        )


def about_sides(audit: Audit) -> Iterator[Notice]:
    """Warn if a preference for one side moves any rating by more than its standard error."""
    if audit.side_bias and audit.side_shifts:
        shifts = listing(f"{model} by {shift:+.0f}" for model, shift in audit.side_shifts.items())
        side = "A" if audit.side_bias.observed > audit.side_bias.expected else "B"
        yield Notice(
            "side_bias",
            f"Voters favour side {side}, and the models were not on each side equally often. That moves {shifts} Elo.",
        )


def about_fit(uncertainty: Uncertainty) -> Iterator[Notice]:
    """Warn of models that never lost or never won, and of models that only ties link."""
    models, groups = uncertainty.ballots.models, uncertainty.ballots.groups
    if groups.any():
        beat_outsider = (wins(uncertainty.ballots.counts) > 0) & (groups[:, None] != groups)
        sizes = np.bincount(groups)
        for group in np.flatnonzero(sizes):
            members = groups == group
            # Beside one unbeaten model all the rest are a winless group, which is no news.
            if 2 * sizes[group] > len(groups):
                continue
            names, outside = _names(models, members), "" if sizes[group] == 1 else " outside this group"
            prior = "A weak prior keeps the rating finite, so the size of the gap is not known."
            if not beat_outsider[:, members].any():
                yield Notice("unbeaten", f"{names} never lost a vote{outside}. {prior}")
            if not beat_outsider[members].any():
                yield Notice("winless", f"{names} never won a vote{outside}. {prior}")
    if uncertainty.tied_only.any():
        yield Notice(
            "only_ties",
            f"Only ties link {_names(models, uncertainty.tied_only.sum(axis=0) > 0)}. "
            "Their intervals assume the spread that votes for one side would have.",
        )


def about_dependence(own: Spread, clustered: Spread, wider_ratio: float) -> Iterator[Notice]:
    """Under --cluster none, warn if the median clustered interval is at least `wider_ratio` times as wide."""
    if (times := np.median(clustered.margins.diagonal() / own.margins.diagonal())) >= wider_ratio:
        by = CLUSTERED_BY[clustered.estimator]
        detail = f"Clustered by {by}, the median interval is {times:.1f} times as wide."
        yield Notice("clustered_wider", f"{detail} The ranks are less sure than they look.")


def about_clustering(ballots: Ballots, clustered: Spread) -> Iterator[Notice]:
    """Warn of too few clusters, models seen in only one, and many votes that name no task or rater."""
    if clustered.fewest and clustered.fewest[0] < FEW_CLUSTERS:
        yield Notice("few_clusters", f"With only {counted(*clustered.fewest)}, the intervals are wide and rough.")
    if alone := [ballots.models[index] for index in clustered.in_one_cluster if ballots.well_measured[index]]:
        yield Notice(
            "cluster_fallback",
            f"The votes on {listing(alone)} are all for one task or by one rater. "
            "The other models show how much those differ, and the interval borrows that.",
        )
    for field, column in ("task", ballots.task), ("rater", ballots.rater):
        blank = len(ballots) - int(np.count_nonzero(column))
        if clustered.estimator in (field, "both") and blank > _MANY_BLANK * len(ballots):
            detail = f"{counted(blank, 'vote')} name no {field}, so the intervals may be too narrow."
            yield Notice("not_clustered", detail)


def _names(models: Sequence[str], chosen: Mask) -> str:
    return listing(models[index] for index in np.flatnonzero(chosen).tolist())
