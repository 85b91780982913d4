"""What a source is."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from asset_library.errors import PackError
from asset_library.packs import Entry, Listing
from asset_library.settings import Addresses
from asset_library.web import Web

R = TypeVar("R", bound=BaseModel)


@dataclass(frozen=True)
class Source:
    """A site that packs come from.

    `fetch` downloads a pack into a folder, and returns its listing and the zip or folder that holds it. `site_licence`
    is the page that puts everything on the site under CC0. Without one, each pack must say so itself.
    """

    title: str
    address: Callable[[Addresses], str]
    page: Callable[[Entry], str]
    fetch: Callable[[Entry, Web, Path], tuple[Listing, Path]]
    site_licence: str | None = None


def parsed(schema: type[R], reply: object) -> R:
    """Validate a source's reply. Raises PackError, naming the first field that is wrong."""
    try:
        return schema.model_validate(reply)
    except ValidationError as error:
        problem = error.errors()[0]
        raise PackError(
            f"The source's reply is not as expected ({'.'.join(map(str, problem['loc']))}: {problem['msg']}). "
            "Its API may have changed: upgrade Paragone, or add the pack by hand."
        ) from None
