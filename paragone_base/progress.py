"""How long work says how far it has got."""

from collections.abc import Callable, Collection, Iterator
from typing import TypeVar

# Called with the number of items done, and the number in all.
Progress = Callable[[int, int], None]

T = TypeVar("T")


def no_progress(done: int, total: int) -> None:
    """The callback for a caller that is not watching."""


def counted(items: Collection[T], progress: Progress) -> Iterator[T]:
    """Yield the items, and report each when the caller is done with it."""
    for done, item in enumerate(items, 1):
        yield item
        progress(done, len(items))
