from http import HTTPStatus

from paragone_base import InputError
from paragone_base.text import one_line

LONGEST_NOTE = 500


class Refused(InputError):
    """A request that the panel turns down. A voter may read the message, so it never names a model."""

    def __init__(self, code: str, message: str, status: HTTPStatus = HTTPStatus.CONFLICT) -> None:
        super().__init__(message)
        self.code = code
        self.status = status


def tidy_note(text: str, what: str) -> str:
    """Put typed text on one line, and refuse it if it is too long. `what` names it in the error."""
    if len(text := one_line(text).strip()) > LONGEST_NOTE:
        raise InputError(f"{what} can have at most {LONGEST_NOTE} characters. Shorten it.")
    return text


def required_reason(text: str) -> str:
    """Tidy a reason, and refuse an empty one."""
    if not (reason := tidy_note(text, "A reason")):
        raise InputError("Give a reason: it stays on record.")
    return reason
