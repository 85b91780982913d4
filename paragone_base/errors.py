"""Expected failures. Each message is one line that names the cause and the remedy."""

from collections.abc import Iterable
from difflib import get_close_matches


class ParagoneError(Exception):
    """The base of every expected failure. `exit_status` is what a command ends with."""

    exit_status = 3


class InputError(ParagoneError):
    """Bad usage or bad input."""

    exit_status = 2


class NewerFormat(InputError):
    """A file that a later release wrote."""


class MachineError(ParagoneError):
    """A fault of the machine or of a service."""


def nearest(name: str, choices: Iterable[str]) -> str:
    """A sentence that offers the choice closest to a mistyped name, with a leading space; empty if none is close."""
    by_folded = {choice.casefold(): choice for choice in choices}
    matches = get_close_matches(name.strip().casefold(), by_folded, n=1)
    return f" Did you mean {by_folded[matches[0]]!r}?" if matches else ""


def require_format(found: object, supported: int, what: object) -> None:
    """Refuse a file that a later release wrote, before anything changes it."""
    if not isinstance(found, int) or isinstance(found, bool) or found < 1:
        raise InputError(f"{what} has no valid format number (found {found!r}). Restore it from a backup.")
    if found > supported:
        raise NewerFormat(
            f"{what} is in format {found}, and this Paragone reads up to format {supported}. Upgrade Paragone."
        )
