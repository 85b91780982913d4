"""How the terminal, the report and the dashboard put a board into words."""

from rating.ballots import WELL_MEASURED_VOTES
from rating.notices import counted
from rating.results import OVERALL, Board, Interval, ModelStats, Rating, Unrated
from task_specs import BENCHMARKS

ESTIMATORS = {
    "sandwich": "sandwich intervals",
    "hessian": "Hessian intervals",
    "task": "intervals clustered by task",
    "rater": "intervals clustered by rater",
    "both": "intervals clustered by task and rater",
}
PROVISIONAL = (
    f"A provisional model has under {WELL_MEASURED_VOTES} votes, or too few wins or losses against the rest for a firm "
    "rating. It does not move the models that are well measured."
)
WITH_FAILURES = "“With failures” is the rating and rank if each failed entry loses to every eligible rival at its task."
NO_ATTEMPTS = "Failed attempts are not shown, as no attempts file lay beside the votes under the same name."

_REPEATED_WITH = {
    "task": "other {task}s like these, and the same kind of rater",
    "rater": "other raters, on these same {task}s",
    "both": "other {task}s like these, and other raters",
}


def board_title(board: Board) -> str:
    """A board's title: its benchmark, then any domain or genre, then any model judge."""
    title = BENCHMARKS[board.benchmark].title + ("" if board.slice == OVERALL else f", {board.slice}")
    return f"{title}, model-judged by {board.judge.name}" if board.judge else title


def interval_meaning(board: Board, anchor: str | None = None) -> str:
    """One sentence on what the headline interval claims."""
    task = BENCHMARKS[board.benchmark].task_noun
    is_anchored = anchor is not None and all(warning.code != "anchor_missing" for warning in board.warnings)
    what = f"a model’s gap to {anchor}" if is_anchored else "a model’s rating"
    if board.judge and board.estimator in _REPEATED_WITH:
        return f"The 95% interval is where {what} would lie over other {task}s like these, with this same judge."
    if board.estimator in _REPEATED_WITH:
        return f"The 95% interval is where {what} would lie over {_REPEATED_WITH[board.estimator].format(task=task)}."
    return (
        f"The 95% interval is where {what} would lie after endless votes on these same entries, not on other {task}s."
    )


def other_heading(board: Board) -> str:
    """The heading of the column for a board's other interval."""
    return "Clustered" if board.other_estimator in _REPEATED_WITH else "These entries"


def other_meaning(board: Board) -> str:
    """One sentence on the interval that stands beside the headline one, or nothing if there is none."""
    if board.other_estimator is None:
        return ""
    if board.other_estimator in _REPEATED_WITH:
        over = _REPEATED_WITH[board.other_estimator].format(task=BENCHMARKS[board.benchmark].task_noun)
        return f"“{other_heading(board)}” is the interval over {over}."
    return (
        f"“{other_heading(board)}” is the published method’s interval, which holds for these entries and raters only."
    )


def rank_range(rating: Rating) -> str:
    """The ranks that a model could hold, as in "2–4", or its one rank if that is certain."""
    return str(rating.rank) if rating.best_rank == rating.worst_rank else f"{rating.best_rank}–{rating.worst_rank}"


def margin(interval: Rating | Interval) -> str:
    """Format half an interval, as in "±12", with enough decimals that only an anchor's reads as zero."""
    half = (interval.high - interval.low) / 2
    return f"±{half:.0f}" if half >= 9.95 else f"±{half:.1f}" if half >= 0.1 else f"±{half:.1g}"


def with_failures(rating: Rating) -> str:
    """Format the rating and rank with failures as losses, as in "1012 (#3)". Empty if they are unknown."""
    return f"{rating.with_failures.elo:.0f} (#{rating.with_failures.rank})" if rating.with_failures else ""


def eligible_share(stats: ModelStats) -> str:
    """Format the share of eligible attempts, as in "90% 9/10, 1 pending"."""
    share = f"{stats.eligible / stats.attempts:.0%} " if stats.attempts else ""
    aside = [f"{number} {kind}" for number, kind in [(stats.damaged, "damaged"), (stats.pending, "pending")] if number]
    return ", ".join([f"{share}{stats.eligible}/{stats.attempts}", *aside])


def reported_share(stats: ModelStats) -> str:
    """Format the share of comparisons in which a model's entry was reported as broken, as in "1.5% 3/200"."""
    if not (stats.reports and stats.shown):
        return "0"
    return f"{stats.reports / stats.shown:.1%} {stats.reports:,}/{stats.shown:,}"


def unrated_reason(unrated: Unrated, board: Board) -> str:
    """A phrase that says why a board does not list a model."""
    votes = counted(unrated.votes, "vote")
    return {
        "too_few_votes": f"only {votes}, and {board.min_votes:,} are needed",
        "disconnected": f"{votes}, but never met the rated group",
        "no_votes": "no vote that counts on this board",
        "no_eligible_entry": "no eligible entry",
    }[unrated.reason]
