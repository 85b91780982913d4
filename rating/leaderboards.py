"""From votes to every board."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, partial
from numbers import Real
from typing import get_args

import numpy as np

from paragone_base.errors import InputError, nearest
from rating import judged, notices
from rating.arrays import Mask, count
from rating.attempts import AttemptOutcome, Attempts, model_stats, read_beside
from rating.audit import audit
from rating.ballots import A_WINS, B_WINS, TIE, Ballots
from rating.boards import BoardMaker
from rating.duplicates import find_duplicates
from rating.eligibility import REASONS, Eligibility, decide_eligibility
from rating.reading.names import spelled_as
from rating.reading.sources import VoteSources
from rating.reading.votes import Votes, read_votes
from rating.results import OVERALL, Audit, Board, FrozenDict, Input, Leaderboards, LeftOut, Notice, Session, Unrated
from rating.sessions import Verdicts
from rating.settings import Cluster, Options, RatingSettings
from task_specs import BENCHMARKS

MAX_MODELS = 1000
MAX_SLICES = 200
MAX_ANCHOR_ELO = 100_000


def rate(
    votes: VoteSources,
    *,
    benchmark: str | None = None,
    cluster: Cluster | None = None,
    anchor: str | None = None,
    min_votes: int | None = None,
    rater: str | None = None,
    include_public: bool = False,
    settings: RatingSettings | None = None,
    attempts: Attempts | None = None,
) -> Leaderboards:
    """Rate a vote file, a data frame, a list of either, a list of rows, or a mapping of columns.

    The options are those of `paragone rate`. `attempts` takes the place of the attempts files beside the vote files.
    Bad input raises `InputError`.
    """
    options = Options(benchmark, cluster, anchor, min_votes, rater, include_public)
    settings = settings or RatingSettings()
    counting = count_votes(votes, options, settings, attempts)
    table, eligibility, outcomes, simulated = (
        counting.table,
        counting.eligibility,
        counting.outcomes,
        counting.simulated,
    )
    options = _with_anchor(counting.options, table)
    warnings = tuple(notices.about_input(table))
    left_out, rated = list(eligibility.left_out), eligibility.eligible.copy()
    boards: list[Board] = []
    audits: list[Audit] = []
    for name, asked in counting.asked.items():
        own = [one for one in outcomes if one.benchmark == name and options.rater is None]
        for judge_name, rows in judged.by_voter(table, asked).items():
            maker = BoardMaker(BENCHMARKS[name], options, settings)
            if judge_name is not None:
                maker = maker.for_judge()
                rated &= ~rows  # No session vouches for a judge.
            part = _rate_benchmark(table, rows & eligibility.eligible, maker, own)
            if part.left_out is not None:
                left_out.append(LeftOut(name, part.reason, int(np.count_nonzero(part.left_out))))
                rated &= ~part.left_out
            for board in _with_absent_models(part.boards, table, rows, own):
                said = list(labels(maker.options, simulated))
                if judge_name is not None:
                    judge = judged.measure(judge_name, table, rows & _in_slice(table, board), asked, eligibility)
                    board, said = replace(board, judge=judge), [*said, *judged.about_judge(judge, simulated)]
                boards.append(_warned(board, (*said, *warnings) if board.slice == OVERALL else said))
            audits += [part.audit] if part.audit and judge_name is None else []
    excluded = sum((Counter({one.reason: one.votes}) for one in left_out), Counter[str]())
    return Leaderboards(
        boards=tuple(boards),
        rows=len(table),
        excluded=FrozenDict({reason: excluded[reason] for reason in REASONS if excluded[reason]}),
        sessions=eligibility.verdicts.summary(eligibility.standing, rated),
        audits=tuple(audits),
        inputs=(*table.inputs, *counting.attempt_files),
        simulated=simulated,
        warnings=warnings,
        options=options,
        settings=settings,
        left_out=tuple(sorted(left_out, key=lambda one: list(BENCHMARKS).index(one.benchmark))),
        models=tuple(model_stats(outcomes)),
        respelled=tuple(table.respelled.items()),
    )


@dataclass(frozen=True, eq=False)
class Counting:
    """The votes as read, which of them count, and the attempts. `asked` marks each requested benchmark's rows."""

    table: Votes
    eligibility: Eligibility
    asked: dict[str, Mask]
    options: Options
    outcomes: list[AttemptOutcome]
    attempt_files: list[Input]
    simulated: bool


def count_votes(votes: VoteSources, options: Options, settings: RatingSettings, attempts: Attempts | None) -> Counting:
    """Read the votes and the attempts, and decide which votes count."""
    options = _checked(options)
    table = read_votes(votes)
    _require_sane_size(table)
    eligibility = decide_eligibility(table, options, settings)
    simulated = _is_simulated(table, eligibility.asked)
    asked = {
        name: rows
        for index, name in enumerate(BENCHMARKS)
        if (rows := eligibility.asked & (eligibility.benchmarks == index)).any()
    }
    outcomes, attempt_files = read_beside(table.files) if attempts is None else (list(attempts.outcomes), [])
    outcomes = _as_the_votes_spell([one for one in outcomes if one.benchmark in asked or not len(table)], table)
    if attempts is not None and asked:
        _require_own_attempts(attempts, outcomes, list(asked), simulated)
    eligibility = judged.without_failed_entries(table, eligibility, outcomes)
    return Counting(table, eligibility, asked, options, outcomes, attempt_files, simulated)


def judge_sessions(votes: VoteSources, settings: RatingSettings | None = None) -> tuple[Session, ...]:
    """The verdict that `rate` passes on each session, in order of rater and session."""
    table = read_votes(votes)
    return Verdicts.judge(table, find_duplicates(table), settings or RatingSettings()).listed()


@dataclass(frozen=True, eq=False)
class _BenchmarkResult:
    """`left_out` marks eligible rows that the overall board could not use, for `reason`."""

    boards: list[Board]
    audit: Audit | None = None
    left_out: Mask | None = None
    reason: str = "disconnected"


def _rate_benchmark(
    votes: Votes, rows: Mask, maker: BoardMaker, outcomes: Sequence[AttemptOutcome]
) -> _BenchmarkResult:
    settings, personal, total = maker.settings, maker.options.rater is not None, int(np.count_nonzero(rows))
    if personal and total < settings.personal_unlock_votes:
        detail = f"A personal board unlocks at {settings.personal_unlock_votes} counted votes. This one has {total}."
        return _BenchmarkResult([maker.empty(Notice("locked", detail))], None, rows if total else None, "locked")
    if not total:
        detail = "Every vote was left out, so there is nothing to rate."
        return _BenchmarkResult([maker.empty(Notice("no_votes", detail))])
    categories = votes[maker.benchmark.category]
    ballots = Ballots(
        models=votes["model_a"].values,
        tasks=votes["task"].values,
        a=votes["model_a"].codes,
        b=votes["model_b"].codes,
        outcome=votes["winner"].recoded({"model_a": A_WINS, "model_b": B_WINS, "tie": TIE}),
        task=votes["task"].codes,
        rater=votes["rater"].codes,
        category=categories.codes,
    ).where(rows)
    overall, fitted = maker.make(OVERALL, ballots, outcomes)
    left_out = None
    if len(fitted) < total:
        left_out = rows & votes["model_a"].where(lambda model: model not in fitted.models)
    remarks = votes["mixed_conditions"]
    mixed = np.flatnonzero(rows & remarks.where(bool))
    boards = []
    minimum = settings.min_genre_votes if maker.benchmark.has_vote_minimums and not personal else 0
    unlisted = dict.fromkeys(sorted({one.category for one in outcomes if one.category and minimum}), 0)
    for code, size in enumerate(count(ballots.category, len(categories.values)).tolist()):
        if code and size:
            name = categories.values[code]
            unlisted[name] = size
            if size >= minimum:
                del unlisted[name]
                own = [one for one in outcomes if one.category == name]
                slice_name = f"{name} (category)" if name == OVERALL else name
                board, _ = maker.make(slice_name, ballots.where(ballots.category == code), own)
                boards.append(_warned(board, notices.about_conditions(remarks, mixed[categories.codes[mixed] == code])))
    findings = audit(maker.benchmark.name, fitted, votes["rater"].values, unlisted, outcomes, settings)
    warnings = [
        *notices.about_conditions(remarks, mixed),
        *notices.about_attempts(outcomes, ballots),
        *notices.about_sides(findings),
    ]
    if not votes["benchmark"].codes.any() and not maker.options.benchmark and (rows & votes["genre"].where(bool)).any():
        detail = f"These votes have genres, but are rated as {maker.benchmark.title}."
        warnings.append(Notice("unread_column", f"{detail} If they are on music, name it with --benchmark."))
    return _BenchmarkResult([_warned(overall, warnings), *boards], findings, left_out)


def _with_absent_models(
    boards: Sequence[Board], votes: Votes, rows: Mask, outcomes: Sequence[AttemptOutcome]
) -> Iterator[Board]:
    """Add to each board's `unrated` the benchmark's models that have no rated vote there."""
    names = votes["model_a"].values
    models = _named_on(boards[0]) | {one.model for one in outcomes}
    if not models.issuperset(names[1:]):
        uses = sum(count(votes[side].codes[rows], len(names)) for side in ("model_a", "model_b"))
        models.update(names[code] for code in np.flatnonzero(uses).tolist())
    for board in boards:
        own = [one for one in outcomes if board.slice in (OVERALL, one.category)]
        failed = {one.model for one in own if one.is_failure} - {one.model for one in own if one.outcome == "eligible"}
        absent = [
            Unrated(model, "no_eligible_entry" if model in failed else "no_votes", 0)
            for model in sorted(models - _named_on(board))
        ]
        yield replace(board, unrated=(*board.unrated, *absent)) if board.votes else board


def _in_slice(votes: Votes, board: Board) -> Mask:
    column = votes[BENCHMARKS[board.benchmark].category]
    return column.where(lambda name: board.slice in (OVERALL, name, f"{name} (category)"))


def _named_on(board: Board) -> set[str]:
    return {one.model for one in board.ratings} | {one.model for one in board.unrated}


def _as_the_votes_spell(outcomes: Iterable[AttemptOutcome], votes: Votes) -> list[AttemptOutcome]:
    model = cache(partial(spelled_as, known=votes["model_a"].values))
    category = cache(partial(spelled_as, known=[*votes["domain"].values[1:], *votes["genre"].values[1:]]))
    return [replace(one, model=model(one.model), category=category(one.category)) for one in outcomes]


def _warned(board: Board, warnings: Iterable[Notice]) -> Board:
    return replace(board, warnings=(*warnings, *board.warnings))


def _checked(options: Options) -> Options:
    if isinstance(options.benchmark, str):
        options = replace(options, benchmark=options.benchmark.lower())
    for name, choices in ("benchmark", tuple(BENCHMARKS)), ("cluster", get_args(Cluster)):
        if (value := getattr(options, name)) not in (None, *choices):
            raise InputError(f"{name} must be one of {', '.join(choices)}, not {value!r}.")
    if options.min_votes is not None and not (isinstance(options.min_votes, Real) and float(options.min_votes) >= 0):
        raise InputError(f"min_votes must be 0 or more, not {options.min_votes!r}.")
    if options.rater is not None and not str(options.rater).strip():
        raise InputError("The rater's id is empty. Give one from the rater column.")
    return options if options.rater is None else replace(options, rater=str(options.rater).strip())


def _require_sane_size(votes: Votes) -> None:
    for field, kind, limit in (
        ("model_a", "model", MAX_MODELS),
        ("genre", "genre", MAX_SLICES),
        ("domain", "domain", MAX_SLICES),
    ):
        if (found := len(votes[field].values) - 1) > limit:
            raise InputError(
                f"The votes name {found:,} {kind}s, and the limit is {limit:,}. Check what the column {field} holds."
            )


def _is_simulated(votes: Votes, asked: Mask) -> bool:
    marked = votes["simulated"].where(bool)
    simulated, real = asked & marked, asked & ~marked
    if simulated.any() and real.any():
        cause = f"this vote is simulated and {votes.place(int(real.argmax()))} is real. Rate them apart"
        hint = ", as with --benchmark if their benchmarks differ. Votes on a scripted model count as simulated."
        raise votes.error(int(simulated.argmax()), "simulated", cause + hint)
    return bool(simulated.any())


def _require_own_attempts(
    attempts: Attempts, outcomes: Sequence[AttemptOutcome], benchmarks: Sequence[str], simulated: bool
) -> None:
    if attempts.simulated and not simulated:
        raise InputError("That is the demo's folder, and these votes are real. Name the folder that they came from.")
    if all(one.outcome == "pending" for one in outcomes):
        raise InputError(
            f"The runs folder holds no finished {' or '.join(benchmarks)} attempt. Name the votes' own with --runs."
        )


def _with_anchor(options: Options, votes: Votes) -> Options:
    """Split MODEL=ELO, and spell the model as the votes do. A model's own name may hold an equals sign."""
    if options.anchor is None or not len(votes):
        return options
    models = votes["model_a"].values[1:]
    name, elo = spelled_as(str(options.anchor), models), options.anchor_elo
    if name not in models and "=" in name:
        typed, _, number = name.rpartition("=")
        name, elo = spelled_as(typed, models), math.nan
        with suppress(ValueError):
            elo = float(number)
        if not abs(elo) <= MAX_ANCHOR_ELO:
            raise InputError(f"{number!r} is not a rating. Give the anchor as MODEL, or as in MODEL=1188.")
    if name not in models:
        raise InputError(f"No vote names the anchor {name!r}.{nearest(name, models)}")
    return replace(options, anchor=name, anchor_elo=elo)


def labels(options: Options, simulated: bool) -> Iterator[Notice]:
    """Yield the notices that every board carries if its votes are simulated or include the public's."""
    if simulated:
        yield Notice("simulated", "These votes are simulated. The ratings say nothing of real models.")
    if options.include_public and options.rater is None:
        yield Notice("public_counted", "Public votes are counted. The published method counts the panel's alone.")
