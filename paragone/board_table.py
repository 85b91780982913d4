"""Prints leaderboards in a terminal."""

from collections.abc import Callable, Mapping

from paragone.terminal import print_line, print_table
from paragone_base.text import dollars
from rating import Board, Leaderboards, ModelStats, Rating, wording
from rating.notices import counted
from rating.results import OVERALL
from task_specs import BENCHMARKS

_ASCII = str.maketrans({"–": "-", "±": "+/-", "’": "'", "“": '"', "”": '"'})
_STATS_COLUMNS: dict[str, Callable[[ModelStats], str]] = {
    "Eligible": wording.eligible_share,
    "Discards": lambda stats: str(stats.discards),
    "Reported": wording.reported_share,
    "Cost": lambda stats: dollars(stats.cost_usd),
}


def print_boards(leaderboards: Leaderboards) -> None:
    """Print every board, and then an account of the votes. What a column means is said once."""
    explained: set[str] = set()
    for board in leaderboards.boards:
        _print_board(board, leaderboards.stats(board))
        for sentence in _explanations(board, leaderboards.options.anchor):
            if sentence not in explained:
                print_line(sentence.translate(_ASCII))
                explained.add(sentence)
        for audit in leaderboards.audits:
            if (
                (audit.benchmark, OVERALL) == (board.benchmark, board.slice)
                and audit.unlisted_genres
                and not board.judge
            ):
                genres = "; ".join(f"{genre} ({votes:,})" for genre, votes in audit.unlisted_genres.items())
                print_line(f"Under the {leaderboards.settings.min_genre_votes:,} votes that a board needs: {genres}.")
        print_line()
    if leaderboards.rated_votes and not leaderboards.models:
        print_line(wording.NO_ATTEMPTS)
    summary = f"Rated {leaderboards.rated_votes:,} of {leaderboards.rows:,} votes."
    print_line(f"{summary} Left out: {_listed(leaderboards.excluded)}." if leaderboards.excluded else summary)
    for one in [one for one in leaderboards.left_out if one.detail][:10]:
        print_line(
            f"Withdrawn from {BENCHMARKS[one.benchmark].title}: {counted(one.votes, 'vote')} ({one.detail[:200]})"
        )
    sessions = leaderboards.sessions
    if sessions.passed or sessions.failed or sessions.unchecked:
        print_line(
            f"Sessions: {sessions.passed:,} passed, {sessions.failed:,} failed, {sessions.unchecked:,} unchecked. "
            f"Rated votes that no check vouches for: {sessions.unchecked_votes:,}."
        )


def _listed(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{reason} {votes:,}" for reason, votes in counts.items())


def _print_board(board: Board, stats: Mapping[str, ModelStats]) -> None:
    print_line(f"{wording.board_title(board)}: {counted(board.votes, 'vote')}, {wording.ESTIMATORS[board.estimator]}")
    if rows := [_cells(board, rating, stats) for rating in board.ratings]:
        print_table(list(rows[0]), [list(row.values()) for row in rows], right=set(rows[0]) - {"Model"})
    for unrated in board.unrated:
        print_line(f"Not rated: {unrated.model} ({wording.unrated_reason(unrated, board)})")
    for warning in board.warnings:
        print_line(f"Warning: {warning.detail}")


def _cells(board: Board, rating: Rating, stats: Mapping[str, ModelStats]) -> dict[str, str]:
    cells = {
        "Rank": str(rating.rank),
        "Range": wording.rank_range(rating).translate(_ASCII),
        "Model": rating.model + (" (provisional)" if rating.provisional else ""),
        "Elo": f"{rating.elo:.0f}",
        "95% interval": wording.margin(rating).translate(_ASCII),
    }
    if rating.other:
        cells[wording.other_heading(board)] = wording.margin(rating.other).translate(_ASCII)
    cells["Votes"] = f"{rating.votes:,}"
    if rating.with_failures:
        cells["With failures"] = wording.with_failures(rating)
    if stats:
        own = stats.get(rating.model)
        cells |= {heading: describe(own) if own else "" for heading, describe in _STATS_COLUMNS.items()}
    return cells


def _explanations(board: Board, anchor: str | None) -> list[str]:
    if not board.ratings:
        return []
    sentences = [
        wording.interval_meaning(board, anchor),
        wording.other_meaning(board),
        wording.WITH_FAILURES if board.ratings[0].with_failures else "",
        wording.PROVISIONAL if any(rating.provisional for rating in board.ratings) else "",
    ]
    return list(filter(None, sentences))
