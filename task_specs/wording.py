"""What the text of a brief or a prompt must be like."""

import re
import unicodedata

from task_specs import method

_BROKEN = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffd]")


def words(text: str) -> list[str]:
    """Split a text into words without case or punctuation. Marks stay: they are vowels in Indic scripts and Thai."""
    folded = unicodedata.normalize("NFKC", text).casefold()
    return "".join(char if unicodedata.category(char)[0] in "LMN" else " " for char in folded).split()


def duplicate_key(text: str) -> str:
    """A key that is equal for two texts that differ only in case, spacing or punctuation."""
    return "".join(words(text))


def tidy_prompt(text: str) -> str:
    """Make a prompt one line, with single spaces."""
    return " ".join(unicodedata.normalize("NFC", text).replace("\ufeff", "").split())


def prompt_problem(text: str) -> str | None:
    """Say why a prompt cannot be submitted, if it cannot."""
    return length_problem(text) or character_problem(text)


def length_problem(prompt: str) -> str | None:
    """Say how a prompt's length is outside the method's, if it is."""
    shortest, longest = method.MIN_PROMPT_CHARACTERS, method.MAX_PROMPT_CHARACTERS
    if shortest <= len(prompt) <= longest:
        return None
    return f"has {len(prompt):,} characters, and a prompt needs {shortest} to {longest}"


def character_problem(text: str) -> str | None:
    """Say that a text has broken characters or no words, if so."""
    if _BROKEN.search(text):
        return "has a control character or a broken one"
    if not any(char.isalpha() for char in text):
        return "has no words"
    return None
