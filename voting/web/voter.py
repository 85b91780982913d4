"""What a personal link leads to. Nothing sent from here names a model, until a vote reveals it."""

from dataclasses import asdict
from http import HTTPStatus
from typing import Annotated, Any, TypeVar

from fastapi import APIRouter, Request
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, Field, ValidationError
from starlette.responses import JSONResponse, Response

from harness.audio.serving import track_response
from task_specs import Submissions
from task_specs.method import MAX_PROMPT_CHARACTERS, MIN_PROMPT_CHARACTERS
from voting.errors import LONGEST_NOTE, Refused
from voting.overview import personal_boards
from voting.raters import Voter
from voting.sessions import Comparison, Side
from voting.web.limits import address_of
from voting.web.players import TRACKS
from voting.web.site import Site

_PROLIFIC_FINISH = "https://app.prolific.com/submissions/complete?cc="
_BOARD_COST = 10
# The same for every track. A file's own tag or date would tell a voter which tracks one model made.
_TRACK_HEADERS = {
    "ETag": '"track"',
    "Last-Modified": "Thu, 01 Jan 1970 00:00:00 GMT",
    "Cache-Control": "private, max-age=86400, immutable",
}

Form = TypeVar("Form", bound=BaseModel)
Seconds = Annotated[float, Field(ge=0, allow_inf_nan=False)]
FrameRate = Annotated[float | None, Field(ge=0, le=1000, allow_inf_nan=False)]
ComparisonId = Annotated[str, Field(max_length=64)]


class Next(BaseModel):
    """A request for the current comparison."""

    begin: bool = False


class Vote(BaseModel):
    """A vote, with the time and frame rate that the page measured on each side."""

    comparison: ComparisonId
    winner: Side
    seconds_a: Seconds
    seconds_b: Seconds
    fps_a: FrameRate = None
    fps_b: FrameRate = None


class Report(BaseModel):
    """A report of a broken entry."""

    comparison: ComparisonId
    side: Side
    note: str = Field("", max_length=LONGEST_NOTE)


class Prompt(BaseModel):
    """A prompt that a public voter submits."""

    text: str = Field(max_length=2000)


def voter_routes(site: Site) -> APIRouter:
    """The routes under a personal link, and the tracks."""
    router, panel = APIRouter(), site.panel

    def identify(request: Request, token: str, cost: int = 1) -> Voter:
        try:
            voter = panel.raters.identify(token)
        except Refused:
            site.limits.guesses.spend(address_of(request))
            raise
        site.limits.link.spend(voter.id, cost)
        return voter

    def describe(voter: Voter, comparison: Comparison) -> dict[str, Any]:
        return {
            "id": comparison.id,
            "place": comparison.place,
            "length": comparison.length,
            "title": comparison.brief.title,
            "category": comparison.brief.category,
            "text": comparison.brief.text,
            "media": [site.media_url(voter.benchmark, name) for name in comparison.media],
            "ahead": [site.media_url(voter.benchmark, name) for name in comparison.ahead],
        }

    async def next_comparison(request: Request) -> Response:
        voter, form = identify(request, request.path_params["token"]), await _form(request, Next)
        turn = panel.sessions.current(voter, begin=form.begin)
        if isinstance(turn, Comparison):
            return JSONResponse({"comparison": describe(voter, turn)})
        finish = _PROLIFIC_FINISH + turn.completion_code if turn.completion_code else None
        length = panel.sessions.comparisons_left(voter, panel.settings.session_length)
        return JSONResponse({"pause": asdict(turn) | {"completion_url": finish, "length": length}})

    async def vote(request: Request) -> Response:
        voter, form = identify(request, request.path_params["token"]), await _form(request, Vote)
        return JSONResponse(asdict(panel.sessions.vote(voter, **dict(form))))

    # The busiest two are plain routes on the event loop. They take turns at the database anyway, so threads and
    # FastAPI's injection would only add to their cost.
    router.add_route("/vote/{token}/next", next_comparison, ["POST"])
    router.add_route("/vote/{token}/vote", vote, ["POST"])

    @router.post("/vote/{token}/report")
    def report(request: Request, token: str, form: Report) -> Response:
        panel.sessions.report(identify(request, token), form.comparison, form.side, form.note)
        return JSONResponse({})

    @router.post("/vote/{token}/unfit-device")
    def unfit_device(request: Request, token: str) -> Response:
        panel.studies.set_turned_away(identify(request, token), "device")
        return JSONResponse({})

    @router.post("/vote/{token}/prompt")
    def submit_prompt(request: Request, token: str, form: Prompt) -> Response:
        voter = identify(request, token)
        if not _may_submit(voter):
            raise Refused("no_prompts", "This link cannot submit prompts.", HTTPStatus.FORBIDDEN)
        if panel.sessions.is_closed(voter.benchmark):
            raise Refused("no_prompts", "Voting has closed, so your prompt was not taken.", HTTPStatus.FORBIDDEN)
        site.limits.prompts.spend(address_of(request))
        submissions, benchmark = Submissions(panel.store.root), voter.benchmark
        (receipt,) = submissions.submit(benchmark, [form.text], submitter=voter.id, suite=panel.suite(benchmark))
        if receipt.status == "invalid":
            raise Refused("invalid", receipt.detail, HTTPStatus.BAD_REQUEST)
        if receipt.status == "duplicate":  # Their own, sent twice, is still the one prompt.
            own = {one.id for one in submissions.pending(benchmark) if one.submitter == voter.id}
            if receipt.id not in own:
                raise Refused("duplicate", "We already have that prompt.", HTTPStatus.BAD_REQUEST)
        return JSONResponse({"message": "Thank you. Your prompt is waiting for review."})

    @router.get("/vote/{token}")
    def ballot(request: Request, token: str) -> Response:
        voter = identify(request, token)
        return site.page(
            "ballot",
            voter=voter,
            link=f"/vote/{token}",
            gate=panel.gates[voter.benchmark],
            prompt_lengths=(MIN_PROMPT_CHARACTERS, MAX_PROMPT_CHARACTERS) if _may_submit(voter) else None,
        )

    @router.get("/vote/{token}/board")
    def board(request: Request, token: str, genre: str = "all") -> Response:
        voter = identify(request, token, _BOARD_COST)
        if not voter.rules.reveals_models:
            raise Refused(
                "no_board", "This benchmark never names its models, so it has no board.", HTTPStatus.NOT_FOUND
            )
        boards = {board.slice: board for board in personal_boards(panel.database, voter, panel.rating_settings)}
        unlock = panel.rating_settings.personal_unlock_votes
        is_closed = panel.sessions.is_closed(voter.benchmark)
        return site.page(
            "board",
            link=f"/vote/{token}",
            category=voter.rules.category,
            boards=boards,
            board=boards.get(genre, boards.get("all")),
            votes=panel.sessions.votes_cast(voter),
            votes_left=0 if is_closed else panel.sessions.comparisons_left(voter, unlock),
            unlock=unlock,
        )

    @router.api_route("/tracks/{name}", methods=["GET", "HEAD"])
    def track(request: Request, name: str) -> Response:
        entry = site.entry_behind(name, TRACKS)
        if not entry or not entry.stored.track.is_file() or entry.stored.track.is_symlink():
            raise Refused("no_track", "There is no such track.", HTTPStatus.NOT_FOUND)
        return track_response(entry.stored, request, _TRACK_HEADERS)

    return router


async def _form(request: Request, schema: type[Form]) -> Form:
    try:
        return schema.model_validate_json(await request.body())
    except ValidationError as error:
        raise RequestValidationError(error.errors()) from None


def _may_submit(voter: Voter) -> bool:
    return voter.rules.takes_submissions and voter.source == "public"
