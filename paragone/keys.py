"""Reads the file of keys, for the commands and the API."""

from pathlib import Path

from paragone_base import InputError
from paragone_base.files import read_limited


def load_keys() -> None:
    """Add the variables in ./.env to the environment. One that is already set stands."""
    from dotenv import load_dotenv

    try:
        if Path(".env").is_file():
            read_limited(Path(".env"), 1)
        load_dotenv(".env", encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(".env is not UTF-8 text. Save it again as UTF-8.") from None
