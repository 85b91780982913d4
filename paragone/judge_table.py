"""Prints a comparison of two models, and what a judge found or would cost."""

from dataclasses import replace
from typing import TYPE_CHECKING

from paragone.board_table import print_boards
from paragone.terminal import print_line, print_table
from paragone_base.text import dollars
from rating.head_to_head import HeadToHead, TaskResult
from rating.notices import counted
from rating.results import OVERALL
from task_specs import BENCHMARKS

if TYPE_CHECKING:
    from paragone.api.judging import JudgeResult
    from voting.judge.plan import Estimate

_MOST_ROWS = 200


def print_comparison(result: HeadToHead) -> None:
    """Print each task's result, the totals and the gap, and last the answer."""
    benchmark, noun = BENCHMARKS[result.benchmark], BENCHMARKS[result.benchmark].task_noun
    by = f", model-judged by {result.judge.name}" if result.judge else ""
    print_line(f"{benchmark.title}{by}: {result.a} against {result.b}")
    rows = [(one.task, one.result.replace("_", " "), _basis(one, result)) for one in result.tasks[:_MOST_ROWS]]
    print_table(("Task", f"For {result.a}", ""), rows)
    if len(result.tasks) > _MOST_ROWS:
        print_line(f"... and {len(result.tasks) - _MOST_ROWS:,} more, which --json lists.")
    for warning in result.warnings:
        print_line(f"Warning: {warning.detail}")
    print_line(f"Wins {result.wins:,}, ties {result.ties:,}, losses {result.losses:,}, with failures as losses.")
    print_line(
        f"Gap (wins less losses): {result.gap:+.0%} of {noun}s. "
        f"95% interval over {noun}s: {result.low:+.0%} to {result.high:+.0%}."
    )
    print_line(result.sentence)


def print_judged(result: "JudgeResult") -> None:
    """Print what was spent and what is left, and then the comparison or the board."""
    plan = result.plan
    done = f"{plan.pairs - result.pairs_left:,} of {counted(plan.pairs, 'pair')}"
    print_line(f"{plan.judge} has judged {done}. Cost: {dollars(result.spent_usd)}.")
    if result.comparison:
        print_comparison(result.comparison)
    if result.leaderboards:
        overall = tuple(board for board in result.leaderboards.boards if board.slice == OVERALL)
        print_boards(replace(result.leaderboards, boards=overall))
    if result.pairs_left:
        print_line(f"Unfinished: {counted(result.pairs_left, 'pair')} left. Run the same command to resume.")


def print_estimate(plan: "Estimate") -> None:
    """Print what --dry-run finds."""
    among = f"{counted(plan.pairs, 'pair')} among {counted(len(plan.models), 'model')} at {counted(plan.tasks, 'task')}"
    print_line(f"{plan.judge} would judge {among}, each in both orders.")
    cost = "The cost is unknown: set the judge's price under [models] in paragone.toml."
    if plan.most_usd is not None:
        cost = f"They would cost about {dollars(plan.usd)}, and at most {dollars(plan.most_usd)}."
    print_line(f"{counted(plan.calls - plan.stored, 'call')} to make, and {plan.stored:,} already stored. {cost}")


def _basis(task: TaskResult, result: HeadToHead) -> str:
    if task.failed:
        return f"{' and '.join(task.failed)} failed"
    return "votes: {} for, {} tied, {} against".format(*task.votes) if any(task.votes) and not result.judge else ""
