"""What staff can change from their pages."""

from typing import Annotated, Literal

from fastapi import APIRouter
from pydantic import BaseModel, Field

from task_specs import BenchmarkName, Submissions
from voting.web.site import Site
from voting.web.staff import staff_router

RowId = Annotated[int, Field(ge=1, lt=2**62)]
Text = Annotated[str, Field(max_length=2000)]


class Ruling(BaseModel):
    entry: RowId
    verdict: Literal["approve", "reject"]
    reason: Text = ""


class PromptRuling(BaseModel):
    benchmark: BenchmarkName
    prompt: Text
    verdict: Literal["approve", "reject"]
    genre: Text = ""
    reason: Text = ""


class CheckPair(BaseModel):
    winner: RowId
    loser: RowId


class Retirement(BaseModel):
    check: RowId


class Withdrawal(BaseModel):
    """Of the votes on an entry or on a check pair, or else of a rater's."""

    rater: Text = ""
    entry: RowId | None = None
    check: RowId | None = None
    reason: Text = ""
    undo: bool = False


class Revocation(BaseModel):
    rater: Text


def staff_actions(site: Site) -> APIRouter:
    router, panel = staff_router(site), site.panel

    @router.post("/review")
    def rule_on_entry(form: Ruling) -> None:
        entry = panel.catalog.get(form.entry)
        if form.verdict == "approve":
            panel.review.approve(entry)
        else:
            panel.review.reject(entry, form.reason)

    @router.post("/prompts")
    def rule_on_prompt(form: PromptRuling) -> None:
        submissions = Submissions(panel.store.root)
        if form.verdict == "approve":
            submissions.approve(form.benchmark, form.prompt, form.genre, suite=panel.suite(form.benchmark))
        else:
            submissions.reject(form.benchmark, form.prompt, form.reason)

    @router.post("/checks")
    def mark_check(form: CheckPair) -> None:
        panel.checks.mark(panel.catalog.get(form.winner), panel.catalog.get(form.loser))

    @router.post("/checks/retire")
    def retire_check(form: Retirement) -> None:
        panel.checks.retire(form.check)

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
