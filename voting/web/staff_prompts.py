"""The review of submitted prompts."""

from collections.abc import Sequence
from datetime import datetime
from string import ascii_lowercase, digits
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Depends
from pydantic import BaseModel
from starlette.responses import Response

from task_specs import BENCHMARKS, BenchmarkName, Submissions, Task
from task_specs.linting import lint_task
from task_specs.submissions import Submission
from voting.claims import Claims
from voting.errors import Refused
from voting.panel import Panel
from voting.web.site import Site
from voting.web.staff import Section, Text, address, in_turn, reviewer_of, staff_page, staff_router


class Prompt(BaseModel):
    """The fields by which a post names a submitted prompt. `prompt` is its id, not its text."""

    benchmark: BenchmarkName
    prompt: Text


class PromptRuling(Prompt):
    """The post that approves or rejects a prompt. `start` names the next prompt to show."""

    verdict: Literal["approve", "reject"]
    genre: Text = ""
    reason: Text = ""
    start: Text = ""


class PromptUndo(Prompt):
    """The post that reopens a prompt. `decided_at` identifies the decision to undo."""

    decided_at: datetime


def waiting_prompts(panel: Panel) -> dict[str, tuple[str, Submission]]:
    """The prompts that wait for a decision, with their benchmarks, by a name of the form BENCHMARK/ID."""
    submissions = Submissions(panel.store.root)
    benchmarks = [name for name, row in BENCHMARKS.items() if row.takes_submissions]
    return {f"{name}/{one.id}": (name, one) for name in benchmarks for one in submissions.pending(name)}


def genre_keys(genres: Sequence[str]) -> dict[str, str]:
    """Give each genre a key of its own: its initial if that is free, or else another of its letters."""
    keys: dict[str, str] = {}
    for choices_of in (lambda name: name[:1], lambda name: name, lambda name: ascii_lowercase + digits):
        for genre in genres:
            free = (key for key in choices_of(genre.lower()) if key.isalnum() and key not in keys.values())
            if genre not in keys and (key := next(free, None)):
                keys[genre] = key
    return {genre: keys.get(genre, "") for genre in genres}


def staff_prompts(site: Site) -> APIRouter:
    """The routes for reviewing submitted prompts."""
    router, panel = staff_router(site), site.panel
    claims, submissions = Claims(panel.database), Submissions(panel.store.root)

    @router.get("/prompts")
    def prompts(
        reviewer: Annotated[str, Depends(reviewer_of)], start: str = "", back: bool = False, decided: str = ""
    ) -> Response:
        """Show the first prompt from `start` that no other reviewer has open."""
        waiting = waiting_prompts(panel)
        names = list(waiting)
        shown = claims.take(reviewer, in_turn(names, names.index(start) if start in waiting else 0, back))
        values: dict[str, Any] = {"names": names, "subject": shown, "decided": None}
        benchmark, _, name = decided.partition("/")
        if decided and (decision := submissions.decision(benchmark, name)):
            values["decided"] = (benchmark, submissions.find(benchmark, name), decision)
        if shown:
            benchmark, prompt = waiting[shown]
            own = (task.category for task in panel.suite(benchmark).tasks)
            values |= {
                "for_benchmark": benchmark,
                "prompt": prompt,
                "warnings": list(lint_task(Task(benchmark, prompt.id, "", prompt.text))),
                "genres": genre_keys(list(dict.fromkeys([*BENCHMARKS[benchmark].categories, *own]))),
            }
        return staff_page(site, "prompts", Section("/prompts", "", []), reviewer, **values)

    @router.post("/prompts")
    def rule(form: PromptRuling) -> dict[str, str]:
        if earlier := submissions.decision(form.benchmark, form.prompt):
            raise Refused("stale", f"Nothing was changed: since this page was opened, it was {earlier}. Skip it.")
        if form.verdict == "approve":
            submissions.approve(form.benchmark, form.prompt, form.genre, suite=panel.suite(form.benchmark))
        else:
            submissions.reject(form.benchmark, form.prompt, form.reason)
        return {"go": address("/prompts", start=form.start, decided=f"{form.benchmark}/{form.prompt}")}

    @router.post("/prompts/undo")
    def undo(form: PromptUndo) -> dict[str, str]:
        submissions.reopen(form.benchmark, form.prompt, form.decided_at)
        return {"go": address("/prompts", start=f"{form.benchmark}/{form.prompt}")}

    return router
