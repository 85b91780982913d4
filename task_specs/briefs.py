"""Reads a brief's Markdown: what is for Paragone at its top, and what the model cannot be sent."""

import re
from collections.abc import Iterable
from pathlib import Path

from paragone_base.errors import InputError
from task_specs.tasks import Task, tidy

MAX_FRONT_MATTER_CHARACTERS = 20_000

_HEADER_LINE = re.compile(r"#\s+(?P<heading>.+)|(?P<name>title|domain|category)\s*:(?P<value>.*)|-{3,}|", re.IGNORECASE)
_FRONT_MATTER = re.compile(r"---\n(.*?)^(?:---|\.\.\.)$", re.DOTALL | re.MULTILINE)
_FIELDS = {"title": "title", "domain": "domain", "category": "domain"}
_CODE = re.compile(r"```.*?```|`[^`\n]*`", re.DOTALL)
# Markdown's inline and reference forms, a wiki's embed, and HTML.
_PICTURE = re.compile(r"!\[[^\]]{0,500}\](\([^)]{0,80}\)?|\[[^\]]{0,80}\]|\])|<img\b[^>]{0,80}>?", re.IGNORECASE)


def split_brief(path: Path, source: str) -> tuple[dict[str, str], str]:
    """Return a brief's title and domain, as far as it gives them, and the text that a model gets."""
    text, front = tidy(source), {}
    block = _FRONT_MATTER.match(text)
    if block and not all(_HEADER_LINE.fullmatch(line.strip()) for line in block[1].split("\n")):
        front, text = _front_matter(path, block[1]), text[block.end() :]
    lines = text.split("\n")
    header: dict[str, str] = {}
    while lines and (match := _HEADER_LINE.fullmatch(lines[0].strip())):
        if match["heading"] or match["name"]:
            name = _FIELDS[(match["name"] or "title").lower()]
            value = (match["heading"] or match["value"]).strip(" \t\"'")
            if name in header or front.get(name, value) != value:
                break
            header[name] = value
        del lines[0]
    return front | header, tidy("\n".join(lines))


def _front_matter(path: Path, block: str) -> dict[str, str]:
    import yaml

    if len(block) > MAX_FRONT_MATTER_CHARACTERS:
        raise InputError(f"{path} has over {MAX_FRONT_MATTER_CHARACTERS:,} characters of front matter. Shorten it.")
    try:
        table = yaml.load(block, yaml.BaseLoader)  # This loader builds only strings, lists and tables.
    except (yaml.YAMLError, RecursionError):
        table = None
    if not isinstance(table, dict):
        raise InputError(
            f"{path} starts with a block between --- lines that is not valid YAML front matter. "
            "Put values that hold a colon in quotes, or remove the first --- if the block is part of the brief."
        )
    fields: dict[str, str] = {}
    for key in sorted(table, key=lambda key: key.lower() == "category"):
        if (name := _FIELDS.get(key.lower())) and name not in fields:
            value = table[key][0] if isinstance(table[key], list) and len(table[key]) == 1 else table[key]
            if not isinstance(value, str):
                raise InputError(f"{path}: the {key} in its front matter must be one name. Write it as {key}: Name.")
            fields[name] = " ".join(value.split())
    return {name: value for name, value in fields.items() if value}


def picture_problem(task: Task) -> str | None:
    """Say that a task shows a picture, which no model gets."""
    if match := _PICTURE.search(_CODE.sub("", task.text)):
        return f"shows a picture, {match[0]}, and a model gets only the text. Describe it in words"
    return None


def picture_notices(tasks: Iterable[Task]) -> list[str]:
    """One sentence for each task that shows a picture."""
    return [f"The task {task.id} {problem}." for task in tasks if (problem := picture_problem(task))]
