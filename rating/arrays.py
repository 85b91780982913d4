"""Array helpers that keep ten million votes small."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Integers = NDArray[np.integer[Any]]
Mask = NDArray[np.bool_]

CHUNK = 1 << 18


def chunks(length: int, size: int = CHUNK) -> Iterator[slice]:
    """Yield slices of `size` items that together cover `length` items."""
    return (slice(start, start + size) for start in range(0, length, size))


def narrow(values: list[int] | Integers) -> Integers:
    """Convert non-negative integers to an array of the smallest type that holds them."""
    array = np.asarray(values, dtype=np.int64)
    return array.astype(np.min_scalar_type(array.max(initial=0)))


def zeros(length: int) -> Integers:
    """A column of code 0 that takes no memory."""
    return np.broadcast_to(np.uint8(0), length)


def count(codes: Integers, size: int) -> Integers:
    """np.bincount, without its 8-byte copy of all the codes."""
    counts = np.zeros(size, dtype=np.int64)
    for part in chunks(len(codes), max(CHUNK, size)):
        counts += np.bincount(codes[part], minlength=size)
    return counts


def pair_codes(first: Integers, second: Integers) -> Integers:
    """Combine two columns of codes into one code for each distinct pair. The new codes are not consecutive."""
    width = int(second.max(initial=0)) + 1
    codes: Integers = first.astype(np.uint32 if (int(first.max(initial=0)) + 1) * width < 2**32 else np.uint64)
    codes *= width
    np.add(codes, second, out=codes, casting="unsafe")
    return codes


def without_gaps(codes: Integers) -> Integers:
    """Renumber codes as 0, 1, 2 and so on, keeping their order."""
    distinct = np.unique(codes)
    return np.concatenate([narrow(np.searchsorted(distinct, codes[part])) for part in chunks(len(codes))])


def components(edges: Mask) -> Integers:
    """Labels the strongly connected components of a graph, each by its first member."""
    labels = np.full(len(edges), -1)
    for start in range(len(edges)):
        if labels[start] < 0:
            free = labels < 0
            labels[_reach(edges.T, start, _reach(edges, start, free))] = start
    return labels


def _reach(edges: Mask, start: int, allowed: Mask) -> Mask:
    reached: Mask = np.arange(len(edges)) == start
    frontier = reached.copy()
    while frontier.any():
        frontier = edges[frontier].any(axis=0) & allowed & ~reached
        reached |= frontier
    return reached
