"""Judges whether a pack is CC0, by what its own files say. In doubt it is refused."""

import re
from dataclasses import dataclass
from posixpath import basename

from asset_library.bundle import Bundle
from asset_library.errors import PackError

MAX_TEXT_BYTES = 2**20

_LICENCE_FILE = re.compile(r".*(licen[cs]e|copying)[^.]*(\.[\d.]+)?(\.(txt|md|html?|rtf|pdf))?", re.IGNORECASE)
_README = re.compile(r"read ?me[^.]*(\.(txt|md))?", re.IGNORECASE)
_CC0 = re.compile(r"\bCC0\b|creative commons zero|publicdomain/zero", re.IGNORECASE)
_MODELS_ARE_CC0 = re.compile(r"\bmodels\b[^.\n]{0,60}\bCC0\b", re.IGNORECASE)
_CODE_LICENCE = re.compile(r"\bMIT\b|(?i:permission is hereby granted|apache licen[cs]e)")
_NOT_CC0 = re.compile(
    r"quaternius asset licen[cs]e|\bQAL\b|\b(not|no longer|formerly|previously|was|were)( \w+){0,3} CC0\b",
    re.IGNORECASE,
)
_OTHER_TERMS = re.compile(
    r"\bCC[ -]BY\b|licenses/by|creative commons attribution|\b[AL]?GPL|general public licen[cs]e|all rights reserved"
    r"|non-?commercial (use|purposes|projects) only|(personal|editorial) use only|attribution is required"
    r"|\b(may not|must not|cannot|can't|not allowed to|not permitted to)( \w+,?){0,3} (re-?)?(sell|sold|distribut\w*)",
    re.IGNORECASE,
)
_NEGATED = re.compile(r"\bno attribution is required", re.IGNORECASE)


@dataclass(frozen=True)
class Evidence:
    """Why a pack counts as CC0. `file` is the pack's file that grants it, or None if the site's licence does."""

    statement: str
    file: str | None = None


def judge_licence(bundle: Bundle, site_licence: str | None) -> Evidence:
    """Return the evidence that a pack is CC0, or raise PackError.

    Every licence file must say CC0 and name no other terms. A pack with none needs a site that is wholly CC0.
    """
    licences, readmes = _texts(bundle, _LICENCE_FILE), _texts(bundle, _README)
    # A game template may put its code under MIT and its models under CC0, if it says so.
    exemption = next((name for name, text in (licences | readmes).items() if _MODELS_ARE_CC0.search(text)), None)
    is_plain = any(not _CODE_LICENCE.search(text) for text in licences.values())
    relied_on = [*licences] if is_plain else [*licences, exemption]
    for name, text in (readmes | licences).items():
        words = _NEGATED.sub("", " ".join(text.split()))
        if found := _NOT_CC0.search(words) or (name in relied_on and _OTHER_TERMS.search(words)):
            raise PackError(f"Not CC0: {name} says {found[0]!r}. Only CC0 packs can be in the library.")
    for name, text in licences.items():
        if not (exemption if _CODE_LICENCE.search(text) else _CC0.search(text)):
            raise PackError(f"Not CC0: {name} does not put the assets under CC0. Only CC0 packs can be in the library.")
    if granting := next((name for name, text in licences.items() if _CC0.search(text)), exemption):
        return Evidence(f"the pack's own {basename(granting)}", granting)
    if site_licence:
        return Evidence(f"the site's licence, {site_licence}")
    raise PackError("It has no licence file, so it is not known to be CC0. Use the whole pack, as its maker ships it.")


def _texts(bundle: Bundle, pattern: re.Pattern[str]) -> dict[str, str]:
    """Read the files whose names match `pattern`, by path, with those nearest the top first."""
    names = sorted(bundle.sizes, key=lambda name: (name.count("/"), name))
    texts = {}
    for name in (name for name in names if pattern.fullmatch(basename(name))):
        if bundle.sizes[name] > MAX_TEXT_BYTES:
            raise PackError(f"{name} is larger than {MAX_TEXT_BYTES >> 20} MiB, so the licence cannot be judged.")
        texts[name] = bundle.read(name).decode(errors="replace")
    return texts
