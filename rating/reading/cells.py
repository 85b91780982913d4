"""Rules that check and normalise one cell's text. Each raises ValueError, with the cause, for an invalid cell."""

import re
from collections.abc import Callable, Mapping

from paragone_base.errors import nearest
from rating.reading.layouts import JUDGE, key
from task_specs import BENCHMARKS

MAX_MODEL_NAME = 300

Rule = Callable[[str], str]

# How R, pandas, SQL and spreadsheets write an empty cell. In a name these are text.
_MISSING = frozenset({"", "na", "n/a", "#n/a", "<na>", "nan", "null", "none", "\\n", "-", "–", "—"})
_NO = frozenset({"false", "no", "n", "f", "0", "0.0", "falsch", "faux", "falso"})
_YES = frozenset({"true", "yes", "y", "t", "1", "1.0", "wahr", "vrai", "verdadero"})
_FORMULA = re.compile(r"'+[=+\-@\t\r]")
_GROUPED = re.compile(r"\d{1,3}([., '\u00a0\u202f])\d{3}(\1\d{3})*(?!\1)[.,]\d+")
_NESTED = re.compile(r"""[\[{]["'{\[]""")
_FAILED_FORMULAS = frozenset({"#REF!", "#NAME?", "#VALUE!", "#DIV/0!", "#NUM!", "#NULL!", "#SPILL!", "#ERROR!"})
_SURROGATE = re.compile(r"[\ud800-\udfff]")


def unescaped(cell: str) -> str:
    """Remove the apostrophe that `spreadsheet_cell` puts before text that looks like a formula."""
    return cell[1:] if _FORMULA.match(cell) else cell


def name(cell: str) -> str:
    """Accept any text but a spreadsheet's error, such as #REF!, and invalid Unicode."""
    if cell in _FAILED_FORMULAS:
        raise ValueError(f"{quoted(cell)} is a spreadsheet's error. Mend the formula, or type the value.")
    if not cell.isascii() and _SURROGATE.search(cell):
        raise ValueError(f"{quoted(cell)} is not valid Unicode. Export the votes again.")
    return cell


def model(cell: str) -> str:
    """Accept a model's name: a valid `name` that is not empty, too long, or a JSON list or object."""
    if cell in ("", "#N/A"):
        raise ValueError("the model's name is empty. Fill it in, or remove the row.")
    if _NESTED.match(cell):
        raise ValueError(f"{quoted(cell)} is a list or an object. Give the model's name as text.")
    if len(cell) > MAX_MODEL_NAME:
        raise ValueError(f"{quoted(cell)} is too long for a model's name. The limit is {MAX_MODEL_NAME} characters.")
    return name(cell)


def one_of(labels: Mapping[str, str], what: str, optional: bool = True) -> Rule:
    """Make a rule that maps each of `labels` to its meaning, ignoring case and separators.

    `what` names the field in errors. If `optional`, an empty cell gives "".
    """
    meanings = {key(label): meaning for label, meaning in labels.items()}

    def rule(cell: str) -> str:
        if optional and cell.casefold() in _MISSING:
            return ""
        # `key` drops punctuation, but "tie?" and "-A" are not labels.
        if key(cell) in meanings and re.fullmatch(r"\w[\w ()-]*", cell):
            return meanings[key(cell)]
        problem = f"{quoted(cell)} is not a known {what}" if cell else f"the {what} is empty"
        raise ValueError(f"{problem}. Use {', '.join(labels)}.{nearest(cell[:100], labels)}")

    return rule


source = one_of({"panel": "", "public": "public", JUDGE: JUDGE}, "source")


def benchmark(cell: str) -> str:
    """Normalise a benchmark's name. An empty cell gives ""."""
    return one_of({name: name for name in BENCHMARKS}, "benchmark")(cell)


def remark(cell: str) -> str:
    """Free text that marks a vote. A column filled with "no" or FALSE marks none."""
    return "" if marks_nothing(cell) else name(cell)


def mark(cell: str) -> str:
    """Like `remark`, but only its presence is kept, since a spreadsheet saves true as TRUE."""
    return "true" if remark(cell) else ""


def marks_nothing(cell: str) -> bool:
    """Whether the cell is one of the usual ways to write "empty" or "no", such as NA, - or FALSE."""
    return cell.casefold() in _MISSING or cell.casefold() in _NO


def switch(if_yes: str, if_no: str) -> Rule:
    """Make a rule that maps a true cell to `if_yes`, a false one to `if_no` and an empty one to ""."""

    def rule(cell: str) -> str:
        if cell.casefold() in _MISSING:
            return ""
        if cell.casefold() in _YES or cell.casefold() in _NO:
            return if_yes if cell.casefold() in _YES else if_no
        raise ValueError(f"{quoted(cell)} is neither true nor false.")

    return rule


def seconds(cell: str) -> str:
    """A number that `float` reads; "nan" for an empty cell. A lone comma is a decimal comma."""
    if cell.casefold() in _MISSING:
        return "nan"
    grouped = _GROUPED.fullmatch(cell)
    number = (cell.replace(grouped[1], "") if grouped else cell).replace(",", ".")
    try:
        if 0 <= float(number) < 1e30:
            return number
    except ValueError:
        pass
    raise ValueError(f"{quoted(cell)} is not a number of seconds. Write it as 31.5, or leave it empty.")


def quoted(cell: str) -> str:
    """Quote a cell for an error message, cut to 60 characters."""
    return repr(cell if len(cell) <= 60 else cell[:60] + "…")
