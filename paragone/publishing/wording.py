"""The site's fixed sentences. They stand in for free text, which can hold a host, a path or part of a brief."""

from paragone.publishing.catalog import Task
from paragone.publishing.results import Result, Section
from rating.notices import counted

_CODES = {
    "no_entry": "It handed in nothing that could be played",
    "too_large": "It is over the limit of size",
    "no_first_frame": "It drew no 3D frame in time",
    "stopped_rendering": "It stopped drawing",
    "blank": "Its picture was blank",
    "page_error": "Its code raised an error",
    "missing_file": "It asked for a file that it lacks",
    "network": "It asked for something on the network",
    "crashed": "It crashed the browser",
    "bad_audio": "Its audio could not be used",
}
_STATUSES = {
    "turn_limit": "The model ran out of turns",
    "time_limit": "The model ran out of time",
    "refused": "The model refused",
    "failed": "The model did not finish",
}
_OUTCOMES = {
    "rejected": "Review rejected it, so it is not shown",
    "discarded": "It was discarded, and counts as a failure",
    "pending": "The attempt has not finished",
    "damaged": "Its files are damaged",
}


def code_text(code: str) -> str:
    """The public sentence for a reason's or a finding's code. An unknown code is shown as its own words."""
    return _CODES.get(code, code.replace("_", " ").capitalize())


def reasons(result: Result) -> list[str]:
    """Why there is no eligible entry. Empty if there is one."""
    if result.attempt.outcome == "failed":
        status = _STATUSES.get(result.entry.status)
        found = [*filter(None, [status]), *map(code_text, dict.fromkeys(result.attempt.reasons))]
        return found or ["It did not pass the automatic check"]
    return [*filter(None, [_OUTCOMES.get(result.attempt.outcome)])]


def task_title(task: Task) -> str:
    """A brief's title, else the start of a prompt, else the id."""
    if task.title or not task.text:
        return task.title or task.id
    return task.text if len(task.text) <= 90 else task.text[:88].rsplit(" ", 1)[0].rstrip(",.;:") + "…"


def sample_note(section: Section, seed: int) -> str:
    """Which entries are published, if not all are."""
    kind, sampled = section.benchmark, sum(task.sampled for task in section.tasks)
    if sampled == len(section.tasks):
        return ""
    return (
        f"{kind.entry_noun.capitalize()}s are published for {sampled:,} of "
        f"{counted(len(section.tasks), kind.task_noun)}, drawn evenly over {kind.category}s with seed {seed}. "
        "The ratings count them all."
    )


def size_text(size: int) -> str:
    """Format bytes as decimal MB or GB, and never as less than 0.1 MB."""
    return f"{size / 1e9:,.1f} GB" if size >= 1e9 else f"{max(size, 1e5) / 1e6:.1f} MB"
