"""What staff can change from the dashboard, and from the pages for check pairs and raters."""

from typing import Annotated

from fastapi import APIRouter
from pydantic import BaseModel, Field

from task_specs import BenchmarkName
from voting.web.site import Site
from voting.web.staff import RowId, Text, staff_router


class Switch(BaseModel):
    """The post that closes or reopens a benchmark's voting."""

    benchmark: BenchmarkName
    closed: bool


class CheckPair(BaseModel):
    """The post that marks a check pair. `seen` is the answer that the page showed, or 0 if it was not marked."""

    winner: RowId
    loser: RowId
    seen: Annotated[int, Field(ge=0)] = 0


class Correction(BaseModel):
    """The post that changes a check pair's answer to the entry `winner`."""

    check: RowId
    winner: RowId


class Retirement(BaseModel):
    """The post that stops a check pair from being asked, or with `undo` restores it."""

    check: RowId
    undo: bool = False


class Withdrawal(BaseModel):
    """The post that withdraws the votes on an entry or a check pair, or else a rater's. `undo` restores them."""

    rater: Text = ""
    entry: RowId | None = None
    check: RowId | None = None
    reason: Text = ""
    undo: bool = False


class Revocation(BaseModel):
    """The post that stops a rater's links from working. `rater` may also be a study's id."""

    rater: Text


def staff_actions(site: Site) -> APIRouter:
    """The routes that the dashboard and the pages for check pairs and raters post to."""
    router, panel = staff_router(site), site.panel

    @router.post("/voting")
    def close_or_reopen(form: Switch) -> None:
        panel.sessions.set_closed(form.benchmark, form.closed)

    @router.post("/checks")
    def mark_check(form: CheckPair) -> None:
        panel.checks.mark(panel.catalog.get(form.winner), panel.catalog.get(form.loser), form.seen)

    @router.post("/checks/correct")
    def correct_check(form: Correction) -> None:
        panel.checks.correct(form.check, form.winner)

    @router.post("/checks/retire")
    def retire_check(form: Retirement) -> None:
        panel.checks.retire(form.check, not form.undo)

    @router.post("/withdraw")
    def withdraw(form: Withdrawal) -> None:
        reason = None if form.undo else form.reason
        if form.entry:
            panel.withdrawals.of_entry(form.entry, reason)
        elif form.check:
            panel.withdrawals.of_check(form.check, reason)
        else:
            panel.withdrawals.of_rater(form.rater, reason)

    @router.post("/revoke")
    def revoke(form: Revocation) -> None:
        panel.raters.revoke(form.rater)

    return router
