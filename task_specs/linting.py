"""Holds a suite to the rules for briefs and prompts.

An error is certain. A warning is a guess from the wording, or a way in which the suite falls short of a full one.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from paragone_base.errors import nearest
from task_specs.benchmarks import BENCHMARKS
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
    """`task` is None where the finding is about the whole suite."""

    level: Literal["error", "warning"]
    code: str
    task: str | None
    detail: str


def lint(suite: Suite) -> list[Finding]:
    each = [finding for task in suite.tasks for finding in lint_task(task)]
    return [*each, *_duplicates(suite), *_templates(suite), *_coverage(suite)]


def lint_task(task: Task) -> Iterator[Finding]:
    if problem := character_problem(task.text):
        yield Finding("error", "text", task.id, f"It {problem}.")
    yield from {"brief": _brief, "prompt": _prompt}[BENCHMARKS[task.benchmark].task_noun](task)


def _brief(task: Task) -> Iterator[Finding]:
    count = len(task.text.split())
    if not MIN_BRIEF_WORDS <= count <= MAX_BRIEF_WORDS:
        detail = f"It has {count:,} words, and a brief needs {MIN_BRIEF_WORDS} to {MAX_BRIEF_WORDS}."
        yield Finding("error", "length", task.id, detail)
    if not _INTERACTION.search(task.text):
        yield Finding("warning", "no_interaction", task.id, "It names no control. Say how a person uses the scene.")
    if match := _IMPLEMENTATION.search(task.text):
        yield Finding("warning", "implementation", task.id, f"It says {match[0]!r}. Leave the technique to the model.")
    if match := _OUTSIDE.search(task.text):
        detail = f"It says {match[0]!r}, and a scene has no network, GPU or camera. Take that out."
        yield Finding("warning", "unavailable", task.id, detail)


def _prompt(task: Task) -> Iterator[Finding]:
    if problem := length_problem(task.text):
        yield Finding("error", "length", task.id, f"It {problem}.")
    vocals = BENCHMARKS[task.benchmark].vocals
    if vocals and (match := _WITHOUT_VOICE.search(task.text)):
        yield Finding("warning", "no_voice", task.id, f"It says {match[0]!r}, which may turn a model's vocals off.")
    if vocals is False and (match := _ASKS_FOR_VOICE.search(_REFUSES_VOICE.sub("", task.text))):
        yield Finding("warning", "voice", task.id, f"It says {match[0]!r}. An instrumental prompt asks for no voice.")
    if _LYRICS.search(task.text):
        yield Finding("warning", "lyrics", task.id, "It seems to supply lyrics. Give the subject, not the words.")
    if _ARTIST.search(task.text):
        yield Finding("warning", "artist", task.id, "It seems to name an artist or a work. Describe the sound instead.")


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
            f"{phrase!r} is in {len(ids):,} tasks ({', '.join(ids[:3])} and more), "
            f"and the limit is {MAX_TASKS_PER_PHRASE}. Reword some."
        )
        # Briefs may well share a closing instruction.
        yield Finding(
            "warning" if BENCHMARKS[suite.benchmark].task_noun == "brief" else "error", "template", None, detail
        )


def _coverage(suite: Suite) -> Iterator[Finding]:
    row = BENCHMARKS[suite.benchmark]
    names, kind = row.categories, row.category
    full, each = {"brief": (FULL_BRIEFS, BRIEFS_PER_DOMAIN), "prompt": (FULL_PROMPTS, PROMPTS_PER_GENRE)}[row.task_noun]
    counts = Counter(task.category for task in suite.tasks)
    if len(suite.tasks) < full:
        yield Finding("warning", "size", None, f"A full suite has {full} tasks, and this has {len(suite.tasks)}.")
    if thin := [name for name in names if counts[name] < each]:
        listed = "; ".join(f"{name} ({counts[name]})" for name in thin)
        yield Finding("warning", "coverage", None, f"A full suite has {each} tasks in each {kind}. Too few: {listed}.")
    for task in {task.category: task for task in reversed(suite.tasks) if task.category not in names}.values():
        detail = f"{task.category!r} is not a built-in {kind}, so it gets a board of its own."
        yield Finding("warning", "category", task.id, detail + nearest(task.category, names))
