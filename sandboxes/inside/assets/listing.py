"""What `assets search` and `assets show` print."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from .index import KINDS, Asset
from .search import Matches

DEFAULT_LIMIT = 10

_NAMES_IN_A_SEARCH = 12
_NAMES_IN_FULL = 300


def overview(assets: Sequence[Asset]) -> str:
    """Count the assets of each kind, as in "hdri: 12, model: 340"."""
    counts = Counter(asset.kind for asset in assets)
    return ", ".join(f"{kind}: {counts[kind]}" for kind in KINDS if counts[kind])


def search_lines(matches: Matches, limit: int, library: Path) -> Iterator[str]:
    """Yield the lines that list the best `limit` matches, marking where partial matches begin."""
    shown = matches.assets[:limit]
    for number, asset in enumerate(shown):
        if number == matches.complete:
            yield f"{'The rest match' if number else 'Nothing matches every word. These match'} only some:"
        yield _headline(asset)
        yield from _named("tags", asset.tags, _NAMES_IN_A_SEARCH)
        yield from _named("clips", _most_useful_first(asset), _NAMES_IN_A_SEARCH)
        yield f"  thumbnail: {library / asset.thumbnail}"
    more = " Use --limit or --kind for others." if matches.assets[limit:] else ""
    yield f"{len(shown)} of {len(matches.assets)}.{more} `assets show ID` has all clips and parts."


def detail_lines(asset: Asset, library: Path) -> Iterator[str]:
    """Yield the lines that `assets show` prints for one asset."""
    yield _headline(asset)
    if asset.corner:
        yield f"  its box starts at: {_numbers(asset.corner, ', ')} (x, y, z; y is up)"
    yield from _named("tags", asset.tags, _NAMES_IN_FULL)
    yield from _named("maps", list(asset.maps), _NAMES_IN_FULL)
    yield from _named("parts", asset.parts, _NAMES_IN_FULL)
    yield from _named("clips", [f"{name} ({seconds:g} s)" for name, seconds in asset.clips.items()], _NAMES_IN_FULL)
    yield from _named("files", [str(library / name) for name in asset.files], _NAMES_IN_FULL)
    yield f"  thumbnail: {library / asset.thumbnail}"
    yield f"  from: {asset.source}, {asset.page} ({asset.licence}, by {asset.licence_evidence})"


def as_json(asset: Asset, library: Path) -> dict[str, Any]:
    """An asset's fields for --json, with each path joined to `library` so that it can be opened."""
    return asdict(asset) | {
        "thumbnail": str(library / asset.thumbnail),
        "file": str(library / asset.file),
        "files": [str(library / name) for name in asset.files],
        "maps": {role: str(library / name) for role, name in asset.maps.items()},
    }


def measures(asset: Asset) -> str:
    """An asset's dimensions, complexity and file size, as in "1 x 2 x 1 m, 1,200 triangles, 85 kB"."""
    facts = []
    if asset.metres:
        facts.append(f"{'one tile is ' * (asset.kind == 'material')}{_numbers(asset.metres, ' x ')} m")
    elif asset.kind == "material":
        facts.append("real size unknown")
    if asset.pixels:
        facts.append(f"{asset.pixels[0]} x {asset.pixels[1]} px")
    if asset.triangles:
        facts.append(f"{asset.triangles:,} triangles")
    if asset.joints:
        facts.append(f"{asset.joints} joints")
    size = f"{asset.bytes / 1e6:.1f} MB" if asset.bytes >= 1e6 else f"{max(1, round(asset.bytes / 1e3))} kB"
    return ", ".join([*facts, size])


def _most_useful_first(asset: Asset) -> list[str]:
    """Clip names with idle, walk and run first, so that a shortened list keeps those that most scenes need."""
    return sorted(asset.clips, key=lambda name: not name.lower().startswith(("idle", "walk", "run")))


def _headline(asset: Asset) -> str:
    return f"{asset.id}  [{asset.kind}]  {measures(asset)}"


def _numbers(values: Sequence[float], between: str) -> str:
    return between.join(f"{value:.3g}" if abs(value) < 100 else f"{value:.0f}" for value in values)


def _named(label: str, names: Sequence[str], most: int) -> Iterator[str]:
    if names:
        more = f" and {len(names) - most} more" if names[most:] else ""
        yield f"  {label}: {', '.join(names[:most])}{more}"
