"""The headings and winner labels of our vote file, and of other tools' exports."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from functools import lru_cache

from paragone_base.errors import InputError

REQUIRED = ("model_a", "model_b", "winner")
SECONDS = ("seconds_a", "seconds_b")
# No rule needs these. They are read only to compare two rows that have the same vote_id.
PROVENANCE = ("time", "entry_a", "entry_b", "suite")
ONE_HOT = ("winner_model_a", "winner_model_b", "winner_tie")
JUDGE = "judge"  # The source of a model's votes.
# What a judge's file has in place of a winner, for a pair that got no verdict.
NO_VERDICT = ("refused", "unusable")
NEEDS = "A vote file needs the headings model_a, model_b and winner."

_OPTIONAL = (
    *("benchmark", "task", "genre", "domain", "rater", "session", "vote_id", "source", "check_answer", "withdrawn"),
    *("mixed_conditions", "simulated", "judge_version", "order_changed", "same_maker", *SECONDS, *PROVENANCE),
)
_OUR_LABELS = {"model_a": "model_a", "model_b": "model_b", "tie": "tie"}
_LMARENA_LABELS = _OUR_LABELS | {"tie (bothbad)": "tie", "both_bad": "tie"}
_LMARENA_FIELDS = {"rater": "judge", "task": "question_id", "anony": "anony"}
_UNIT = re.compile(r"\s*[(\[](s|sec|seconds|utc)[)\]]\s*$", re.IGNORECASE)


class NotVotes(InputError):
    """The source is empty or has no vote header, as opposed to a vote file with a fault in it."""


@dataclass(frozen=True)
class Layout:
    """One tool's export format: its headings, and its labels for the winner.

    `required` and `optional` map our name for a field to the export's heading.
    """

    name: str
    required: Mapping[str, str]
    optional: Mapping[str, str]
    labels: Mapping[str, str]


LAYOUTS = (
    Layout("Paragone or LMArena", {name: name for name in REQUIRED}, _LMARENA_FIELDS, _LMARENA_LABELS),
    Layout("LMArena", {name: name for name in ("model_a", "model_b", *ONE_HOT)}, _LMARENA_FIELDS, _LMARENA_LABELS),
    Layout(
        "evalica",
        {"model_a": "left", "model_b": "right", "winner": "winner"},
        {"rater": "worker", "task": "prompt"},
        {"left": "model_a", "right": "model_b", "tie": "tie"},
    ),
    Layout(
        "Music Arena",
        {"model_a": "system_a", "model_b": "system_b", "winner": "preference"},
        {
            "is_instrumental": "is_instrumental",
            "rater": "user_pseudonym",
            "task": "prompt",
            "vote_id": "battle_uuid",
            "seconds_a": "total_listening_time_a",
            "seconds_b": "total_listening_time_b",
        },
        {"A": "model_a", "B": "model_b", "TIE": "tie", "BOTH_BAD": "no_preference"},
    ),
)


@dataclass(frozen=True)
class Header:
    """A source's header row, matched to a layout."""

    layout: Layout
    headings: Sequence[str]
    # Where each field that the table has stands among the headings.
    places: Mapping[str, int]

    def heading(self, field: str) -> str:
        """The source's own heading for a field, or the field's name if the source lacks it."""
        return self.headings[self.places[field]].strip() if field in self.places else field

    @property
    def is_padded(self) -> bool:
        """Whether the header has spaces after its separators, which are then no part of any cell."""
        return any(self.headings[place].startswith(" ") for place in self.places.values())

    def near_misses(self) -> dict[str, str]:
        """Headings that are not read but look like a field that the table lacks, with that field."""
        absent = {key(field): field for field in _OPTIONAL if field not in self.places and field not in PROVENANCE}
        unread = (heading for place, heading in enumerate(self.headings) if place not in self.places.values())
        found = {heading.strip(): _closest(key(heading), tuple(absent)) for heading in unread}
        return {heading: absent[match] for heading, match in found.items() if match}


@lru_cache(maxsize=4096)
def key(text: str) -> str:
    """Reduce a heading or label to lower-case letters and digits, so that "Model A" matches "model_a"."""
    return "".join(filter(str.isalnum, _UNIT.sub("", text[:200]).casefold()))


def match_header(headings: Sequence[str], source: str) -> Header | None:
    """Match headings to the first layout whose required columns they have, or return None.

    Raises InputError if two columns give the same field.
    """
    keys = [key(heading) for heading in headings]
    for layout in LAYOUTS:
        if all(key(heading) in keys for heading in layout.required.values()):
            wanted = [*layout.optional.items(), *zip(_OPTIONAL, _OPTIONAL, strict=True), *layout.required.items()]
            chosen = {field: key(heading) for field, heading in wanted if key(heading) in keys}
            for field, heading in chosen.items():
                if keys.count(heading) > 1:
                    raise InputError(f"{source} has two columns for {field}. Remove or rename one.")
            return Header(layout, headings, {field: keys.index(heading) for field, heading in chosen.items()})
    return None


def require_header(headings: Sequence[str], source: str) -> Header:
    """Match headings to a layout, or raise NotVotes naming the missing columns."""
    header = match_header(headings, source)
    if header is None:
        raise no_header(source, [headings])
    return header


def no_header(source: str, candidates: Iterable[Sequence[str]]) -> NotVotes:
    """Make the error that names the columns missing from the row that is most like a header."""
    missing, seen = list(REQUIRED), ""
    for headings in candidates:
        keys = set(map(key, headings))
        for layout in LAYOUTS:
            lacks = [heading for heading in layout.required.values() if key(heading) not in keys]
            if len(lacks) < min(len(missing), len(layout.required)):
                missing, seen = lacks, f" It has {', '.join(heading.strip()[:40] for heading in headings[:20])}."
    return NotVotes(f"{source} has no column {' or '.join(missing)}.{seen} {NEEDS}")


@lru_cache(maxsize=4096)
def _closest(heading: str, fields: tuple[str, ...]) -> str | None:
    if "withdraw" in heading and "withdrawn" in fields:  # Staff add this column by hand, as "Withdrawal reason".
        return "withdrawn"
    return next(iter(get_close_matches(heading, fields, n=1, cutoff=0.8)), None)
