"""The domains of 3D briefs and the genres of music prompts."""

from collections.abc import Collection

from paragone_base.errors import InputError, nearest
from task_specs.wording import words

DOMAINS = (
    "Landmarks and real places",
    "Machines",
    "Natural phenomena",
    "Living things",
    "Games, sports and driving or piloting",
    "Space",
    "Stories and fantasy",
)

GENRES = (
    "Pop",
    "Hip-Hop / Rap",
    "Electronic (EDM)",
    "Classical / Orchestral",
    "Jazz & Blues",
    "Rock",
    "Metal & Punk",
    "R&B / Soul / Funk",
    "Country & Bluegrass",
    "Folk & Acoustic",
    "Latin",
    "Reggae & Caribbean",
    "African",
    "Middle Eastern & South Asian",
    "East & Southeast Asian",
    "Ambient & Chill",
    "Screen & Stage",
)


def category_key(name: str) -> str:
    """Normalise a category's name, so that "Jazz & Blues" and "jazz and blues" never become two boards."""
    return " ".join(word for word in words(name) if word != "and")


def choose_genre(typed: str, genres: Collection[str]) -> str:
    """The genre that a person means by its name, or by a part of it that no other has, such as "jazz"."""
    key = category_key(typed)
    matches = [genre for genre in genres if category_key(genre) == key]
    matches = matches or [genre for genre in genres if f" {key} " in f" {category_key(genre)} "]
    if len(matches) == 1:
        return matches[0]
    if matches:
        raise InputError(f"The genre {typed!r} could be {' or '.join(map(repr, matches))}. Give its full name.")
    hint = nearest(typed, genres) or f" The genres are {'; '.join(genres)}."
    raise InputError(f"There is no genre {typed!r}.{hint}")
