"""Makes text from users and models safe for where it is going."""

import os
import re

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_SECRET_NAME = re.compile(r"(^|_)(KEY|TOKEN|SECRET|PASSWORD)(_|$)", re.IGNORECASE)
_SHORTEST_SECRET = 8


def one_line(text: str) -> str:
    """For a terminal: line breaks become spaces, and other control characters are spelled out."""
    return _CONTROL.sub(lambda match: " " if match[0] in "\n\r\t" else ascii(match[0])[1:-1], text)


def spreadsheet_cell(text: str) -> str:
    """For a CSV cell: an apostrophe keeps a spreadsheet from running the text as a formula."""
    return "'" + text if text.lstrip("'").startswith(("=", "+", "-", "@", "\t", "\r")) else text


def without_secrets(text: str) -> str:
    """For a log or a stored file: providers echo keys in their error messages."""
    for name, value in os.environ.items():
        if len(secret := value.strip()) >= _SHORTEST_SECRET and _SECRET_NAME.search(name):
            text = text.replace(secret, f"[{name}]")
    return text


def duration(seconds: float) -> str:
    """Write seconds as people say them, such as "1 h 5 min"."""
    minutes, seconds = divmod(round(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    if hours:
        return f"{hours} h {minutes} min" if minutes else f"{hours} h"
    if minutes:
        return f"{minutes} min {seconds} s" if seconds else f"{minutes} min"
    return f"{seconds} s"


def dollars(amount: float | None) -> str:
    """Write an amount in US dollars, or "unknown" for None."""
    if amount is None:
        return "unknown"
    return f"${amount:.4f}" if 0 < amount < 0.1 else f"${amount:,.2f}"
