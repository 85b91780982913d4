"""Checks a suite's briefs or prompts.

An error is certain, and a warning is a guess from the wording. Only a built-in suite is held to the method's lengths,
size and categories.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Literal

from task_specs.benchmarks import BENCHMARKS
from task_specs.briefs import picture_problem
from task_specs.tasks import Suite, Task
from task_specs.wording import character_problem, duplicate_key, length_problem, words

MIN_BRIEF_WORDS = 120
MAX_BRIEF_WORDS = 300
FULL_BRIEFS = 55
BRIEFS_PER_DOMAIN = 7
FULL_PROMPTS = 500
PROMPTS_PER_GENRE = 20
PHRASE_WORDS = 5
MAX_TASKS_PER_PHRASE = 8

_INTERACTION = re.compile(r"\b(click|drag|scroll|press|tap|hover|key|mouse|pointer|slider|button|wasd)", re.I)
_IMPLEMENTATION = re.compile(r"\b(three\.js|webgl2?|glsl|shaders?|ray-?march\w*|instancedmesh|rapier3d)\b", re.I)
_OUTSIDE = re.compile(r"https?://|\b(www\.|cdn|gpu|webgpu|webcam|download|online)\b", re.I)
_VOICE = (
    r"(vocal\w*|voices?|sing(s|ers?|ing(?! bowl))?|sung|choirs?|choral|chant\w*|rapp(ers?|ing)|lyrics?|spoken|"
    r"speech|narrat(or|ion)|humming|a cappella|yodel\w*|beatbox\w*)"
)
_ASKS_FOR_VOICE = re.compile(rf"\b{_VOICE}\b", re.I)
_REFUSES_VOICE = re.compile(
    rf"\b(no|not|non|without|nobody|zero)[ -](any )?{_VOICE}((,| or| and) {_VOICE})*\b|"
    rf"\b({_VOICE}[ -]free|voice-?over)\b",
    re.I,
)
_WITHOUT_VOICE = re.compile(r"\b(instrumental|(no|without) (vocals?|voices?|lyrics))\b", re.I)
_LYRICS = re.compile(r"\[(verse|chorus|bridge|hook)|\blyrics\s*:|[\"“«]([^\s\"”»]+\s+){4,}[^\s\"”»]+[\"”»]", re.I)
_ARTIST = re.compile(r"\b(?i:in the style of|sounds? like|inspired by|similar to|cover of|à la|feat\.|ft\.) [A-Z]")


@dataclass(frozen=True)
class Finding:
    """An error or a warning from linting. `task` is None where it is about the whole suite."""

    level: Literal["error", "warning"]
    code: str
    task: str | None
    detail: str


def lint(suite: Suite) -> list[Finding]:
    """Find what is wrong, or may be, with each task and with the suite as a whole."""
    each = [finding for task in suite.tasks for finding in lint_task(task)]
    rules = _method_rules(suite) if suite.built_in else _misspelt_categories(suite)
    return [*each, *_duplicates(suite), *_templates(suite), *rules]


def lint_task(task: Task) -> Iterator[Finding]:
    """Check one task's wording."""
    if problem := character_problem(task.text):
        yield Finding("error", "text", task.id, f"It {problem}.")
    if problem := picture_problem(task):
        yield Finding("error", "picture", task.id, f"It {problem}.")
    yield from _RULES[BENCHMARKS[task.benchmark].task_noun].wording(task)


def _brief_length(text: str) -> str | None:
    if MIN_BRIEF_WORDS <= (count := len(text.split())) <= MAX_BRIEF_WORDS:
        return None
    return f"has {count:,} words, and a brief needs {MIN_BRIEF_WORDS} to {MAX_BRIEF_WORDS}"


def _brief(task: Task) -> Iterator[Finding]:
    if not _INTERACTION.search(task.text):
        yield Finding("warning", "no_interaction", task.id, "It names no control. Say how a person uses the scene.")
    if match := _IMPLEMENTATION.search(task.text):
        yield Finding("warning", "implementation", task.id, f"It says {match[0]!r}. Leave the technique to the model.")
    if match := _OUTSIDE.search(task.text):
        detail = f"It says {match[0]!r}, and a scene has no network, GPU or camera. Take that out."
        yield Finding("warning", "unavailable", task.id, detail)


def _prompt(task: Task) -> Iterator[Finding]:
    vocals = BENCHMARKS[task.benchmark].vocals
    if vocals and (match := _WITHOUT_VOICE.search(task.text)):
        yield Finding("warning", "no_voice", task.id, f"It says {match[0]!r}, which may turn a model's vocals off.")
    if vocals is False and (match := _ASKS_FOR_VOICE.search(_REFUSES_VOICE.sub("", task.text))):
        yield Finding("warning", "voice", task.id, f"It says {match[0]!r}. An instrumental prompt asks for no voice.")
    if _LYRICS.search(task.text):
        yield Finding("warning", "lyrics", task.id, "It seems to supply lyrics. Give the subject, not the words.")
    if _ARTIST.search(task.text):
        yield Finding("warning", "artist", task.id, "It seems to name an artist or a work. Describe the sound instead.")


@dataclass(frozen=True)
class _Rules:
    wording: Callable[[Task], Iterator[Finding]]
    length: Callable[[str], str | None]
    tasks: int
    tasks_per_category: int


_RULES = {
    "brief": _Rules(_brief, _brief_length, FULL_BRIEFS, BRIEFS_PER_DOMAIN),
    "prompt": _Rules(_prompt, length_problem, FULL_PROMPTS, PROMPTS_PER_GENRE),
}


def _duplicates(suite: Suite) -> Iterator[Finding]:
    first: dict[str, str] = {}
    for task in suite.tasks:
        if (original := first.setdefault(duplicate_key(task.text), task.id)) != task.id:
            yield Finding("error", "duplicate", task.id, f"It repeats {original}. Remove one.")


def _templates(suite: Suite) -> Iterator[Finding]:
    users: dict[str, list[str]] = defaultdict(list)
    for task in suite.tasks:
        said = words(task.text)
        starts = range(len(said) - PHRASE_WORDS + 1)
        for phrase in dict.fromkeys(" ".join(said[start : start + PHRASE_WORDS]) for start in starts):
            users[phrase].append(task.id)
    # A long shared passage is many phrases in the same tasks, and one finding.
    shared = {tuple(ids): phrase for phrase, ids in reversed(users.items()) if len(ids) > MAX_TASKS_PER_PHRASE}
    for ids, phrase in reversed(shared.items()):
        detail = (
            f"{phrase!r} is in {len(ids):,} tasks ({', '.join(ids[:3])} and more). Reword some, if it is not meant."
        )
        yield Finding("warning", "template", None, detail)


def _method_rules(suite: Suite) -> Iterator[Finding]:
    row = BENCHMARKS[suite.benchmark]
    rules, counts = _RULES[row.task_noun], Counter(task.category for task in suite.tasks)
    for task in suite.tasks:
        if problem := rules.length(task.text):
            yield Finding("error", "length", task.id, f"It {problem}.")
        if task.category not in row.categories:
            yield Finding("error", "category", task.id, f"{task.category!r} is not a built-in {row.category}.")
    if len(suite.tasks) < rules.tasks:
        yield Finding("error", "size", None, f"A full suite has {rules.tasks} tasks, and this has {len(suite.tasks)}.")
    if thin := [f"{name} ({counts[name]})" for name in row.categories if counts[name] < rules.tasks_per_category]:
        detail = (
            f"A full suite has {rules.tasks_per_category} tasks in each {row.category}. Too few: {'; '.join(thin)}."
        )
        yield Finding("error", "coverage", None, detail)


def _misspelt_categories(suite: Suite) -> Iterator[Finding]:
    """Warn of a category with one task that is spelt nearly like a larger one, as it would get its own board."""
    counts = Counter(task.category for task in suite.tasks)
    common = [name for name, count in counts.items() if count > 1]
    for task in suite.tasks:
        if counts[task.category] == 1 and (near := get_close_matches(task.category, common, n=1, cutoff=0.85)):
            detail = f"{task.category!r} gets a board of its own. Did you mean {near[0]!r}?"
            yield Finding("warning", "category", task.id, detail)
