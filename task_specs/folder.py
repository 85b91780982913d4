"""Reads a suite's folder: suite.toml, and one Markdown file a brief or one table of prompts."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from pydantic import ConfigDict, field_validator

from paragone_base.errors import InputError, require_format
from paragone_base.settings import Section, read_toml, validated
from task_specs.benchmarks import Benchmark, BenchmarkName
from task_specs.briefs import split_brief
from task_specs.categories import DOMAINS, GENRES, category_key
from task_specs.files import read_table, read_text
from task_specs.tasks import Suite, Task, id_problem
from task_specs.wording import tidy_prompt

FORMAT = 1
MANIFEST = "suite.toml"
PROMPTS = "prompts.csv"
BUILT_IN = Path(__file__).with_name("suites")


class Manifest(Section):
    """What suite.toml may say."""

    model_config = ConfigDict(str_strip_whitespace=True)

    name: str = ""
    version: str = "unversioned"
    benchmark: BenchmarkName | None = None
    description: str = ""

    @field_validator("version", mode="before")
    @classmethod
    def _refuse_numbers(cls, version: object) -> object:
        if not isinstance(version, str):
            raise ValueError('write it in quotes, as in version = "1.10", since 1.10 and 1.1 are one number')
        return version


def read_suite(benchmark: Benchmark, folder: Path) -> Suite:
    """Read the suite in `folder`, or in its subfolder for the benchmark."""
    if not folder.is_dir():
        raise InputError(f"The suite {folder} is not a folder. Name the folder that holds its briefs or {PROMPTS}.")
    name, built_in = folder.resolve().name, folder.resolve().is_relative_to(BUILT_IN.resolve())
    if (folder / benchmark.name).is_dir():
        folder /= benchmark.name
    manifest = read_manifest(folder)
    if manifest.benchmark not in (None, benchmark.name):
        raise InputError(f"{folder} is a suite for {manifest.benchmark}, not {benchmark.name}. Name another folder.")
    read_tasks, remedy = _LAYOUTS[benchmark.task_noun]
    if not (tasks := _checked(read_tasks(benchmark.name, folder))):
        raise InputError(f"{folder} holds no {benchmark.name} tasks. {remedy}")
    return Suite(manifest.name or name, manifest.version, benchmark.name, tasks, manifest.description, built_in)


def read_manifest(folder: Path) -> Manifest:
    """Read a folder's suite.toml, or give the defaults if it has none."""
    path = folder / MANIFEST
    table = read_toml(path) if path.exists() else {}
    require_format(table.pop("format", FORMAT), FORMAT, path)
    return validated(Manifest, table, f"{path}:")


def brief_files(folder: Path) -> list[Path]:
    """List a folder's briefs in the order of their ids."""
    files = (path for path in folder.iterdir() if path.suffix.lower() in (".md", ".txt"))
    briefs = (path for path in files if path.name[0] != "." and path.stem.lower() not in ("readme", "license"))
    return sorted(briefs, key=lambda path: path.stem.lower())


def _briefs(benchmark: str, folder: Path) -> Iterator[tuple[str, Task]]:
    for path in brief_files(folder):
        header, text = split_brief(path, read_text(path))
        if not category_key(header.get("domain", "")):
            raise InputError(f"{path} names no domain. Put a line such as 'Domain: Space' above the brief.")
        yield str(path), Task(benchmark, path.stem.lower(), header["domain"], text, header.get("title", ""))


def _prompts(benchmark: str, folder: Path) -> Iterator[tuple[str, Task]]:
    path = folder / PROMPTS
    rows = read_table(path, read_text(path), ("id", "genre", "text"))
    if rows is None:
        raise InputError(f"{path} has no header row that names all of id, genre and text. Add those columns.")
    for row in rows:
        place = f"{path}, line {row.line}"
        if not category_key(row.cells["genre"]):
            raise InputError(f"{place} has no genre. Give every prompt an id, a genre and a text.")
        yield place, Task(benchmark, row.cells["id"].lower(), row.cells["genre"], tidy_prompt(row.cells["text"]))


# By what a task is: its reader, and what to do about a folder with none.
_LAYOUTS = {"brief": (_briefs, "Add one ID.md file a brief."), "prompt": (_prompts, f"Add rows to {PROMPTS}.")}


def _checked(found: Iterator[tuple[str, Task]]) -> tuple[Task, ...]:
    spellings = {category_key(name): name for name in (*DOMAINS, *GENRES)}
    places: dict[str, str] = {}
    tasks = []
    for place, task in found:
        if problem := id_problem(task.id):
            raise InputError(f"{place}: the id {task.id!r} {problem}. Rename it.")
        if task.id in places:
            raise InputError(f"{place}: the id {task.id!r} is also at {places[task.id]}. Rename one.")
        if not task.text:
            raise InputError(f"{place} has no text. Write the task or remove it.")
        places[task.id] = place
        category = spellings.setdefault(category_key(task.category), tidy_prompt(task.category))
        tasks.append(replace(task, category=category))
    return tuple(tasks)
