"""The review queue, its decisions, and the list of decided entries."""

from collections import Counter
from http import HTTPStatus
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Depends, Query
from pydantic import BaseModel
from starlette.responses import FileResponse, Response

from paragone_base import InputError
from task_specs import BenchmarkName
from voting.claims import Claims
from voting.database import iso_time
from voting.errors import Refused
from voting.evidence import Evidence, attempt_file
from voting.review import Standing
from voting.web.site import Site
from voting.web.staff import Number, RowId, Section, Text, address, in_turn, reviewer_of, staff_page, staff_router
from voting.web.staff_prompts import waiting_prompts

_TO_REVIEW = ("reported", "waiting")
_PAGE_ROWS = 100

Reviewer = Annotated[str, Depends(reviewer_of)]
Queue = Literal["", "reported", "waiting", "unseen", "approved", "rejected"]


class InQueue(BaseModel):
    """The queue that a form was sent from."""

    benchmark: Text = ""
    state: Queue = ""


class Ruling(InQueue):
    """The post that approves or rejects an entry. `seen` is the version shown, and `start` the next entry to show."""

    entry: RowId
    verdict: Literal["approve", "reject"]
    reason: Text = ""
    seen: Text
    start: RowId | None = None


class Undo(InQueue):
    """The post that takes back the review decision with this id."""

    decision: RowId


class Claim(BaseModel):
    """The post by which an open page renews its reviewer's claim on an entry or a prompt."""

    subject: Text


def staff_review(site: Site) -> APIRouter:
    """The routes for reviewing entries."""
    router, panel = staff_router(site), site.panel
    claims = Claims(panel.database)

    @router.get("/review")
    def review(
        reviewer: Reviewer,
        benchmark: BenchmarkName | None = None,
        state: Queue = "",
        entry: Number = 0,
        start: Number = 0,
        back: bool = False,
        decided: Number = 0,
    ) -> Response:
        """Show `entry`, or else the first in the queue from `start` that no other reviewer has open."""
        if not (entry or start):
            panel.catalog.refresh()
        everything = panel.review.standings(benchmark)
        states = (state,) if state else _TO_REVIEW
        queue = [one for one in everything if one.state in states]
        place = next((place for place, one in enumerate(everything) if one.entry.id == (entry or start)), None)
        ahead = [one for one in in_turn(everything, place or 0, back) if one.state in states]
        asked = everything[place] if entry and place is not None else None
        claimed = claims.take(reviewer, map(_subject, [asked] if asked else ahead))
        shown = asked or next((one for one in ahead if _subject(one) == claimed), None)
        values: dict[str, Any] = {
            "queue": queue,
            "shown": shown,
            "state": state,
            "counts": Counter(one.state for one in everything),
            "decided": panel.review.decision(decided),
            "problems": panel.catalog.problems,
            "prompts": 0,
        }
        if not (shown and (entry or start)):  # Only at either end of the queue: reading them all would slow each step.
            try:
                values["prompts"] = len(waiting_prompts(panel))
            except InputError as error:  # A damaged prompt must not stop the review of entries.
                values["problems"] = [*panel.catalog.problems, str(error)]
        if shown:
            others = in_turn(everything, everything.index(shown), False)[1:]
            others = [one for one in others if one.state in states] or [shown]
            values |= {
                "subject": _subject(shown),
                "is_shared": not claimed,
                "later": others[0].entry.id,
                "earlier": others[-1].entry.id,
                "giveaways": panel.review.giveaways(shown.entry),
                "reports": panel.review.reports(shown.entry),
                "evidence": Evidence.read(shown.entry.stored),
            }
        section = Section("/review", benchmark or "", panel.benchmarks, has_all=True)
        return staff_page(site, "review", section, reviewer, **values)

    @router.post("/review")
    def rule(form: Ruling) -> dict[str, str]:
        entry = panel.catalog.get(form.entry)
        if form.verdict == "approve":
            decided = panel.review.approve(entry, form.seen)
        else:
            decided = panel.review.reject(entry, form.reason, form.seen)
        return {"go": address("/review", benchmark=form.benchmark, state=form.state, start=form.start, decided=decided)}

    @router.post("/review/undo")
    def undo(form: Undo) -> dict[str, str]:
        entry = panel.review.undo(form.decision)
        return {"go": address("/review", benchmark=form.benchmark, state=form.state, entry=entry.id)}

    @router.post("/claim")
    def renew_claim(reviewer: Reviewer, form: Claim) -> None:
        claims.take(reviewer, [form.subject])

    @router.get("/decided")
    def decided_entries(
        benchmark: BenchmarkName | None = None,
        state: Queue = "",
        search: Annotated[str, Query(max_length=500)] = "",
        skip: Number = 0,
    ) -> Response:
        words = search.casefold().split()
        found = [
            one
            for one in panel.review.standings(benchmark)
            if one.state != "waiting" and state in ("", one.state) and _mentions(one, words)
        ]
        found.sort(key=lambda one: -(one.reviewed_at or 0))
        return staff_page(
            site,
            "decided",
            Section("/decided", benchmark or "", panel.benchmarks, has_all=True),
            rows=found[skip : skip + _PAGE_ROWS],
            total=len(found),
            state=state,
            search=search,
            skip=skip,
            page_rows=_PAGE_ROWS,
            iso_time=iso_time,
        )

    @router.get("/pictures/{entry}/{name:path}")
    def picture(entry: int, name: str) -> Response:
        if not (path := attempt_file(panel.catalog.get(entry).stored, name)) or path.suffix not in (".jpg", ".png"):
            raise Refused("no_picture", "That entry has no such picture.", HTTPStatus.NOT_FOUND)
        return FileResponse(path)

    return router


def _subject(standing: Standing) -> str:
    return f"entry {standing.entry.id}"


def _mentions(standing: Standing, words: list[str]) -> bool:
    entry, brief = standing.entry, standing.entry.record.brief
    text = f"{entry.model} {entry.task} {brief.title or brief.text} {brief.category} {standing.reason}".casefold()
    # A hash holds most short numbers somewhere, so only its start counts.
    return all(word in text or (len(word) >= 6 and entry.hash.startswith(word)) for word in words)
