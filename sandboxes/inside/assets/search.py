"""Ranks assets for a few words. The same words give the same order to every model."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache

from .index import Asset

MAX_WORDS = 32

_NAME, _KIND, _TAG, _PACK, _CLIP, _PART = 4.0, 3.0, 2.0, 1.5, 1.0, 0.5
_START_OF_A_WORD = 0.5
_KIND_WORDS = {
    "hdri": "hdri hdr sky skybox environment lighting",
    "material": "material texture pbr",
    "model": "model prop mesh",
    "character": "character model animated animation rigged",
    "animation": "animation animated clip",
}
_FILLERS = frozenset(["a", "an", "and", "for", "in", "of", "on", "or", "the", "with"])


@dataclass(frozen=True)
class Matches:
    """Search results, best first. The first `complete` of them match every word."""

    assets: list[Asset]
    complete: int


def search(assets: list[Asset], query: str, kind: str | None = None) -> Matches:
    """Rank assets by how many words they match, then by where and how rare. An empty query matches all."""
    pool = [asset for asset in assets if kind in (None, asset.kind)]
    asked = list(dict.fromkeys(_words(query)))[:MAX_WORDS]
    asked = [word for word in asked if word not in _FILLERS] or asked
    if not asked:
        return Matches([], 0) if query.strip() else Matches(pool, len(pool))
    vocabularies = [_vocabulary(asset) for asset in pool]
    known = set().union(*vocabularies)
    matched, scores = [0] * len(pool), [0.0] * len(pool)
    for word in asked:
        forms = _forms(word, known)
        weights = [max((own[form] * forms[form] for form in forms.keys() & own), default=0) for own in vocabularies]
        rarity = math.log(1 + len(pool) / max(1, sum(map(bool, weights))))
        for number, weight in enumerate(weights):
            matched[number] += bool(weight)
            scores[number] += weight * rarity
    order = sorted(
        (number for number in range(len(pool)) if matched[number]),
        key=lambda number: (-matched[number], -scores[number], len(pool[number].name), pool[number].id),
    )
    return Matches([pool[number] for number in order], matched.count(len(asked)))


def _forms(word: str, known: Iterable[str]) -> dict[str, float]:
    """The words of the library that a typed word finds, and how well: "walk" also finds "walking"."""
    longer = [other for other in known if other.startswith(word)] if len(word) > 2 and word.isalpha() else []
    stems = [word[:-3], word[:-4], word[:-3] + "e"] if word.endswith("ing") and len(word) > 5 else []
    stems += [word[:-1], word[:-2], word[:-1] + "e"] if word.endswith("y") and len(word) > 4 else []
    stems += [word[:-1] + "ie"] if word.endswith("y") else []  # The singular of "zombies" came out as "zomby".
    stems += [word[:-2]] if word.endswith("en") and len(word) > 5 else []
    return dict.fromkeys(longer + stems, _START_OF_A_WORD) | {word: 1}


def _vocabulary(asset: Asset) -> dict[str, float]:
    """Map each word that describes an asset to the weight of the most important field that it is in."""
    places = [
        (_PART, asset.parts),
        (_CLIP, [*asset.clips, *(["animated"] if asset.clips else [])]),
        (_PACK, [asset.id, asset.source]),
        (_TAG, asset.tags),
        (_KIND, [_KIND_WORDS.get(asset.kind, asset.kind)]),
        (_NAME, [asset.name]),
    ]
    return {word: weight for weight, texts in places for text in texts for word in _words(text)}


@cache
def _words(text: str) -> tuple[str, ...]:
    spaced = re.sub("(?<=[a-z])(?=[A-Z][a-z])", " ", text)
    return tuple(map(_singular, re.findall(r"[^\W\d_]+|\d+", spaced.casefold())))


def _singular(word: str) -> str:
    if word in ("leaves", "wolves", "shelves"):
        return word[:-3] + "f"
    if word == "knives":
        return "knife"
    if len(word) > 4 and word.endswith("ies"):
        return word[:-3] + "y"
    if word.endswith(("sses", "shes", "ches", "xes")) and len(word) > 4:
        return word[:-2]
    return word[:-1] if len(word) > 3 and word.endswith("s") and not word.endswith("ss") else word
