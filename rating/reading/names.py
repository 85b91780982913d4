"""Finds the names that are spellings of one name."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from unicodedata import normalize

import numpy as np

from rating.arrays import count
from rating.reading.tables import Column

# With more distinct names than this, comparing them would take longer than rating.
MAX_COMPARED = 200_000

_SPACE = re.compile(r"[\s\u00ad\u200b\u2060\ufeff]")
_DASH = re.compile(r"[\u2010-\u2015\u2212\u2e3a\u2e3b\ufe58\ufe63\uff0d]")


def name_key(name: str) -> str:
    """Normalise a name for comparison, ignoring case, spacing, letter width and the kind of dash."""
    return _DASH.sub("-", _SPACE.sub("", normalize("NFKC", name).casefold()))


def alike(names: Iterable[str]) -> list[list[str]]:
    """Group the names that have the same `name_key`, leaving out those with only one spelling."""
    spellings = defaultdict(list)
    for name in filter(None, names):
        spellings[name_key(name)].append(name)
    return sorted(sorted(group) for group in spellings.values() if len(group) > 1)


def usual_spellings(columns: Sequence[Column]) -> dict[str, str]:
    """Map each rarer spelling to the commonest. The columns share their values.

    Two columns are the sides of the votes, and names that meet there are different models.
    """
    values = columns[0].values
    if not (groups := alike(values)):
        return {}
    totals = np.sum([count(column.codes, len(values)) for column in columns], axis=0)
    uses = dict(zip(values, totals.tolist(), strict=True))
    met = _keys_that_meet(*columns) if len(columns) == 2 else set()
    usual = {name: max(group, key=uses.__getitem__) for group in groups for name in group}
    return {name: spelling for name, spelling in usual.items() if name != spelling and name_key(name) not in met}


def spelled_as(name: str, known: Sequence[str]) -> str:
    """The one of `known` that `name` is a spelling of, or else `name`."""
    matches = [] if name in known else [other for other in known if name_key(other) == name_key(name)]
    return matches[0] if len(matches) == 1 else name


def _keys_that_meet(a: Column, b: Column) -> set[str]:
    firsts: dict[str, int] = {}
    keys = {name: firsts.setdefault(name_key(name), code) for code, name in enumerate(a.values)}
    meeting = a.codes[(a.recoded(keys) == b.recoded(keys)) & (a.codes != b.codes)]
    return {name_key(a.values[code]) for code in set(meeting.tolist())}
