"""What `rate` returns. Everything here is frozen."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, is_dataclass
from typing import Any, Literal, NamedTuple, NoReturn, TypeVar

from rating.reading.names import spelled_as
from rating.settings import Options, RatingSettings
from task_specs.benchmarks import DEFAULT_BENCHMARK

FORMAT = 1
OVERALL = "all"

# The method's estimators, then the clusterings.
Estimator = Literal["sandwich", "hessian", "task", "rater", "both"]
UnratedReason = Literal["too_few_votes", "disconnected", "no_votes", "no_eligible_entry"]

_Value = TypeVar("_Value")


class FrozenDict(dict[str, _Value]):
    """A dict that cannot be changed. Unlike a mapping proxy, it can be pickled and written as JSON."""

    def _refuse(self, *arguments: object, **named: object) -> NoReturn:
        raise TypeError("A result cannot be changed. Copy it with dict().")

    __setitem__ = __delitem__ = __ior__ = clear = pop = popitem = setdefault = update = _refuse

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (dict(self),)


@dataclass(frozen=True)
class Notice:
    """A warning: a fixed code, and a sentence for the reader."""

    code: str
    detail: str


@dataclass(frozen=True)
class Interval:
    """A standard error and a 95% interval, in Elo."""

    se: float
    low: float
    high: float


@dataclass(frozen=True)
class WithFailures:
    """A model's rating and rank when each failed entry loses to every eligible rival at its task."""

    elo: float
    rank: int


@dataclass(frozen=True)
class Rating:
    """One model on one board. `se`, `low`, `high` and the rank range are by the board's `estimator`."""

    model: str
    elo: float
    se: float
    low: float
    high: float
    rank: int
    votes: int
    best_rank: int
    worst_rank: int
    # The interval by the board's `other_estimator`.
    other: Interval | None
    # Too few votes, or no finite fit. Such a model does not move those that are well measured.
    provisional: bool = False
    # None where nothing is known of the attempts.
    with_failures: WithFailures | None = None


@dataclass(frozen=True)
class Unrated:
    """A model that a board does not list, and why."""

    model: str
    reason: UnratedReason
    votes: int


class Pair(NamedTuple):
    """Two listed models that met. Shares are those of the higher one, a tie being half a win."""

    higher: str
    lower: str
    votes: int
    observed: float
    expected: float


@dataclass(frozen=True)
class Neighbours:
    """Two models next in rank whose gap, give or take `margin`, includes zero."""

    higher: str
    lower: str
    gap: float
    margin: float


@dataclass(frozen=True)
class Favour:
    """A model's share of wins from a judge, and from the majority of people, on the `pairs` that both ruled on."""

    model: str
    pairs: int
    judge: float
    people: float
    # Whether the judge's share is higher by more than chance explains.
    is_favoured: bool


@dataclass(frozen=True)
class Validation:
    """How well a judge agrees with people.

    A judge against people's `votes` on the same `pairs` of entries. In `agreement`, a judge's tie counts as half.
    """

    pairs: int
    votes: int
    agreement: float
    # How often people agree with each other on those pairs.
    people: "Agreement | None"
    models: tuple[Favour, ...]


@dataclass(frozen=True)
class Judge:
    """The model that cast a board's votes, and how far it can be trusted."""

    name: str
    # The pairs that got a verdict in both orders, and the share of them in which the two differed.
    pairs: int
    order_changed: float | None
    refused: int
    unusable: int
    # The contestants that are from the judge's own maker.
    same_maker: tuple[str, ...]
    # None if the judge is unvalidated.
    validation: Validation | None


@dataclass(frozen=True)
class Board:
    """The ratings for a benchmark, or for one domain or genre of it, best first."""

    benchmark: str
    slice: str
    votes: int
    estimator: Estimator
    ratings: tuple[Rating, ...] = ()
    unrated: tuple[Unrated, ...] = ()
    warnings: tuple[Notice, ...] = ()
    # Shown beside `estimator`: the method's beside a clustered one, or the reverse.
    other_estimator: Estimator | None = None
    too_close: tuple[Neighbours, ...] = ()
    pairs: tuple[Pair, ...] = ()
    # The votes that list a model.
    min_votes: int = 0
    tasks: int = 0
    # The typical margin that endless votes on the same tasks would leave. None unless clustered by task.
    margin_floor: float | None = None
    # The model whose verdicts the votes are. None for people's.
    judge: Judge | None = None

    @property
    def judge_name(self) -> str | None:
        """The judge's name, or None for people's votes. With `benchmark` and `slice`, it identifies the board."""
        return self.judge.name if self.judge else None


@dataclass(frozen=True)
class Session:
    """One rater's voting session and its verdict. One with no checks is judged on its rater's other checks."""

    rater: str
    session: str
    votes: int
    checks: int
    right: int
    verdict: Literal["passed", "failed", "unchecked"]


@dataclass(frozen=True)
class Sessions:
    """The number of sessions with each verdict."""

    passed: int = 0
    failed: int = 0
    unchecked: int = 0
    # Rated votes that no check vouches for.
    unchecked_votes: int = 0
    failures: tuple[Session, ...] = ()


@dataclass(frozen=True)
class LeftOut:
    """The votes on one benchmark that one reason left out. `detail` is the reason given for a withdrawal."""

    benchmark: str
    reason: str
    votes: int
    detail: str = ""


@dataclass(frozen=True)
class Bias:
    """How often side A, or the longer track, won the votes that picked a side, against what the ratings expect."""

    votes: int
    observed: float
    expected: float
    margin: float

    @property
    def is_significant(self) -> bool:
        """Whether the difference is beyond its 95% margin."""
        return abs(self.observed - self.expected) > self.margin


@dataclass(frozen=True)
class Agreement:
    """The share of `pairs` of picks, by two raters between the same two entries, that chose the same one."""

    pairs: int
    share: float


@dataclass(frozen=True)
class CycleTest:
    """Pearson's test of whether one scale explains the results of all pairs of models.

    If it does not, `cycle` is three models of which each beats the next and the last beats the first, where there are
    such.
    """

    statistic: float
    degrees: float
    p_value: float
    cycle: tuple[str, ...] = ()


@dataclass(frozen=True)
class OutlyingRater:
    """A rater far from the consensus. `agreement` is the share of picks that went to the higher-rated model."""

    rater: str
    votes: int
    agreement: float
    expected: float
    side_a: float


@dataclass(frozen=True)
class Audit:
    """Checks on one benchmark's rated votes. A figure is None where the votes cannot give it."""

    benchmark: str
    raters: int
    tasks: int
    side_bias: Bias | None
    outlying_raters: tuple[OutlyingRater, ...]
    thin_pair_count: int
    # The thinnest of them, as (model, model, votes).
    thin_pairs: tuple[tuple[str, str, int], ...]
    # Genres with too few votes for a board.
    unlisted_genres: Mapping[str, int]
    # The Elo that a side bias adds, for each model that it moves by more than its standard error.
    side_shifts: Mapping[str, float]
    tie_share: float
    agreement: Agreement | None
    cycles: CycleTest | None
    length_bias: Bias | None


@dataclass(frozen=True)
class Input:
    """A source that was read."""

    name: str
    # None for a data frame.
    sha256: str | None
    layout: str
    rows: int


@dataclass(frozen=True)
class ModelStats:
    """One model's attempts at one benchmark. Cost, tokens and turns are means per attempt, or None if unknown."""

    benchmark: str
    model: str
    attempts: int
    eligible: int
    cost_usd: float | None = None
    tokens: float | None = None
    turns: float | None = None
    discards: int = 0
    # The comparisons in which panelists met its entries, and those in which they reported one as broken.
    shown: int = 0
    reports: int = 0
    # Attempts that are in none of the other figures: unfinished or unchecked, and unreadable.
    pending: int = 0
    damaged: int = 0


@dataclass(frozen=True)
class Leaderboards:
    """Every board, with an account of the votes and attempts behind them."""

    boards: tuple[Board, ...]
    rows: int
    excluded: Mapping[str, int]
    sessions: Sessions
    audits: tuple[Audit, ...]
    inputs: tuple[Input, ...]
    simulated: bool
    # About the input as a whole. Each benchmark's overall board carries them too.
    warnings: tuple[Notice, ...]
    options: Options
    settings: RatingSettings
    left_out: tuple[LeftOut, ...] = ()
    models: tuple[ModelStats, ...] = ()
    # Each name that was read as another spelling, with that spelling.
    respelled: tuple[tuple[str, str], ...] = ()

    @property
    def rated_votes(self) -> int:
        """The votes on the overall boards."""
        return sum(board.votes for board in self.boards if board.slice == OVERALL)

    def board(self, benchmark: str = DEFAULT_BENCHMARK, slice: str = OVERALL, judge: str | None = None) -> Board | None:
        """A benchmark's overall board, or that of one domain or genre. None if there is no such board.

        Without `judge` it is the people's board, or a judge's if that judge cast all the benchmark's votes.
        """
        boards = [board for board in self.boards if board.benchmark == benchmark.lower()]
        slice = spelled_as(slice, list({board.slice for board in boards}))
        if judge is None and len({board.judge_name for board in boards}) == 1:
            judge = boards[0].judge_name
        return next((board for board in boards if (board.slice, board.judge_name) == (slice, judge)), None)

    def stats(self, board: Board) -> dict[str, ModelStats]:
        """The figures on attempts that belong beside a board, by model. Only an overall board has them."""
        return {one.model: one for one in self.models if (one.benchmark, OVERALL) == (board.benchmark, board.slice)}

    def as_json(self, model_stats: Iterable[ModelStats] = ()) -> dict[str, Any]:
        """What `paragone rate --json` prints. Any `model_stats` take the place of `models`."""
        return {
            "format": FORMAT,
            "boards": [plain(board, without="pairs") for board in self.boards],
            "excluded": dict(self.excluded),
            "left_out": plain(self.left_out),
            "rows": self.rows,
            "rated": self.rated_votes,
            "simulated": self.simulated,
            "warnings": plain(self.warnings),
            "respelled": dict(self.respelled),
            "sessions": plain(self.sessions),
            "audits": plain(self.audits),
            "models": plain(tuple(model_stats) or self.models),
        }


def plain(value: Any, without: str = "") -> Any:
    """Convert to JSON's types. Numbers are rounded, since the last digits depend on the machine's linear algebra."""
    if isinstance(value, float):
        return round(value, 6) + 0.0
    if isinstance(value, tuple):
        return [plain(item) for item in value]
    if isinstance(value, Mapping):
        return {name: plain(item) for name, item in value.items()}
    if is_dataclass(value):
        return {name: plain(item) for name, item in vars(value).items() if name != without}
    return value
